"""history.html: one file that works offline, and has no script."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from checks.core.record import Verdict
from checks.core.text import counted, printable
from checks.history.charts import charts
from checks.history.timeline import History

_ENVIRONMENT = Environment(
    # The page shares the style sheet of a run's report.
    loader=ChoiceLoader([PackageLoader(name, "page") for name in (__package__, "checks.report")]),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def headline(history: History) -> str:
    """Return a sentence that counts the runs, and what is or was bad in them."""
    bad = sum(series.still_bad for series in history.bad)
    state = f"{bad} still bad, {len(history.bad) - bad} mended" if history.bad else "none was bad"
    return f"{counted(len(history.records), 'run')}: {state}"


def render(history: History, slowdowns: list[str]) -> str:
    """Return the text of the page."""
    return _ENVIRONMENT.get_template("history.html").render(
        history=history,
        headline=headline(history),
        slowdowns=slowdowns,
        charts={sampler: list(charts(history, sampler)) for sampler in history.samplers},
        tones={v: "sx" if v == Verdict.NOT_APPLICABLE else f"s{v.severity}" for v in Verdict},
    )
