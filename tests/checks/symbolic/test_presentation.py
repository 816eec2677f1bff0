"""The LaTeX, the NumPy sweeps and the steps of a conjugate posterior."""

import shutil
import subprocess

import numpy as np
import pymc as pm
import pytest
from conjugate_pairs import PAIRS, pair
from textbook_models import MODELS

import checks
from checks.model.variables import data_of, density_of
from checks.symbolic.posterior_steps import steps_of


def step_of(source):
    exec(source, module := {})
    return module["step"]


def awkward():
    with pm.Model() as model:
        rate = pm.Gamma("lambda", 2, 1) * pm.Gamma("θ_é", 2, 1) * pm.Gamma("rng", 2, 1)
        pm.Poisson('50% of "y" \\end{x}\n$', rate * pm.Data("n", 2.0), observed=[3, 1])
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "regression",
            [r"X^\top X", r"b_0 + \frac{1}{2} \sum_i (y_i - X_i^\top \beta)^2", "scale"],
        ),
        ("gaussian_mixture", [r"\sum_{i: z_i = k} (y_i - \mu_k)^2", r"n_k &= \#\{i : z_i = k\}"]),
        ("lasso", [r"\operatorname{InvGaussian}", r"\left|\beta_j\right|"]),
        ("local_level", [r"\sum_{t = 1}^{T - 1} (x_t - x_{t - 1})^2", "count from 0"]),
    ],
)
def test_the_latex_is_what_an_author_writes(name, expected):
    found = checks.derive_conditionals(MODELS[name][0]())
    assert [part for part in expected if part not in found.latex()] == []
    assert found._repr_latex_() == found.latex()._repr_latex_()


@pytest.mark.slow
@pytest.mark.parametrize("name", PAIRS)
def test_a_conjugate_pair_has_every_step(name):
    """The predictive and the evidence appear only once they are confirmed in numbers."""
    latex = steps_of(density_of(pair(name)))
    assert all(step in latex for step in ("likelihood", "terms in", "Predictive", "Evidence"))


def test_a_precision_that_is_written_from_an_sd_keeps_its_evidence():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), tau=pm.Data("s", 2.0) ** -2, observed=[0.5, 1.0])
    assert "Evidence" in checks.derive(model).latex()


def test_the_normal_inverse_gamma_scale_is_centred():
    latex = checks.derive(pair("normal_inverse_gamma")).latex()
    assert r"(y_i - \bar{y})^2 + \frac{n \kappa_0 (\bar{y} - \mu_0)^2}{2 (\kappa_0 + n)}" in latex


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_amsmath_alone(tmp_path):
    models = [awkward(), *(MODELS[name][0]() for name in ("probit", "wishart", "change_point"))]
    blocks = [checks.derive_conditionals(model).latex() for model in models]
    blocks.append(checks.derive(pair("regression")).latex())
    page = [r"\documentclass{article}\usepackage{amsmath}\begin{document}", *blocks]
    (tmp_path / "page.tex").write_text("\n".join([*page, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]


def test_any_name_gives_a_sweep_that_runs():
    step = step_of(checks.derive_conditionals(model := awkward()).source())
    state = dict.fromkeys(("lambda", "θ_é", "rng"), 1.0)
    assert step(state, data_of(model), np.random.default_rng(0)).keys() == state.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["lasso", "probit", "local_level", "spike_and_slab", "scale_mixture", "lda"]
)
def test_a_sweep_leaves_the_posterior_invariant(name):
    model = MODELS[name][0](5)
    found = checks.derive_conditionals(model, integrate_out=["theta", "phi"] * (name == "lda"))
    checks.verify_step(model, step_of(found.source()), sweeps=2000, resolution=1).assert_agrees()


@pytest.mark.slow
def test_that_check_of_a_sweep_can_fail():
    source = checks.derive_conditionals(model := MODELS["lasso"][0](5)).source()
    wrong = step_of(source.replace("n / 2", "n"))
    assert checks.verify_step(model, wrong, sweeps=2000, resolution=1).verdict != "agree"
