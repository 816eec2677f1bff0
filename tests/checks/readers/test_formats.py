"""Files as other tools write them, by the tool itself where it is installed."""

import gzip
import json
import pickle
import tracemalloc
import zipfile
from compression import zstd

import emcee
import getdist
import numpy as np
import pandas as pd
import pyarrow
import pytest
import xarray as xr
from samples import chains_of

from checks.readers import table, text
from checks.readers.names import Wanted
from checks.readers.read import read

RNG = np.random.default_rng(0)
TRUE = {"mu": RNG.normal(size=(2, 12)).round(6), "b": RNG.normal(size=(2, 12, 2)).round(6)}
WANTED = Wanted({"mu": (), "b": (2,)})
MU = Wanted({"mu": ()})
ELEMENTS = {"mu": TRUE["mu"], "b[1]": TRUE["b"][..., 0], "b[2]": TRUE["b"][..., 1]}
MATRIX = np.stack(list(ELEMENTS.values()), axis=-1)
NUMBERED = Wanted(WANTED.shapes, {"0": "mu", "1": "b[0]", "2": "b[1]"})
FRAME = pd.DataFrame(
    {"chain": np.repeat([1, 2], 12)} | {name: values.ravel() for name, values in ELEMENTS.items()}
)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def assert_reads(draws, wanted=WANTED):
    sample = read(draws, wanted)
    assert sample.lengths == [12, 12]
    for name in wanted.shapes:
        np.testing.assert_allclose(chains_of(sample)[name], TRUE[name], rtol=1e-12)
    return sample


