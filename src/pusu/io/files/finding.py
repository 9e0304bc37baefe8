"""From what the user named to files."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from pusu.core.wording import listed
from pusu.errors import FileError, MissingFileError
from pusu.io.files.documents import TABLE_EXTENSIONS, is_named_as_table
from pusu.io.files.file import File
from pusu.io.mail.mailboxes import files_under
from pusu.io.mail.reader import holds_mail, joined_mail
from pusu.io.options import ReadOptions

# Folders whose Parquet files are no table by themselves: a log says which of them still count.
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}


def find_files(given: Sequence[str | os.PathLike[str]], options: ReadOptions) -> list[File]:
    """Return the files that these names, patterns and folders stand for, in order."""
    files = []
    for name in [os.fspath(path) for path in given]:
        if name == "-":
            files.append(_spool(sys.stdin.buffer, "standard input", options))
        else:
            files += [file for path in _expand(name) for file in _find(path, options)]
    files = joined_mail(files)
    return [replace(file, alone=len(files) == 1) for file in files]


def _natural(name: object) -> str:
    """Return a key that sorts part 2 before part 10."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), str(name))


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
    if not (paths := [match for match in matches if not Path(match).is_dir()]):
        raise MissingFileError(f"{name}: no file matches this pattern.")
    return sorted(paths, key=_natural)


def _find(name: str, options: ReadOptions) -> list[File]:
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111
    file = File(path, name, options)
    with file.guard():
        if path.is_dir():
            return _find_in_folder(file)
        if path.is_file():
            return [file]
        with path.open("rb") as pipe:
            return [_spool(pipe, name, options)]


def _find_in_folder(folder: File) -> list[File]:
    """Return the parts of a Parquet data set, or the folder itself if it holds mail or texts."""
    root = folder.path
    options = folder.options
    for log, name in _LOGS.items():
        if (root / log).is_dir():
            raise FileError(
                f"{folder.name} is a {name} table, whose folder also holds rows that were removed. "
                "Read it with its own library, and pass the frame or save it as plain Parquet."
            )
    mail = replace(folder, members=tuple(sorted(files_under(root), key=_natural)))
    if mail.members and holds_mail(mail):
        return [mail]
    names = sorted(glob.glob("**", root_dir=root, recursive=True), key=_natural)  # noqa: PTH207
    inside = [Path(name) for name in names if (root / name).is_file()]
    # Writers keep their own records under names such as _SUCCESS.
    data = [path for path in inside if not re.search(r"(^|/)_[^=/]*(/|$)", path.as_posix())]
    parts = [File(root / path, str(folder.name / path), options) for path in data]
    if parts and all(part.starts_with(b"PAR1") for part in parts):
        return parts
    texts = [path for path in inside if len(path.parts) > 1]  # and not a README beside the classes
    if not texts and not any(is_named_as_table(path.name) for path in inside):
        texts = inside
    if texts and all(len(p.parts) <= 2 and p.suffix not in TABLE_EXTENSIONS for p in texts):
        if beside := [path.name for path in set(inside) - set(texts) if path.stem != "README"]:
            folder.tell("beside", f"left out {listed(sorted(beside))}, beside its folders.")
        return [replace(folder, members=tuple(root / path for path in texts))]
    common = Counter(Path(*["*"] * len(p.parts)).with_suffix(p.suffix) for p in inside)
    pattern = folder.name / max(common, key=common.__getitem__, default=Path("*.csv"))
    raise FileError(
        f"{folder.name} is a folder, but holds no mail, nor Parquet files alone, nor texts, nor a "
        f"folder of texts for each class. Name such a folder, or name tables as in '{pattern}'."
    )


def _spool(stream: IO[bytes], name: str, options: ReadOptions) -> File:
    """Copy a stream, which can be read only once, to a file that lasts as long as it is in use."""
    handle, path = tempfile.mkstemp(prefix="pusu-")
    file = File(Path(path), name, options, is_spooled=True)
    # Copies of the file share its set of notices, so that lives as long as any of them.
    weakref.finalize(file.said, _remove, file.path, os.getpid())
    with file.guard(), os.fdopen(handle, "wb") as copy:
        shutil.copyfileobj(stream, copy, 1 << 20)
    return file


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        path.unlink(missing_ok=True)
