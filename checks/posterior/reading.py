"""Read what a user claims into distributions that can be compared with the model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from checks.claims.claim import Prediction
from checks.claims.kernel import Kernel
from checks.claims.laws import has_cdf, is_function, shape_of
from checks.claims.reader import Variables, read_posterior, stated_marginals
from checks.claims.total import NotNormalised
from checks.core.evidence import Check
from checks.core.problem import Claims, Forecast
from checks.findings.formulas import WRONG_TOTAL_MASS
from checks.model.density import Density
from checks.model.observation import observation_of
from checks.model.threads import one_thread
from checks.posterior.evidence import read_evidence
from checks.posterior.evidence_function import EvidenceFunction
from checks.posterior.marginals import Marginal, read_marginals
from checks.posterior.precision import precision_of
from checks.posterior.predictive import Predictive, read_predictive
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_MAX_PREDICTED = 500
"""The most elements of a predictive that are simulated for every draw of a sampler."""


@dataclass(frozen=True)
class ClaimCheck:
    """A deterministic check, with the claim that it is evidence for."""

    kind: str
    """The field of `Claims` that holds the claim, such as "marginals"."""
    subject: str
    check: Check
    draws_can_settle: bool = False
    """True if the check could not be made, but a sampler's draws can test the claim."""


@dataclass(frozen=True)
class ReadClaims:
    """A user's claims, as distributions over the variables of `density`."""

    written: Claims
    model: Any
    density: Density
    """The model's density, less any variables whose predictive is claimed."""
    precision: float
    """The relative rounding error that a right claim may carry."""
    posterior: Joint | Kernel | None
    marginals: Sequence[Marginal]
    predictives: Sequence[Predictive]
    log_evidence: float | EvidenceFunction | None
    unreadable: Sequence[ClaimCheck]
    """The claims that failed, or proved impossible to check, as they were read."""

    @cached_property
    def stated(self) -> Mapping[str, Law]:
        """The marginal distributions that the posterior claim itself gives."""
        joint = self.posterior
        return stated_marginals(self.written.posterior, joint) if isinstance(joint, Joint) else {}

    @property
    def laws(self) -> dict[str, Law]:
        """Every marginal distribution that is claimed for a free variable."""
        return {**self.stated, **{m.name: m.law for m in self.marginals if m.free}}

    def predictions(self) -> list[Prediction]:
        """Return the claims about Deterministics and new values that draws can test."""
        every = [
            Prediction(claim.name, claim.law, claim.values, independent=False)
            for claim in self.marginals
            if not claim.free
        ]
        every += [claim.prediction for claim in self.predictives]
        every = [prediction for prediction in every if draws_can_test(prediction.law)]
        if isinstance(forecast := self.written.predictive, Forecast):
            draw = observation_of(self.density, forecast.dist).draw
            every.append(Prediction("predictive", forecast.law, draw, replicates="predictive"))
        return every


@one_thread()
def read_claims(model: Any, density: Density, claims: Claims) -> ReadClaims:
    """Read each kind of claim. Input that is no claim at all raises `ValueError`."""
    precision = claims.precision
    if precision is None:
        precision = precision_of(density, *claims.parts.values())
    posterior, marginals, predictives = None, [], []
    unreadable: list[ClaimCheck] = []
    if claims.posterior is not None:
        with catching_wrong_mass(unreadable, "posterior", ", ".join(density.names)):
            posterior = read_posterior(claims.posterior, Variables.of(density.space))
    if claims.marginals is not None:
        with catching_wrong_mass(unreadable, "marginals", "a marginal"):
            marginals = read_marginals(claims.marginals, density)
    if claims.predictive is not None and not isinstance(claims.predictive, Forecast):
        for name, claim in read_predictive(claims.predictive, model).items():
            try:
                with catching_wrong_mass(unreadable, "predictive", name):
                    predictives.append(Predictive(model[name], claim, density))
            except NotImplementedError:
                message = f"the predictive of {name} cannot be checked: PyMC cannot draw {name}"
                check = Check(name=f"predictive of {name}", passed=None, message=message)
                unreadable.append(ClaimCheck("predictive", name, check))
    if (evidence := claims.log_evidence) is not None:
        by_state = is_function(evidence)
        evidence = EvidenceFunction(evidence, density) if by_state else read_evidence(evidence)
    return ReadClaims(
        claims, model, density, precision, posterior, marginals, predictives, evidence, unreadable
    )


@contextmanager
def catching_wrong_mass(checks: list[ClaimCheck], kind: str, subject: str) -> Iterator[None]:
    """Add a failed check to `checks` if a density turns out not to integrate to 1."""
    try:
        yield
    except NotNormalised as error:
        code = WRONG_TOTAL_MASS.name
        check = Check(name="total mass", passed=False, message=str(error), code=code)
        checks.append(ClaimCheck(kind, subject, check))


def draws_can_test(law: Law) -> bool:
    """Return whether draws can be tested against this distribution, at a bearable cost."""
    return bool(np.prod(shape_of(law)) <= _MAX_PREDICTED and (law.event_shape or has_cdf(law)))
