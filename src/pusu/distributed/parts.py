"""What a worker does with one part of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from pusu.core.schema import Schema
from pusu.errors import quietly
from pusu.io import ReadOptions, Source, Table, as_table, open_source
from pusu.io.places import Places
from pusu.kernels import use_threads
from pusu.training.data import Gathered, Labelled, LocalData

_ROW_BITS = 40  # each part numbers its rows within a range of its own, so that their keys differ


def table_of(partition: Any, number: int) -> Table:
    """Messages about its rows name the partition."""
    table = as_table(partition)
    return replace(table, places=Places(table.places.numbers, (f"partition {number}, row",)))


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
            yield from chunks(part)
        elif len(part):
            (rows,) = chunks(open_source(table_of(part, number), self.reading))
            yield _keyed_by_content(rows, part)


def _keyed_by_content(rows: Labelled, partition: Any) -> Labelled:
    """Both passes must give a row one key, but a shuffle or a join orders rows anew each time."""
    from pandas.util import hash_pandas_object

    with suppress(TypeError):  # cells such as lists have no hash
        order = np.argsort(hash_pandas_object(partition, index=False).to_numpy())
        keys = np.empty_like(rows.keys)
        keys[order] = rows.keys
        return replace(rows, keys=keys)
    return rows
