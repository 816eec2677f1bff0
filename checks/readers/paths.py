"""The files of chains that a user's paths stand for, and the way to open them."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from compression import zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, cast

type File = Path | zipfile.Path

_COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
_BESIDE_CHAINS = re.compile(
    r".*\.(paramnames|ranges|properties\.ini|py_mcsamples|covmat|progress|checkpoint|yaml|locked)"
)
"""What GetDist and Cobaya keep under the same root as their chains."""
EQUAL_WEIGHTS = "post_equal_weights.dat"
_INDEX = re.compile(r".*index.*\.txt|.*\.ind")
_JAGS_MONITORS = re.compile(r"(.*?)(?:(?:index|chain)0|(table)\d+)\.txt")
"""JAGS's files of monitors that are pooled over chains or iterations, and so are no draws."""
_MULTINEST = re.compile(
    r"(.*?)(post_equal_weights\.dat|(?:stats|ev|resume|post_separate)\.dat|(?:phys_)?live\.points"
    r"|summary\.txt|params\.json|is\.(?:points|ptprob|iterinfo)|(?:dead|phys_live)-birth\.txt)"
)
"""The files that MultiNest writes beside ROOT.txt."""


def chain_files(paths: Iterable[Path]) -> list[File]:
    """Return the files of chains that `paths` stand for, which may be patterns or archives."""
    files = [file for path in paths for file in _expanded(path)]
    files = [file for file in files if not _is_extra(file, files)] or files
    chains = [file for file in files if not _describes_chains(file)]
    if not chains:
        chains = [chain for file in files for chain in _described(file)]
    if not chains:
        raise ValueError(f"{files[0]}: it holds no draws, and there is no chain beside it")
    if len(files) > len(chains):  # Several of them may describe the same chain.
        return list({str(file): file for file in chains}.values())
    return chains


def _is_extra(file: File, given: Sequence[File]) -> bool:
    """Return whether a file is one of JAGS's pooled monitors, or one of MultiNest's side files."""
    if match := _JAGS_MONITORS.fullmatch(name_of(file)):
        return bool(_beside(file, f"{match[1]}{'index' if match[2] else 'index0'}.txt"))
    if match := _MULTINEST.fullmatch(name_of(file)):
        others = {name_of(other) for other in given if other.parent == file.parent}
        return f"{match[1]}.txt" in others or (
            match[2] != EQUAL_WEIGHTS and match[1] + EQUAL_WEIGHTS in others
        )
    return False


def _describes_chains(file: File) -> bool:
    """Return whether a file is a CODA index, or one that GetDist or Cobaya keeps beside chains."""
    return _is_index(file) or bool(_BESIDE_CHAINS.fullmatch(name_of(file)))


def is_store(path: File) -> bool:
    """Return whether a folder is a zarr store."""
    return any((path / name).exists() for name in ("zarr.json", ".zgroup"))


def name_of(file: File) -> str:
    """Return a file's name in lower case, without .gz, .bz2, .xz or .zst."""
    name = PurePath(file.name.lower())
    return name.stem if name.suffix in _COMPRESSIONS else name.name


def coda_index(chain: File, given: Sequence[File] = ()) -> File | None:
    """Return the CODA index of a chain's file, if it has one.

    That is the one named for it (CODAindex.txt for CODAchain1.txt, jags.ind for jags.out), or else
    the only index among the `given` files, or the only one in its folder.
    """
    stem, _, suffix = name_of(chain).rpartition(".")
    if suffix not in ("txt", "out") or not _opens_with(chain, r"\s*[\d.e+]+\s+\S+\s*"):
        return None
    root = re.sub(r"\d+$", "", stem)
    names = [f"{stem}.ind", f"{root}.ind", f"{root.removesuffix('chain')}index.txt"]
    for name in [
        *names,
        name_of(chain).replace("chain", "index"),
        root.replace("chain", "index") + ".txt",
    ]:
        if (index := _beside(chain, name)) and _is_index(index):
            return index
    for files in (given, _neighbours(chain)):
        indexes = [file for file in files if _is_index(file) and not _is_extra(file, ())]
        if len(indexes) == 1:
            return indexes[0]
    return None


