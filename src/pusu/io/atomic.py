"""Writing a file so that a crash, a full disk or Ctrl-C leaves the old one whole."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pusu.errors import FileError

_PATIENCE = 5.0  # seconds to wait, on Windows, for a reader to close the file


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only when the block ends without an error."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe, such as /dev/null, must be written to and never replaced.
            with Path(path).open("wb") as stream:
                yield stream
        else:
            with _replacing(Path(path).resolve()) as stream:
                yield stream
    except (FileError, BrokenPipeError):
        raise
    except OSError as error:
        raise FileError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for any other process that has locked this file to read it and write it back."""
    from filelock import FileLock

    # A file of its own, because writing puts a new file in the place of the old.
    target = Path(path).resolve()
    marker = target.with_name(f".{target.name[:64]}.lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(marker, mode=0o666))  # so that another user can wait on it
        except OSError as error:
            raise FileError(
                f"cannot lock {os.fspath(path)} by writing {marker}: {error.strerror or error}. If "
                "another user left that file, have them delete it, or work in a folder of your own."
            ) from error
        try:
            yield
        finally:
            with suppress(OSError):  # a waiter sees that its file is gone, and locks a new one
                marker.unlink()


def _copy_owner(old: Path, new: Path) -> None:
    """Give `new` the group and the owner of `old`, each as far as the system allows."""
    if sys.platform == "win32":
        return
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.chown(new, owner, group)


def sync_to_disk(descriptor: int) -> None:
    """Return once what was written would survive a power cut."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync leaves it in the drive's own cache
        import fcntl

        with suppress(OSError):  # which network drives raise
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _rename(new: Path, target: Path) -> None:
    """Put `new` in the place of `target`. Windows refuses while a reader has that open."""
    deadline = time.monotonic() + _PATIENCE
    while sys.platform == "win32" and time.monotonic() < deadline:
        with suppress(PermissionError):
            new.replace(target)
            return
        time.sleep(0.05)
    new.replace(target)


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            with suppress(FileNotFoundError):
                _copy_owner(target, partial)
                shutil.copymode(target, partial)
            yield stream
            stream.flush()
            sync_to_disk(stream.fileno())
        _rename(partial, target)
    finally:
        partial.unlink(missing_ok=True)
    with suppress(OSError):  # Windows cannot sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            sync_to_disk(folder)
        finally:
            os.close(folder)
