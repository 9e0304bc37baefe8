"""The files that a command is given: their paths, their name, and which may be written."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from pusu.core.wording import some
from pusu.errors import FileError


def paths_of(data: Sequence[str]) -> list[Path | str]:
    """Return the inputs as paths, since a reader might take a string for a text to score."""
    return [name if name == "-" else Path(name) for name in data]


def name_of(data: Sequence[str]) -> str:
    """Return the inputs' name for a message, as in "jan.csv and 11 more"."""
    return some(["standard input" if name == "-" else Path(name).name for name in data], 1)


def _files_of(name: str) -> list[str]:
    """Return every existing file that an input may stand for, and the input itself."""
    name = os.path.expanduser(name)  # noqa: PTH111
    as_pattern = glob.glob(name, recursive=True)  # noqa: PTH207
    as_folder = glob.glob(str(Path(glob.escape(name), "**")), recursive=True)  # noqa: PTH207
    return [name, *as_pattern, *as_folder]


def _identity(name: str) -> object:
    """Return what all names of one file share, even standard input that is redirected from it."""
    try:
        status = os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).stat()
    except (OSError, ValueError):
        return Path(name).resolve()
    return status.st_dev, status.st_ino


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str]) -> None:
    """Refuse an output that cannot be written or is an input, before any long work."""
    taken = {_identity(name) for given in inputs for name in _files_of(given)}
    for name in filter(None, outputs):
        path = Path(name).resolve()
        if name == "-":
            raise click.UsageError("Only predictions can go to standard output. Name a file.")
        if path.exists() and not path.is_file() and not path.is_dir():
            continue  # a device or a pipe
        if _identity(name) in taken:
            raise FileError(f"cannot write {name}: this command reads or writes that file already.")
        if path.is_dir():
            raise FileError(f"cannot write {name}: it is a folder.")
        if not path.parent.is_dir():
            raise FileError(f"cannot write {name}: its folder does not exist.")
        taken.add(_identity(name))
