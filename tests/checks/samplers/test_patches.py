"""The compiler patches apply only to tested releases, never outlive their block, and are hashed."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

from numba.core.codegen import CPUCodeLibrary
from pytensor.link.numba.dispatch import basic

from checks.samplers.fast import cache, patches


def patchable():
    return CPUCodeLibrary._optimize_functions, basic.numba_funcify_ensure_cache


def test_the_installed_releases_are_patched():
    before = patchable()
    with patches.patched_numba(), patches.patched_pytensor():
        assert not set(before) & set(patchable()), "test the patches, and update TESTED"
    assert patchable() == before


def test_other_releases_are_not(monkeypatch):
    before = patchable()
    monkeypatch.setattr(patches, "version", lambda library: f"{patches.TESTED[library]}1.0")
    monkeypatch.setattr(patches, "is_tested", patches.is_tested.__wrapped__)
    with patches.patched_numba(), patches.patched_pytensor():
        assert patchable() == before


def test_overlapping_threads_leave_nothing_patched():
    def compile_for(seconds):
        with patches.patched_pytensor():
            sleep(seconds)

    before = patchable()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(compile_for, [0.02, 0.05]))
    assert patchable() == before


def test_an_edit_to_the_patches_changes_the_key_of_cached_code(monkeypatch):
    read, key = Path.read_bytes, cache.environment.__wrapped__()
    edited = Path(patches.__file__)
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path == edited))
    assert cache.environment.__wrapped__() != key
