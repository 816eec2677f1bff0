"""The cases of a conjugate family: its formula from `closed_form`, and its twin."""

import importlib
import re
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

from checks.catalogue.entry import Entry
from checks.core.case import Case, TwinFunction
from checks.core.problem import Description, Problem

if TYPE_CHECKING:
    from closed_form.base.model import ConjugateModel


@dataclass(frozen=True, eq=False, kw_only=True)
class FamilyEntry(Entry):
    case: Case
    twin: TwinFunction

    @property
    def maths(self) -> str:
        return family_sections(self.family)["Model"]

    def prior(self) -> ConjugateModel:
        from closed_form.families import family_class

        family = family_class(self.family)
        build = getattr(family, self.case.constructor) if self.case.constructor else family
        prior: ConjugateModel = build(**self.case.prior)
        return prior

    def posterior(self) -> ConjugateModel:
        return self.prior().update(**self.case.data)

    def problem(self) -> Problem:
        from checks.catalogue.problems import family_problem

        description = Description(model=self.maths, source=self.source, hard=self.hard)
        return family_problem(self.id, self.case, self.twin, self.prior(), description)


def family_sections(family: str) -> dict[str, str]:
    """The parts of a family's docstring by heading; the opening text is under "Summary"."""
    text = importlib.import_module(f"closed_form.families.{family}").__doc__ or ""
    parts = ["Summary", *re.split(r"^(.+)\n-{3,}\n", text, flags=re.MULTILINE)]
    return {
        heading: textwrap.dedent(body).strip("\n")
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
    }
