"""Reaching a cluster, and running work on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from uuid import uuid4

from dask.delayed import delayed
from distributed import Client, KilledWorker, as_completed, get_client
from distributed.comm.core import CommClosedError

from pusu import __version__
from pusu.errors import ClusterError

CONNECT_SECONDS = 5
WORKER_SECONDS = 30  # workers may still be starting


@contextmanager
def connect(address: str | None) -> Iterator[Client | None]:
    """Yield a client. With no address, the current one, or None for Dask's default scheduler."""
    if address is None:
        try:
            current = get_client()
        except ValueError:
            current = None
        if current is not None:
            _check_releases(current)
        yield current
        return
    if not isinstance(address, str) or not address.strip():
        raise ClusterError(
            f"scheduler must be an address such as tcp://HOST:8786, not {address!r}."
        )
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"cannot reach a Dask scheduler at {address} ({error}). Check that it runs, and that "
            "the address is the one that it printed."
        ) from None
    try:
        _wait_for_worker(client, address)
        _check_releases(client)
        yield client
    finally:
        client.close()


def _wait_for_worker(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"the scheduler at {address} has no workers. Start one with: dask worker {address}"
        ) from None


def _check_releases(client: Client) -> None:
    def release() -> str | None:  # nested, so that it is sent whole and needs no pusu there
        return import_module("pusu").__version__ if find_spec("pusu") else None

    workers = client.run(release, on_error="ignore")  # one may be leaving just now
    versions = {f"the worker at {address}": version for address, version in workers.items()}
    versions["the scheduler"] = client.run_on_scheduler(release)
    for name, version in versions.items():
        if version != __version__:
            installed = f"pusu {version}" if version else "no pusu"
            raise ClusterError(
                f"{name} has {installed}, but needs {__version__}. "
                'In a clone of that release there, run: pip install ".[dask]"'
            )


def shipped(value: object) -> Any:
    """Return a node of a task graph that is sent once, and is neither hashed nor rebuilt."""
    return delayed(value, name=f"pusu-{uuid4().hex}", traverse=False)


def _forget(result: object) -> None:
    """Marks a task as done. A future of the task itself would keep its result in memory."""


def run(
    client: Client | None, result: Any, parts: Sequence[Any], report: Callable[[float], object]
) -> Any:
    """Compute a delayed result, and report the share of its `parts` that is done."""
    if client is None:
        computed = result.compute()
    else:
        final, *marks = client.compute([result, *map(delayed(_forget), parts)])
        try:
            for done, _ in enumerate(as_completed(marks, loop=client.loop, with_results=True)):
                report(done / len(marks))
            computed = final.result()
        except KilledWorker:
            raise ClusterError(
                "one part of the data ended every worker that tried it, most likely for want of "
                "memory. Give the workers more, or use smaller partitions."
            ) from None
        except (CancelledError, CommClosedError):
            raise ClusterError(
                "the scheduler was lost, or cancelled the work. See its log, and train again."
            ) from None
        finally:
            # After an error, the traceback would keep the rest of the work running.
            for future in (final, *marks):
                future.release()
    report(1.0)
    return computed
