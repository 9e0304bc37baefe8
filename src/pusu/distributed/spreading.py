"""Passes over rows that are spread over workers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Generic

import numpy as np
from dask.delayed import delayed
from distributed import Client, get_worker

from pusu.core.schema import Schema
from pusu.distributed.cluster import connect, run, shipped
from pusu.distributed.partitions import row_hashes, table_of
from pusu.errors import DataError, FileError, notify, quietly
from pusu.io import ReadOptions, Source, is_dask_frame, open_source
from pusu.kernels import use_threads
from pusu.kernels.progress import report
from pusu.training.data import Data, Gathered, Labelled, LocalData

_PARTS_PER_THREAD = 4  # so that a slow or lost worker holds up little
_FAN_IN = 4
_ROW_BITS = 40  # each part numbers its rows within a range of its own, so that their keys differ


@dataclass(frozen=True)
class Outcome(Generic[Gathered]):
    gathered: Gathered
    rows: int
    notices: tuple[str, ...]  # for the client to give: nobody reads a worker's warnings


@dataclass(frozen=True)
class Pass(Generic[Gathered]):
    empty: Gathered
    schema: Schema | None
    reading: ReadOptions
    fields: dict[str, Any]  # of each part's `Data`

    def over(self, part: Any, number: int) -> Outcome[Gathered]:
        """`part` is a source, or a partition of a Dask frame."""
        is_source = isinstance(part, Source)
        source = part if is_source else open_source(table_of(part, number), self.reading)
        data = LocalData(source=source, first=number << _ROW_BITS, **self.fields)
        gathered = self.empty
        count = 0
        if not is_source and not len(part):
            return Outcome(gathered, count, ())
        try:
            # One thread, because Dask runs as many parts at once as there are cores.
            with quietly() as notices, use_threads(1):
                for rows in data.chunks(self.schema, ""):
                    gathered = gathered.add(rows if is_source else _keyed_by_content(rows, part))
                    count += len(rows)
        except FileError as error:
            raise type(error)(
                f"on the worker at {get_worker().address}, {error} Every worker needs the "
                "files at the same absolute paths. Share them, or leave out --scheduler."
            ) from None
        return Outcome(gathered, count, tuple(notices))


def _keyed_by_content(rows: Labelled, partition: Any) -> Labelled:
    """Give a row the same key in each pass, though a shuffle or a join orders rows anew."""
    if (hashes := row_hashes(partition)) is None:
        return rows
    keys = np.empty_like(rows.keys)
    keys[np.argsort(hashes)] = rows.keys
    return replace(rows, keys=keys)


@dataclass(frozen=True, kw_only=True)
class SpreadData(Data):
    client: Client | None
    parts: Sequence[Any]  # delayed
    reading: ReadOptions
    files: Source | None
    _counts: set[int] = field(default_factory=set)  # of the rows that each pass met
    _told: set[str] = field(default_factory=set)

    def gather(self, empty: Gathered, schema: Schema | None, stage: str) -> Gathered:
        fields = {"target": self.target, "weight": self.weight, "seed": self.seed}
        work = shipped(Pass(empty, schema, self.reading, fields))
        leaves = [delayed(Pass.over)(work, part, at) for at, part in enumerate(self.parts)]
        outcome: Outcome[Gathered] = run(self.client, _tree(leaves), leaves, partial(report, stage))
        if self.files is not None:
            self.files.check_unchanged()
        self._counts.add(outcome.rows)
        if len(self._counts) > 1:
            raise DataError(
                "the data changed between the two passes of training. Persist the frame, or "
                "train on files that nothing is writing to."
            )
        for notice in outcome.notices:
            if notice not in self._told:
                self._told.add(notice)
                notify(notice)
        return outcome.gathered


def _merged(*outcomes: Outcome[Gathered]) -> Outcome[Gathered]:
    gathered = reduce(lambda one, other: one.merge(other), (o.gathered for o in outcomes))
    notices = dict.fromkeys(notice for outcome in outcomes for notice in outcome.notices)
    return Outcome(gathered, sum(outcome.rows for outcome in outcomes), tuple(notices))


def _tree(level: list[Any]) -> Any:
    """Merge results in a tree. Its shape is fixed, so it is no matter which worker is first."""
    while len(level) > 1:
        starts = range(0, len(level), _FAN_IN)
        level = [delayed(_merged)(*level[at : at + _FAN_IN]) for at in starts]
    return level[0]


@contextmanager
def spread_data(
    source: Any, reading: ReadOptions, scheduler: str | None, shared: dict[str, Any]
) -> Iterator[Data]:
    """Yield the rows of a Dask frame, or of files that every worker has at the same paths."""
    _refuse_streams(source)
    files = None if is_dask_frame(source) else open_source(source, reading, shared["target"])
    if files is not None:
        files.check_unchanged()
    with connect(scheduler) as client:
        if files is None:
            parts = source.to_delayed()
        else:
            assert client is not None
            threads: Any = client.nthreads()
            parts = list(map(shipped, files.split(_PARTS_PER_THREAD * sum(threads.values()))))
        yield SpreadData(client=client, parts=parts, reading=reading, files=files, **shared)


def _refuse_streams(source: Any) -> None:
    for name in source if isinstance(source, list | tuple) else [source]:
        if isinstance(name, str | os.PathLike):
            path = Path(name)
            if name == "-" or path.is_fifo() or path.is_char_device():
                raise DataError(
                    "workers cannot read standard input or a pipe. Save the rows to a file that "
                    "they all can reach, or leave out --scheduler."
                )
