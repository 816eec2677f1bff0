"""Every form of the same draws must read as the same array."""

import numpy as np
import pandas as pd
import polars
import pytest
import xarray as xr
from samples import chains_of

from checks.core import sample
from checks.readers import text
from checks.readers.names import Wanted
from checks.readers.read import read

RNG = np.random.default_rng(0)
TRUE = {"mu": RNG.normal(size=(2, 12)), "m": RNG.normal(size=(2, 12, 2, 3))}
WANTED = Wanted({"mu": (), "m": (2, 3)})
BY_ROW = list(np.ndindex(2, 3))
BY_COLUMN = sorted(BY_ROW, key=lambda index: index[::-1])


def frame(name="m[{},{}]", base=0, order=BY_ROW):
    chain, draw = np.divmod(np.arange(24), 12)
    elements = {name.format(i + base, j + base): TRUE["m"][..., i, j].ravel() for i, j in order}
    return pd.DataFrame({"chain": chain, "draw": draw, **elements, "mu": TRUE["mu"].ravel()})


def assert_reads(draws, wanted=WANTED):
    found = chains_of(read(draws, wanted))
    for name, values in TRUE.items():
        np.testing.assert_array_equal(found[name], values)


def saved(folder, content, name="draws.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


CLEAN = frame().to_csv(index=False)
PLAIN = frame("m.{}.{}", 1, BY_COLUMN)
FORMS = {
    "clean": CLEAN,
    "unquoted commas in names": CLEAN.replace('"', ""),
    "arviz names": frame("m[{}, {}]").to_csv(index=False),
    "stan names, by column": PLAIN.to_csv(index=False),
    "R names": frame("m.{}.{}.", 1).rename(columns={"chain": ".chain"}).to_csv(index=False),
    "R write.csv": PLAIN.rename(index=str).to_csv(quoting=2),
    "R write.table": PLAIN.rename(index=str).to_csv(sep=" ", quoting=2, index_label=False),
    "R write.csv2": frame().to_csv(sep=";", decimal=","),
    "tabs": frame().to_csv(sep="\t", index=False),
    "aligned": PLAIN.to_string(index=False, float_format=lambda x: repr(float(x))),
    "spaces after commas": PLAIN.to_csv(index=False).replace(",", ", "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "utf-16": CLEAN.encode("utf-16"),
    "a long field": frame().assign(note=["a, b" * 50_000] + [""] * 23).to_csv(index=False),
    "header as a comment": "# my run\n# " + PLAIN.to_csv(index=False),
    "sep line": "sep=;\n" + frame().to_csv(sep=";", index=False),
    "tidy": frame().melt(["chain", "draw"]).to_csv(),
    "tidy, all melted": frame().melt().to_csv(index=False),
    "tidy, shuffled, as ggmcmc names it": frame()
    .melt(["chain", "draw"], var_name="Parameter")
    .rename(columns={"chain": "Chain", "draw": "Iteration"})
    .sample(frac=1, random_state=0)
    .to_csv(sep=";", decimal=",", index=False),
    "interleaved": frame().sort_values("draw", kind="stable").drop(columns="draw").to_csv(),
    "title and gaps": "Run of 3 May, 2 chains\n\n" + CLEAN.replace("\n", "\n,,,\n"),
    "a rule under the names": CLEAN.replace("\n", "\n" + "-," * 8 + "-\n", 1),
    "minus signs": CLEAN.replace(",-", ",−"),
    "upper case": CLEAN.upper(),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "no last newline": CLEAN.strip(),
    "shuffled": frame().sample(frac=1, random_state=0).to_csv(index=False),
    "draw numbers restart": frame().drop(columns="chain").to_csv(index=False),
    "text columns": frame().assign(note="a, b", chain=np.repeat(["x", "y"], 12)).to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_csv_as_people_save_it(tmp_path, form):
    assert_reads(saved(tmp_path, FORMS[form]))


def test_a_long_file_is_read_in_blocks_and_its_lines_keep_their_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_OPENING", 4)
    monkeypatch.setattr(text, "_BLOCK", 300)
    assert_reads(saved(tmp_path, CLEAN))
    with pytest.raises(ValueError, match="line 26 has 'x', which is not a number, for mu"):
        read(saved(tmp_path, CLEAN + "1,12,0,0,0,0,0,0,x\n"), WANTED)


def test_one_column(tmp_path):
    for content in ("mu\n0.5\n1.5\n", "My draws\nmu\n0,5\n1,5\n", '"mu"\n"1",0.5\n"2",1.5\n'):
        assert read(saved(tmp_path, content), Wanted({"mu": ()})).points["mu"].tolist() == [
            0.5,
            1.5,
        ]


def tree():
    dims = {"mu": ("chain", "draw"), "m": ("chain", "draw", "a", "b")}
    posterior = xr.Dataset({name: (dims[name], values) for name, values in TRUE.items()})
    posterior = posterior.assign_coords(chain=[0, 1], draw=range(12))
    return xr.DataTree.from_dict({"posterior": posterior, "warmup_posterior": posterior + 1})


def test_objects():
    posterior = tree().posterior.to_dataset()
    assert_reads(TRUE)
    assert_reads({name: values.tolist() for name, values in TRUE.items()})
    assert_reads(frame())
    assert_reads(frame().set_index(["chain", "draw"]))
    assert_reads(polars.from_pandas(frame()))
    assert_reads(tree())
    assert_reads(posterior.transpose("a", "draw", "b", "chain"))
    assert_reads(posterior.stack(sample=("chain", "draw")))
    assert_reads({name: posterior[name].transpose("draw", ...) for name in TRUE})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_netcdf_and_zarr(tmp_path):
    tree().to_netcdf(tmp_path / "a.nc", engine="h5netcdf")
    tree().to_zarr(tmp_path / "a.zarr")
    assert_reads(tmp_path / "a.nc")
    assert_reads(str(tmp_path / "a.zarr"))
    with pytest.raises(ValueError, match=r"cut\.nc: it is truncated"):
        read(saved(tmp_path, (tmp_path / "a.nc").read_bytes()[:3000], "cut.nc"), WANTED)


def stan_csv(chain, save_warmup="true"):
    rows = PLAIN[PLAIN.chain == chain].drop(columns=["chain", "draw"]).assign(lp__=-1.0)
    header, body = rows.to_csv(index=False).split("\n", 1)
    warmup = "9,9,9,9,9,9,9,9\n" * 4 * (save_warmup in ("1", "true"))
    return (
        "# stan_version_major = 2\n# method = sample (Default)\n#   num_samples = 35\n"
        f"#   num_warmup = 10\n#   save_warmup = {save_warmup}\n#   thin = 3\n{header}\n{warmup}"
        f"# Adaptation terminated\n# 1, 1, 1, 1, 1, 1, 1, 1\n{body}# \n#  Elapsed Time: 1 seconds\n"
    )


@pytest.mark.parametrize("save_warmup", ["0", "1", "true", "false (Default)"])
def test_cmdstan_chains_lose_their_thinned_warmup(tmp_path, save_warmup):
    assert_reads([saved(tmp_path, stan_csv(i, save_warmup), f"{i}.csv") for i in range(2)])


@pytest.mark.slow
def test_cmdstan_file_cut_anywhere_before_its_last_draw_is_named_truncated(tmp_path):
    whole = stan_csv(0)
    for end in range(0, whole.index("# \n#  Elapsed"), 13):
        with pytest.raises(ValueError, match=r"the file .*truncated"):
            read(saved(tmp_path, whole[:end]), WANTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("mu", "nu"), "mu is missing from the draws. They hold chain, draw, m, nu"),
        (frame().drop(columns="m[1,1]").to_csv(), r"m\[1, 1\] is missing"),
        (frame().drop(columns=["m[0,1]", "m[1,1]"]).to_csv(), r"m\[0, 1\] is missing"),
        (CLEAN.replace("draw", "mu"), "both claim to be mu"),
        (CLEAN[:-60], "truncated: line 25 has"),
        (CLEAN[: CLEAN.index("\n1,5,") - 3], "truncated: it stops in mid-line"),
        (CLEAN + "1,12,0,0,0,0,0,0,\n", "line 26 has no value for mu"),
        (CLEAN + ",12,0,0,0,0,0,0,0\n", "line 26 has no chain"),
        (CLEAN + "1,11,0,0,0,0,0,0,0\n", "draw 11 appears twice"),
        (CLEAN + CLEAN, "line 26 repeats the header"),
        (CLEAN.split("\n", 1)[1], "no header"),
        (CLEAN.encode("utf-16-le"), "neither UTF-8 text nor"),
        ("", "empty"),
        (FORMS["tabs"] + "1\t12" + "\t1,234" * 7, "1,234"),
        (FORMS["R write.csv2"] + "24;1;12" + ";1.234" * 7 + "\n", "one decimal mark"),
    ],
    ids=lambda value: "" if len(value) > 70 else value,
)
def test_bad_files_are_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"draws\.csv: .*{message}"):
        read(saved(tmp_path, content), WANTED)


