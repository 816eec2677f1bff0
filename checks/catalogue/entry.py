"""A case of the catalogue: a name, and a way to make its problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from checks.core.problem import Claims, Description, Problem

if TYPE_CHECKING:
    from checks.core.portable import PortableCase


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry(ABC):
    """A built-in case, whose id is `family/name`."""

    family: str
    """The first part of the id. The cases of one family share compiled code."""
    name: str
    source: str = ""
    sampler: str = "nutpie"
    """The sampler used when none is asked for."""
    hard: bool = False
    """Whether the case is built to defeat samplers, and so is run only on request."""

    @property
    def id(self) -> str:
        return f"{self.family}/{self.name}"

    @property
    @abstractmethod
    def maths(self) -> str:
        """The model, in words and symbols."""

    @abstractmethod
    def posterior(self) -> Any:
        """Return the exact posterior, in any form that `verify` takes. This needs no PyMC."""

    @abstractmethod
    def problem(self) -> Problem:
        """Return the claims, and the PyMC model that they are held to."""

    @abstractmethod
    def portable(self) -> PortableCase:
        """Return the case as a program in another language takes it. This needs no PyMC."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Standalone(Entry):
    """A model with its exact posterior, which comes from no conjugate update."""

    statement: str
    declare: Callable[[], object]
    """Declares the model's variables, inside a `pm.Model` context."""
    law: Any
    data: Mapping[str, Any] = field(default_factory=dict)
    """The constants and observations, under the names that its programs use."""
    program: str = ""
    """The name of its Stan and JAGS files, if it has any."""
    log_evidence: float | None = None

    @property
    def maths(self) -> str:
        return self.statement

    def posterior(self) -> Any:
        return self.law

    def problem(self) -> Problem:
        import pymc as pm

        with pm.Model(model=None) as model:
            self.declare()
        description = Description(model=self.maths, source=self.source, hard=self.hard)
        claims = Claims(self.law, log_evidence=self.log_evidence)
        return Problem(self.id, claims, model, description=description, portable=self.portable)

    def portable(self) -> PortableCase:
        from checks.catalogue.programs import portable_case

        return portable_case(self.id, self.program, self.data, self.family == "discrete")
