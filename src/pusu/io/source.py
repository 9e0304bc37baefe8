"""Rows that can be read many times, from memory or from files of any size."""

from __future__ import annotations

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pusu.core.schema import Schema
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.io.files.documents import TABLE_EXTENSIONS
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.files.finding import find_files
from pusu.io.files.formats import open_reader
from pusu.io.frames import as_table
from pusu.io.names import absent_error, find_name, match_names
from pusu.io.options import GUESS, ReadOptions
from pusu.io.table import Table
from pusu.kernels import one_ahead
from pusu.kernels.progress import report

SPLIT_BYTES = 32 << 20  # a smaller part of a file is not worth a worker's while
_EXTENSIONS = (*TABLE_EXTENSIONS, ".feather", ".arrow", ".txt", ".gz", ".eml", ".mbox")


class Source(ABC):
    names: Sequence[str]
    named: bool = True

    def expect(self, schema: Schema, keep: Iterable[str] = ()) -> None:  # noqa: B027
        """Look for a model's columns, and those to `keep`, in files that are not yet open."""

    def check_unchanged(self) -> None:  # noqa: B027
        """Refuse files that have changed since this was first called."""

    def tables(
        self, schema: Schema | None = None, keep: Iterable[str] = (), stage: str = ""
    ) -> Iterator[Table]:
        """Yield every row. Given a schema, only what it reads and the columns to `keep`.

        Progress is reported under the name of the `stage`.
        """
        report(stage, 0.0)
        for table, done in self._tables(schema, tuple(keep)):
            yield table
            report(stage, min(done, 1.0))
        report(stage, 1.0)

    @abstractmethod
    def _tables(self, schema: Schema | None, keep: tuple[str, ...]) -> Iterator[Piece]: ...

    def split(self, parts: int) -> list[Source]:
        """Return at most so many sources, which hold these rows in order, and can be pickled."""
        return [self]


def open_source(
    data: Any, options: ReadOptions = GUESS, target: str | None = None, ignored: Sequence[str] = ()
) -> Source:
    """Return the rows of files or of a table.

    The `target` shows a file's header. A name that is `ignored` may be there twice.
    """
    if isinstance(data, Source):
        return data
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if not _are_paths(paths) and paths is data:
        table = as_table(data)
        if options == GUESS:
            options = table.origin.options  # it may be from a file
        return TableSource(replace(table, origin=replace(table.origin, options=options)))
    files = [replace(file, ignored=tuple(ignored)) for file in find_files(paths, options)]
    if target is not None:
        files = [replace(file, target=str(target), needed=(str(target),)) for file in files]
    return FileSource([FilePart(file) for file in files])


def _are_paths(data: Any) -> bool:
    """Whether a list of strings names files, and not texts to score. The first decides."""
    if not (isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike)):
        return False
    first = data[0]
    if isinstance(first, str) and first != "-" and not first.lower().endswith(_EXTENSIONS):
        # Unlike Path's, these take any text without raising.
        globbed = "*" in first and len(first.split()) == 1
        if not (globbed or os.path.exists(first)):  # noqa: PTH110
            return False
    return all(isinstance(item, str | os.PathLike) for item in data)


class TableSource(Source):
    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = table.names
        self.named = table.named

    def _tables(self, schema: Schema | None, keep: tuple[str, ...]) -> Iterator[Piece]:
        yield self.table, 1.0

    def split(self, parts: int) -> list[Source]:
        rows = self.table.rows
        step = max(math.ceil(rows / max(parts, 1)), 1)
        return [TableSource(self.table[at : at + step]) for at in range(0, rows or 1, step)]


@dataclass
class FilePart:
    """A file, or the rows between two shares of it."""

    file: File
    share: tuple[float, float] = (0.0, 1.0)
    opened: Reader | None = None

    @property
    def reader(self) -> Reader:
        if self.opened is None:
            self.opened = open_reader(self.file)
        return self.opened

    @property
    def size(self) -> float:
        return self.file.size * (self.share[1] - self.share[0])


