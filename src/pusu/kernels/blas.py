"""BLAS on one thread: its sums, and so a tuned model, would otherwise depend on the cores.

threadpoolctl cannot limit Apple's Accelerate, which only VECLIB_MAXIMUM_THREADS=1 holds to one.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


class _Holders:
    """The limit is the whole process's, so the last thread to leave lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.limiter: Any = None


_holders = _Holders()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_holders.__init__)  # type: ignore[misc]


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _holders.lock:
        if not _holders.count:
            _holders.limiter = _controller().limit(limits=1, user_api="blas")
        _holders.count += 1
    try:
        yield
    finally:
        with _holders.lock:
            _holders.count -= 1
            if not _holders.count:
                _holders.limiter.restore_original_limits()
