"""Passes over rows that are spread over workers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import Any

from dask.delayed import delayed
from distributed import Client

from pusu.core.schema import Schema
from pusu.distributed.cluster import connect, run, shipped
from pusu.distributed.parts import Outcome, Pass
from pusu.errors import DataError, notify
from pusu.io import ReadOptions, Source, is_dask_frame, open_source
from pusu.kernels.progress import report
from pusu.training.data import Data, Gathered

_PARTS_PER_THREAD = 4  # so that a slow or lost worker holds up little
_FAN_IN = 4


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
    return reduce(Outcome.merge, outcomes)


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
