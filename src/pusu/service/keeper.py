"""Keeping the served model and its file in step, in both directions.

One thread does all the reading, learning and writing. Requests only look at `Keeper.edition`,
which that thread replaces, so they never wait for it.
"""

from __future__ import annotations

import copy
import io
import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

from pusu.core.wording import counted
from pusu.errors import FileError, MissingFileError, PusuError, quietly
from pusu.io.atomic import atomic_write, locked, sync_to_disk
from pusu.model import Model
from pusu.service.edition import Edition, checksum_of
from pusu.store import write_fitted

_POLL_SECONDS = 0.2

log = logging.getLogger("pusu.service")


class Receipt(NamedTuple):
    """What a lesson came to, once it is on disk."""

    edition: Edition
    notices: list[str]


@dataclass
class _Lesson:
    change: Callable[[Model], object]
    receipt: Future[Receipt] = field(default_factory=Future)


class _FileReplacedError(Exception):
    """Another program wrote the model file between our reading and our writing."""


class Keeper:
    """Holds the model of a file, takes up a replacement, and writes lessons back.

    Attributes
    ----------
    edition : Edition
        The model to answer with.
    problem : str or None
        Why the file that is at the path was refused, if it was.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._lessons: SimpleQueue[_Lesson] = SimpleQueue()
        self._stamp = self._stamp_of_file()
        self.edition = Edition.read(self._read_file(), str(self._path))
        self.problem: str | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Watch the file and take lessons until the block ends."""
        stop = threading.Event()
        thread = threading.Thread(target=self._work, args=(stop,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def teach(self, change: Callable[[Model], object]) -> Future[Receipt]:
        """Have `change` called on the model. The future is done once the result is on disk."""
        lesson = _Lesson(change)
        self._lessons.put(lesson)
        return lesson.receipt

    def _work(self, stop: threading.Event) -> None:
        while not stop.is_set():
            lessons = self._waiting_lessons()
            try:
                if lessons:
                    self._learn(lessons)
                else:
                    self._refresh()
            except Exception as error:  # the thread must outlive a full disk, or a fault
                log.error("%s", error, exc_info=not isinstance(error, PusuError | OSError))
                for lesson in lessons:
                    if not lesson.receipt.done():
                        lesson.receipt.set_exception(error)

    def _waiting_lessons(self) -> list[_Lesson]:
        """Return all that came during the last save, so that they share the next."""
        try:
            lessons = [self._lessons.get(timeout=_POLL_SECONDS)]
        except Empty:
            return []
        while not self._lessons.empty():
            lessons.append(self._lessons.get())
        return [lesson for lesson in lessons if lesson.receipt.set_running_or_notify_cancel()]

    def _stamp_of_file(self) -> tuple[int, ...] | None:
        """Return what changes whenever the file is written or replaced."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read_file(self) -> bytes:
        try:
            return self._path.read_bytes()
        except FileNotFoundError:
            raise MissingFileError(f"there is no model file {self._path}.") from None
        except OSError as error:
            raise FileError(f"cannot read {self._path}: {error.strerror}.") from error

    def _refresh(self) -> None:
        """Take up the file if it has changed, and is whole."""
        stamp = self._stamp_of_file()
        if stamp == self._stamp:
            return
        self._stamp = stamp
        try:
            contents = self._read_file()
            if checksum_of(contents) != self.edition.checksum:
                self.edition = Edition.read(contents, str(self._path))
                log.info("Took up a new %s, of %s.", self._path, counted(self.edition.rows, "row"))
        except Exception as error:  # whatever stops it loading, it must not be written over
            self.problem = str(error)
            log.warning("The old model goes on, because %s", error)
        else:
            self.problem = None

    def _learn(self, lessons: list[_Lesson]) -> None:
        # The lock makes `pusu update` and other services wait. A plain copy takes no lock.
        with locked(self._path):
            while True:
                self._refresh()
                if self.problem is not None:
                    raise FileError(f"nothing can be saved until this is mended: {self.problem}")
                try:
                    return self._learn_and_save(lessons)
                except _FileReplacedError:
                    continue

    def _learn_and_save(self, lessons: list[_Lesson]) -> None:
        model = copy.copy(self.edition.model)
        learned: list[tuple[_Lesson, list[str]]] = []
        for lesson in lessons:
            if lesson.receipt.done():
                continue
            try:
                with quietly() as notices:
                    lesson.change(model)
            except Exception as error:  # the model is as it was, and the other lessons go on
                lesson.receipt.set_exception(error)
            else:
                learned.append((lesson, notices))
        if learned:
            self.edition = self._save(model)
        for lesson, notices in learned:
            lesson.receipt.set_result(Receipt(self.edition, notices))

    def _save(self, model: Model) -> Edition:
        buffer = io.BytesIO()
        write_fitted(model._fitted, buffer)
        edition = Edition(model, checksum_of(buffer.getvalue()))
        with atomic_write(self._path) as stream:
            stream.write(buffer.getvalue())
            # The slow part comes first, so that the check is the last thing before the rename.
            stream.flush()
            sync_to_disk(stream.fileno())
            if self._stamp_of_file() != self._stamp:
                raise _FileReplacedError
        return edition
