"""Every distribution of SciPy and NumPyro against its own density, and NumPyro's KL formulas.

python benchmarks/libraries.py                   all three tables
python benchmarks/libraries.py scipy --only gen  those of SciPy's whose names hold "gen"
"""

import argparse
import signal
import time
import warnings
from collections import Counter
from functools import partial

import numpy as np
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete

import checks

COV = np.array([[2.0, 0.6], [0.6, 1.0]])
P = np.array([0.2, 0.3, 0.5])
LOC = np.array([0.5, -1.0])


class OutOfTime(BaseException):
    """Not an `Exception`, which a check would report as a crash of the distribution."""


def scipy_cases():
    """Yield each family at the parameters of SciPy's own tests, and then the newer kinds."""
    for name, shapes in [*distcont, *distdiscrete]:
        if isinstance(name, str):
            yield f"{name}{tuple(shapes)}", partial(getattr(stats, name), *shapes)
    yield from {
        "Normal": lambda: stats.Normal(mu=1, sigma=2),
        "Uniform": lambda: stats.Uniform(a=1, b=3),
        "Logistic": stats.Logistic,
        "Binomial": lambda: stats.Binomial(n=9, p=0.3),
        "Mixture": lambda: stats.Mixture([stats.Normal(), stats.Normal() + 5], weights=[0.3, 0.7]),
        "truncate": lambda: stats.truncate(stats.Normal(), -1, 2),
        "multivariate_normal": lambda: stats.multivariate_normal(LOC, COV),
        "multivariate_t": lambda: stats.multivariate_t(LOC, COV, 6),
        "dirichlet": lambda: stats.dirichlet(10 * P),
        "multinomial": lambda: stats.multinomial(7, P),
        "multivariate_hypergeom": lambda: stats.multivariate_hypergeom([4, 5, 6], 7),
        "random_table": lambda: stats.random_table([3, 5], [2, 2, 4]),
        "matrix_normal": lambda: stats.matrix_normal(COV, COV, COV),
        "matrix_t": lambda: stats.matrix_t(COV, COV, COV, 7),
        "wishart": lambda: stats.wishart(5, COV),
        "invwishart": lambda: stats.invwishart(9, COV),
        "vonmises_fisher": lambda: stats.vonmises_fisher([0.6, 0, 0.8], 3),
    }.items()


def numpyro_arguments(dist, shift=0.0):
    """Return arguments for each family whose constraints alone do not suggest any."""
    normal, lower = dist.Normal(0.5 + shift, 1.5), np.linalg.cholesky(COV)
    chances = np.array([0.2, 0.3 + shift / 4, 0.5 - shift / 4])
    return {
        "BetaBinomial": (2.5, 1.5, 9),
        "CategoricalProbs": (chances,),
        "CategoricalLogits": (np.log(chances),),
        "DiscreteUniform": (2, 7),
        "Uniform": (-0.5 - shift, 2.0),
        "LogUniform": (0.5, 3.0),
        "DoublyTruncatedPowerLaw": (-1.5, 0.5, 4.0),
        "LowerTruncatedPowerLaw": (-6.5, 0.5),
        "LeftTruncatedDistribution": (normal, 0.0),
        "RightTruncatedDistribution": (normal, 1.0),
        "TwoSidedTruncatedDistribution": (normal, -1.0, 2.0),
        "FoldedDistribution": (normal,),
        "MixtureSameFamily": (dist.Categorical(P), dist.Normal(10 * P, P)),
        "MixtureGeneral": (dist.Categorical(P), [normal, dist.Laplace(), dist.Logistic(3.0)]),
        "Independent": (dist.Normal(LOC + shift, 1.5), 1),
        "ExpandedDistribution": (normal, (2,)),
        "MultivariateNormal": (LOC + shift, COV + shift * np.eye(2)),
        "MultivariateStudentT": (7.0, LOC, lower),
        "LowRankMultivariateNormal": (LOC, LOC[:, None], np.diag(COV)),
        "MatrixNormal": (COV, lower, lower),
        "MultinomialProbs": (P, 7),
        "MultinomialLogits": (np.log(P), 7),
        "DirichletMultinomial": (10 * P, 7),
        "Wishart": (5.0, COV),
        "WishartCholesky": (5.0, COV),
        "InverseWishart": (9.0, COV),
        "InverseWishartCholesky": (9.0, COV),
        "LKJ": (3, 2.5),
        "LKJCholesky": (3, 2.5),
        "GaussianRandomWalk": (1.5, 3),
        "ZeroSumNormal": (1.5, (3,)),
        "OrderedLogistic": (0.3, np.sort(LOC)),
        "CAR": (LOC, 0.4, 1.5, 1 - np.eye(2)),
        "CirculantNormal": (P + shift, np.array([2.0 + shift, 0.5, 0.5])),
        "GaussianCopula": (dist.Normal(LOC, 1.5), np.array([[1, 0.4], [0.4, 1]])),
        "GaussianCopulaBeta": (np.diag(COV) + 1, 2.5, np.array([[1, 0.4], [0.4, 1]])),
        "SineBivariateVonMises": (0.3, -0.5, 2.0, 1.5, 0.6),
        "SineSkewed": (dist.VonMises(LOC, 2.0).to_event(1), np.array([0.3, -0.2])),
        "ProjectedNormal": (LOC,),
        "TransformedDistribution": (normal, dist.transforms.ExpTransform()),
    }


