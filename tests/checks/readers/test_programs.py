"""Layouts of R, Turing, JAGS, Bilby, MultiNest and tempered runs, each read to the right values."""

import json
import re
import shutil

import getdist
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from samples import chains_of

from checks.readers.names import Wanted
from checks.readers.read import read

RNG = np.random.default_rng(0)
N = 30
B, A, X = RNG.normal(size=(N, 2, 2)), RNG.normal(size=(N, 2)), RNG.normal(size=N)
CELLS = [(0, 0), (1, 0), (0, 1), (1, 1)]
MATRIX, SCALAR = Wanted({"b": (2, 2)}), Wanted({"x": ()})
STEPS = {".chain": 1, ".iteration": range(1, N + 1), ".draw": range(1, N + 1)}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name="a.csv"):
    table.to_csv(name, index=False, na_rep="NA")
    return name


def assert_values(draws, wanted, **expected):
    sample = read(draws, wanted)
    for name, values in expected.items():
        np.testing.assert_allclose(sample.points[name], values)
    return sample


@pytest.mark.parametrize(
    "name",
    [
        "b[:, {c}][{r}]",
        "b[Colon(),{c}][{r}]",
        "b[{r}, :][{c}]",
        "b[1:2, {c}][{r}]",
        "b[{r}][{c}]",
        "b.{r}..{c}.",
        "b.row{r}..col{c}.",
        "b.row{r}.col{c}.",
    ],
)
def test_a_matrix_keeps_its_rows_and_its_elements_names(name):
    columns = {name.format(r=r + 1, c=c + 1): B[:, r, c] for r, c in CELLS}
    sample = assert_values(saved(pd.DataFrame(columns)), MATRIX, b=B)
    assert sample.names("b", (0, 1)) == name.format(r=1, c=2)


def gathered(row, column, name="b", values=B):
    return pd.concat(
        pd.DataFrame(
            {row: r + 1, column: c + 1, **STEPS, ".variable": name, ".value": values[:, r, c]}
        )
        for r, c in CELLS
    )


def vector(index, labels=(1, 2)):
    parts = (
        {index: k, **STEPS, ".variable": "a", ".value": a} for k, a in zip(labels, A.T, strict=True)
    )
    return pd.concat(map(pd.DataFrame, parts))


@pytest.mark.parametrize("indices", [("i", "j"), ("j", "i"), ("site", "year")])
def test_tidybayes_lists_a_matrixs_indices_in_order(indices):
    both = Wanted({"b": (2, 2), "a": (2,)})
    long = pd.concat([gathered(*indices), vector(indices[1])])
    wide = gathered(*indices).rename(columns={".value": "b"}).drop(columns=".variable")
    wide = wide.merge(vector(indices[1]).rename(columns={".value": "a"}).drop(columns=".variable"))
    for table in (long, wide, saved(long), saved(wide, "b.csv"), wide.rename(columns={"a": "A"})):
        assert_values(table, both, b=B, a=A)


def test_labels_keep_the_order_in_which_they_come():
    for table in (vector("term2", ["z", "a"]), saved(vector("term2", ["z", "a"]))):
        assert assert_values(table, Wanted({"a": (2,)}), a=A).names("a", (0,)) == "a[z]"


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([vector("j"), gathered("i", "j")]),
        gathered("i", "j").rename(columns=lambda name: name.strip(".")).iloc[:, ::-1],
    ],
    ids=["an earlier variable listed j", "not from tidybayes"],
)
def test_a_row_against_a_column_index_is_asked(table):
    with pytest.raises(ValueError, match=re.escape("--var 'b[i,j]=b'")):
        read(saved(table), MATRIX)
    assert_values("a.csv", Wanted(MATRIX.shapes, {"b[i,j]": "b"}), b=B)
    assert_values("a.csv", Wanted(MATRIX.shapes, {"b[j, i]": "b"}), b=B.mT)


