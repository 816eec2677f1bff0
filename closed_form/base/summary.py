"""The table that `model.summary()` returns."""

from collections.abc import Iterator
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from closed_form.arrays import Array
from closed_form.core.labels import Labels

if TYPE_CHECKING:
    from closed_form.base.model import ConjugateModel

_MAX_ROWS = 60
_TEXT = ("parameter", "group")


class Summary(dict[str, dict[str, Array]]):
    """`summary["p"]["mean"]`, and likewise sd, lower, upper, hdi_lower and hdi_upper.

    It prints as a table, in HTML in a notebook. `pandas.DataFrame(summary.rows())` is a data frame.
    """

    mass: float
    batch_ndim: int
    labels: Labels | None
    columns: Labels | None = None

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield one dict for each element of each parameter in each group."""
        for name, columns in self.items():
            for index in np.ndindex(np.shape(columns["mean"])):
                batch, element = index[: self.batch_ndim], index[self.batch_ndim :]
                row: dict[str, Any] = {"parameter": name + self._subscript(element)}
                if batch:
                    last = self.labels[batch[-1]] if self.labels else batch[-1]
                    row["group"] = (*batch[:-1], last) if batch[:-1] else last
                yield row | {key: float(column[index]) for key, column in columns.items()}

    def _subscript(self, element: tuple[int, ...]) -> str:
        names = self.columns or ()
        shown = (str(names[place] if place < len(names) else place) for place in element)
        return f"[{', '.join(shown)}]" if element else ""

    def _table(self) -> tuple[list[list[str]], list[str]]:
        """Return the titles and the first rows as text,
        and a line on any rows that are left out.
        """
        rows = list(islice(self.rows(), _MAX_ROWS))
        if not rows:
            return [[]], ["(no groups)"]
        tail = 50 * (1 - self.mass)
        titles = {"lower": f"{tail:.6g}%", "upper": f"{100 - tail:.6g}%"}
        hidden = sum(np.size(columns["mean"]) for columns in self.values()) - len(rows)
        more = [f"... and {hidden} more rows"] if hidden else []
        return [[titles.get(key, key) for key in rows[0]], *map(_cells, rows)], more

    def __repr__(self) -> str:
        cells, more = self._table()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        aligns = ["<" if key in _TEXT else ">" for key in cells[0]]
        layout = "  ".join(f"{{:{a}{w}}}" for a, w in zip(aligns, widths, strict=True))
        return "\n".join([layout.format(*line) for line in cells if line] + more)

    def _repr_html_(self) -> str:
        (titles, *rows), more = self._table()
        sides = ["left" if title in _TEXT else "right" for title in titles]

        def line(tag: str, cells: list[str]) -> str:
            parts = (
                f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(line("td", row) for row in rows)
        table = f"<table><thead>{line('th', titles)}</thead><tbody>{body}</tbody></table>"
        # Jupyter and MathJax would otherwise read a label with two dollar signs as mathematics.
        notes = "".join(f"<p>{note}</p>" for note in more)
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # IPython would otherwise print it as any other dict


def _cells(row: dict[str, Any]) -> list[str]:
    """Format a row with four digits, or as many more as it takes to tell the ends
    of the interval apart.
    """
    with np.errstate(all="ignore"):
        ratio = np.divide(
            abs(row["upper"]),
            np.fmax(row["upper"] - row["lower"], np.nan_to_num(row["sd"], posinf=0)),
        )
    digits = 3 + int(np.log10(ratio)) if 100 <= ratio < np.inf else 4

    def number(value: float, digits: int) -> str:
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:.{digits}g}"

    return [
        str(value) if key in _TEXT else number(value, 4 if key == "sd" else digits)
        for key, value in row.items()
    ]


def summarise(model: ConjugateModel, mass: float) -> Summary:
    """Summarise each parameter.

    Intervals are NaN for elements whose distribution has no closed form.
    """
    summary = Summary()
    summary.mass, summary.batch_ndim, summary.labels = mass, len(model.batch_shape), model.labels
    summary.columns = model.columns
    for name in model.parameters:
        law = model[name]
        mean = law.mean()
        try:
            ends = [*law.interval(mass), *law.hdi(mass)]
        except NotImplementedError:  # a covariance matrix: its diagonal has a law
            diagonal, on = law.diagonal(), np.eye(law.event_shape[-1], dtype=bool)
            ends = [*diagonal.interval(mass), *diagonal.hdi(mass)]
            ends = [np.where(on, end[..., None], np.nan) for end in ends]
        keys = ("mean", "sd", "lower", "upper", "hdi_lower", "hdi_upper")
        values = (mean, law.std(), *ends)
        # A marginal need not depend on the hyperparameter that makes the model a batch.
        shape = model.batch_shape + law.event_shape
        summary[name] = {
            key: np.broadcast_to(value, shape)[()] for key, value in zip(keys, values, strict=True)
        }
    return summary
