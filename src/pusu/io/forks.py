"""Refusing to call Polars where it would wait for ever, for threads that a fork left behind."""

from __future__ import annotations

import os
import sys
import threading

from pusu.errors import PusuError

_PATIENCE = 2.0  # seconds, for a query that takes a millisecond

_may_lack_threads = False
_trial: threading.Thread | None = None


def _after_fork() -> None:
    global _may_lack_threads, _trial
    _may_lack_threads = "polars" in sys.modules
    _trial = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _query() -> None:
    import polars as pl

    pl.LazyFrame({"a": [2, 1]}).sort("a").select(b=pl.col("a") + 1, c=pl.col("a") * 2).collect()


def check_polars_works(task: str) -> None:
    """Raise if this process was forked from one in which Polars had started its threads.

    Polars does not tell whether it has, and the user's own code may have started them. So the
    first call in a forked process tries a query, on a thread that can be left waiting.
    """
    global _trial
    if not _may_lack_threads:
        return
    if _trial is None:
        trial = threading.Thread(target=_query, daemon=True)
        trial.start()
        trial.join(_PATIENCE)
        _trial = trial
    if _trial.is_alive():
        raise PusuError(
            f"cannot {task} in a process that was forked after its parent used Polars. Start "
            'processes with multiprocessing.get_context("spawn"). After a fork, predict_one and '
            "predict_proba still work on rows in memory."
        )
