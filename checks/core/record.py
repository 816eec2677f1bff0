"""The record: every verdict of a run, with the evidence for it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError, field_validator

from checks.core.evidence import Check, Panel, Pooled, Sampling, Schema, Typeset
from checks.core.files import require_replaceable, write_atomically
from checks.core.policy import Policy
from checks.core.text import counted, one_line
from checks.findings.finding import Finding
from checks.findings.finding import Verdict as Verdict

FORMAT_VERSION = 3
"""Each format only adds fields that have defaults, so an earlier record opens as it is."""
NO_SAMPLER = "none"
GIVEN = "given draws"
"""What stands for the sampler's name in the result of `compare`."""
USAGE = 2
"""The exit code for bad input."""


def exit_code(verdicts: Iterable[Verdict]) -> int:
    """Return 1 for any mismatch; else 3 if a case, or the whole run, gave no answer; else 0."""
    seen = set(verdicts) - {Verdict.NOT_APPLICABLE}
    return (0, 3, 1)[max((verdict.severity for verdict in seen), default=1)]


class CaseResult(Schema):
    """The verdict of one case under one sampler, with its evidence, as a record holds it."""

    id: str
    sampler: str
    verdict: Verdict
    reason: str
    findings: list[Finding] = []
    """What keeps the verdict from `agree`, the gravest first. Formats 1 and 2 saved none."""
    verified: list[str] = []
    """The things that were asked for and that have evidence."""
    not_covered: list[str] = []
    """What an `agree` does not vouch for, such as a normalising constant."""
    seed: int | None = None
    command: str = ""
    """What reproduces this result, if `closed-form verify ID` does not."""
    model: str = ""
    """The model, in maths."""
    source: str = ""
    formula: str = ""
    """The posterior that the formula gave."""
    exact: dict[str, list[float]] = {}
    """Each parameter's exact mean and sd, flattened, and the log evidence."""
    checks: list[Check] = []
    sampling: Sampling | None = None
    route: str = ""
    """The code that made the draws: a library's entry point, or a compiled-once driver."""
    fallback: str = ""
    """Why the quick path gave way to the public API, if it did."""
    draws_file: str = ""
    """The saved draws, as NetCDF, relative to the record's folder."""
    traceback: str = ""
    """The traceback of the exception behind an `error`."""
    prior: str = ""
    data: str = ""
    laws: dict[str, str] = {}
    """The claimed marginal distribution of each variable."""
    truth: str = ""
    """The model's own posterior, where the claim is wrong and that could be derived."""
    symbolic: list[Typeset] = []
    """Each wrong formula beside the right one, where the slip could be put in symbols."""
    panels: list[Panel] = []
    """Pictures of a wrong claim under exact draws from the model."""
    hard: bool = False
    file: str = ""
    """The file of checks that made this case, as it was typed."""
    line: int | None = None

    @property
    def key(self) -> str:
        """The id and the sampler, which together are unique in a record."""
        return f"{self.id} {self.sampler}"


class Timing(Schema):
    """The seconds that a case took. They are kept apart from it, since no seed reproduces them."""

    total: float
    sampling: float | None = None
    """The time of the sampler's last run, with its warm-up and without compilation."""
    cpu: float | None = None
    """The CPU seconds of the last run, if the sampler's program reported them."""


class Request(Schema):
    """What a run was asked for, beyond its policy."""

    patterns: list[str] = []
    hard: bool = False
    suite: str | None = None
    resolution: float | None = None
    timeout: float | None = None
    baseline: str = ""
    """The baseline's path, as it was typed."""
    out: str = ""
    """The output folder, as it was typed."""
    unsupported: list[str] = []
    """The patterns of the cases that were marked as unsupported."""
    fail_on_slower: bool = False


class Snapshot(Schema):
    """The state of something that a sampler may depend on, so that resuming can see it change."""

    kind: Literal["folder", "data files", "environment", "function", "unseen"]
    of: str
    """A folder, a file that names environment variables, a sampler, or what cannot be seen."""
    before: float = 0.0
    """Files that changed after this time are left out, as the run's own output."""
    digest: str = ""


type Kind = Literal["regression", "slower", "known", "note"]


class BaselineChange(Schema):
    """One way in which a run differs from its baseline, or one failure that they share."""

    kind: Kind
    text: str
    id: str = ""
    sampler: str = ""
    """With `id`, the case in question. Either is empty if the change is wider than that."""

    def __str__(self) -> str:
        subject = f"{self.id} ({self.sampler})" if self.id and self.sampler else self.id
        return ": ".join(filter(None, (subject or self.sampler, self.text)))