@pytest.mark.parametrize("name", ["X{}.a.{}.", "chain{}.a.{}.", "{}.a[{}]", "chain.{}.a.{}."])
def test_chains_side_by_side(name):
    columns = {name.format(c + 1, k + 1): A[:, k] + c for k in range(2) for c in range(3)}
    sample = read(saved(pd.DataFrame(columns)), Wanted({"a": (2,)}))
    np.testing.assert_allclose(chains_of(sample)["a"], [A, A + 1, A + 2])
    assert list(sample.chain_names) == ["1", "2", "3"]


def test_real_output_of_r_and_jags(shared_data):
    folder, cement = shared_data / "r", Wanted({"beta": (3,), "sigma2": ()})
    array, frame = (read(folder / f"r_draws_{kind}.csv", cement) for kind in ("array", "df"))
    assert array.lengths == frame.lengths
    np.testing.assert_array_equal(array.points["beta"], frame.points["beta"])
    assert read(folder / "nimble_list_of_chains.csv", Wanted({"p": (4,)})).lengths == [500] * 4
    assert read(folder / "jags_dic" / "CODA*", cement).lengths == [1000, 1000]


def write(name, text):
    with open(name, "w") as file:
        file.write(text)
    return name


@pytest.mark.parametrize(
    ("index", "chain"),
    [("m1.ind", "m1.out"), ("index.ind", "chain1.out"), ("run_index.txt", "first.txt")],
)
def test_coda_under_other_names(index, chain):
    write(index, f"x 1 {N}\n")
    write(chain, "".join(f"{i}  {x}\n" for i, x in enumerate(X, 1001)))
    for draws in ([index, chain], chain, index):
        assert_values(draws, SCALAR, x=X)


def test_jags_pooled_monitors_are_no_chains():
    files = {"index": f"x 1 {N}\n", "index0": "pD 1 2\n", "chain0": "1 2\n2 3\n", "table1": "t 1\n"}
    files["chain1"] = "".join(f"{i}  {x}\n" for i, x in enumerate(X, 1))
    assert_values([write(f"CODA{end}.txt", text) for end, text in files.items()], SCALAR, x=X)


def test_multinest():
    weights = np.exp(X) / np.exp(X).sum()
    np.savetxt("run-.txt", np.c_[weights, X**2, A], "%28.18E", delimiter="")
    np.savetxt("run-post_equal_weights.dat", np.c_[A, X], "%28.18E", delimiter="")
    with open("run-.txt", "a") as file:
        file.write("    0.100000000000000000-100    0.1E+01    0.2E+01    0.3E+01\n")
    write("run-stats.dat", "Nested Sampling Global Log-Evidence : -0.3E+01\n")
    wanted = Wanted({"a": (2,)})
    assert assert_values("run-post_equal_weights.dat", wanted, a=A).log_weights is None
    for draws in ("run-.txt", "run-*", "run-"):
        sample = assert_values(draws, wanted, a=[*A, [2, 3]])
        np.testing.assert_allclose(np.exp(sample.log_weights), [*weights, 1e-101])
        assert sample.nested


def test_bilby():
    columns = {"x": X.tolist(), "log_likelihood": sorted(X)}
    frame = {"__dataframe__": True, "content": columns}
    write("a_result.json", json.dumps({"label": "a", "posterior": frame}))
    with h5py.File("a_result.hdf5", "w") as file:
        file["search_parameter_keys"] = [b"x"]
        file["posterior/x"], file["posterior/log_likelihood"] = columns.values()
    for draws in ("a_result.json", "a_result.hdf5", saved(pd.DataFrame(columns))):
        assert assert_values(draws, SCALAR, x=X).nested
    assert not read({"x": X, "log_likelihood": X}, SCALAR).nested


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("root", [("a.zarr", "."), (".", "a.zarr")])
def test_zipped_zarr(root):
    posterior = xr.Dataset({"x": (("chain", "draw"), X[None])})
    xr.DataTree.from_dict({"posterior": posterior}).to_zarr("a.zarr")
    assert_values(shutil.make_archive("a", "zip", *root), SCALAR, x=X)


