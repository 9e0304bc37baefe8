"""Objects that workers need."""

from typing import Any
from uuid import uuid4

from dask.delayed import delayed


def shipped(value: object) -> Any:
    """One node of a task graph, which is sent once, and which Dask neither hashes nor rebuilds."""
    return delayed(value, name=f"pusu-{uuid4().hex}", traverse=False)
