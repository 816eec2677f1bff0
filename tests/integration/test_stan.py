"""Real CmdStan: two models compiled as users compile them, and every program's log density."""

import json
import shutil
from copy import replace

import pytest
from cases import examined
from external_programs import compile_together, follow_manual, shell, target_of

from checks import catalogue
from checks.catalogue.entry import Standalone
from checks.samplers import resolve, validate
from checks.samplers.external import stan

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("stan"),
    pytest.mark.usefixtures("cmdstan_and_jags"),
]
SKEWED = catalogue.find("shapes/skewed")


@pytest.fixture(scope="module", autouse=True)
def empty_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOSED_FORM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def test_nuts_agrees_and_is_compiled_once(monkeypatch):
    result = examined(SKEWED, "stan")
    assert result.verdict == "agree" and result.sampling.gradients > 0
    monkeypatch.setattr(stan.cmdstanpy, "compile_stan_file", pytest.fail)
    examined(SKEWED, 'stan(metric="unit_e", thin=2)').assert_agrees()


@pytest.mark.parametrize("algorithm", ["pathfinder", "meanfield", "fullrank", "laplace"])
def test_an_approximation_gives_the_draws_that_are_asked_for(algorithm):
    sample = resolve(f"stan(algorithm={algorithm!r})")
    lam = sample(target_of(SKEWED), draws=500, tune=100, chains=4, seed=1).values["lam"]
    assert lam.shape == (4, 500) and 1 < lam.mean() < 2.5


def test_a_normal_approximation_of_a_skewed_posterior_is_rejected():
    assert examined(SKEWED, 'stan(algorithm="laplace")').verdict == "sampler_mismatch"


def test_a_slip_of_ours_does_not_convict_stan(monkeypatch):
    case = SKEWED.portable()
    slipped = replace(case, data=case.data | {"rate": 1.001})
    monkeypatch.setattr(Standalone, "portable", lambda _: slipped)
    assert [found.code for found in examined(SKEWED, "stan").findings] == ["our-program-wrong"]


def test_what_stan_cannot_state_is_not_applicable():
    assert examined(catalogue.find("discrete/die"), "stan").verdict == "not_applicable"


@pytest.mark.parametrize("sampler", ['stan(algorithm="gibbs")', "stan(adapt_delt=0.9)"])
def test_a_wrong_option_is_refused(sampler):
    with pytest.raises(ValueError, match="Choose from"):
        validate(sampler)


def test_every_program_has_the_log_density_of_its_reference_model(tmp_path):
    cases = {}
    for entry in [*catalogue.select(), *catalogue.select(hard=True, suite="samplers")]:
        if program := (case := entry.portable()).programs.get("stan"):
            cases[program, case.data.get("prior_proper")] = entry
    separated = catalogue.find("mixture/separated-modes")
    cases[separated.portable().programs["stan"], None] = separated
    programs = sorted({program for program, _ in cases})
    assert programs == sorted(programs[0].parent.iterdir())
    for program, script in compile_together(programs, tmp_path).items():
        (place := stan.executable_of(program)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(script, place)
    for (program, _), entry in cases.items():
        (tmp_path / "data.json").write_text(entry.portable().data_files()["data.json"])
        assert stan.density_gap(stan.compiled(program), target_of(entry), tmp_path) < 1e-8, entry.id


def test_the_manuals_commands_for_an_exported_case(tmp_path):
    result = follow_manual("Export a case", tmp_path)
    assert result.returncode == 0 and "\nagree: " in result.stdout, result.stdout + result.stderr

    folder = tmp_path / "cases" / (case := "beta_binomial/stan-bernoulli")
    sample = "./model {} data file=data.json random seed=1 output file=a.csv diagnostic_file=d.csv"
    compare = f"closed-form compare {{}} --case {case}"
    for method in ("variational", "pathfinder", "sample save_warmup=1"):
        assert shell(sample.format(method), folder).returncode == 0
        assert shell(compare.format("a.csv"), folder).returncode != 2
    cut = shell("head -n 500 a.csv > cut.csv; " + compare.format("cut.csv"), folder)
    assert "truncated" in cut.stderr
    assert "diagnostic_file" in shell(compare.format("d.csv"), folder).stderr

    data = json.loads((folder / "data.json").read_text())
    (folder / "data.json").write_text(json.dumps(data | {"prior_alpha": 2}))
    assert shell(f"{sample.format('sample')}; {compare.format('a.csv')}", folder).returncode == 1
