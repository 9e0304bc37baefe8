"""The partitions of a Dask frame, as tables to learn from and to score."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any
from zlib import crc32

import dask.array as da
from dask.delayed import delayed
from pandas.util import hash_pandas_object

from pusu.core.schema import Schema
from pusu.distributed.cluster import connect, shipped
from pusu.errors import DataError
from pusu.io import Source, Table, as_table
from pusu.io.files.file import Piece
from pusu.io.table import Places
from pusu.kernels import use_threads
from pusu.kernels.arrays import Array


def table_of(partition: Any, number: int) -> Table:
    """Return a partition as a table whose messages name it."""
    table = as_table(partition)
    return replace(table, places=Places(table.places.numbers, (f"partition {number}, row",)))


def row_hashes(partition: Any) -> Any:
    """Return a hash of each row, or None where cells such as lists have none."""
    with suppress(TypeError):
        return hash_pandas_object(partition, index=False).to_numpy()
    return None


class PartitionSource(Source):
    """A Dask frame, brought to this process one partition at a time."""

    def __init__(self, frame: Any) -> None:
        self.names = as_table(frame._meta).names
        self._partitions = frame.to_delayed()
        self._digests: dict[int, int] = {}

    def _tables(self, schema: Schema | None, keep: tuple[str, ...]) -> Iterator[Piece]:
        for at, lazy in enumerate(self._partitions):
            partition = lazy.compute()
            hashes = row_hashes(partition)
            digest = len(partition) if hashes is None else crc32(hashes)
            if self._digests.setdefault(at, digest) != digest:
                raise DataError(f"partition {at} changed between two passes. Persist the frame.")
            if len(partition) or not at:  # so that a frame without rows gives an empty table
                yield table_of(partition, at), (at + 1) / len(self._partitions)


def _score(work: tuple[Any, str, dict[str, Any]], partition: Any, number: int) -> Array:
    model, method, arguments = work
    with use_threads(1):
        return getattr(model, method)(table_of(partition, number), **arguments)


def score_partitions(frame: Any, model: Any, method: str, **arguments: Any) -> Any:
    """Return a lazy Dask array with a chunk for each partition."""
    with connect(None):  # which checks the releases on a current client
        work = copy.copy(model), method, arguments  # as it is now, whatever it learns later
    # No rows give the shape and the type, and show an absent column at once.
    empty = _score(work, frame._meta, 0)
    node = shipped(work)
    chunks = [
        da.from_delayed(delayed(_score)(node, part, at), (math.nan, *empty.shape[1:]), meta=empty)
        for at, part in enumerate(frame.to_delayed())
    ]
    return da.concatenate(chunks)
