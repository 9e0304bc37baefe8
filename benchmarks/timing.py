"""Timing pusu and a peer in turns, so that a noisy machine is unfair to neither."""

import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pusu.kernels import map_threads, row_chunks

Call = Callable[[], Any]
_PATIENCE = 8.0  # seconds on one row, after which it gets no more rounds than two


class Result(NamedTuple):
    """`goal` is the least that peer / ours should be."""

    name: str
    ours: float
    peer: float
    goal: float
    limit: float | None = None
    our_bytes: int | None = None
    peer_bytes: int | None = None
    most_bytes: float | None = None

    @property
    def met(self) -> bool:
        fits = self.most_bytes is None or (self.our_bytes or 0) <= self.most_bytes
        return fits and self.peer / self.ours >= self.goal

    def __str__(self) -> str:
        times = "".join(f"{_duration(own):>10}" for own in (self.ours, self.peer, self.limit))
        sizes = "".join(
            f"{'' if own is None else f'{own / 1e6:,.0f}':>9}"
            for own in (self.our_bytes, self.peer_bytes)
        )
        verdict = "" if self.met else "  MISSED"
        return f"{self.name:58}{self.peer / self.ours:8.2f}{self.goal:6g}{times}{sizes}{verdict}"


HEADER = " " * 58 + "   ratio  goal      pusu      peer     limit  pusu MB  peer MB"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{max(seconds * scale, 0.01):.3g} {unit}"


def best_time(call: Call, budget: float = 0.25) -> float:
    """The best of as many calls as fit the budget, and at least one."""
    best, end = np.inf, time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() > end:
            return best


def race(ours: Call, peer: Call) -> tuple[float, float]:
    rounds, end = [], time.perf_counter() + _PATIENCE
    while len(rounds) < 2 or (len(rounds) < 4 and time.perf_counter() < end):
        rounds.append((best_time(ours), best_time(peer, 0.1)))
    return min(own for own, _ in rounds), min(own for _, own in rounds)


def traced(call: Call) -> tuple[Any, int]:
    """The result, and the peak of what Python and NumPy allocated."""
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@cache
def _seconds_a_byte() -> tuple[float, float]:
    """To read memory, and to write memory that is new, on all cores."""
    cells = np.ones(50_000_000, np.int64)
    chunks = row_chunks(len(cells), 1 << 20)

    def write() -> None:
        fresh = np.empty_like(cells)
        map_threads(lambda rows: fresh[rows].fill(1), chunks)

    read = best_time(lambda: map_threads(lambda rows: cells[rows].max(), chunks), 1)
    return read / cells.nbytes, best_time(write, 1) / cells.nbytes


def physical_limit(read: int, written: int) -> float:
    return float(np.dot(_seconds_a_byte(), (read, written)))


def require(holds: Any, what: str) -> None:
    if not holds:
        raise SystemExit(f"The results do not agree: {what}.")
