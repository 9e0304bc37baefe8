"""Results as the types that JSON has."""

import math
from typing import Any


def jsonable(value: Any) -> Any:
    """Return lists, dicts, strings and numbers. JSON has no infinity, so that is None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(jsonable, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
