"""The names under which samplers save their draws' weights. Case and punctuation do not matter."""

import re

_KIND = r"(?:importance|imp|is|psis|samples?|posterior|particle|smc|raw|(?:un)?norm(?:ali[sz]ed)?)*"
_PLAIN = re.compile(rf"{_KIND}(?:weights?|wg?ts?){_KIND}|w|multiplicity")
_LOG = re.compile(rf"{_KIND}(?:log|ln){_KIND}(?:weights?|wg?ts?|w){_KIND}|lw")


def means_weights(name: str) -> bool:
    """Return whether `name` is a usual one for weights, or for their logarithms.

    >>> means_weights("Importance weight"), means_weights("logwt"), means_weights("height")
    (True, True, False)
    """
    return bool(_PLAIN.fullmatch(_letters(name))) or means_log_weights(name)


def means_log_weights(name: str) -> bool:
    """Return whether `name` is a usual one for the logarithms of weights."""
    return bool(_LOG.fullmatch(_letters(name)))


def may_mean_a_parameter(name: str, among_variables: bool = False) -> bool:
    """Return whether a name for weights is also a usual one for a parameter.

    `among_variables` says that other variables may stand beside it, of which "weight" could be one.
    """
    return _letters(name) in ("w", "wt") or (among_variables and _letters(name) == "weight")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
