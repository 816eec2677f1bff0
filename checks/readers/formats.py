"""The choice of a reader for each file format, and the readers of the binary formats and JSON."""

import json
import lzma
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from compression import zstd
from pathlib import PurePath
from typing import Any

import numpy as np

from checks.core.arrays import Array
from checks.core.sample import require_size
from checks.readers import paths
from checks.readers.arrays import read_frame, read_mapping, read_records, read_tree, read_unnamed
from checks.readers.draws import Draws, Labels
from checks.readers.names import Wanted
from checks.readers.paths import File, is_store, opened, opened_text
from checks.readers.rows import read_table
from checks.readers.table import HEAD, Block, Table, as_block, block_rows, in_memory
from checks.readers.weights import Weighting

__all__ = ["is_store", "load_array", "may_hold_draws", "read_file", "walkers"]

type _Reader = Callable[[File, Wanted, Weighting], Draws]

_FROM_R = "in R, save the draws with write.csv(posterior::as_draws_df(fit), file)"
_AS_CSV = "save the draws as CSV"
_UNREAD: list[tuple[str, str, tuple[str, ...], tuple[bytes, ...]]] = [
    # What it is, what to do, the endings of its name, and its first bytes.
    ("a spreadsheet", _AS_CSV, (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"), (b"\xd0\xcf\x11",)),
    ("an R data file", _FROM_R, (".rds", ".rdata", ".rda", ".qs", ".qs2"), (b"RDX", b"X\n\0")),
    (
        "a Python pickle",
        "loading one can run code, so load it yourself and give the draws to checks.compare",
        (".pkl", ".pickle", ".joblib", ".dill", ".pt", ".pth"),
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    ),
    ("a MATLAB file", _AS_CSV, (".mat",), (b"MATLAB ",)),
    ("a Julia data file", _AS_CSV, (".jls", ".jld", ".jld2"), (b"7JL",)),
    ("a Stata, SPSS or SAS file", _AS_CSV, (".dta", ".sav", ".sas7bdat"), ()),
    ("an SQLite database", _AS_CSV, (), (b"SQLite format",)),
    ("a FITS file", _AS_CSV, (".fits",), ()),
    ("NetCDF-3", "save it as NetCDF-4", (), (b"CDF\x01", b"CDF\x02", b"CDF\x05")),
    ("an archive", "unpack it", (".tar", ".tgz", ".7z", ".rar"), ()),
    ("a document or a picture", _AS_CSV, (".docx", ".html"), (b"%PDF", b"\x89PNG", b"\xff\xd8")),
    ("a model's source", "give the sampler's output", (".stan", ".bug", ".jags"), ()),
]
_OF_DRAWS = (
    *(".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".ndjson"),
    *(".parquet", ".feather", ".arrow"),
    *(".npy", ".npz", ".nc", ".nc4", ".netcdf", ".h5", ".hdf5", ".zarr", ".zip"),
    *(".xlsx", ".rds", ".rdata", ".pkl", ".pickle", ".mat", ".jld2"),
)
_DAMAGE = (EOFError, OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)
_JSON_BYTES = 30
"""The most that one number takes in a JSON file, about."""


def read_file(
    file: File, wanted: Wanted, weighting: Weighting, given: Sequence[File] = ()
) -> Draws:
    """Return the draws in one file. `given` are the run's other files, which may hold its index."""
    try:
        if index := paths.coda_index(file, given):
            from checks.readers.coda import read_coda

            return read_coda(file, index, wanted, weighting)
        return _reader(file)(file, wanted, weighting)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise ValueError(f"{file}: it is truncated or damaged ({error})") from None


def may_hold_draws(path: File) -> bool:
    """Return whether a file's name ends as that of a file of draws does, readable or not."""
    suffix = PurePath(paths.name_of(path)).suffix
    return suffix in _OF_DRAWS or (suffix == ".out" and paths.coda_index(path) is not None)


def _reader(file: File) -> _Reader:
    """Return a file's reader, going by its first bytes and then its name. The default is text."""
    if file.is_dir():
        if not is_store(file):
            raise ValueError("this folder is not a zarr store: name the files in it")
        return _zarr
    suffix, start = PurePath(paths.name_of(file)).suffix, paths.first_bytes(file)
    for kind, advice, suffixes, signatures in _UNREAD:
        if suffix in suffixes or start.startswith(signatures):
            raise ValueError(f"this is {kind}, which is not read: {advice}")
    for signature, reader in _SIGNATURES.items():
        if start.startswith(signature):
            return reader
    if start.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")) and suffix != ".npz":
        raise ValueError("this is a compressed file: end its name with .gz, .zst, .zip or .npz")
    return _SUFFIXES.get(suffix, _text)


def _text(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    from checks.readers.headerless import read_chain

    return read_chain(file, wanted, weighting)


def _json(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    require_size(paths.size_of(file) / _JSON_BYTES)
    with opened_text(file) as stream:
        try:
            if paths.name_of(file).endswith(".json"):
                content = json.load(stream)
            else:
                content = [json.loads(line) for line in stream if line.strip()]
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"it is truncated or not JSON ({error})") from None
    if isinstance(content, list) and content and all(isinstance(item, dict) for item in content):
        return read_records(content, wanted, weighting)
    if not isinstance(content, dict):
        raise ValueError("JSON draws must be an object of arrays, or a list of one for each chain")
    if isinstance(content.get("posterior"), dict):  # As Bilby and ArviZ write a result.
        content = content["posterior"]
        content = content["content"] if content.get("__dataframe__") else content
    if "schema" in content and "data" in content:  # The rest are as pandas writes them.
        return read_records(content["data"], wanted, weighting)
    split = "columns" in content and "data" in content
    if split or (content and all(isinstance(item, dict) for item in content.values())):
        import pandas

        if split:
            frame = pandas.DataFrame(content["data"], columns=content["columns"])
        else:
            frame = pandas.DataFrame(content)
        return read_frame(frame, wanted, weighting)
    return read_mapping(content, wanted, weighting)


def load_array(file: File) -> Array:
    """Return the array in an .npy file. One that is too large is refused by its header, unread."""
    with opened(file) as stream:
        version = np.lib.format.read_magic(stream)
        if version == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
        require_size(np.prod(shape, dtype=float))
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which are not read: save plain arrays")
        stream.seek(0)
        return np.load(stream)  # type: ignore[no-any-return]


def _npy(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    values = load_array(file)
    if not (names := values.dtype.names):
        if (stem := file.name.split(".")[0]) in wanted.renames:
            return read_mapping({stem: values}, wanted, weighting)
        return read_unnamed(values, "the array", wanted, weighting)
    return read_mapping({name: values[name] for name in names}, wanted, weighting)


def _npz(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    with opened(file) as stream, zipfile.ZipFile(stream) as archive:
        arrays = _Archive(archive)
        if list(arrays) == ["arr_0"] and "arr_0" not in wanted.renames:
            return read_unnamed(arrays["arr_0"], "the array", wanted, weighting)
        return read_mapping(arrays, wanted, weighting)


class _Archive(Mapping[str, Array]):
    """The arrays of an .npz file, each checked for size and loaded when it is asked for."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {name.removesuffix(".npy"): name for name in archive.namelist()}

    def __getitem__(self, name: str) -> Array:
        return load_array(zipfile.Path(self._archive, self._members[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def _parquet(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    import pyarrow.parquet

    with opened(file) as stream:
        source = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 16)

        def batches(names: list[str]) -> Any:
            return source.iter_batches(block_rows(len(names)), columns=names)

        table = _arrow_table(source.schema_arrow.names, batches, source.metadata.num_rows)
        return read_table(table, wanted, weighting)


def _feather(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    import pyarrow.ipc

    with opened(file) as stream:
        source = pyarrow.ipc.open_file(stream)
        numbers = range(source.num_record_batches)
        table = _arrow_table(source.schema.names, lambda _: map(source.get_batch, numbers), 0)
        return read_table(table, wanted, weighting)


def _arrow_table(header: list[str], batches: Callable[[list[str]], Any], rows: int) -> Table:
    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        positions = list(dict.fromkeys([*numeric, *labelled]))
        for batch in batches([header[i] for i in positions]):
            columns = {i: batch[header[i]].to_numpy(zero_copy_only=False) for i in positions}
            yield as_block(columns, header, numeric, labelled)

    def head(column: int) -> list[object]:
        batch = next(iter(batches([header[column]])), None)
        return [] if batch is None else list(batch[header[column]][:HEAD].to_pylist())

    return Table([name.strip() for name in header], blocks, rows, head=head)


def _hdf5(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    """Read an HDF5 file: emcee's backend, Bilby's result, or else NetCDF-4."""
    import h5py

    with opened(file) as stream:
        with h5py.File(stream) as store:
            runs = [name for name in store if "nwalkers" in store[name].attrs]
            if len(runs) > 1:
                raise ValueError(
                    f"it holds several runs of emcee ({', '.join(runs)}): in Python, give "
                    "emcee.backends.HDFBackend(file, name=...) for one of them"
                )
            if runs:
                run = store[runs[0]]
                table = walkers(run["chain"], int(run.attrs["iteration"]), wanted)
                return read_table(table, wanted, weighting)
            if "search_parameter_keys" in store and "posterior" in store:
                columns = dict(store["posterior"])
                flat = {n: c for n, c in columns.items() if getattr(c, "ndim", 0) == 1}
                return read_table(in_memory([*flat], [*flat.values()]), wanted, weighting)
        return _store(stream, "h5netcdf", wanted, weighting)


def walkers(chain: Any, steps: int, wanted: Wanted) -> Table:
    """Return the first `steps` of emcee's (step, walker, parameter) array, as a table."""
    _, count, size = chain.shape
    names = [str(walker) for walker in range(count)]

    def blocks(numeric: Sequence[int], labelled: Sequence[int]) -> Iterator[Block]:
        stride = math.ceil(block_rows(size) / count)
        for start in range(0, steps, stride):
            rows = chain[start : min(start + stride, steps)].reshape(-1, size)
            yield [rows[:, i] for i in numeric], [Labels(names, np.arange(len(rows)) % count)]

    return Table([*wanted.unnamed(size, "emcee"), "walker"], blocks, steps * count)


def _zarr(file: File, wanted: Wanted, weighting: Weighting) -> Draws:
    if not isinstance(file, zipfile.Path):
        return _store(file, "zarr", wanted, weighting)
    from zarr.storage import StorePath, ZipStore

    with ZipStore(str(file.root.filename), mode="r") as archive:
        return _store(StorePath(archive, file.at), "zarr", wanted, weighting)


def _store(source: Any, engine: str, wanted: Wanted, weighting: Weighting) -> Draws:
    import xarray

    options = {"phony_dims": "access"} if engine == "h5netcdf" else {}
    try:
        with xarray.open_datatree(
            source, engine=engine, chunks=None, cache=False, **options
        ) as tree:
            return read_tree(tree, wanted, weighting)
    except (RuntimeError, KeyError) as error:
        raise OSError(error) from None


_SIGNATURES: dict[bytes, _Reader] = {
    b"\x89HDF": _hdf5,
    b"\x93NUMPY": _npy,
    b"PAR1": _parquet,
    b"ARROW1": _feather,
}
_SUFFIXES: dict[str, _Reader] = {".npz": _npz, ".json": _json, ".jsonl": _json, ".ndjson": _json}
