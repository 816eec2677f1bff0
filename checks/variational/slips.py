"""The usual mistakes in an expected log density, each as a change to the right computation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from checks.core.arrays import take
from checks.variational.cubature import GAUSSIAN
from checks.variational.factors import Factor
from checks.variational.integrator import Integrator
from checks.variational.terms import Term
from closed_form import InverseGamma, InverseWishart, Wishart

_MOST_GROUPS = 10
_MULTIPLES = {
    0.0: ("missing-term", "{} is left out"),
    -1.0: ("sign", "{} has the wrong sign"),
    2.0: ("doubled-term", "{} is doubled, as by a lost ½"),
    0.5: ("halved-term", "{} is halved"),
}


@dataclass(frozen=True)
class Slip:
    """Some terms are multiplied by a number, or some variables in them are put at their means."""

    cause: str
    words: str
    terms: frozenset[str]
    at_mean: frozenset[str] = frozenset()
    multiple: float = 1.0


def multiples(titles: Mapping[frozenset[str], str]) -> Iterator[Slip]:
    """Yield the slips that drop or rescale some terms. `titles` has the words for each group."""
    for multiple, (cause, words) in _MULTIPLES.items():
        for names, title in titles.items():
            yield Slip(cause, words.format(title), names, multiple=multiple)


def plug_ins(
    terms: Sequence[Term], factors: Sequence[Factor], integrator: Integrator
) -> Iterator[Slip]:
    """Yield the slips that use a function of a mean for the mean of a function."""
    everything, all_terms = [], frozenset(term.name for term in terms)
    for factor in factors:
        point = take(factor.probes(1, integrator.rng), 0)
        for name in factor.names:
            readers = [term.name for term in terms if name in term.variables]
            cause, words = _wording(name, factor.law(name, point))
            everything += [name] if readers and cause != "hard-assignment" else []
            if readers:
                yield Slip(cause, words, all_terms, frozenset([name]))
            for size in sorted({1, 2, len(readers) - 1} & {*range(1, len(readers))}):
                for some in islice(combinations(readers, size), _MOST_GROUPS):
                    where = f"{words}, in the term{'s' * (size > 1)} of {' and '.join(some)}"
                    yield Slip(cause, where, frozenset(some), frozenset([name]))
    if len(everything) > 1:
        words = f"the means of {', '.join(everything)} stand for their whole distributions"
        yield Slip("plug-in", words, all_terms, frozenset(everything))


def _wording(name: str, law: object) -> tuple[str, str]:
    """Return the cause and the words for putting a variable at its mean."""
    if getattr(law, "discrete", False):
        return "hard-assignment", f"the most probable {name} stands for its distribution"
    if isinstance(law, InverseGamma | InverseWishart):
        return (
            "inverse-of-mean",
            f"{name} is put at its mean, as in 1 / E[{name}] for E[1 / {name}]",
        )
    if isinstance(law, Wishart):
        return (
            "log-of-mean",
            f"{name} is put at its mean, as in log det E[{name}] for E[log det {name}]",
        )
    if isinstance(law, GAUSSIAN):
        return "square-of-mean", f"{name} is put at its mean, as in E[{name}]² for E[{name}²]"
    if type(law).__name__ in ("Gamma", "Beta", "Dirichlet"):
        return "log-of-mean", f"{name} is put at its mean, as in log E[{name}] for E[log {name}]"
    return "plug-in", f"the mean of {name} stands for its whole distribution"
