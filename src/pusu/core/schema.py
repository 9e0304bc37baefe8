"""What the columns are, and how their cells are read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

Kind: TypeAlias = Literal["number", "category", "text", "tags", "date", "ignore"]
KINDS: tuple[Kind, ...] = get_args(Kind)

Label: TypeAlias = Any

# The target's name and the one class, of a classic model that was trained with no target.
NO_TARGET = "(no target)"
ONLY_CLASS = "all"


@dataclass(frozen=True)
class Positions(Sequence[str]):
    """The names x0, x1, ... of a matrix's columns, made on demand: there may be millions."""

    width: int

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, position: Any) -> Any:
        chosen = range(self.width)[position]
        if isinstance(chosen, range):
            return [f"x{at}" for at in chosen]
        return f"x{chosen}"


@dataclass(frozen=True)
class Feature:
    """What a term reads: a column, or a part of one, such as a date's month.

    A date itself is a number: days since 1970, with the time of day as the fraction. Its
    year, month ("January"), weekday ("Monday") and hour ("13") are categories. The length of
    a text is its number of characters, and is missing where the text is empty. A set of tags
    is a text with a line for each, and its length is their number.
    """

    column: str
    kind: Literal["number", "category", "text"]
    part: Literal["", "year", "month", "weekday", "hour", "length"] = ""

    @property
    def name(self) -> str:
        return f"{self.column} ({self.part})" if self.part else self.column


@dataclass(frozen=True)
class Column:
    """All that was decided about a column in training, so that prediction reads it alike."""

    name: str
    kind: Kind = "number"
    note: str = ""  # for people: why it is ignored, or what is unusual in how it is read
    undecided: bool = False  # ignored only because it has held no value so far
    missing: tuple[str, ...] = ()  # spellings that mean missing, beside the empty cell
    missing_share: float = 0.0
    keep_case: bool = False
    decimal: str = "."
    thousands: bool = False  # the other mark is known to group digits, as in 1,234
    percent: bool = False  # written as 12%, and read as 0.12
    digits: int = 0  # the width of zero-padded codes, to restore zeros that were dropped
    symbol: str = ""  # the unit or currency that is written beside the numbers, as in 90 min
    date_order: str = ""  # "dmy", "mdy", "ymd", or empty where no date needed it
    last_year: int = 0  # of the hundred that a year of two digits can stand for
    utc_offset: int | None = None  # in minutes, where training's times named a zone
    local_times: bool = False  # training had times of day, and they named no zone
    has_time: bool = False
    unit: Literal["", "hours", "seconds"] = ""  # a number that is a time of day, or a duration
    moments: bool = False  # categories that are times: in UTC, and a period by its start

    @property
    def form(self) -> str:
        """How a cell is written: the unit, or else the kind."""
        return self.unit or self.kind

    @property
    def features(self) -> tuple[Feature, ...]:
        name = self.name
        if self.kind == "ignore":
            return ()
        if self.kind in ("text", "tags"):
            return Feature(name, "text"), Feature(name, "number", "length")
        if self.kind == "date":
            return (
                Feature(name, "number"),
                Feature(name, "category", "year"),
                Feature(name, "category", "month"),
                Feature(name, "category", "weekday"),
                *([Feature(name, "category", "hour")] if self.has_time else []),
            )
        return (Feature(name, self.kind),)


@dataclass(frozen=True)
class Schema:
    """The columns that a model was trained on, without the target and the weight."""

    names: Sequence[str]
    rules: Mapping[str, Column] = field(default_factory=dict)  # the rest are plain numbers
    named: bool = True  # else columns go by position
    target: Column = Column("target", "category")
    weight: str | None = None
    spelled_labels: bool = False  # they came from a text file, so their spelling and type may vary
    # How the training file was laid out, for files that need the same.
    encoding: str | None = None  # where it was not Unicode
    encoding_guessed: bool = False
    separator: str | None = None
    header_row: int | None = None
    no_quotes: bool = False
    sheet: str | None = None

    def with_rules(self, rules: Sequence[Column]) -> Schema:
        return replace(self, rules={**self.rules, **{rule.name: rule for rule in rules}})

    def column(self, name: str) -> Column:
        return self.rules.get(name) or Column(name)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self.column(name) for name in self.names)

    @cached_property
    def used_columns(self) -> tuple[Column, ...]:
        """The columns that the model reads: all but the ignored."""
        return tuple(column for column in self.columns if column.kind != "ignore")

    @cached_property
    def features(self) -> dict[str, Feature]:
        return {part.name: part for column in self.columns for part in column.features}