SAVERS = {
    "a.csv.gz": FRAME.to_csv,
    "a.csv.bz2": FRAME.to_csv,
    "a.csv.xz": FRAME.to_csv,
    "a.csv.zst": lambda name: write(name, zstd.compress(FRAME.to_csv().encode())),
    "a.csv.zip": FRAME.to_csv,
    "a.parquet": FRAME.to_parquet,
    "tidy.parquet": FRAME.melt("chain").to_parquet,
    "a.feather": FRAME.to_feather,
    "columns.json": FRAME.to_json,
    "records.json.gz": lambda name: FRAME.to_json(name, orient="records"),
    "split.json": lambda name: FRAME.to_json(name, orient="split"),
    "table.json": lambda name: FRAME.to_json(name, orient="table"),
    "a.jsonl": lambda name: FRAME.to_json(name, orient="records", lines=True),
    "arrays.json": lambda name: write(name, json.dumps({k: v.tolist() for k, v in TRUE.items()})),
    "a.npz": lambda name: np.savez_compressed(name, **TRUE, other=np.array([{}])),
    "records.npy": lambda name: np.save(name, FRAME.to_records(index=False)),
    "spaces.txt": lambda name: np.savetxt(name, FRAME, header="Run 2\n" + " ".join(FRAME)),
    "commas.csv": lambda name: np.savetxt(name, FRAME, delimiter=",", header=", ".join(FRAME)),
    "mixed.txt.gz": lambda name: np.savetxt(name, FRAME, header=",".join(FRAME)),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_whole_file_is_read_and_a_cut_one_is_refused(name):
    SAVERS[name](name)
    assert_reads(name)
    with open(name, "rb") as file:
        content = file.read()
    with pytest.raises(ValueError, match=name):
        read(write(name, content[: len(content) * 4 // 5]), WANTED)


def test_objects():
    assert_reads(pyarrow.table(FRAME))
    assert_reads(FRAME.to_dict("list"))
    assert_reads(FRAME.melt("chain"))


def test_tidybayes_puts_indices_in_columns():
    long = FRAME.assign(draw=range(24)).melt(["chain", "draw"])
    long["i"] = long["variable"].str.extract(r"(\d)")
    long["variable"] = long["variable"].str.replace(r"\[.*", "", regex=True)
    long.columns = [name if name == "i" else f".{name}" for name in long]
    long.to_csv("a.csv", na_rep="NA", index=False)
    assert_reads("a.csv")
    with pytest.raises(ValueError, match="not given for the same draws"):
        read(long.drop(index=30), WANTED)


def test_posteriordb():
    chains = [{name: values[i].tolist() for name, values in ELEMENTS.items()} for i in range(2)]
    with zipfile.ZipFile("a.json.zip", "w") as archive:
        archive.writestr("a.json", json.dumps(chains))
        archive.writestr("__MACOSX/._a.json", "\0")
    for draws in (chains, write("a.json", json.dumps(chains)), "a.json.zip"):
        assert_reads(draws)


def test_arrays_without_names():
    np.save("mu.npy", TRUE["mu"])
    np.save("b.npy", TRUE["b"])
    np.save("all.npy", MATRIX)
    np.save("column.npy", TRUE["mu"][..., None])
    np.savez("one.npz", TRUE["mu"])
    for name in ("mu.npy", "column.npy", "one.npz"):
        assert_reads(name, MU)
    assert_reads(["b.npy", "mu.npy"])
    assert_reads("all.npy", NUMBERED)
    with pytest.raises(ValueError, match=r"does not name its 3 .*--var 0=mu"):
        read("all.npy", WANTED)


def coda():
    write("CODAindex.txt", "deviance 1 5\nmu 6 17\nb[1] 18 29\nb[2] 30 41\n")
    for chain in range(2):
        columns = [np.zeros(5), *(values[chain] for values in ELEMENTS.values())]
        rows = [f"{1001 + i}  {value}\n" for values in columns for i, value in enumerate(values)]
        write(f"CODAchain{chain + 1}.txt", "".join(rows))
    return rows


def test_coda(monkeypatch):
    monkeypatch.setattr(text, "_OPENING", 8)
    rows = coda()
    with zipfile.ZipFile("run.zip", "w") as archive:
        for name in ("CODAindex.txt", "CODAchain2.txt", "CODAchain1.txt"):
            archive.write(name, f"run/{name}")
    for draws in ("CODA*", "CODAindex.txt", ["CODAchain1.txt", "CODAchain2.txt"], "run.zip"):
        assert list(assert_reads(draws).chain_names) == ["1", "2"]
    write("CODAchain2.txt", "".join(rows[:-1]))
    with pytest.raises(ValueError, match=r"CODAchain2\.txt: the file is truncated"):
        read("CODA*", WANTED)


def test_getdist_and_cobaya():
    weights = RNG.integers(1, 5, size=(2, 12)).astype(float)
    for i in range(2):
        samples = getdist.MCSamples(
            samples=MATRIX[i], weights=weights[i], names=["mu", "b[1]", "b[2]*"]
        )
        samples.saveAsText("gd", chain_index=i)
        columns = np.column_stack([weights[i], weights[i], MATRIX[i]])
        np.savetxt(f"co.{i + 1}.txt", columns, "%15.8g", header="   weight minuslogpost mu b.1 b.2")
    write("co.updated.yaml", "params:\n")
    for draws in ("gd", "gd*", "gd.paramnames", "gd_?.txt", "co", "co.*"):
        sample = assert_reads(draws)
        np.testing.assert_allclose(np.exp(sample.log_weights), weights.ravel())
        assert list(sample.chain_names) == ["1", "2"]


def test_emcee_gives_a_chain_for_each_walker():
    backend = emcee.backends.HDFBackend("run.h5")
    sampler = emcee.EnsembleSampler(12, 3, lambda x: -x @ x, backend=backend)
    for step, _ in enumerate(sampler.sample(RNG.normal(size=(12, 3)), iterations=20)):
        if step == 6:  # The file then has room for 13 steps that were never taken.
            break
    walkers = sampler.get_chain().swapaxes(0, 1)
    for draws in ("run.h5", sampler, backend):
        found = chains_of(read(draws, NUMBERED))
        np.testing.assert_array_equal(found["mu"], walkers[..., 0])
        np.testing.assert_array_equal(found["b"], walkers[..., 1:])
    np.testing.assert_array_equal(chains_of(read("run.h5", Wanted({"x": (3,)})))["x"], walkers)
    with pytest.raises(ValueError, match="emcee does not name its 3"):
        read("run.h5", WANTED)


def test_dynesty():
    from dynesty.results import Results

    fields = {"samples": TRUE["b"][0], "logwt": TRUE["mu"][0], "nlive": 5}
    results = Results(fields | dict.fromkeys(["samples_u", "samples_id", "logl"], np.zeros(12)))
    sample = read(results, Wanted({"b": (2,)}))
    np.testing.assert_array_equal(sample.points["b"], TRUE["b"][0])
    np.testing.assert_array_equal(sample.log_weights, TRUE["mu"][0])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", b"PK\x03\x04", "a spreadsheet"),
        ("a.rds", gzip.compress(b"X\n\0"), "an R data file.*write.csv"),
        ("draws", pickle.dumps(TRUE), "a Python pickle"),
        ("a.mat", b"MATLAB 5.0", "a MATLAB file"),
        ("a.nc", b"CDF\x01", "NetCDF-3"),
        ("a.csv", gzip.compress(b"mu\n1\n"), "a compressed file"),
        ("a.json", b"[1, 2]", "object of arrays"),
        ("CODAchain1.txt", b"1 0.5\n2 0.6\n3 0.7\n", "needs its index file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unread_format_is_named(name, content, message):
    with pytest.raises(ValueError, match=message):
        read(write(name, content), WANTED)


@pytest.mark.slow
@pytest.mark.parametrize("place", [0, 1, 300, 499])
@pytest.mark.parametrize("missing", ["", "NA", "#NUM!", "#N/A", "#DIV/0!", "#ZAHL!", "NaN"])
@pytest.mark.parametrize(("width", "separator"), [(1, ","), (2, ","), (2, "\t"), (3, " ")])
def test_a_row_of_nan_never_vanishes(place, missing, width, separator):
    frame = pd.DataFrame(np.ones((500, width)), columns=["mu", "a", "b"][:width])
    frame.iloc[place] = np.nan
    frame.to_csv("a.csv", sep=separator, na_rep=missing, index=False)
    if missing == "NaN":
        assert np.flatnonzero(np.isnan(read("a.csv", MU).points["mu"])).tolist() == [place]
    else:
        with pytest.raises(ValueError, match=f"line {place + 2} "):
            read("a.csv", MU)


def test_empty_lines_that_cannot_be_draws_are_skipped():
    for content in (
        "mu\n1\n2\n3\n\n\n",
        "mu\r\r\n1\r\r\n2\r\r\n3\r\r\n",
        "mu,a\n1,0\n\n2,0\n3,0\n",
    ):
        assert read(write("a.csv", content), MU).points["mu"].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="line 3 is empty"):
        read(write("a.csv", "mu\n1\n\n2\n3\n"), MU)


def stan(settings, rows, header="lp__,mu"):
    comments = "".join(f"# {setting}\n" for setting in ["stan_version_major=2", *settings.split()])
    return comments + header + "\n" + "".join(f"0,{row}\n" for row in range(rows))


PATHFINDER = "method=pathfinder num_psis_draws=6 num_draws=5 "


@pytest.mark.parametrize("above", ["", "sep=,\n", "My run of 3 May\n\n"])
@pytest.mark.parametrize(
    ("settings", "skipped", "draws"),
    [
        ("method=sample num_samples=6 num_warmup=4 save_warmup=true", 4, 6),
        ("iter=10 warmup=4 save_warmup=1 thin=2", 2, 3),
        ("method=variational iter=10000 output_samples=6", 1, 6),
        ("iter=10000 output_samples=6 algorithm=meanfield", 1, 6),
        (PATHFINDER + "num_paths=4 psis_resample=true", 0, 6),
        (PATHFINDER + "num_paths=4 psis_resample=false", 0, 20),
        (PATHFINDER + "num_paths=1", 0, 5),
        ("method=laplace draws=6", 0, 6),
    ],
)
def test_each_method_of_stan_gives_its_draws_and_no_fewer(above, settings, skipped, draws):
    sample = read(write("a.csv", above + stan(settings, skipped + draws)), MU)
    assert sample.points["mu"].tolist() == list(range(skipped, skipped + draws))
    with pytest.raises(ValueError, match="truncated"):
        read(write("a.csv", above + stan(settings, skipped + draws - 1)), MU)


def test_stans_other_files_are_refused_by_name():
    with pytest.raises(ValueError, match="diagnostic_file"):
        read(write("a.csv", "lp__,mu,b.1,p_mu,p_b.1,g_mu,g_b.1\n1,2,3,4,5,6,7\n"), MU)
    with pytest.raises(ValueError, match="optimize method"):
        read(write("a.csv", stan("iter=2000 algorithm=LBFGS", 1)), MU)


def test_chains_are_named_as_the_source_numbers_them():
    def names(draws):
        return list(read(draws, MU).chain_names)

    assert names(FRAME.assign(chain=np.repeat([10.0, 9.0], 12))) == ["9", "10"]
    assert names(xr.Dataset({"mu": (("chain", "draw"), TRUE["mu"])}, {"chain": [3, 7]})) == [*"37"]
    assert names([write(f"{n}.csv", stan(f"id={i}", 3)) for n, i in ("a5", "b2")]) == ["5", "2"]
    assert names([write(f"run3_{i}.csv", stan("id=1", 3)) for i in (4, 6)]) == ["4", "6"]
    assert names(write("output_3.csv", stan("id=1 num_chains=4", 3))) == ["3"]
    FRAME.to_csv("a.csv")
    FRAME.to_csv("b.csv")
    assert names("?.csv") == ["1 of a.csv", "2 of a.csv", "1 of b.csv", "2 of b.csv"]


def test_each_walker_of_each_ensemble_is_a_chain():
    sample = read(FRAME.assign(walker=np.arange(24) % 2), MU)
    assert sample.chain_names[1] == "1, walker 1"
    np.testing.assert_array_equal(chains_of(sample)["mu"][1], TRUE["mu"][0, 1::2])


def test_resampled_rows_are_put_back_beside_their_copies():
    resampled = FRAME.assign(draw=range(24)).sample(40, replace=True, random_state=0)
    for frame, chains in ((resampled, 2), (resampled.drop(columns="chain"), 1)):
        sample = read(frame, MU)
        assert len(sample.lengths) == chains
        np.testing.assert_array_equal(sample.points["mu"], resampled.sort_index()["mu"])


def test_a_standard_deviation_is_squared_for_a_law_of_the_variance():
    def variances(draws, **renames):
        return read(draws, Wanted({"sigma2": ()}, renames)).points["sigma2"].tolist()

    assert variances({"sigma": [2, 3, -1]}) == [4, 9, -1]
    assert variances(pd.DataFrame({"sd": [2, 3]}), sd="sigma") == [4, 9]
    assert variances({"sigma": [2, 3], "sigma2": [5, 6]}) == [5, 6]
    assert variances({"sigma": [2, 3]}, sigma="sigma2") == [2, 3]
    for renames, note in (({}, "was squared"), ({"sigma": "sigma2"}, "would be squared")):
        assert note in read({"sigma": [2, 3]}, Wanted({"sigma2": ()}, renames)).notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.npy"])
def test_a_file_is_held_about_once(name, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 1 << 15)
    monkeypatch.setattr(table, "BLOCK", 1 << 12)
    values = RNG.integers(100, size=(100_000, 10)).astype(float)
    frame = pd.DataFrame(values).add_prefix("x.").assign(chain=np.arange(len(values)) % 4)
    savers = {"a.csv": frame.astype(int).to_csv, "a.parquet": frame.to_parquet}
    savers.get(name, lambda name: np.save(name, values))(name)
    wanted = Wanted({"x": (10,)})
    read(name, wanted)  # For the imports.
    tracemalloc.start()
    try:
        read(name, wanted)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert values.nbytes < peak < 1.5 * values.nbytes