def _is_index(file: File) -> bool:
    """Return whether a file is a CODA index, whose lines hold a name and two row numbers."""
    return bool(_INDEX.fullmatch(name_of(file))) and _opens_with(file, r".*[^\W\d].*\s\d+\s+\d+\s*")


def _opens_with(file: File, pattern: str) -> bool:
    """Return whether a file's first line that is not blank matches `pattern`."""
    if not file.is_file():
        return False
    with opened_text(file) as stream:
        return bool(re.fullmatch(pattern, next(filter(str.strip, stream), "")))


def under_root(chain: File, ending: str) -> File | None:
    """Return the file ROOT + `ending` beside GetDist's root.txt, root_1.txt or root.1.txt."""
    match = re.fullmatch(r"((.*?)(?:[._]\d+)?)\.txt", name_of(chain))
    if match is None:
        return None
    return _beside(chain, match[1] + ending) or _beside(chain, match[2] + ending)


def multinest_file(chain: File, ending: str) -> File | None:
    """Return the file ROOT + `ending` beside MultiNest's ROOT.txt or ROOTpost_equal_weights.dat."""
    return _beside(chain, name_of(chain).removesuffix(".txt").removesuffix(EQUAL_WEIGHTS) + ending)


def size_of(file: File) -> int:
    """Return a file's size in bytes, as it is stored."""
    return file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    """Open a file for reading bytes, decompressing it if its name says so."""
    with ExitStack() as stack:
        stream = stack.enter_context(file.open("rb"))
        if compression := _COMPRESSIONS.get(file.suffix.lower()):
            stream = stack.enter_context(compression.open(stream))
        yield stream


@contextmanager
def opened_text(file: File) -> Iterator[IO[str]]:
    """Open a file as text: UTF-16 if it has that byte order mark, and otherwise UTF-8."""
    wide = first_bytes(file).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    with opened(file) as stream:
        yield io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig", errors="replace")


def first_bytes(file: File) -> bytes:
    """Return the first bytes of a file, after any decompression."""
    with opened(file) as stream:
        return stream.read(16)


def _expanded(path: Path) -> list[File]:
    if path.is_file() and path.suffix.lower() == ".zip":
        return _members(path)
    if path.exists():
        return [path]
    # A pattern that no shell expanded, or the root name of GetDist's or Cobaya's chains.
    if found := [Path(name) for name in glob.glob(str(path))] or _chains_of_root(path, path.name):
        return _in_order(found)
    raise ValueError(f"{path}: no such file")


def _members(path: Path) -> list[File]:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError(f"{path}: it is truncated, damaged or not a zip archive") from None
    root = zipfile.Path(archive)
    if stores := [root] if is_store(root) else [*filter(is_store, root.iterdir())]:
        return [*stores]
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if not names:
        raise ValueError(f"{path}: the archive is empty")
    return _in_order(zipfile.Path(archive, name) for name in names)


def _described(file: File) -> list[File]:
    """Return the chains beside a CODA index, or beside another file of GetDist's or Cobaya's."""
    if _BESIDE_CHAINS.fullmatch(name_of(file)):
        root = re.sub(r"(\.updated|\.input|\.properties)?\.\w+$", "", name_of(file))
        return _chains_of_root(file, root)
    return _in_order(
        other
        for other in _neighbours(file)
        if (index := coda_index(other)) and index.name == file.name
    )


def _chains_of_root(file: File, root: str) -> list[File]:
    chain = re.compile(re.escape(root.lower()) + r"([._]\d+)?\.txt")
    return _in_order(other for other in _neighbours(file) if chain.fullmatch(name_of(other)))


def _beside(file: File, name: str) -> File | None:
    return next((other for other in _neighbours(file) if name_of(other) == name), None)


def _neighbours(file: File) -> list[File]:
    folder = cast("File", file.parent)
    return list(folder.iterdir()) if folder.is_dir() else []


def _in_order(files: Iterable[File]) -> list[File]:
    """Sort files so that chain 9 comes before chain 10."""
    return sorted(files, key=lambda file: (len(str(file)), str(file)))
