"""Weights are found, stay with their rows, and are never dropped or invented in silence."""

import numpy as np
import pandas as pd
import polars
import pytest
import xarray as xr

from checks.readers.names import Wanted
from checks.readers.read import read

X = np.random.default_rng(0).normal(size=(2, 10))
WANTED = Wanted({"x": ()})
WEIGHTS = np.exp(X)
"""So each draw is its own log weight, wherever it ends up."""


def frame(**columns):
    chain, draw = np.divmod(np.arange(20), 10)
    flat = {name: np.ravel(values) for name, values in {"x": X, **columns}.items()}
    return pd.DataFrame({"chain": chain, "draw": draw, **flat})


def tree(posterior=(), stats=()):
    groups = {"posterior": {"x": X, **dict(posterior)}, "sample_stats": {"lp": X, **dict(stats)}}
    axes = ("chain", "draw", "k")
    return xr.DataTree.from_dict(
        {
            group: xr.Dataset({name: (axes[: v.ndim], v) for name, v in variables.items()})
            for group, variables in groups.items()
        }
    )


def assert_weighted(draws, **options):
    sample = read(draws, WANTED, **options)
    np.testing.assert_allclose(sample.points["x"], X.ravel())
    np.testing.assert_allclose(sample.log_weights - sample.log_weights[0], X.ravel() - X[0, 0])


@pytest.mark.parametrize(
    "column",
    [{name: WEIGHTS} for name in ("Weights", "importance_weight", "multiplicity")]
    + [{name: X} for name in (".log_weight", "logwt", "log_w", "lw", "ln weights", "log_weight__")]
    + [
        {"w": WEIGHTS / WEIGHTS.sum()},
        {"weight": WEIGHTS / WEIGHTS.sum()},
        {"weight": WEIGHTS, "logwt": X - 900},
    ],
    ids=" and ".join,
)
def test_the_usual_columns_are_found_in_every_form(tmp_path, column):
    shuffled = frame(**column).sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "a.csv")
    shuffled.to_parquet(tmp_path / "a.parquet")
    shuffled.to_json(tmp_path / "a.json", orient="records", double_precision=15)
    np.savez(tmp_path / "a.npz", x=X, **column)
    for draws in (
        *tmp_path.iterdir(),
        shuffled,
        shuffled.melt(["chain", "draw"]),
        shuffled.melt(["chain", "draw", *column]),
        polars.from_pandas(shuffled),
        {"x": X, **column},
        [{"x": X[i].tolist()} | {k: v[i].tolist() for k, v in column.items()} for i in range(2)],
        tree(stats=column),
        xr.DataTree.from_dict({"posterior": tree().posterior, "smc": tree(column).posterior}),
    ):
        assert_weighted(draws)


def test_a_named_column_or_an_array(tmp_path):
    shuffled = frame(mass=WEIGHTS, ratio=X, weight=X**2).sample(frac=1, random_state=0)
    for draws in (shuffled, tree({"mass": WEIGHTS}, {"ratio": X, "weight": X**2})):
        assert_weighted(draws, weights="mass")
        assert_weighted(draws, log_weights="ratio")
        assert_weighted(draws, weights=WEIGHTS)
        assert read(draws, WANTED, weights=False).log_weights is None
    # A flat array has one weight for each row, in the order of the rows as given.
    assert_weighted(shuffled, weights=shuffled["mass"])
    parts = [shuffled[shuffled.chain == chain] for chain in range(2)]
    for chain, part in enumerate(parts):
        part.to_csv(tmp_path / f"{chain}.csv")
    assert_weighted(tmp_path / "*.csv", log_weights=pd.concat(parts)["ratio"].to_numpy())
    assert_weighted(tmp_path / "*.csv", weights="mass")


def test_extracted_draws_keep_their_weights():
    stacked = tree({"log_weight": X}).posterior.to_dataset()
    stacked = stacked.assign_coords(chain=[0, 1], draw=range(10)).stack(sample=("chain", "draw"))
    assert_weighted(stacked.isel(sample=np.random.default_rng(0).permutation(20)))


