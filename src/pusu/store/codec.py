"""Records as JSON, with their arrays set aside.

A JSON object here has one tag, which says what it is. Only registered records can be built.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

from pusu.core.records import RECORDS
from pusu.core.schema import Column, Positions, Schema
from pusu.core.stats import Stats
from pusu.core.text import Tokenizer
from pusu.errors import DataTypeError
from pusu.kernels.arrays import Array
from pusu.store.checking import check_fields

# For each tag in a file, what builds its record from the fields that the file gives it.
Builders: TypeAlias = Mapping[str, Callable[..., Any]]

# These compare by value, so they are plain dataclasses.
RECORDS.update(column=Column, positions=Positions, schema=Schema, tokenizer=Tokenizer)

# Labels of other types than JSON's own: the type, how to write one, and how to read it.
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (
        timedelta,
        lambda duration: [duration.days, duration.seconds, duration.microseconds],
        lambda parts: timedelta(*parts),
    ),
}


def register_all_records() -> None:
    """Import the records that most files do without, and that a mail filter has no time for."""
    import_module("pusu.classic")
    import_module("pusu.store.upgrade")


class Encoder:
    """Turns a model into JSON values, and collects its arrays in `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        # Holds each record too, so that Python does not reuse its id.
        self._seen: dict[int, tuple[int, object]] = {}
        self._tags = {cls: tag for tag, cls in RECORDS.items()}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) in (type(None), bool, int, str):
            return value
        if type(value) is float and math.isfinite(value):
            return value
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {
                "array": len(self.arrays) - 1,
                "shape": list(value.shape),
                "type": value.dtype.str[1:],
            }
        if type(value) in (tuple, list):
            return [self.encode(item) for item in value]
        if isinstance(value, Mapping):
            return {"map": {key: self.encode(item) for key, item in value.items()}}
        if type(value) in self._tags:
            return self._record(value)
        for tag, (kind, write, _) in _SCALARS.items():
            if isinstance(value, kind):
                return {tag: write(value)}
        raise DataTypeError(
            f"cannot save the label {value!r}: a model file holds no {type(value).__name__}. "
            "Use strings or numbers as labels."
        )

    def _record(self, value: Any) -> Any:
        if id(value) in self._seen:
            return {"same": self._seen[id(value)][0]}
        stored: Any = value.compact() if isinstance(value, Stats) else value
        encoded = {field.name: self.encode(getattr(stored, field.name)) for field in fields(stored)}
        self._seen[id(value)] = len(self._seen), value
        return {"record": self._tags[type(value)], "id": len(self._seen) - 1, "fields": encoded}


class Decoder:
    """Builds a model from JSON values, and checks the fields of each record."""

    def __init__(self, read_array: Callable[[int], Array], builders: Builders) -> None:
        self._read_array = read_array
        self._builders = builders
        self._records: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.decode, node))
        if not isinstance(node, dict):
            return node
        if "record" in node:
            return self._record(node)
        if "same" in node:
            return self._records[node["same"]]
        if "map" in node:
            return {key: self.decode(item) for key, item in node["map"].items()}
        if "array" in node:
            array = self._read_array(node["array"])
            if list(array.shape) != node["shape"]:
                raise ValueError(f"array {node['array']} has the wrong shape")
            return _widened(array, node.get("type"))
        ((tag, written),) = node.items()
        _, _, read = _SCALARS[tag]
        return read(written)

    def _record(self, node: dict[str, Any]) -> Any:
        if node["record"] not in self._builders:
            register_all_records()
        values = {name: self.decode(item) for name, item in node["fields"].items()}
        record = self._builders[node["record"]](**values)
        check_fields(record)
        self._records[node["id"]] = record
        return record


def _widened(array: Array, kind: str | None) -> Array:
    """Return an array in the type that it had before it was narrowed for the file."""
    if kind in (None, array.dtype.str[1:]):
        return array
    if kind not in ("i4", "i8", "f8"):
        raise ValueError("an array is not of its stated type")
    return array.astype(kind, casting="same_kind")
