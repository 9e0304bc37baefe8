"""A table's columns as numbers, dates and text, read as `pusu.preprocessing` reads them."""

from __future__ import annotations

import math
from functools import cached_property

from pusu.core.parsing.values import Notation, missing_values
from pusu.core.schema import Column
from pusu.export.sql.dialect import chain
from pusu.export.sql.layout import case
from pusu.export.sql.steps import QueryPlan

DAY = 86_400_000_000  # in microseconds
_LAST_BLANK = 0x3000


class Inputs:
    """Gives the names of helpers. NULL is missing, and infinity a cell that SQL cannot read."""

    def __init__(self, steps: QueryPlan) -> None:
        self.steps = steps
        self.dialect = steps.dialect
        self._numbers: dict[Column, str] = {}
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

    def is_text(self, column: Column) -> str:
        return self.steps.define("inputs", "is_text", self.dialect.is_text(self.cell(column)))

    def number(self, column: Column) -> str:
        """Read a column of numbers, or of dates as days since 1970."""
        if column not in self._numbers:
            sql = self._days(column) if column.kind == "date" else self._number(column)
            number = self.steps.define("inputs", "number", sql)
            markers = map(self.dialect.number, missing_values(Notation.of(column)))
            blanks = [self.dialect.is_nan(number), *(f"{number} = {marker}" for marker in markers)]
            value = case([(" OR ".join(blanks), "NULL")], number)
            self._numbers[column] = self.steps.define("inputs", "value", value, column.name)
            self.refuse(f"abs({self._numbers[column]}) = {self._infinity}")
        return self._numbers[column]

    def moment(self, column: Column) -> str:
        """Read a date or a time as microseconds since 1970, and anything else as NULL."""
        return self._moment(self.trimmed(self.dialect.date_text(self.cell(column))))

    def _unreadable(self, text: str) -> tuple[str, str]:
        """Return the branch that refuses text, such as $1,200, which only Python can read."""
        infinite = f"lower(ltrim({text}, '+-')) IN ('inf', 'infinity')"
        return f"{self.dialect.has_digit(text)} OR {infinite}", self._infinity

    def _number(self, column: Column) -> str:
        dialect = self.dialect
        cell = self.cell(column)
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
            hour, minute = (f"CAST(substr({text}, {at}, 2) AS DOUBLE PRECISION)" for at in (1, 4))
            second = f"CAST('0' || substr({text}, 7) AS DOUBLE PRECISION)"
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
        return case(branches)

    def _moment(self, text: str) -> str:
        dialect = self.dialect
        with_dashes = " || '-' || ".join(
            f"substr({text}, {start}, {width})" for start, width in ((1, 4), (5, 2), (7, 2))
        )
        iso = case([(dialect.is_compact_date(text), with_dashes)], dialect.zone_in_full(text))
        iso = self.steps.define("inputs", "text", iso)
        # Left to themselves, engines roll 31 April over, or fail the whole query.
        moment = case([(_is_on_the_calendar(iso), dialect.microseconds(iso))])
        return self.steps.define("inputs", "moment", case([(dialect.starts_as_date(iso), moment)]))

    def _days(self, column: Column) -> str:
        dialect = self.dialect
        cell = self.cell(column)
        text = self.trimmed(dialect.date_text(cell))
        moment = self._moment(text)
        if column.utc_offset:  # a time that names no zone is in that of training
            clock = f"substr({text}, 11)"
            zoneless = f"{clock} = replace(replace(replace({clock}, 'Z', ''), '+', ''), '-', '')"
            local = f"{moment} - ({column.utc_offset * 60_000_000})"
            moment = self.steps.define("inputs", "moment", case([(zoneless, local)], moment))
        marked = self.is_marker(text, column)
        # The same operations as in Python, so that the same double comes out.
        time = f"({moment} % {DAY} + {DAY}) % {DAY}"
        days = f"({moment} - {time}) / {DAY} + CAST({time} AS DOUBLE PRECISION) / {DAY}"
        return case([(marked, "NULL"), (f"{moment} IS NOT NULL", days), self._unreadable(text)])


def _is_on_the_calendar(text: str) -> str:
    """Test whether a text that starts as 2026-01-05 names a day and a time that exist."""
    year = f"CAST(substr({text}, 1, 4) AS INTEGER)"
    month, day, hour, minute, second = (f"substr({text}, {at}, 2)" for at in (6, 9, 12, 15, 18))
    last_day = case(
        [
            (f"{month} IN ('04', '06', '09', '11')", "'30'"),
            (f"{month} <> '02'", "'31'"),
            (f"{year} % 4 = 0 AND ({year} % 100 <> 0 OR {year} % 400 = 0)", "'29'"),
        ],
        "'28'",
    )
    tests = [
        f"{year} > 0",
        f"{month} BETWEEN '01' AND '12'",
        f"{day} BETWEEN '01' AND {last_day}",
        f"{hour} < '24'",
        f"{minute} < '60'",
        f"(substr({text}, 17, 1) <> ':' OR {second} < '60')",
    ]
    return " AND\n".join(tests)
