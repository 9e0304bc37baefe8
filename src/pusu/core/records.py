"""The classes that a model file may hold. Their names and fields are the file's format."""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

Record = TypeVar("Record")

RECORDS: dict[str, type[Any]] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[Record]) -> type[Record]:
    """A frozen dataclass that can be saved."""
    RECORDS[cls.__name__] = dataclass(frozen=True, eq=False)(cls)
    return cls
