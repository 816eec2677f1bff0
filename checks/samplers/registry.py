"""Samplers by name. A built-in one is imported only when it is used."""

import ast
import pkgutil
import sys
from functools import cache, partial
from importlib import metadata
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
    "stan": "external.stan:Stan",
    "jags": "external.jags:Jags",
    "command": "external.command:Command",
}
"""The adapters of public APIs and programs. Each checks its options, and gives a sampler."""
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
_PROGRAMS = ("stan", "jags", "command")
_LIBRARIES = {"nutpie": "nutpie", "gibbs": "closed-form", "laplace": "closed-form"}
"""The package whose release is a sampler's version, if that is neither PyMC nor its namesake."""


def default_sampler(discrete: bool) -> str:
    """Return the name of the sampler that a model gets when none is asked for."""
    return "pymc" if discrete else "nutpie"


def name_of(sampler: str | Sampler) -> str:
    """Return a sampler's name in a record. Options are written one way, however they were typed."""
    if not isinstance(sampler, str):
        named = sampler if hasattr(sampler, "__qualname__") else type(sampler)
        return f"{named.__module__}:{named.__qualname__}"
    name, options = parse(sampler)
    written = ", ".join(
        repr(value) if (name, key) == ("command", "line") else f"{key}={value!r}"
        for key, value in options.items()
    )
    return f"{name}({written})" if options else name


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """Split a sampler's text into its name and the literal options that follow in brackets.

    >>> parse('PyMC(step="Slice", w=2)')
    ('pymc', {'step': 'Slice', 'w': 2})
    >>> parse('command("./mine {out}")')
    ('command', {'line': './mine {out}'})
    """
    name, bracket, rest = (part.strip() for part in text.partition("("))
    name = name.lower() if name.lower() in BUILT_IN else name
    if not bracket:
        return name, {}
    try:
        match ast.parse(f"f({rest}", mode="eval").body:
            case ast.Call(func=ast.Name(), args=args, keywords=words):
                if name == "command" and len(args) == 1:
                    args, words = [], [ast.keyword("line", args[0]), *words]
                if not args and all(word.arg for word in words):
                    return name, {str(word.arg): ast.literal_eval(word.value) for word in words}
    except SyntaxError, ValueError:
        pass
    form = 'its options must be literal keyword arguments, as in pymc(step="Slice", w=2)'
    if name == "command":
        form = 'it takes one line in quotes, as in command("./mine {data} {out}")'
    raise ValueError(f"cannot read the sampler {text!r}: {form}")


def validate(text: str) -> None:
    """Refuse a wrong name or option, or a missing program.

    A library is imported for this only if its sampler is given options.
    """
    name, options = parse(text)
    if name in _EXTRAS:
        require_extra(_EXTRAS[name], name)
    if name == "stan":
        require_extra("stan", "cmdstanpy")
    if name not in BUILT_IN and ":" not in name:
        raise ValueError(
            f"unknown sampler {name!r}. {advice(name, BUILT_IN)}, "
            "or give your own as module:callable."
        )
    if name in _QUICK and options:
        raise ValueError(f"{name} takes no options: give them to {_QUICK[name][1]}")
    if "seed" in options:
        raise ValueError(f"{name} needs a new seed for each retest: use --seed, or seed= in Python")
    if options or name in _PROGRAMS:
        _load(text)


def resolve(sampler: str | Sampler) -> Sampler:
    """Return the function of a sampler, with its options bound."""
    if not isinstance(sampler, str):
        return sampler
    validate(sampler)
    return _load(sampler)


def version_of(sampler: str | Sampler) -> str:
    """Return the version of a sampler's library or program, or "" if it has none.

    A function of the user's has the version of its installed package, or else its `__version__`.
    """
    name, options = parse(name_of(sampler))
    if name in _PROGRAMS:
        return str(adapter(name, **{k: options[k] for k in options.keys() - SIZES}).version())
    if name in BUILT_IN:
        library = name if name in _EXTRAS else _LIBRARIES.get(name, "pymc")
        return metadata.version(library)
    package = name.partition(":")[0].partition(".")[0]
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return str(getattr(sys.modules.get(package), "__version__", ""))


def adapter(name: str, /, **options: Any) -> Any:
    """Return the object that runs a library's public API, or a program, with these options."""
    return _imported(f"{__package__}.{_PUBLIC[name]}")(**options)


def has_own_warm_up(sampler: str | Sampler) -> bool:
    """Return whether a sampler is an entry point whose default warm-up is part of the test."""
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
    """Return a built-in sampler. It is made once, since its compiled code is kept by identity."""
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