class Difference(Schema):
    """How a run differs from its baseline."""

    compared: int
    """The number of cases that are in both records."""
    changes: list[BaselineChange]
    exit_code: int
    """1 for a regression, and 2 if the baseline has none of the cases. Else new cases decide."""

    def of_kind(self, kind: str) -> list[BaselineChange]:
        """Return the changes of one kind, such as "regression"."""
        return [change for change in self.changes if change.kind == kind]

    @property
    def regressions(self) -> list[BaselineChange]:
        return self.of_kind("regression")

    @property
    def headline(self) -> str:
        count = len(self.regressions)
        found = counted(count, "regression") if count else "no regression"
        return f"{found}; {counted(self.compared, 'case')} compared"

    def lines(self) -> list[str]:
        """Return a line for each change, the gravest first."""
        starts = {"regression": "REGRESSION ", "slower": "SLOWER ", "known": "still failing "}
        return [
            one_line(f"{starts.get(kind, '')}{change}")
            for kind in (*starts, "note")
            for change in self.of_kind(kind)
        ]

    def __str__(self) -> str:
        end = "The baseline matches no case" if self.exit_code == USAGE else self.headline
        return "\n".join([*self.lines(), f"{end.capitalize()}."])


class Record(Schema):
    """A run: its settings and versions, and one result for each case and sampler."""

    format_version: Literal[1, 2, 3] = 3
    created: str
    versions: dict[str, str]
    settings: Policy
    cases: list[CaseResult]
    timings: dict[str, Timing] = {}
    """The time of each case, by `CaseResult.key`."""
    pooled: list[Pooled] = []
    """Each sampler's bias over all its cases."""
    request: Request = Request()
    modules: dict[str, str] = {}
    """A digest of each file or installed package that the user's samplers used, by path."""
    difference: Difference | None = None
    """How the run differs from its baseline, if it had one."""
    label: str = ""
    """The run's name in a history: by default, the git commit of the folder that it ran in."""
    sampler_versions: dict[str, str] = {}
    """The version of each sampler, by its name, where that is known."""
    unfinished: bool = False
    """Whether the run has stopped or is still going. A case that it has not reached is `error`."""
    snapshots: list[Snapshot] = []
    """What the user's samplers may have depended on, beyond `modules`."""

    @field_validator("cases")
    @classmethod
    def _each_once(cls, cases: list[CaseResult]) -> list[CaseResult]:
        if twice := [
            key for key, count in Counter(case.key for case in cases).items() if count > 1
        ]:
            raise ValueError(f"{twice[0]} is there twice")
        return cases

    @property
    def exit_code(self) -> int:
        """The command's exit code. It follows the verdicts or, with a baseline, the changes."""
        if self.difference is not None:
            return self.difference.exit_code
        verdicts = [case.verdict for case in self.cases] + [Verdict.ERROR] * self.unfinished
        return 1 if self.biases else exit_code(verdicts)

    @property
    def biases(self) -> list[Pooled]:
        """The pooled findings that convict a sampler."""
        return [found for found in self.pooled if found.rejects]

    @property
    def counts(self) -> dict[Verdict, int]:
        """How many cases have each verdict, the worst verdict first."""
        counts = Counter(case.verdict for case in self.cases)
        return dict(sorted(counts.items(), key=lambda item: (-item[0].severity, item[0])))

    def ess_per_second(self, case: CaseResult) -> float | None:
        """Return a case's effective draws for each second of sampling, if both are known."""
        timing = self.timings.get(case.key)
        if case.sampling is None or timing is None or not timing.sampling:
            return None
        return case.sampling.fits[-1].ess / timing.sampling

    def save(self, path: str | Path) -> None:
        """Write the record as JSON. A file that closed-form did not write is never replaced."""
        require_replaceable(Path(path))
        write_atomically(Path(path), as_json(self) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a record. A damaged one, or one from a newer format, raises `ValueError`."""
        return cls.parse(Path(path).read_bytes(), path)

    @staticmethod
    def is_unfinished(path: Path) -> bool:
        """Return whether a file is the record of a run that stopped early or is still going."""
        try:
            return _Versioned.model_validate_json(path.read_bytes()).unfinished
        except ValidationError:
            return False

    @classmethod
    def parse(cls, content: bytes, path: str | Path) -> Self:
        """Read a record from the content of a file. `path` is for the messages."""
        try:
            version = _Versioned.model_validate_json(content).format_version
            if version <= FORMAT_VERSION:
                return cls.model_validate_json(content)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the file"
            raise ValueError(
                f"{path} is damaged or is not a closed-form record ({place}: {first['msg']})"
            ) from None
        raise ValueError(
            f"{path} has record format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade closed-form"
        )


def as_json(model: Schema, **options: Any) -> str:
    """Return `model_dump_json`, with the undecodable bytes of any file name spelt out."""
    try:
        return model.model_dump_json(**options)
    except ValueError:
        return model.model_validate(_encodable(model.model_dump())).model_dump_json(**options)


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encodable, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


class _Versioned(BaseModel):
    format_version: int
    unfinished: bool = False
