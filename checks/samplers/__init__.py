"""The samplers: libraries through their public API, quicker drivers, and other programs."""

from checks.samplers.base import NotApplicable, Sampler
from checks.samplers.registry import BUILT_IN, name_of, resolve, validate, version_of

__all__ = ["BUILT_IN", "NotApplicable", "Sampler", "name_of", "resolve", "validate", "version_of"]
