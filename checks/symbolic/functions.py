"""The functions that a formula may call, each as PyTensor, NumPy, LaTeX and SymPy write it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sympy as sp


class Function(NamedTuple):
    """One function. `{0}` and `{1}` stand for the arguments in its LaTeX."""

    pytensor: str | None
    numpy: str
    latex: str
    sympy: Callable[..., Any]


def _named(name: str, pytensor: str, numpy: str, sympy: Callable[..., Any]) -> Function:
    return Function(pytensor, numpy, rf"\operatorname{{{{{name}}}}}({{0}})", sympy)


FUNCTIONS = {
    "abs": Function("Abs", "np.abs", r"\left|{0}\right|", sp.Abs),
    "arctan": _named("arctan", "ArcTan", "np.arctan", sp.atan),
    "beta": Function(None, "special.beta", "B({0}, {1})", sp.beta),
    "binomial": Function(None, "special.binom", r"\binom{{{0}}}{{{1}}}", sp.binomial),
    "ceil": Function("Ceil", "np.ceil", r"\lceil {0} \rceil", sp.ceiling),
    "cos": Function("Cos", "np.cos", r"\cos({0})", sp.cos),
    "cosh": Function("Cosh", "np.cosh", r"\cosh({0})", sp.cosh),
    "digamma": Function("Psi", "special.digamma", r"\psi({0})", sp.digamma),
    "erf": _named("erf", "Erf", "special.erf", sp.erf),
    "erfc": _named("erfc", "Erfc", "special.erfc", sp.erfc),
    "erfcx": _named("erfcx", "Erfcx", "special.erfcx", lambda x: sp.exp(x**2) * sp.erfc(x)),
    "expit": _named("expit", "Sigmoid", "special.expit", lambda x: 1 / (1 + sp.exp(-x))),
    "floor": Function("Floor", "np.floor", r"\lfloor {0} \rfloor", sp.floor),
    "gamma": Function("Gamma", "special.gamma", r"\Gamma({0})", sp.gamma),
    "gammainc": Function(
        "GammaInc",
        "special.gammainc",
        "P({0}, {1})",
        lambda a, x: sp.lowergamma(a, x) / sp.gamma(a),
    ),
    "gammaincc": Function(
        "GammaIncC",
        "special.gammaincc",
        "Q({0}, {1})",
        lambda a, x: sp.uppergamma(a, x) / sp.gamma(a),
    ),
    "gammaln": Function("GammaLn", "special.gammaln", r"\log\Gamma({0})", sp.loggamma),
    "hypot": Function(
        None, "np.hypot", r"\left\|({0}, {1})\right\|", lambda x, y: abs(x + sp.I * y)
    ),
    "arctan2": Function("ArcTan2", "np.arctan2", r"\operatorname{{atan2}}({0}, {1})", sp.atan2),
    "i0": Function("I0", "special.i0", "I_0({0})", lambda x: sp.besseli(0, x)),
    "max": Function("Maximum", "np.maximum", r"\max({0}, {1})", sp.Max),
    "min": Function("Minimum", "np.minimum", r"\min({0}, {1})", sp.Min),
    "mod": Function("Mod", "np.mod", r"({0}) \bmod {1}", sp.Mod),
    "ndtr": Function(None, "special.ndtr", r"\Phi({0})", lambda x: sp.erfc(-x / sp.sqrt(2)) / 2),
    "sign": _named("sgn", "Sign", "np.sign", sp.sign),
    "sin": Function("Sin", "np.sin", r"\sin({0})", sp.sin),
    "sinh": Function("Sinh", "np.sinh", r"\sinh({0})", sp.sinh),
    "softplus": Function(
        "Softplus", "special.softplus", r"\log(1 + \exp({0}))", lambda x: sp.log(1 + sp.exp(x))
    ),
    "tan": Function("Tan", "np.tan", r"\tan({0})", sp.tan),
    "tanh": Function("Tanh", "np.tanh", r"\tanh({0})", sp.tanh),
}
"""The functions, by the name that a `Call` holds."""
