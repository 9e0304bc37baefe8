"""The kinds of record that a model file may hold, by their tags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

Record = TypeVar("Record")

RECORDS: dict[str, type[Any]] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
def record(tag: str = "") -> Callable[[type[Record]], type[Record]]:
    """Make a frozen dataclass that is saved under `tag`. A base class needs none.

    The tag and the fields are part of the file's format, and the class's name is not.
    """

    def register(cls: type[Record]) -> type[Record]:
        dataclass(frozen=True, eq=False)(cls)
        if tag:
            RECORDS[tag] = cls
        return cls

    return register