def numpyro_law(kind, shift=0.0):
    """Return a member of a family, with a value that suits the constraint of each argument."""
    import inspect

    from numpyro import distributions as dist

    if arguments := numpyro_arguments(dist, shift).get(kind.__name__):
        return kind(*arguments)
    values = {}
    for place, name in enumerate(inspect.signature(kind).parameters):
        if (constraint := kind.arg_constraints.get(name)) is not None:
            size = 2.3 + 1.6 * place + shift
            candidates = [10 * P + shift] if constraint.event_dim else [size, 0.3 + shift / 4, 7]
            values[name] = next(value for value in candidates if constraint(np.asarray(value)))
    return kind(**values)


def numpyro_cases():
    """Yield each of NumPyro's classes of distribution."""
    from numpyro import distributions as dist

    for name, kind in sorted(vars(dist).items()):
        if isinstance(kind, type) and issubclass(kind, dist.Distribution):
            yield name, partial(numpyro_law, kind)


def divergence_cases():
    """Yield each pair of families for which NumPyro has a KL formula."""
    from numpyro.distributions import kl_divergence

    def pair(first, second):
        p, q = numpyro_law(first), numpyro_law(second, shift=0.7)
        return p, q, np.sum(kl_divergence(p, q))

    for kinds in kl_divergence.funcs:
        yield " from ".join(kind.__name__ for kind in kinds), partial(pair, *kinds)


TABLES = {
    "scipy": (scipy_cases, lambda law: checks.verify_distribution(law, progress=False)),
    "numpyro": (numpyro_cases, lambda law: checks.verify_distribution(law, progress=False)),
    "kl": (divergence_cases, lambda case: checks.verify_expectation(*case, progress=False)),
}


def outcome(make, check, limit):
    """Return a verdict and its reason, or why there is none."""

    def stop(*_):
        raise OutOfTime

    try:
        case = make()
    except Exception:
        return "not built", "it is abstract, or needs arguments that this script does not have"
    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, limit)
    try:
        result = check(case)
        return str(result.verdict), result.reason
    except OutOfTime:
        return "too slow", f"no answer in {limit:g} CPU seconds"
    except ValueError as error:
        return "refused", str(error)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", choices=TABLES, default=list(TABLES))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names to check")
    parser.add_argument("--limit", type=float, default=20, help="CPU seconds for each")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for table in options.tables:
        cases, check = TABLES[table]
        counts, start = Counter(), time.process_time()
        for name, make in cases():
            if any(part in name for part in options.only):
                verdict, reason = outcome(make, check, options.limit)
                counts[verdict] += 1
                if verdict != "agree":
                    print(f"  {name}: {verdict}: {reason}", flush=True)
        totals = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        print(f"{table}: {totals} ({time.process_time() - start:.0f} CPU seconds)", flush=True)


if __name__ == "__main__":
    main()
