"""`closed-form derive`."""

import pytest
from typer.testing import CliRunner

from checks.cli import app

FILE = """
import pymc as pm
print("loading")
with pm.Model() as pair:
    pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[3, 0])
def hierarchy():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, pm.Gamma("b", 1, 1)), observed=[3, 0])
    return model
"""


def run(folder, target, *options, text=FILE):
    (folder / "models.py").write_text(text)
    return CliRunner().invoke(app, ["derive", f"{folder / 'models.py'}{target}", *options])


@pytest.mark.parametrize(
    ("target", "form", "start", "part"),
    [
        ("", "latex", r"\begin{align*}", "Evidence"),
        (":hierarchy", "markdown", "$$", r"b \mid \cdot"),
        (":pair", "numpy", '"""', "def step(state, data, rng)"),
    ],
)
def test_standard_output_holds_the_derivation_alone(tmp_path, target, form, start, part):
    result = run(tmp_path, target, "--format", form)
    assert result.exit_code == 0 and result.stdout.startswith(start) and part in result.stdout


@pytest.mark.parametrize(
    ("target", "text", "cause"),
    [(":nothing", FILE, "pair"), ("c", FILE, "no file"), ("", "1 / 0", "ZeroDivisionError")],
)
def test_bad_input_names_its_cause(tmp_path, target, text, cause):
    result = run(tmp_path, target, text=text)
    assert result.exit_code == 2 and cause in result.stderr
