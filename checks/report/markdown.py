"""Write summary.md, the summary of a run for a pull request.

Names and messages go only into code spans and code blocks: nowhere else does GitHub leave links,
mentions and HTML alone.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from checks.core.record import NO_SAMPLER, CaseResult, Record, Verdict
from checks.core.text import printable
from checks.findings.samplers import POOLED_BIAS
from checks.report import commands, words

_MOST_FINDINGS, _MOST_LINES, _LONGEST = 25, 40, 300
"""These keep the summary under GitHub's 65,536 characters for a comment."""


def render(record: Record) -> str:
    """Return the summary of a run as Markdown."""
    parts = [f"## closed-form: {words.headline(record)}", "\n".join(_table(record))]
    if record.difference is not None:
        title = f"Against the baseline: {record.difference.headline}"
        parts += _listing(title, record.difference.lines())
    found = words.failures(record)
    parts.append("### Findings" if found or record.biases else "")
    for bias in record.biases:
        parts.append(f"**pooled bias**: {_code(bias.sampler)} over {bias.cases:,} cases")
        parts.append(_block([bias.reason, commands.pooled_command(record, bias)]))
        parts.append(POOLED_BIAS.advice)
    for case in found[:_MOST_FINDINGS]:
        under = "" if case.sampler == NO_SAMPLER else f" under {_code(case.sampler)}"
        reason = textwrap.wrap(case.reason, 96, max_lines=8)
        parts.append(f"**{case.verdict}**: {_code(case.id)}{under}{_codes(case)}")
        parts.append(_block([*reason, commands.command(record, case)]))
        parts.append(words.advice(case))
        parts.append(f"Draws: {_code(case.draws_file)}" if case.draws_file else "")
    parts.append(_rest(len(found) - _MOST_FINDINGS))
    if left_out := [case for case in record.cases if case.verdict == Verdict.NOT_APPLICABLE]:
        parts += _listing("Not checked", [f"{words.title(c)}: {c.reason}" for c in left_out])
    if passed := [words.pooled(pooled) for pooled in record.pooled if not pooled.rejects]:
        parts += ["### Pooled over the cases", _block(passed)]
    versions = ", ".join(_code(f"{name} {value}") for name, value in record.versions.items())
    parts.append(f"Seed {record.settings.seed}; {versions}.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _listing(title: str, lines: list[str]) -> list[str]:
    """Return a section of plain lines, cut short if there are many."""
    shown = (textwrap.shorten(line, _LONGEST) for line in lines[:_MOST_LINES])
    return [f"### {title}", _block(shown), _rest(len(lines) - _MOST_LINES)]


def _table(record: Record) -> Iterator[str]:
    verdicts = list(record.counts)
    counts = Counter((case.sampler, case.verdict) for case in record.cases)
    yield " | ".join(["| sampler", *verdicts]) + " |"
    yield "|---|" + "--:|" * len(verdicts)
    for sampler in dict.fromkeys(case.sampler for case in record.cases):
        name = "not sampled" if sampler == NO_SAMPLER else _code(sampler).replace("|", r"\|")
        cells = [name, *(str(counts[sampler, v]) for v in verdicts)]
        yield f"| {' | '.join(cells)} |"


def _codes(case: CaseResult) -> str:
    return f" ({', '.join(map(_code, codes))})" if (codes := words.codes(case)) else ""


def _code(text: str) -> str:
    """Put text in a code span that no backtick inside it can end."""
    text = " ".join(printable(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def _block(lines: Iterable[str]) -> str:
    return textwrap.indent(printable("\n".join(lines)), "    ")


def _rest(count: int) -> str:
    return f"There are {count:,} more in report.html." if count > 0 else ""
