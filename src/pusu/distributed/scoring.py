"""Scoring a Dask frame."""

from __future__ import annotations

import copy
import math
from typing import Any

import dask.array as da
from dask.delayed import delayed

from pusu.distributed.cluster import connect, shipped
from pusu.distributed.parts import table_of
from pusu.kernels import use_threads
from pusu.kernels.arrays import Array


def _score(work: tuple[Any, str, dict[str, Any]], partition: Any, number: int) -> Array:
    model, method, arguments = work
    with use_threads(1):
        return getattr(model, method)(table_of(partition, number), **arguments)


def score_partitions(frame: Any, model: Any, method: str, **arguments: Any) -> Any:
    """Return a lazy Dask array with a chunk for each partition."""
    with connect(None):  # which checks the releases on a current client
        work = copy.copy(model), method, arguments  # as it is now, whatever it learns later
    # No rows give the shape and the type, and show an absent column at once.
    empty, node = _score(work, frame._meta, 0), shipped(work)
    chunks = [
        da.from_delayed(delayed(_score)(node, part, at), (math.nan, *empty.shape[1:]), meta=empty)
        for at, part in enumerate(frame.to_delayed())
    ]
    return da.concatenate(chunks)
