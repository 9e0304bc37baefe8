"""The parts of the rows, and what a worker does with one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic
from zlib import crc32

import numpy as np
from distributed import get_worker
from pandas.util import hash_pandas_object

from pusu.core.schema import Schema
from pusu.errors import DataError, FileError, quietly
from pusu.io import ReadOptions, Source, Table, as_table, open_source
from pusu.io.source import Progress
from pusu.io.table import Places
from pusu.kernels import use_threads
from pusu.training.data import Gathered, Labelled, LocalData

_ROW_BITS = 40  # each part numbers its rows within a range of its own, so that their keys differ


def table_of(partition: Any, number: int) -> Table:
    """Return a partition as a table whose messages name it."""
    table = as_table(partition)
    return replace(table, places=Places(table.places.numbers, (f"partition {number}, row",)))


def _hashes(partition: Any) -> Any:
    """Return a hash of each row, or None where cells such as lists have none."""
    with suppress(TypeError):
        return hash_pandas_object(partition, index=False).to_numpy()
    return None


class PartitionSource(Source):
    """A Dask frame, brought to this process one partition at a time."""

    def __init__(self, frame: Any) -> None:
        self._partitions, self._empty = frame.to_delayed(), as_table(frame._meta)
        self._digests: dict[int, int] = {}

    @property
    def names(self) -> Sequence[str]:
        return self._empty.names

    def tables(
        self,
        schema: Schema | None = None,
        keep: Iterable[str] = (),
        progress: Progress | None = None,
    ) -> Iterator[Table]:
        for at, delayed in enumerate(self._partitions):
            partition = delayed.compute()
            digest = len(partition) if (found := _hashes(partition)) is None else crc32(found)
            if self._digests.setdefault(at, digest) != digest:
                raise DataError(f"partition {at} changed between two passes. Persist the frame.")
            if len(partition) or not at:  # so that a frame without rows gives an empty table
                yield table_of(partition, at)
            if progress:
                progress((at + 1) / len(self._partitions))


@dataclass(frozen=True)
class Outcome(Generic[Gathered]):
    gathered: Gathered
    rows: int
    notices: tuple[str, ...]  # for the client to give: nobody reads a worker's warnings

    def merge(self, other: Outcome[Gathered]) -> Outcome[Gathered]:
        notices = tuple(dict.fromkeys(self.notices + other.notices))
        return Outcome(self.gathered.merge(other.gathered), self.rows + other.rows, notices)


@dataclass(frozen=True)
class Pass(Generic[Gathered]):
    empty: Gathered
    schema: Schema | None
    reading: ReadOptions
    fields: dict[str, Any]  # of each part's `Data`

    def over(self, part: Any, number: int) -> Outcome[Gathered]:
        """`part` is a source, or a partition of a Dask frame."""
        gathered, count = self.empty, 0
        # One thread, because Dask runs as many parts at once as there are cores.
        with quietly() as notices, use_threads(1):
            for rows in self._chunks(part, number):
                gathered, count = gathered.add(rows), count + len(rows)
        return Outcome(gathered, count, tuple(notices))

    def _chunks(self, part: Any, number: int) -> Iterator[Labelled]:
        def chunks(source: Source) -> Iterator[Labelled]:
            data = LocalData(source=source, first=number << _ROW_BITS, **self.fields)
            return data.chunks(self.schema, "")

        if isinstance(part, Source):
            try:
                yield from chunks(part)
            except FileError as error:
                raise type(error)(
                    f"on the worker at {get_worker().address}, {error} Every worker needs the "
                    "files at the same absolute paths. Share them, or leave out --scheduler."
                ) from None
        elif len(part):
            (rows,) = chunks(open_source(table_of(part, number), self.reading))
            yield _keyed_by_content(rows, part)


def _keyed_by_content(rows: Labelled, partition: Any) -> Labelled:
    """Give a row the same key in each pass, though a shuffle or a join orders rows anew."""
    if (hashes := _hashes(partition)) is None:
        return rows
    keys = np.empty_like(rows.keys)
    keys[np.argsort(hashes)] = rows.keys
    return replace(rows, keys=keys)
