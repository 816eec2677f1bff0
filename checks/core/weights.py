"""The names under which samplers save their draws' weights. Case and punctuation do not matter."""

import re

_KIND = r"(?:importance|imp|is|psis|samples?|posterior|particle|smc|raw|(?:un)?norm(?:ali[sz]ed)?)*"
_PLAIN = re.compile(rf"{_KIND}(?:weights?|wg?ts?){_KIND}|w|multiplicity")
_LOG = re.compile(rf"{_KIND}(?:log|ln){_KIND}(?:weights?|wg?ts?|w){_KIND}|lw")


def means_weights(name: str) -> bool:
    """Whether `name` is a usual one for weights, or for their logarithms.

    >>> means_weights("Importance weight"), means_weights("logwt"), means_weights("height")
    (True, True, False)
    """
    return bool(_PLAIN.fullmatch(_letters(name))) or means_log_weights(name)


def means_log_weights(name: str) -> bool:
    return bool(_LOG.fullmatch(_letters(name)))


def may_mean_a_parameter(name: str, in_model: bool = False) -> bool:
    """Whether a name for weights is also a usual one for a parameter.

    `in_model` says that it stands among the model's variables, where "weight" is one too.
    """
    return _letters(name) in ("w", "wt") or (in_model and _letters(name) == "weight")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
