"""The cases of a conjugate family: its formula from `closed_form`, and its reference model."""

import importlib
import re
import textwrap
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from checks.catalogue.entry import Entry
from checks.core.case import Case, TwinFunction
from checks.core.problem import Description, Problem

if TYPE_CHECKING:
    from checks.core.portable import PortableCase
    from closed_form.base.model import ConjugateModel


@dataclass(frozen=True, eq=False, kw_only=True)
class FamilyEntry(Entry):
    """A case whose posterior comes from a conjugate family's update."""

    case: Case
    twin: TwinFunction

    @property
    def maths(self) -> str:
        return family_sections(self.family)["Model"]

    def prior(self) -> ConjugateModel:
        """Return the case's prior, as a model of `closed_form`."""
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
        problem = family_problem(self.id, self.case, self.twin, self.prior(), description)
        return replace(problem, portable=self.portable)

    def portable(self) -> PortableCase:
        from checks.catalogue.family_data import family_data
        from checks.catalogue.programs import portable_case

        data = family_data(self.family, self.prior(), self.case.data)
        joint = self.posterior().joint
        discrete = any(law.discrete for law in joint.conditionals(joint.rvs(rng=0)).values())
        # A mixture has a program for each family that its components may come from.
        program = "_".join(filter(None, [self.family, self.case.prior.get("family")]))
        return portable_case(self.id, program, data, discrete)


def family_sections(family: str) -> dict[str, str]:
    """Return the parts of a family's docstring by heading, with the opening under "Summary"."""
    text = importlib.import_module(f"closed_form.families.{family}").__doc__ or ""
    parts = ["Summary", *re.split(r"^(.+)\n-{3,}\n", text, flags=re.MULTILINE)]
    return {
        heading: textwrap.dedent(body).strip("\n")
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
    }