class FileSource(Source):
    """Files with the columns of the first, in any order."""

    def __init__(self, parts: list[FilePart], names: Sequence[str] | None = None) -> None:
        self.parts = parts
        self._names = names  # known only to a share of another source
        self._stamps: list[object] | None = None

    @property
    def names(self) -> Sequence[str]:  # type: ignore[override]
        return self._names or self.parts[0].reader.names

    def expect(self, schema: Schema, keep: Iterable[str] = ()) -> None:
        columns = schema.used_columns if schema.named else ()
        needed = (*(column.name for column in columns), *keep)
        for part in self.parts:
            if part.opened is None:
                target = schema.target.name
                part.file = replace(part.file, target=target, needed=needed, trained=schema)

    def check_unchanged(self) -> None:
        stamps: list[object] = [part.file.stamps() for part in self.parts]
        self._stamps = self._stamps or stamps
        for part, before, now in zip(self.parts, self._stamps, stamps, strict=True):
            if before != now:
                raise DataError(
                    f"{part.file.name} changed between two passes over its rows. Wait until "
                    "nothing is writing to it, or use a copy."
                )

    def _tables(self, schema: Schema | None, keep: tuple[str, ...]) -> Iterator[Piece]:
        again = self._stamps is not None
        self.check_unchanged()
        if schema is not None:
            self.expect(schema, keep)
        request = self._request(schema, keep)
        sizes = [part.size for part in self.parts]
        before = 0.0
        total = sum(sizes) or 1
        rows = 0
        for part, size in zip(self.parts, sizes, strict=True):
            low, high = part.share
            for table, done in self._read(part, request):
                rows += table.rows
                yield table, (before + size * min((done - low) / (high - low), 1)) / total
            before += size
        if again:
            self.check_unchanged()
        if not (rows or self._names):  # a share may well hold no rows
            raise DataError(f"{self.parts[0].file.name} has a header, but no rows.")

    def _request(self, schema: Schema | None, keep: Iterable[str]) -> ReadRequest:
        file = self.parts[0].file
        keep_case = file.options.keep_case
        kept = {find_name(name, self.names, keep_case, file.name) for name in keep}
        if schema is None or not schema.named:
            return ReadRequest(self.names, sampling=schema is None, kept=kept)
        roles = [schema.target.name, *([schema.weight] if schema.weight else [])]
        spelled = match_names([*schema.names, *roles], self.names, keep_case)
        used = schema.used_columns
        if any(column.name not in spelled for column in used):
            return ReadRequest(self.names)  # so that the error can suggest the nearest of them all
        names = {spelled[name] for name in [*(c.name for c in used), *roles] if name in spelled}
        numbers = {
            spelled[c.name]: c for c in used if c.kind == "number" and spelled[c.name] not in kept
        }
        return ReadRequest([n for n in self.names if n in names or n in kept], numbers, kept=kept)

    def _read(self, part: FilePart, request: ReadRequest) -> Iterator[Piece]:
        """Read a part, whose file may spell the columns otherwise than the first does."""
        names = request.names
        sampling = request.sampling
        if part.opened is None and sampling:
            part.file = replace(part.file, needed=tuple(names))
        reader = part.reader
        file = part.file
        spelled = match_names(self.names, reader.names, file.options.keep_case)
        if absent := [name for name in names if name not in spelled]:
            raise absent_error(absent, reader.names, file.name)
        if sampling and (extra := sorted(set(reader.names) - set(spelled.values()))):
            file.tell("extra", f"ignored {listed(extra)}, which the first file lacks.")
        asked = ReadRequest(
            tuple(spelled[name] for name in names),
            {spelled[name]: column for name, column in request.numbers.items()},
            part.share,
            sampling,
            [spelled[name] for name in request.kept],
        )
        for table, done in one_ahead(reader.read(asked)):
            yield table if asked.names == tuple(names) else table.select(names), done

    def split(self, parts: int) -> list[Source]:
        fair = max(sum(part.size for part in self.parts) / max(parts, 1), 1)
        pieces = []
        for part in self.parts:
            count = min(round(part.size / fair), int(part.size // SPLIT_BYTES))
            if count <= 1 or not part.reader.divisible:
                count = 1
            low, high = part.share
            cuts = [low + (high - low) * at / count for at in range(count)] + [high]
            pieces += [replace(part, share=(cuts[at], cuts[at + 1])) for at in range(count)]
        groups: dict[int, list[FilePart]] = {}
        before = 0.0
        for at, piece in enumerate(pieces):
            group = at if len(pieces) <= parts else int((before + piece.size / 2) / fair)
            groups.setdefault(min(group, max(parts, 1) - 1), []).append(piece)
            before += piece.size
        return [FileSource(group, self.names) for group in groups.values()]
