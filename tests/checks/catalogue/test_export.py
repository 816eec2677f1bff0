"""The exported files state each case, keep one form in a family, and never replace a user's."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import checks
from checks import catalogue
from checks.catalogue.export import export, is_exported
from checks.cli import app

CASE = "beta_binomial/stan-bernoulli"
TARGETS = catalogue.select(hard=True, suite="samplers")


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def read(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.slow
@pytest.mark.parametrize("family", [*catalogue.families(), *sorted({t.family for t in TARGETS})])
def test_exported_draws_pass_and_match_the_exported_moments(tmp_path, family):
    for entry in catalogue.select(family, hard=True):
        folder = export(entry, tmp_path)
        checks.compare(folder / "draws.csv", entry.posterior()).assert_agrees()
        exact, data = read(folder / "exact.json"), read(folder / "data.json")
        names = {*exact["parameters"], *(name for name in data if not name.endswith("_dims"))}
        text = (folder / "model.md").read_text()
        assert [name for name in names if f"`{name}`" not in text] == []
        if entry not in TARGETS:
            assert {*re.findall(r"\bprior_\w+|\w+(?=\[[ij]\])", text)} <= names, entry.id
        table = pd.read_csv(folder / "draws.csv")
        for name, moments in exact["parameters"].items():
            median = np.array(moments.get("q50", np.nan), dtype=float).ravel()
            draws = table.filter(regex=rf"^{name}(\.|$)").to_numpy()
            slack = 1e-9 * abs(median) + 1e-300
            assert (draws < median - slack).mean(axis=0).max() < 0.54, entry.id
            assert (draws > median + slack).mean(axis=0).max() < 0.54, entry.id


@pytest.mark.slow
def test_a_familys_data_have_the_same_names_and_axes_in_every_case():
    for family in [*catalogue.families(), "normals"]:
        texts = (e.portable().data_files()["data.json"] for e in catalogue.select(family, True))
        forms = [{name: np.ndim(v) for name, v in json.loads(text).items()} for text in texts]
        assert all(form == forms[0] for form in forms), family


@pytest.mark.slow
def test_every_case_has_a_program_in_each_language_or_a_reason_in_the_language():
    for entry in [*catalogue.entries(), *TARGETS]:
        case = entry.portable()
        assert sorted([*case.programs, *case.refusals]) == ["jags", "stan"]
        assert all(reason.lower().startswith(name) for name, reason in case.refusals.items())
        assert ("stan" in case.programs) == (entry.sampler != "gibbs"), entry.id


def test_a_sampler_needs_only_the_exported_files(tmp_path):
    assert run("export", CASE, "--out", tmp_path).exit_code == 0
    assert "Binomial" in (tmp_path / CASE / "model.md").read_text()
    data = read(tmp_path / CASE / "data.json")
    rng = np.random.default_rng(0)
    proposals = rng.beta(data["prior_alpha"], data["prior_beta"], 40_000)
    simulated = rng.binomial(data["trials"], proposals[:, None])
    accepted = proposals[(simulated == data["successes"]).all(axis=1)]
    pd.DataFrame({"p": accepted}).to_csv(tmp_path / "abc.csv")
    assert run("compare", tmp_path / "abc.csv", "--case", CASE).exit_code == 0


def test_the_suite_is_exported_with_its_programs(tmp_path):
    assert run("export", "*/b*", "*/die", "--suite", "samplers", "--out", tmp_path).exit_code == 0
    models = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*/model.[bs]*")}
    banana = {"shapes/banana/model.stan", "shapes/banana/model.bug"}
    assert models == {*banana, "discrete/die/model.bug"}


def test_export_replaces_its_own_files_and_knows_them(tmp_path):
    first = (export(catalogue.find(CASE), tmp_path) / "draws.csv").read_bytes()
    folder = export(catalogue.find(CASE), tmp_path, seed=1)
    assert (folder / "draws.csv").read_bytes() != first
    assert all(map(is_exported, folder.glob("[!.]*")))


@pytest.mark.parametrize("exported_before", [False, True])
@pytest.mark.parametrize(("name", "code"), [("draws.csv", 0), ("model.stan", 2), ("data.json", 2)])
def test_a_users_file_is_never_overwritten(tmp_path, exported_before, name, code):
    (mine := tmp_path / CASE / name).parent.mkdir(parents=True)
    if exported_before:
        run("export", CASE, "--out", tmp_path)
    mine.write_text("p\n0.5\n")
    for seed in (0, 1):
        result = run("export", CASE, "--out", tmp_path, "--seed", seed)
        assert (result.exit_code, mine.read_text()) == (code, "p\n0.5\n")
        assert name in result.stderr
    assert name != "draws.csv" or not is_exported(mine)