@pytest.mark.parametrize(
    ("draws", "message"),
    [
        (TRUE["mu"], "must be a DataTree"),
        ([], "no files"),
        ("nowhere.csv", "no such file"),
        (TRUE | {"mu": TRUE["mu"].T}, "swap them"),
        (TRUE | {"mu": TRUE["mu"][:, :5]}, r"mu has chains of \(5, 5\) draws"),
        (TRUE | {"mu": [["a"]]}, "mu are not an array of numbers"),
    ],
)
def test_bad_objects_are_named(draws, message):
    with pytest.raises(ValueError, match=message):
        read(draws, WANTED)


def test_renaming():
    other = frame("w[{},{}]").rename(columns={"mu": "theta.1"}).assign(mu=0.0)
    assert_reads(other, Wanted(WANTED.shapes, {"w": "m", "theta.1": "mu"}))
    with pytest.raises(ValueError, match="comes first: theta=mu"):
        Wanted(WANTED.shapes, {"mu": "theta"})


def test_sigma_is_not_taken_for_another_sigma():
    with pytest.raises(ValueError, match="sigma is missing"):
        read({"Sigma": np.ones((2, 9))}, Wanted({"Sigma": (), "sigma": ()}))


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "MAX_VALUES", 100)
    for draws in (TRUE, tree(), frame(), saved(tmp_path, CLEAN)):
        with pytest.raises(ValueError, match="the limit is 100"):
            read(draws, WANTED)