@pytest.mark.parametrize(
    "draws",
    [
        frame(w=X, birth_weight=WEIGHTS, wt=X, **{"weights[0]": X, "weights[1]": X}),
        frame(weight=np.full(20, 0.05)),
        {"x": X, "weights": np.ones((2, 10, 3)), "w": np.ones(3)},
        tree({"weights": np.ones((2, 10, 3)), "weight": X, "weight_log__": X}),
    ],
)
def test_parameters_and_equal_weights_are_not_weights(draws):
    assert read(draws, WANTED).log_weights is None


def test_a_w_among_a_models_variables_is_not_passed_over_in_silence():
    assert "--weights w" in read(tree({"w": WEIGHTS}), WANTED).notes[0]
    assert not read(tree({"w": X}), WANTED).notes


def test_a_weight_among_the_samplers_statistics_needs_no_option():
    assert_weighted(tree(stats={"weight": WEIGHTS}))


def test_a_variable_with_a_law_is_not_the_weights():
    assert read(frame(weight=WEIGHTS), Wanted({"weight": ()})).log_weights is None


def test_a_weight_may_be_zero():
    weights = np.where(X > 0, 1.0, 0.0)
    assert (read(frame(weights=weights), WANTED).log_weights == -np.inf).sum() == (X <= 0).sum()


@pytest.mark.parametrize(
    ("draws", "options", "message"),
    [
        (frame(weight=X), {}, "not negative.*weights=False"),
        (frame(weight=np.where(X > 0, np.nan, 1)), {}, "one is nan"),
        (frame(logwt=np.where(X > 0, np.inf, 1)), {}, "one is inf"),
        (frame(weight=0 * X), {}, "all zero"),
        (frame(weights=WEIGHTS, logwt=-X), {}, "weights and logwt are different weights"),
        (tree({"weight": WEIGHTS}), {}, "weights or a parameter"),
        (frame(wt=WEIGHTS), {}, "weights or a parameter"),
        (frame(weight=70 + X), {}, "--weights weight.*--no-weights"),
        ({"x": X, "w": WEIGHTS}, {}, "weights or a parameter"),
        ({"x": X, "weights": WEIGHTS[:, :7]}, {}, r"shape \(2, 7\), and there are 20 draws"),
        ([{"x": X[0], "weight": WEIGHTS[0]}, {"x": X[1]}], {}, "only some"),
        ({"x": X}, {"weights": WEIGHTS.T}, r"shape \(10, 2\)"),
        (frame(), {"weights": "mass"}, "mass, are missing"),
        (frame(), {"weights": "x"}, "both the weights and a variable"),
        (frame(), {"weights": WEIGHTS, "log_weights": X}, "not both"),
    ],
)
def test_bad_weights_are_named(draws, options, message):
    with pytest.raises(ValueError, match=message):
        read(draws, WANTED, **options)


def test_files_must_all_have_weights_or_none(tmp_path):
    frame(weights=WEIGHTS).to_csv(tmp_path / "a.csv")
    frame().to_csv(tmp_path / "b.csv")
    with pytest.raises(ValueError, match=r"a\.csv has weights, and .*b\.csv has none"):
        read(tmp_path / "*.csv", WANTED)


def test_warmup_leaves_each_chain_with_its_weights():
    sample = read(frame(logwt=X), WANTED, warmup=3)
    np.testing.assert_array_equal(sample.points["x"], X[:, 3:].ravel())
    np.testing.assert_array_equal(sample.log_weights, X[:, 3:].ravel())
    assert (sample.lengths, sample.notes) == ([7, 7], ["weighted by logwt"])
    with pytest.raises(ValueError, match="whole number"):
        read(frame(), WANTED, warmup=0.3)
    with pytest.raises(ValueError, match="a chain has only 10 draws"):
        read(frame(), WANTED, warmup=10)
