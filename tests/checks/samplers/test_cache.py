"""A stale twin would be a false verdict, so the compile cache may only ever save time."""

import numpy as np
import pymc as pm
import pytest

from checks.model.density import Density
from checks.samplers.fast import cache, native
from checks.samplers.target import Target

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cache")]


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """An empty cache, and a list that grows by one at each compilation."""
    monkeypatch.setenv("CLOSED_FORM_CACHE", str(tmp_path / "cache"))
    made, compile_ = [], native._callback
    monkeypatch.setattr(native, "_callback", lambda *a: made.append(a) or compile_(*a))
    return made


def slope(sigma=1.0, mean=0.0):
    """The gradient at 1 of a normal's log density, as a new process would get it."""
    cache._loaded.clear()
    with pm.Model() as model:
        pm.Normal("x", pm.Data("mean", mean), sigma)
    return Target(Density(model)).grad(np.ones(1))[0]


def test_new_data_reuse_the_code_and_an_edited_twin_does_not(compilations):
    assert (slope(), slope(mean=3.0), len(compilations)) == (-1, 2, 1)
    assert (slope(sigma=2.0), len(compilations)) == (-0.25, 2)


def test_another_library_version_compiles_again(compilations, monkeypatch):
    slope()
    monkeypatch.setattr(cache, "version", lambda library: "99.0")
    cache.environment.cache_clear()
    assert (slope(), len(compilations)) == (-1, 2)
    cache.environment.cache_clear()


def test_a_damaged_entry_is_replaced(compilations):
    slope()
    (entry,) = cache.folder().iterdir()
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)
    assert (slope(), slope(), len(compilations)) == (-1, -1, 2)


def test_an_unwritable_cache_only_costs_time(compilations):
    cache.folder().write_text("a file where the folder should be")
    assert (slope(), slope(), len(compilations)) == (-1, -1, 2)


def test_a_model_with_named_dimensions_compiles(compilations):
    import pymc.dims as pmd

    with pm.Model(coords={"a": range(2)}) as model:
        pmd.Normal("x", 0, 2, dims="a")
    assert Target(Density(model)).grad(np.array([1.0, -2.0])).tolist() == [-0.25, 0.5]


def test_code_that_fails_its_check_is_not_kept(compilations, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(native, "_SOURCE", native._SOURCE.replace("= slope[i]", "= -slope[i]"))
        assert slope() == -1  # From PyMC's own compiler.
    assert not list(cache.folder().glob("*"))
    assert (slope(), len(compilations)) == (-1, 2)


def test_cached_code_of_another_model_is_caught(compilations, monkeypatch):
    monkeypatch.setattr(cache, "graph_key", lambda *_: b"one key for all")
    assert (slope(), slope(sigma=2.0), len(compilations)) == (-1, -0.25, 1)
