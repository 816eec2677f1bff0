"""The problem that a prior, its data and its reference model pose."""

from dataclasses import replace

import numpy as np

from checks.catalogue.published import check_figure
from checks.catalogue.reported import check_reported
from checks.catalogue.summaries import check_summary_update
from checks.catalogue.twin import twin_of
from checks.claims.reader import stated_marginals
from checks.core.case import Case, TwinFunction
from checks.core.problem import Claims, Description, Forecast, Problem
from checks.model.statement import data_text
from checks.posterior.precision import EXACT
from closed_form.base.model import ConjugateModel


def family_problem(
    name: str, case: Case, function: TwinFunction, prior: ConjugateModel, description: Description
) -> Problem:
    """Return the problem that holds the formula's claims to the reference model.

    The claims are the posterior, the predictive and, under a proper prior, the evidence.
    """
    posterior = prior.update(**case.data)
    shapes = {name: np.shape(value) for name, value in posterior.joint.rvs(rng=0).items()}
    twin = twin_of(function, case, shapes)
    forecast = Forecast(
        posterior.predictive(**case.new),
        twin.new,
        lambda outcome: posterior.observe(outcome, **case.new).joint,
    )
    claims = Claims(posterior, predictive=forecast, precision=EXACT)
    laws = stated_marginals(posterior, posterior.joint)
    exact = {f"{name}.mean": law.mean() for name, law in laws.items()}
    exact |= {f"{name}.sd": law.std() for name, law in laws.items()}
    if prior.proper:
        exact["log_evidence"] = log_evidence = np.sum(prior.log_evidence(**case.data))
        error = getattr(prior, "evidence_error", lambda **_: 0.0)(**case.data)
        claims = replace(claims, log_evidence=log_evidence, evidence_error=float(error))
    description = replace(
        description,
        formula=repr(posterior),
        prior=repr(prior),
        data=data_text(case.data),
        exact={name: np.ravel(values).tolist() for name, values in exact.items()},
    )
    checks = [check_reported(posterior.joint, laws), *check_summary_update(prior, case.data)]
    checks += [check_figure(figure, case, posterior) for figure in case.published]
    return Problem(name, claims, twin.density, description=description, checks=checks)
