import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from pusu.errors import DataError
from pusu.kernels import fold_threads, map_threads, pool, row_chunks, thread_count, use_threads

PATIENCE = 60  # seconds; only a hang uses them up


def run_python(code, **variables):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=variables, text=True, timeout=PATIENCE).strip()


def on_two_threads(function):
    """The barrier makes sure that one thread does not take both items."""
    barrier = threading.Barrier(2, timeout=PATIENCE)

    def meet(item):
        barrier.wait()
        return function(item)

    with use_threads(2):
        return map_threads(meet, range(2))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_results_come_in_order_on_any_number_of_threads(threads):
    items = list(range(100))
    with use_threads(threads):
        assert map_threads(str, items) == list(map(str, items))
        assert map_threads(str, []) == []
        assert fold_threads(lambda item: [item], items, list.__add__) == items


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_the_first_error_is_raised_and_the_pool_goes_on(threads):
    with use_threads(threads):
        with pytest.raises(ValueError, match="'first'"):
            map_threads(int, ["1"] * 20 + ["first"] + ["later"] * 20)
        assert map_threads(int, "12") == [1, 2]


def test_work_inside_work_stays_on_its_thread():
    assert on_two_threads(lambda _: thread_count()) == [1, 1]


def test_every_thread_has_the_callers_errstate():
    with np.errstate(divide="ignore"):
        assert on_two_threads(lambda _: np.log(0.0)) == [-np.inf, -np.inf]


def test_the_caller_does_it_all_where_no_thread_can_start(monkeypatch):
    stopped = pool.ThreadPoolExecutor()
    stopped.shutdown()
    monkeypatch.setattr(pool, "_executor", stopped)
    with use_threads(4):
        assert map_threads(int, "123") == [1, 2, 3]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_gets_threads_of_its_own():
    code = """
import os, threading
from pusu.kernels import map_threads, use_threads

def meet():
    barrier = threading.Barrier(2, timeout=30)
    with use_threads(2):
        return sorted(map_threads(lambda _: barrier.wait(), range(2)))

meet()
if os.fork():
    os.wait()
else:
    print(meet(), flush=True)
    os._exit(0)
"""
    assert run_python(code) == "[0, 1]"


def test_the_number_of_threads(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    for limit, expected in [("", 8), ("3", 3), ("2,4", 2), ("99", 8), ("0", 8), ("many", 8)]:
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        assert thread_count() == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for n_jobs, expected in [(5, 5), (-1, 8), (-2, 7), (-99, 1)]:
        with use_threads(n_jobs), use_threads(None):
            assert thread_count() == expected
    assert thread_count() == 1


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_an_unusable_n_jobs_is_refused(n_jobs):
    with pytest.raises(DataError, match="n_jobs"), use_threads(n_jobs):
        thread_count()


def test_chunks_cover_the_rows_and_there_is_always_one():
    assert row_chunks(5, 2) == [slice(0, 2), slice(2, 4), slice(4, 5)]
    assert row_chunks(0, 2) == [slice(0, 0)]


def test_the_numpy_kernels_can_be_asked_for():
    code = "from pusu.kernels import COMPILED; print(COMPILED)"
    assert run_python(code, PUSU_KERNELS="numpy") == "False"