@pytest.mark.parametrize(("name", "rungs"), [("temperature", [4, 2, 1]), ("beta", [0, 0.5, 1])])
def test_only_the_cold_rung_of_a_ladder_is_read(name, rungs):
    parts = ({"draw": range(N), name: rung, "x": X + rung - 1} for rung in rungs)
    table = pd.concat(map(pd.DataFrame, parts)).sort_index(kind="stable")
    for draws in (table, saved(table), table.melt(["draw", name]), table.to_dict("list")):
        assert_values(draws, SCALAR, x=X)


def test_a_temperature_axis_and_a_parameter_called_temperature():
    ladder = xr.Dataset({"x": (("temp", "draw"), [X + 1, X])}, {"temp": [2, 1]})
    assert_values(ladder, SCALAR, x=X)
    assert_values(pd.DataFrame({"x": X, "temperature": X, "beta": X > 1}), SCALAR, x=X)
    with pytest.raises(ValueError, match="tempered"):
        read(pd.DataFrame({"x": X, "temperature": 2}), SCALAR)


def test_a_missing_temperature_is_refused():
    with pytest.raises(ValueError, match="line 2 has 'NA'"):
        read(saved(pd.DataFrame({"x": X, "temperature": [None, 2, 1] * 10})), SCALAR)


def test_a_heated_chain_is_reweighted_as_getdist_cools_it():
    energy = 1 + X**2 / 2
    columns = np.c_[np.ones(N), energy / 3, X, np.ones(N), X**2]
    np.savetxt("co.1.txt", columns, header="weight minuslogpost x minuslogprior chi2")
    samples = getdist.MCSamples(samples=X[:, None], loglikes=energy / 3, names=["x"])
    samples.saveAsText("gd")
    write("gd.properties.ini", "temperature=3\n")
    samples.cool(3)
    for root in ("co", "gd"):
        weights = np.exp(read(root, SCALAR).log_weights)
        np.testing.assert_allclose(weights / weights.max(), samples.weights, rtol=1e-5)


def test_precisions_and_categories_from_one():
    variance = Wanted({"sigma2": ()}, {"tau": "1 / sigma2"})
    assert_values({"tau": [2, 4], "sigma2": [9, 9]}, variance, sigma2=[0.5, 0.25])
    assert_values({"prec": [2, 4]}, Wanted({"sigma2": ()}), sigma2=[0.5, 0.25])
    with pytest.raises(ValueError, match="OTHER=1/sigma2"):
        read({"tau": [2, 4]}, Wanted({"sigma2": ()}))
    matrices = read({"P": B @ B.mT}, Wanted({"cov": (2, 2)}, {"P": "1/cov"})).points["cov"]
    np.testing.assert_allclose(matrices @ B @ B.mT, [np.eye(2)] * N, atol=1e-6)
    assert_values({"z": [1, 3]}, Wanted({"z": ()}, {"z": "z+1"}), z=[0, 2])


def test_complex_draws_are_refused():
    np.save("x.npy", X + 1j)
    table = pd.DataFrame({"draw": range(N), "x": X + 1j})
    for draws in (
        {"x": X + 0j},
        {"x": list(X + 1j)},
        table,
        table.astype(object),
        saved(table),
        "x.npy",
    ):
        with pytest.raises(ValueError, match="complex"):
            read(draws, SCALAR)


def test_stacked_rows_are_cut_into_chains():
    np.testing.assert_array_equal(
        read({"x": X}, SCALAR, warmup=4, chains=3).points["x"], X.reshape(3, -1)[:, 4:].ravel()
    )
    with pytest.raises(ValueError, match="divide the 30 rows"):
        read({"x": X}, SCALAR, chains=4)
