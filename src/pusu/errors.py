"""What pusu raises and what it warns of."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

# Frames that are not the caller's: pusu's, and those of a context manager used as a decorator.
_INNER = (str(Path(__file__).parent), contextlib.__file__)
_withheld: ContextVar[list[str] | None] = ContextVar("pusu_withheld", default=None)


class PusuError(Exception):
    """Something that the user can mend."""


class DataError(PusuError, ValueError):
    """The data or a setting does not serve."""


class DataTypeError(DataError, TypeError):
    """An argument or a cell is of a type that cannot be read."""


class ModelFileError(PusuError, ValueError):
    """A file is not a whole pusu model that this release can open."""


class FileError(PusuError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class ClusterError(PusuError, ConnectionError):
    """A Dask cluster cannot be used."""


class PusuWarning(UserWarning):
    """A notice: pusu went on, and tells what it assumed or left out."""


def notify(message: str) -> None:
    """Give a notice. It is a warning at the caller's own line; the command line prints it."""
    if (withheld := _withheld.get()) is not None:
        withheld.append(message)
        return
    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_INNER):
        level += 1
        frame = frame.f_back
    warnings.warn(message, PusuWarning, stacklevel=level)


@contextlib.contextmanager
def quietly() -> Iterator[list[str]]:
    """Put this thread's notices in a list, as they were told already or will be told elsewhere."""
    withheld: list[str] = []
    token = _withheld.set(withheld)
    try:
        yield withheld
    finally:
        _withheld.reset(token)
