"""One input file, and what the reader of each format must offer."""

from __future__ import annotations

import gzip
import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias, cast

from pusu.core.schema import Column, Schema
from pusu.errors import DataError, FileError, MissingFileError, PusuError, notify
from pusu.io.names import match_names
from pusu.io.options import ReadOptions
from pusu.io.table import Table

# A table, and the share of the file that has been read once it is.
Piece: TypeAlias = tuple[Table, float]


class Content(NamedTuple):
    """What a file's first bytes say that it holds."""

    media_type: str
    encoding: str | None  # None for binary data
    example: bytes  # the first text beyond ASCII, where the encoding is a guess


_GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class File:
    path: Path  # absolute
    name: str  # as the user gave it
    options: ReadOptions
    members: tuple[Path, ...] = ()  # the texts or the mail, where it stands for many files
    is_spooled: bool = False  # `path` is a copy of a pipe, so its name says nothing
    alone: bool = False  # it is the only input, so its rows may stay in memory
    target: str = "label"
    needed: tuple[str, ...] = ()  # the columns that the caller looks for
    ignored: tuple[str, ...] = ()  # the columns that the user does not want
    trained: Schema | None = None  # of the model that is to read it, whose layout it may share
    said: set[str] = field(default_factory=set)
    settled: dict[str, Content] = field(default_factory=dict)  # so that every pass shares it

    def tell(self, topic: str, message: str) -> None:
        """Give a notice, once however often the file is read."""
        if topic not in self.said:
            self.said.add(topic)
            notify(f"{self.name}: {message}")

    def stamps(self) -> list[tuple[int, int]]:
        """Return the size and the time of the last change, of the file or of each member."""
        with self.guard():
            return [(s.st_size, s.st_mtime_ns) for s in map(Path.stat, self.members or [self.path])]

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.stamps())

    def lacks(self, names: Iterable[str]) -> bool:
        """Whether a needed column is not among these."""
        return len(match_names(self.needed, names, self.options.keep_case)) < len(set(self.needed))

    def starts_with(self, signature: bytes) -> bool:
        with self.guard(), self.path.open("rb") as stream:
            return stream.read(len(signature)) == signature

    @property
    def gzipped(self) -> bool:
        return self.starts_with(_GZIP)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Turn what the system and gzip raise into messages."""
        try:
            yield
        except PusuError:
            raise
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(
                f"{self.name} is a damaged or unfinished gzip file ({error}). Copy it again."
            ) from None
        except FileNotFoundError:
            raise MissingFileError(f"{self.name}: there is no such file.") from None
        except OSError as error:
            raise FileError(f"cannot read {self.name}: {error.strerror or error}.") from None

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """The unpacked bytes, and a function for the share of them that has been read."""
        with self.guard(), self.path.open("rb") as raw:
            size = max(os.fstat(raw.fileno()).st_size, 1)
            stream: IO[bytes] = raw
            if raw.peek().startswith(_GZIP):
                stream = cast("IO[bytes]", gzip.GzipFile(fileobj=raw))
            yield stream, lambda: min(raw.tell() / size, 1.0)

    def damaged(self, what: str, error: BaseException) -> DataError:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        return DataError(f"{self.name} cannot be read as {what} ({cause}). Save or copy it again.")


@dataclass(frozen=True)
class ReadRequest:
    """Which part of a file to read, by the file's own names."""

    names: Sequence[str]
    numbers: Mapping[str, Column] = field(default_factory=dict)  # may be parsed while reading
    share: tuple[float, float] = (0.0, 1.0)
    sampling: bool = False  # most cells will never be looked at
    kept: Collection[str] = ()  # to be copied to the output


class Reader(ABC):
    """Reads the names of a file's columns when made, and its rows as often as asked."""

    names: tuple[str, ...]
    divisible = False  # whether `ReadRequest.share` is heeded

    @abstractmethod
    def read(self, request: ReadRequest) -> Iterator[Piece]: ...
