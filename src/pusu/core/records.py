"""The kinds of record that a model file may hold, by their tags."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar, dataclass_transform

Record = TypeVar("Record")

RECORDS: dict[str, type[Any]] = {}


def _show(self: Any) -> str:
    """Do as a dataclass's own method does. To compile one for each record slows every start."""
    values = ", ".join(f"{field.name}={getattr(self, field.name)!r}" for field in fields(self))
    return f"{type(self).__name__}({values})"


@dataclass_transform(frozen_default=True, eq_default=False)
def record(tag: str = "") -> Callable[[type[Record]], type[Record]]:
    """Make a frozen dataclass that is saved under `tag`. A base class needs none.

    The tag and the fields are part of the file's format, and the class's name is not.
    """

    def register(cls: type[Record]) -> type[Record]:
        dataclass(frozen=True, eq=False, repr=False)(cls)
        cls.__repr__ = _show  # type: ignore[method-assign]
        if tag:
            RECORDS[tag] = cls
        return cls

    return register
