"""What the printers of SQL and ONNX share: the walk over a formula, and the parts of a date."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from pusu.core.formula import Formula, apply, numbers, where
from pusu.core.grids import Levels
from pusu.core.parsing.dates import MONTHS, WEEKDAYS
from pusu.core.schema import Column, Schema

Value = TypeVar("Value")

_PART_NUMBERS = {name: at for names in (MONTHS, WEEKDAYS) for at, name in enumerate(names)}


class Printer(ABC, Generic[Value]):
    """Has a method for each operation of a `Formula`, which takes its operands as printed."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._printed: dict[Formula, Value] = {}

    def write(self, formula: Formula) -> Value:
        if formula not in self._printed:
            operands = map(self._operand, formula.operands)
            self._printed[formula] = getattr(self, formula.operation)(*operands)
        return self._printed[formula]

    def _operand(self, operand: Any) -> Any:
        """Print a formula, or each in a list. Any other operand is plain data."""
        if isinstance(operand, list):
            return list(map(self._operand, operand))
        return self.write(operand) if isinstance(operand, Formula) else operand

    def level(self, axis: Levels, missing: int) -> Value:
        """Print the bin of a category, or of a part of a date. An unseen one gets `axis.size`."""
        feature = self.schema.features[axis.feature]
        if not feature.part:
            return self.category(self.schema.column(feature.column), axis, missing)
        days = numbers(feature.column)
        bins = {float(_PART_NUMBERS.get(v, v)): at for v, at in axis.bin_by_value.items()}
        part = _date_part(days, feature.part).match(bins, axis.size)
        return self.write(where(days.is_missing(), missing, part))

    @abstractmethod
    def category(self, column: Column, axis: Levels, missing: int) -> Value:
        """Print the bin of a column of categories."""


def _date_part(days: Formula, part: str) -> Formula:
    """Return the year, or the hour, weekday or month counted from 0, as `part_of_date` finds it."""

    def divide(value: Formula, divisor: float) -> tuple[Formula, Formula]:
        value = value.named("time")
        whole = apply("floor", value / divisor).named("whole")
        return whole, value - whole * divisor

    day, hour = divide(apply("floor", days * 24 + 1e-7), 24)
    if part in ("hour", "weekday"):
        return hour if part == "hour" else divide(day + 3, 7)[1]
    # Days are counted from 1 March of the year 0, so that a leap day is the last of its year.
    century, day = divide(day + 719_468.75, 36_524.25)
    year, day = divide(apply("floor", day) + 0.75, 365.25)
    since_march, _ = divide(apply("floor", day) * 5 + 2, 153)
    carry, month = divide(since_march + 2, 12)
    return month if part == "month" else century * 100 + year + carry
