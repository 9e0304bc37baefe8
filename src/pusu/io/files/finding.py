"""From what the user named to files, and from a file to the reader of its format."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from pusu.errors import DataError, FileError, MissingFileError
from pusu.io.files.decoding import read_blocks
from pusu.io.files.file import File, Reader
from pusu.io.options import ReadOptions

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PACKED = {b"BZh9": "bzip2", b"\xfd7zX": "xz", b"\x28\xb5\x2f\xfd": "Zstandard"}


def find_files(given: Sequence[str | os.PathLike[str]], options: ReadOptions) -> list[File]:
    files = []
    for name in [os.fspath(path) for path in given]:
        if name == "-":
            files.append(_spool(sys.stdin.buffer, "standard input", options))
        else:
            files += [_find_file(found, options) for found in _expand(name)]
    return files


def _expand(name: str) -> list[str]:
    if "\0" in name or len(name) > 4096:
        raise MissingFileError(f"{name[:60]!r} is not the name of a file.")
    pattern = os.path.expanduser(name)  # noqa: PTH111
    if os.path.lexists(pattern):
        return [name]
    if not re.search(r"[*?\[]", name):
        hint = " Download it first." if "://" in name else ""
        raise MissingFileError(f"{name}: there is no such file.{hint}")
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207
    if not (found := [match for match in matches if not Path(match).is_dir()]):
        raise MissingFileError(f"{name}: no file matches this pattern.")
    # So that part 2 comes before part 10.
    return sorted(found, key=lambda match: re.sub("[0-9]+", lambda n: n[0].zfill(20), match))


def _find_file(name: str, options: ReadOptions) -> File:
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
    file = File(path, name, options)
    with file.guard():
        if path.is_dir():
            raise FileError(f"{name} is a folder. Name its files, as in '{Path(name) / '*.csv'}'.")
        if path.is_file():
            return file
        with path.open("rb") as pipe:
            return _spool(pipe, name, options)


def _spool(stream: IO[bytes], name: str, options: ReadOptions) -> File:
    """Copy a stream, which can be read only once, to a file that lasts as long as it is in use."""
    handle, path = tempfile.mkstemp(prefix="pusu-")
    file = File(Path(path), name, options)
    weakref.finalize(file, _remove, file.path, os.getpid())
    with file.guard(), os.fdopen(handle, "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return file


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        path.unlink(missing_ok=True)


def open_reader(file: File) -> Reader:
    """Formats are told by content, since standard input has no extension and others mislead."""
    magic, name = file.magic(), file.name.lower().removesuffix(".gz")
    if not magic:
        raise DataError(f"{file.name} is empty.")
    if packer := _PACKED.get(magic[:4]):
        raise DataError(f"{file.name} is packed with {packer}. Unpack it, or pack it with gzip.")
    if (magic.startswith(b"PAR1") and magic[4:5] < b"\x20") or name.endswith(".parquet"):
        from pusu.io.files.parquet import ParquetReader

        return ParquetReader(file)
    if magic.startswith(_WORKBOOKS):
        from pusu.io.files.excel import ExcelReader

        return ExcelReader(file)
    start = next(read_blocks(file, 4096), (b"", 0))[0]
    if name.endswith((".jsonl", ".ndjson", ".json")) or re.match(rb'\s*\{\s*"[^"]*"\s*:', start):
        from pusu.io.files.json_lines import JsonLinesReader

        return JsonLinesReader(file)
    from pusu.io.files.delimited import DelimitedReader

    return DelimitedReader(file)
