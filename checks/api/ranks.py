"""What `calibrate` returns: a result whose evidence is ranks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from checks.api.result import Result
from checks.core.arrays import Points
from checks.core.evidence import GoodnessOfFitResult
from checks.sbc.uniformity import coverage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 3
_HEADINGS = ["mean rank", "in 50% interval", "in 90% interval"]


class Calibration(Result):
    """The verdict of a calibration. `idata` has the ranks as `az.plot_ecdf_pit` takes them."""

    @property
    def ranks(self) -> Points:
        """For each test quantity, one rank between 0 and 1 a simulation."""
        groups = self._trace().groups.values() if self._trace else ()
        return {name: values[0] for group in groups for name, values in group.items()}

    @property
    def fit(self) -> GoodnessOfFitResult | None:
        """The tests, and the resolution that they reached."""
        return self.sampling.fits[-1] if self.sampling else None

    def summary(self) -> Any:
        """Return each quantity's mean rank, and how often the draws' intervals held the truth."""
        import pandas

        return pandas.DataFrame.from_dict(self._coverage(), orient="index", columns=_HEADINGS)

    def plot(self) -> Figure:
        """Plot the ranks' ECDF less the uniform CDF, in a simultaneous 95% band."""
        import matplotlib.pyplot as plt

        from checks.plots import plot_ecdf
        from checks.plots.style import legend

        if self.sampling is None:
            raise ValueError(f"there is nothing to plot: {self.reason}")
        panels = self.sampling.panels
        columns = min(_COLUMNS, len(panels))
        lines = -(-len(panels) // columns)
        figure = plt.figure(figsize=(3.8 * columns, 3.2 * lines), layout="constrained")
        for place, panel in enumerate(panels, start=1):
            ax = plot_ecdf(panel, figure.add_subplot(lines, columns, place))
            ax.set_xlabel(panel.name, parse_math=False)
            ax.set_ylabel("ECDF − uniform CDF")
            ax.lines[-1].set_label("ranks")
            legend(ax)
        return figure

    def _coverage(self) -> dict[str, list[float]]:
        return {
            name: [float(ranks.mean()), coverage(ranks, 0.5), coverage(ranks, 0.9)]
            for name, ranks in self.ranks.items()
        }

    def _table(self) -> list[Sequence[str]]:
        rows: list[Sequence[str]] = [
            [name, f"{mean:.3f}", *(f"{share:.1%}" for share in shares)]
            for name, (mean, *shares) in self._coverage().items()
        ]
        return [["", *_HEADINGS], *rows] if rows else []
