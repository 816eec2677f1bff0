"""From the paths that a user gives to the files that hold chains, and the way to open them."""

import bz2
import codecs
import glob
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, cast

type File = Path | zipfile.Path

_COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_BESIDE_CHAINS = re.compile(
    r".*\.(paramnames|ranges|properties\.ini|py_mcsamples|covmat|progress|checkpoint|yaml|locked)"
)
"""What GetDist and Cobaya keep under the same root as their chains."""


def chain_files(paths: Iterable[Path]) -> list[File]:
    """The files of chains that `paths` stand for: patterns, archives, and indexes to chains."""
    files = [file for path in paths for file in _expanded(path)]
    chains = [file for file in files if not _describes_chains(file)]
    if not chains:
        chains = [chain for file in files for chain in _described(file)]
    if not chains:
        raise ValueError(f"{files[0]}: it holds no draws, and there is no chain beside it")
    if len(files) > len(chains):  # Several of them may describe the same chain.
        return list({str(file): file for file in chains}.values())
    return chains


def _describes_chains(file: File) -> bool:
    """Whether a file is a CODA index, or one that GetDist or Cobaya keeps beside its chains."""
    if re.fullmatch(r".*index\.txt|.*\.ind", name_of(file)):
        return bool(_described(file)) or name_of(file).startswith("coda")
    return bool(_BESIDE_CHAINS.fullmatch(name_of(file)))


def name_of(file: File) -> str:
    """A file's name in lower case, without .gz, .bz2 or .xz."""
    name = PurePath(file.name.lower())
    return name.stem if name.suffix in _COMPRESSIONS else name.name


def coda_index(chain: File) -> File | None:
    """CODAindex.txt for CODAchain1.txt, codaIndex.txt for coda1.txt, jags.ind for jags.out."""
    match = re.fullmatch(r"(.*?)(?:chain)?\d+\.txt|(.*?)\d*\.out", name_of(chain))
    if match is None:
        return None
    return _beside(chain, f"{match[2]}.ind" if match[1] is None else f"{match[1]}index.txt")


def parameter_names(chain: File) -> File | None:
    """GetDist's root.paramnames for root.txt, root_1.txt or root.1.txt."""
    match = re.fullmatch(r"((.*?)(?:[._]\d+)?)\.txt", name_of(chain))
    if match is None:
        return None
    return _beside(chain, f"{match[1]}.paramnames") or _beside(chain, f"{match[2]}.paramnames")


def size_of(file: File) -> int:
    """A file's size in bytes, before any .gz, .bz2 or .xz is undone."""
    return file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        stream = stack.enter_context(file.open("rb"))
        if compression := _COMPRESSIONS.get(file.suffix.lower()):
            stream = stack.enter_context(compression.open(stream))
        yield stream


@contextmanager
def opened_text(file: File) -> Iterator[IO[str]]:
    wide = first_bytes(file).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    with opened(file) as stream:
        yield io.TextIOWrapper(stream, "utf-16" if wide else "utf-8-sig", errors="replace")


def first_bytes(file: File) -> bytes:
    with opened(file) as stream:
        return stream.read(16)


def _expanded(path: Path) -> list[File]:
    if path.is_file() and path.suffix.lower() == ".zip":
        return _members(path)
    if path.exists():
        return [path]
    # A pattern that no shell expanded, or the root name of GetDist's or Cobaya's chains.
    if found := [Path(name) for name in glob.glob(str(path))] or _under_root(path, path.name):
        return _in_order(found)
    raise ValueError(f"{path}: no such file")


def _members(path: Path) -> list[File]:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise ValueError(f"{path}: it is truncated, damaged or not a zip archive") from None
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
    if not names:
        raise ValueError(f"{path}: the archive is empty")
    return _in_order(zipfile.Path(archive, name) for name in names)


def _described(file: File) -> list[File]:
    """The chains beside a CODA index, or beside another file of GetDist's or Cobaya's."""
    if _BESIDE_CHAINS.fullmatch(name_of(file)):
        root = re.sub(r"(\.updated|\.input|\.properties)?\.\w+$", "", name_of(file))
        return _under_root(file, root)
    return _in_order(
        other
        for other in _neighbours(file)
        if (index := coda_index(other)) and index.name == file.name
    )


def _under_root(file: File, root: str) -> list[File]:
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
