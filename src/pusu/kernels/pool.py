"""pusu's own threads. OpenMP's do not survive a fork; these are made anew in the child."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import reduce
from itertools import count
from typing import Any, TypeVar

from pusu.errors import DataError
from pusu.kernels.progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 256
_wanted: ContextVar[int | None] = ContextVar("pusu_threads", default=None)
_executor: ThreadPoolExecutor


def _start_afresh() -> None:
    global _executor
    _executor = ThreadPoolExecutor(_MOST_THREADS, "pusu")


_start_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def thread_count() -> int:
    """Return the threads to use: by `use_threads`, or else the cores and OMP_NUM_THREADS."""
    wanted = _wanted.get()
    if wanted is not None and wanted > 0:
        return min(wanted, _MOST_THREADS)
    cores = _usable_cores()
    if wanted is not None:  # -1 is all cores, -2 all but one
        return max(cores + 1 + wanted, 1)
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit):
        return min(cores, int(limit))
    return cores


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def use_threads(n_jobs: int | None) -> Iterator[None]:
    """Set the number of threads as scikit-learn's n_jobs does. None leaves it as it is."""
    if n_jobs is not None and (not hasattr(n_jobs, "__index__") or n_jobs == 0):
        raise DataError(f"n_jobs is {n_jobs!r}, but must be None or a whole number other than 0.")
    token = _wanted.set(n_jobs or _wanted.get())
    try:
        yield
    finally:
        _wanted.reset(token)


def row_chunks(rows: int, size: int) -> list[slice]:
    """Cut rows into slices. They never depend on the threads, so neither does any result."""
    size = max(size, 1)
    return [slice(start, min(start + size, rows)) for start in range(0, max(rows, 1), size)]


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], stage: str = ""
) -> list[Result]:
    """Map on threads: return the results in order, or raise the first item's error."""
    items = list(items)
    if stage:
        function = _reporting(function, stage, len(items))
    threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    positions = iter(range(len(items)))
    lock = threading.Lock()
    stop = threading.Event()

    def work() -> None:
        with use_threads(1):
            while not stop.is_set():
                with lock:
                    position = next(positions, None)
                if position is None:
                    return
                try:
                    results[position] = function(items[position])
                except Exception as error:
                    errors[position] = error
                    stop.set()

    others = []
    with suppress(RuntimeError):  # at exit no thread can start, and this one does it all
        for _ in range(threads - 1):
            # The context holds the caller's np.errstate, which must not depend on the thread.
            others.append(_executor.submit(copy_context().run, work))
    try:
        work()
    finally:
        stop.set()
        for other in others:
            if not other.cancel():
                other.result()
    if errors:
        raise errors[min(errors)]
    return results


def _reporting(
    function: Callable[[Item], Result], stage: str, total: int
) -> Callable[[Item], Result]:
    done = count(1)

    def reporting(item: Item) -> Result:
        result = function(item)
        report(stage, next(done) / total)
        return result

    return reporting


def one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items while a thread makes the next one. No item may be None."""
    if thread_count() == 1:
        yield from items
        return
    context = copy_context()
    with ThreadPoolExecutor(1, "pusu-reader") as worker:
        coming = worker.submit(context.run, lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = worker.submit(context.run, lambda: next(items, None))
            yield item


def fold_threads(
    function: Callable[[Item], Result],
    items: list[Item],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """Merge the results from left to right, holding only a few of them at a time."""
    if len(items) == 1:
        return function(items[0])
    groups = row_chunks(len(items), 8 * thread_count())
    results = (result for group in groups for result in map_threads(function, items[group]))
    return reduce(merge, results)
