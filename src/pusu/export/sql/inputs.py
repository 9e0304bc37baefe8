"""A table's columns as numbers, dates and text, read as `pusu.preprocessing` reads them."""

from __future__ import annotations

import math
from functools import cached_property

from pusu.core.parsing.values import missing_numbers
from pusu.core.schema import Column, Schema
from pusu.export.sql.dialect import chain
from pusu.export.sql.layout import case
from pusu.export.sql.steps import QueryPlan

_DAY = 86_400_000_000  # in microseconds
_LAST_BLANK = 0x3000


class Inputs:
    """Gives the names of helpers. NULL is missing, and infinity a cell that SQL cannot read."""

    def __init__(self, steps: QueryPlan, schema: Schema) -> None:
        self.steps, self.dialect, self.schema = steps, steps.dialect, schema
        self._numbers: dict[str, str] = {}
        self._refusals: list[str] = []
        self._infinity = self.dialect.number(math.inf)

    def refuse(self, *conditions: str) -> None:
        """Give no prediction for the rows that meet any of these conditions."""
        self._refusals.extend(conditions)

    def refused(self) -> str:
        return self.steps.define("bins", "refused", chain("OR", self._refusals or ["FALSE"]))

    def cell(self, column: Column) -> str:
        return f"source.{self.dialect.identifier(column.name)}"

    @cached_property
    def _blanks(self) -> str:
        blanks = "".join(filter(str.isspace, map(chr, range(_LAST_BLANK + 1))))
        return self.steps.define("inputs", "blanks", self.dialect.string(blanks), "white space")

    def trimmed(self, text: str) -> str:
        return self.steps.define("inputs", "text", f"trim({text}, {self._blanks})")

    def is_marker(self, text: str, column: Column) -> str:
        return f"{text} IN ({', '.join(map(self.dialect.string, ['', *column.missing]))})"

    def number(self, name: str) -> str:
        """Read a column of numbers, or of dates as days since 1970."""
        if name not in self._numbers:
            column = self.schema.column(name)
            sql = self._days(column) if column.kind == "date" else self._number(column)
            self._numbers[name] = self.steps.define("inputs", "value", sql, name)
            self.refuse(f"abs({self._numbers[name]}) = {self._infinity}")
        return self._numbers[name]

    def _unreadable(self, text: str) -> tuple[str, str]:
        """Return the branch that refuses text, such as $1,200, which only Python can read."""
        infinite = f"lower(ltrim({text}, '+-')) IN ('inf', 'infinity')"
        return f"{self.dialect.has_digit(text)} OR {infinite}", self._infinity

    def _number(self, column: Column) -> str:
        dialect, cell = self.dialect, self.cell(column)
        if column.unit == "seconds":
            raise dialect.refusal(
                f"column {column.name!r} held durations, which each engine stores in its own way. "
                "Train on a column of seconds instead."
            )
        text = self.trimmed(dialect.text(cell))
        branches = [(dialect.is_real(cell), dialect.real(cell))]
        if column.missing:
            branches.append((self.is_marker(text, column), "NULL"))
        if column.unit == "hours":
            hour, minute, second = (
                f"CAST(substr({text} || ':00', {at}, 2) AS DOUBLE PRECISION)" for at in (1, 4, 7)
            )
            branches.append(
                (dialect.is_time(text), f"({hour} * 3600 + {minute} * 60 + {second}) / 3600")
            )
        if column.decimal == ",":  # where 1.234 is over a thousand
            branches.append((f"{text} <> replace({text}, '.', '')", self._infinity))
        branches += [
            (dialect.is_numeral(text), f"CAST({text} AS DOUBLE PRECISION)"),
            (f"lower({text}) = 'true'", "1"),
            (f"lower({text}) = 'false'", "0"),
            self._unreadable(text),
        ]
        number = self.steps.define("inputs", "number", case(branches))
        markers = [f"{number} = {dialect.number(m)}" for m in missing_numbers(column.missing)]
        return case([(" OR ".join([dialect.is_nan(number), *markers]), "NULL")], number)

    def _days(self, column: Column) -> str:
        dialect, cell = self.dialect, self.cell(column)
        text = self.trimmed(dialect.date_text(cell))
        moment = dialect.microseconds(
            self.steps.define("inputs", "text", dialect.zone_in_full(text))
        )
        marked = f"{dialect.is_text(cell)} AND {self.is_marker(text, column)}"
        moment = self.steps.define("inputs", "moment", case([(f"NOT ({marked})", moment)], "NULL"))
        # The same operations as in Python, so that the same double comes out.
        time = f"({moment} % {_DAY} + {_DAY}) % {_DAY}"
        days = f"({moment} - {time}) / {_DAY} + CAST({time} AS DOUBLE PRECISION) / {_DAY}"
        return case([(marked, "NULL"), (f"{moment} IS NOT NULL", days), self._unreadable(text)])
