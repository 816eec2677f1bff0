"""All the deterministic checks of some claims against a model, on one data set."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from checks.claims.claim import Claim, Prediction
from checks.claims.kernel import Kernel
from checks.claims.laws import has_cdf, shape_of
from checks.claims.reader import Variables, read_posterior, stated_marginals
from checks.claims.total import NotNormalised
from checks.core.arrays import Array
from checks.core.evidence import Check
from checks.core.problem import Claims, Forecast
from checks.interpreter.graph import substituted
from checks.model.density import Density
from checks.model.gp import JITTER, has_jitter
from checks.model.observation import observation_of
from checks.model.starts import NoFeasiblePoint
from checks.model.threads import one_thread
from checks.posterior.diagnosis import diagnose, sentence
from checks.posterior.evidence import check_evidence, read_evidence
from checks.posterior.joint import PosteriorCheck, check_posterior
from checks.posterior.marginals import Marginal, read_marginals
from checks.posterior.precision import precision_of
from checks.posterior.predictive import Predictive, read_predictive
from checks.posterior.reference import ReferencePosterior
from checks.posterior.sequential_predictive import check_forecast
from closed_form.base.model import ConjugateModel
from closed_form.distributions.joint import Joint
from closed_form.distributions.law import Law

_MAX_PREDICTED = 500
"""Elements of a predictive that are simulated for every draw of a sampler."""
_PLOT_DRAWS = 8000
_NO_JITTER = (0.0, 1e-13)
"""The second is for a covariance that cannot be factored with none at all."""
_SLIGHT = 0.1
"""The most that the jitter may change a log density, for a claim that ignores it to agree."""
_JITTER = "the jitter of 1e-6 that pm.gp adds to the diagonal of each covariance"


class Examination:
    """Reads the claims and checks them. `density` is `model`'s, less its predicted variables."""

    def __init__(
        self,
        model: Any,
        density: Density,
        claims: Claims,
        rng: np.random.Generator,
        subject: str = "this model's posterior",
    ) -> None:
        self.truth, self._claims, self._subject = ReferencePosterior(density, rng), claims, subject
        self.precision = (
            precision_of(density, *claims.parts.values())
            if claims.precision is None
            else claims.precision
        )
        self.posterior: Joint | Kernel | None = None
        self.marginals: list[Marginal] = []
        self.predictives: list[Predictive] = []
        self.log_evidence: float | None = None
        """The claimed one, or else that which a normalised posterior has been shown to have."""
        self._finding = PosteriorCheck([])
        self.checks: list[Check] = []
        self.open: list[Check] = []
        """The checks that could not be made, but that a sampler's draws can settle."""
        self.note = ""
        """What a user should know of claims that pass."""
        self._unread: list[Check] = []
        with one_thread():
            self._read(model, density)
            self._check(self.truth)
            if self.failed and has_jitter(model):
                self._check_without_jitter()

    @property
    def failed(self) -> bool:
        """Whether any check shows a claim to be wrong."""
        return any(check.passed is False for check in self.checks)

    @cached_property
    def diagnosis(self) -> str:
        """Every failure, in sentences."""
        parts = []
        if any(check.passed is False for check in self._finding.checks):
            finding, truth = self._finding, self.truth
            with one_thread():
                parts = [diagnose(self.posterior, finding, truth, self.precision, self._subject)]
        others = self.checks[len(self._finding.checks) :]
        return " ".join(parts + [sentence(c.message) for c in others if c.passed is False])

    @property
    def laws(self) -> dict[str, Law]:
        """The marginal laws that are claimed for free variables."""
        return self._stated | {claim.name: claim.law for claim in self.marginals if claim.free}

    def for_draws(self) -> Claim | None:
        """What a sampler's draws can be held to, if anything."""
        joint = self.posterior if isinstance(self.posterior, Joint) else None
        laws = self.laws
        lacking = self.posterior is not None and len(self._stated) < len(self.truth.density.names)
        if (
            lacking
            and not isinstance(self._claims.posterior, ConjugateModel)
            and self.truth.derived
        ):
            # The claim has passed, so the derived posterior is the same law, and has all marginals.
            joint, laws = self.truth.derived.joint, dict(self.truth.derived) | laws
        laws = {name: law for name, law in laws.items() if law.event_shape or has_cdf(law)}
        predictions = self._predictions()
        return Claim(joint, laws, predictions) if joint or laws or predictions else None

    def to_plot(self) -> list[tuple[str, Law, Array]]:
        """Each claimed law by name, with exact draws of its variable from the model."""
        points = self.truth.draws(_PLOT_DRAWS)
        if points is None:
            return []
        rng = np.random.default_rng(0)
        shown = [(name, law, points[name]) for name, law in self.laws.items() if has_cdf(law)]
        shown += [(p.name, p.law, p.draw(points, rng)) for p in self._predictions()]
        if not shown and not self.failed and self.truth.derived:
            shown = [(name, law, points[name]) for name, law in self.truth.derived.items()]
        return shown

    def _read(self, model: Any, density: Density) -> None:
        """Read each kind of claim. One that cannot be checked goes to `_unread` as a check."""
        claims = self._claims
        if claims.posterior is not None:
            with _normalised(self._finding.checks):
                self.posterior = read_posterior(claims.posterior, Variables.of(density.space))
        if claims.marginals is not None:
            with _normalised(self._unread):
                self.marginals = read_marginals(claims.marginals, density)
        if claims.predictive is not None and not isinstance(claims.predictive, Forecast):
            for name, claim in read_predictive(claims.predictive, model).items():
                try:
                    with _normalised(self._unread):
                        self.predictives.append(Predictive(model[name], claim, density))
                except NotImplementedError:
                    message = f"the predictive of {name} cannot be checked: PyMC cannot draw {name}"
                    unchecked = Check(name=f"predictive of {name}", passed=None, message=message)
                    self._unread.append(unchecked)
        if claims.log_evidence is not None:
            self.log_evidence = read_evidence(claims.log_evidence)

    def _check(self, truth: ReferencePosterior) -> None:
        """Run every check against this truth, in place of any earlier results."""
        claims, precision = self._claims, self.precision
        if self.posterior is not None:
            self._finding = PosteriorCheck([])
            with _normalised(self._finding.checks):
                self._finding = check_posterior(self.posterior, truth, precision)
        self.checks = self._finding.checks + self._unread
        normalised = self._finding.passed and isinstance(self.posterior, Joint)
        proven = self._finding.identity if normalised else None
        if claims.log_evidence is not None and self.log_evidence is not None:
            error = claims.evidence_error
            self.checks.append(check_evidence(self.log_evidence, proven, truth, precision, error))
        elif proven:
            self.log_evidence = proven.constant
        if isinstance(claims.predictive, Forecast) and proven:
            self.checks.append(check_forecast(claims.predictive, truth.density, proven, truth.rng))
        known = self._stated if self._finding.passed else {}
        made = [(m.check(truth, precision, known.get(m.name)), m.law) for m in self.marginals]
        made += [(p.check(truth, precision), p.law) for p in self.predictives]
        self.checks += [check for check, _ in made]
        self.open = [check for check, law in made if check.passed is None and _can_sample(law)]
        others = self.checks[len(self._finding.checks) :]
        if not self._finding.identity and any(c.passed is None for c in others) and truth.improper:
            self.checks.append(Check(name="total mass", passed=None, message=truth.improper))

    def _check_without_jitter(self) -> None:
        """Check again without PyMC's GP jitter, and keep the result if that was the only fault."""
        found = self._finding, self.checks, self.open, self.log_evidence
        failed = [check for check in self.checks if check.passed is False]
        for jitter in _NO_JITTER:
            with substituted({JITTER: np.array(jitter)}), suppress(NoFeasiblePoint):
                self._check(ReferencePosterior(self.truth.density, self.truth.rng))
                passed = {check.name for check in self.checks if check.passed}
                if not self.failed and {check.name for check in failed} <= passed:
                    break
        else:
            self._finding, self.checks, self.open, self.log_evidence = found
            return
        error = max(check.error or 0 for check in failed)
        if error > _SLIGHT:
            message = (
                f"the claim is exact but for {_JITTER}, which here changes the log density by "
                f"{error:.2g}: add it to the formula, or give the GP a smaller jitter="
            )
        else:
            message = self.note = f"the claim is exact once {_JITTER} is taken out"
        self.checks.append(Check(name="jitter", passed=error <= _SLIGHT, message=message))

    @cached_property
    def _stated(self) -> dict[str, Law]:
        """The marginal laws that the posterior claim itself gives."""
        joint = self.posterior
        return stated_marginals(self._claims.posterior, joint) if isinstance(joint, Joint) else {}

    def _predictions(self) -> list[Prediction]:
        """The claims about Deterministics and new values that draws can be held to."""
        every = [
            Prediction(claim.name, claim.law, claim.values, independent=False)
            for claim in self.marginals
            if not claim.free
        ]
        every += [claim.prediction for claim in self.predictives]
        every = [prediction for prediction in every if _can_sample(prediction.law)]
        if isinstance(forecast := self._claims.predictive, Forecast):
            draw = observation_of(self.truth.density, forecast.dist).draw
            every.append(Prediction("predictive", forecast.law, draw, replicates="predictive"))
        return every


@contextmanager
def _normalised(checks: list[Check]) -> Iterator[None]:
    """Catch a density that does not come to one, and add it to `checks` as a failure."""
    try:
        yield
    except NotNormalised as error:
        checks.append(Check(name="total mass", passed=False, message=str(error)))


def _can_sample(law: Law) -> bool:
    """Whether draws can test this law, at a bearable cost."""
    return bool(np.prod(shape_of(law)) <= _MAX_PREDICTED and (law.event_shape or has_cdf(law)))
