"""Samplers by name. A built-in one is imported only when it is used."""

import ast
import pkgutil
from functools import cache, partial
from typing import TYPE_CHECKING, Any, cast

from checks.core.extras import require_extra
from checks.core.signatures import signature_of
from checks.samplers.base import NotApplicable, Sampler
from checks.samplers.options import SIZES, advice, require_known

if TYPE_CHECKING:
    from checks.samplers.target import Target

_PUBLIC = {
    "pymc": "pymc:PmSample",
    "smc": "pymc:PmSampleSmc",
    "advi": "pymc:PmFit",
    "numpyro": "numpyro:NumPyro",
    "blackjax": "blackjax:sampler",
    "emcee": "emcee:Emcee",
    "dynesty": "dynesty:Dynesty",
    "laplace": "laplace:Laplace",
}
"""On a library's public API. Each takes the options, refuses wrong ones, and gives a sampler."""
_QUICK = {
    "nutpie": ("nutpie:sample", 'pymc(nuts_sampler="nutpie")'),
    "gibbs": ("gibbs:sample", "pymc"),
    "nuts": ("steps:nuts", 'pymc(nuts_sampler="pymc")'),
    "metropolis": ("steps:metropolis", 'pymc(step="Metropolis")'),
    "demetropolisz": ("steps:demetropolisz", 'pymc(step="DEMetropolisZ")'),
    "slice": ("steps:slice_sampler", 'pymc(step="Slice")'),
    "pymc-quick": ("steps:default", "pymc"),
    "smc-quick": ("smc:sample", "smc"),
    "advi-quick": ("advi:sample", "advi"),
}
"""The compiled-once drivers in `fast`, each with the public sampler that it gives way to."""
BUILT_IN = (*_QUICK, *_PUBLIC)
_EXTRAS = {"numpyro": "jax", "blackjax": "jax", "emcee": "emcee", "dynesty": "dynesty"}


def default_sampler(discrete: bool) -> str:
    return "pymc" if discrete else "nutpie"


def name_of(sampler: str | Sampler) -> str:
    """What a record calls a sampler. Options are written one way, however they were typed."""
    if not isinstance(sampler, str):
        named = sampler if hasattr(sampler, "__qualname__") else type(sampler)
        return f"{named.__module__}:{named.__qualname__}"
    name, options = parse(sampler)
    written = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return f"{name}({written})" if options else name


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """A sampler's name, and the literal keyword arguments that follow it in brackets.

    >>> parse('PyMC(step="Slice", w=2)')
    ('pymc', {'step': 'Slice', 'w': 2})
    """
    name, bracket, rest = (part.strip() for part in text.partition("("))
    name = name.lower() if name.lower() in BUILT_IN else name
    if not bracket:
        return name, {}
    try:
        match ast.parse(f"f({rest}", mode="eval").body:
            case ast.Call(func=ast.Name(), args=[], keywords=words) if all(w.arg for w in words):
                return name, {str(word.arg): ast.literal_eval(word.value) for word in words}
    except SyntaxError, ValueError:
        pass
    raise ValueError(
        f"cannot read the sampler {text!r}: its options must be literal keyword arguments, "
        'as in pymc(step="Slice", w=2)'
    )


def validate(text: str) -> None:
    """Refuse a wrong name or option. A sampler is imported for this only if it is given options."""
    name, options = parse(text)
    if name in _EXTRAS:
        require_extra(_EXTRAS[name], name)
    if name not in BUILT_IN and ":" not in name:
        raise ValueError(
            f"unknown sampler {name!r}. {advice(name, BUILT_IN)}, "
            "or give your own as module:callable."
        )
    if name in _QUICK and options:
        raise ValueError(f"{name} takes no options: give them to {_QUICK[name][1]}")
    if "seed" in options:
        raise ValueError(f"{name} needs a new seed for each retest: use --seed, or seed= in Python")
    if options:
        _load(text)


def resolve(sampler: str | Sampler) -> Sampler:
    """The function of a sampler, with its options bound."""
    if not isinstance(sampler, str):
        return sampler
    validate(sampler)
    return _load(sampler)


def adapter(name: str, /, **options: Any) -> Any:
    """The object that runs a library's public API with these options."""
    return _imported(f"{__package__}.{_PUBLIC[name]}")(**options)


def has_own_warm_up(sampler: str | Sampler) -> bool:
    """Whether a sampler is an entry point whose default warm-up is part of what is tested."""
    return isinstance(sampler, str) and parse(sampler)[0] == "pymc"


def _load(text: str) -> Sampler:
    name, options = parse(text)
    if name in _QUICK:
        return partial(_quick_or_public, *_QUICK[name])
    if name in _PUBLIC:
        return _built_in(text)
    function = _imported(name)
    if not callable(function):
        raise ValueError(f"the sampler {name} is not callable")
    if not options:
        return cast(Sampler, function)
    parameters = list(signature_of(function).parameters.values())
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        require_known(name, options, [p.name for p in parameters[1:] if p.name != "seed"])
    return partial(_with_options, function, options)


@cache
def _built_in(text: str) -> Sampler:
    """Built once for each text, since what an adapter compiles is kept under its identity."""
    name, options = parse(text)
    sizes = {key: options.pop(key) for key in SIZES if type(options.get(key)) is int}
    for key in options.keys() & SIZES:
        if (name, key) != ("pymc", "tune"):  # PyMC's steps have a `tune` of their own.
            raise ValueError(f"{key} must be a whole number, not {options[key]!r}")
    return partial(_with_options, adapter(name, **options), sizes)


def _imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load the sampler {path}: {error}") from error


def _with_options(function: Sampler, options: dict[str, Any], target: Target, **run: Any) -> Any:
    return function(target, **run | options)


def _quick_or_public(quick: str, public: str, target: Target, **run: Any) -> Any:
    """Run a compiled-once driver. If it fails in any way, run the public sampler and note why."""
    if not target.fallback:
        try:
            load = partial(pkgutil.resolve_name, f"{__package__}.fast.{quick}")
            return target.once(quick, load)(target, **run)
        except NotApplicable:
            raise
        except Exception as error:
            target.give_way(error)
    return resolve(public)(target, **run)
