"""Timing pusu and a peer in turns, so that a noisy machine is unfair to neither."""

import time
import tracemalloc
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pusu.kernels import map_threads, row_chunks

Call = Callable[[], Any]
_PATIENCE = 2.0  # seconds of a peer's time on one row, after which it gets no further turn


class Result(NamedTuple):
    """One row of the benchmark. Times are in seconds."""

    name: str
    ours: float
    peer: float
    goal: float  # the least that peer / ours should be
    limit: float | None = None
    our_bytes: int | None = None
    peer_bytes: int | None = None
    most_bytes: float | None = None
    most_limits: float | None = None  # the most that ours / limit should be

    @property
    def goals(self) -> dict[str, bool]:
        """Each goal in words, and whether it is met."""
        ratio = f">= {self.goal:g}" if self.goal >= 1 else f"<= {1 / self.goal:.3g} x peer's time"
        goals = {ratio: self.peer / self.ours >= self.goal}
        if self.most_limits is not None:
            limits = self.ours / self.limit
            goals[f"<= {self.most_limits:g} x limit (is {limits:.2f})"] = limits <= self.most_limits
        if self.most_bytes is not None:
            goals[f"<= {self.most_bytes / 1e6:,.0f} MB"] = self.our_bytes <= self.most_bytes
        return goals

    @property
    def met(self) -> bool:
        return all(self.goals.values())

    def __str__(self) -> str:
        times = "".join(f"{_duration(time):>10}" for time in (self.ours, self.peer, self.limit))
        sizes = "".join(
            f"{'' if size is None else f'{size / 1e6:,.0f}':>9}"
            for size in (self.our_bytes, self.peer_bytes)
        )
        goals = "; ".join(
            f"{goal} {'met' if met else 'MISSED'}" for goal, met in self.goals.items()
        )
        return f"{self.name:58}{times}{sizes}{self.peer / self.ours:9.2f}  {goals}"


HEADER = " " * 58 + "      pusu      peer     limit  pusu MB  peer MB    ratio  goals"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{max(seconds * scale, 0.01):.3g} {unit}"


def best_time(call: Call, budget: float) -> float:
    """The best of as many calls as fit the budget, and at least one."""
    best, end = np.inf, time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
        if time.perf_counter() > end:
            return best


def race(ours: Call, peer: Call) -> tuple[float, float]:
    """The best time of each in three turns. A peer that takes seconds is timed only once."""
    our_times, peer_times = [], []
    for _ in range(3):
        our_times.append(best_time(ours, 0.15))
        if sum(peer_times) < _PATIENCE:
            peer_times.append(best_time(peer, 0.05))
    return min(our_times), min(peer_times)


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
    words = np.ones(50_000_000, np.int64)
    chunks = row_chunks(len(words), 1 << 20)

    def write() -> None:
        fresh = np.empty_like(words)
        map_threads(lambda rows: fresh[rows].fill(1), chunks)

    def read() -> None:
        map_threads(lambda rows: words[rows].max(), chunks)

    # Several turns, because one slow reading would flatter every row that is judged by the limit.
    turns = [(best_time(read, 0.3), best_time(write, 0.3)) for _ in range(5)]
    reading, writing = np.min(turns, axis=0) / words.nbytes
    return reading, writing


def physical_limit(read: int, written: int) -> float:
    return float(np.dot(_seconds_a_byte(), (read, written)))


def require(holds: Any, what: str) -> None:
    if not holds:
        raise SystemExit(f"The results do not agree: {what}.")
