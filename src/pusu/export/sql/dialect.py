"""What every engine is asked for, with the SQL that most of them share."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from pusu.core.wording import shown
from pusu.errors import DataError
from pusu.export.sql.layout import call, case
from pusu.kernels.arrays import Array, Floats

ISO_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
ZONE = " ?(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9]){0,2})"

FEW_KEYS = 64  # more are not compared one by one
_BRANCHES = 16
_GROUP = 50  # operands at one level: SQLite allows 127 arguments, and two engines a depth of 1,000


def grouped(join: Callable[[Sequence[str]], str], operands: Sequence[str]) -> str:
    """Join any number of operands as a shallow tree."""
    while len(operands) > 1:
        groups = [operands[at : at + _GROUP] for at in range(0, len(operands), _GROUP)]
        operands = [join(group) if len(group) > 1 else group[0] for group in groups]
    return operands[0]


def chain(operator: str, operands: Sequence[str]) -> str:
    """Put an operator between the operands."""
    joint = f" {operator}" + ("\n" if sum(map(len, operands)) > 70 else " ")
    return grouped(lambda group: f"({joint.join(group)})", operands)


def search_tree(value: str, limits: Sequence[str], results: Sequence[str]) -> str:
    """Choose the result whose position is the number of sorted limits at or below the value."""
    if not limits:
        return results[0]
    step = len(limits) // _BRANCHES + 1
    starts = range(0, len(results), step)
    inner = [
        search_tree(value, limits[at : at + step - 1], results[at : at + step]) for at in starts
    ]
    tests = [f"{value} < {limits[at - 1]}" for at in starts[1:]]
    return case(list(zip(tests, inner, strict=False)), inner[-1])


class Dialect(ABC):
    """Methods take SQL expressions and give one. `cell` is a column of unknown type."""

    name: ClassVar[str]
    most_columns: ClassVar[float]
    longest_name: ClassVar[int | None] = None  # in bytes
    ignores_case: ClassVar[bool] = True  # of ASCII letters in names
    writes_exactly: ClassVar[bool] = True  # a float as text has all its digits
    has_booleans: ClassVar[bool] = True  # else it stores them as 1 and 0
    has_lists: ClassVar[bool] = False  # and can map an expression over one
    greatest_of: ClassVar[str] = "greatest"
    least_of: ClassVar[str] = "least"
    character: ClassVar[str] = "chr"
    fence: ClassVar[str] = ""  # keeps a step's expressions from being copied into each use
    carried: ClassVar[tuple[str, ...]] = ()  # what each step passes on beside its helpers

    def refusal(self, reason: str) -> DataError:
        return DataError(f"this model cannot be exported to {self.name}: {reason}")

    def identifier(self, name: str) -> str:
        if not name or "\0" in name:
            raise self.refusal(f"{shown(name)} cannot be a name in SQL. Rename it.")
        return '"' + name.replace('"', '""') + '"'

    def string(self, text: str) -> str:
        """Quote a text. Invisible characters go by number, so that no editor can change them."""
        if "\0" in text:
            raise self.refusal(f"SQL text cannot hold the NUL character in {shown(text)}.")
        if text.isprintable():
            return self._quoted(text)
        invisible = "".join({character for character in text if not character.isprintable()})
        runs = re.split(f"([{re.escape(invisible)}])", text)
        spelled = [
            self._quoted(run) if run.isprintable() else f"{self.character}({ord(run)})"
            for run in runs
            if run
        ]
        return grouped(lambda group: f"({' || '.join(group)})", spelled)

    def _quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """Write exactly this double."""
        text = repr(float(value))
        if math.isinf(value):
            return f"CAST('{text}' AS DOUBLE PRECISION)"
        return text if "e" in text else f"{text}e0"  # DuckDB would read a DECIMAL

    def literal(self, value: float) -> str:
        """Write an integer as one, NaN as NULL, and any other number as a double."""
        if isinstance(value, int):
            return str(value)
        return "NULL" if math.isnan(value) else self.number(value)

    def greatest(self, operands: Sequence[str]) -> str:
        return grouped(lambda group: call(self.greatest_of, group), operands)

    def clamp(self, value: str, low: float, high: float) -> str:
        """Clip a value to a range. The engines disagree on what that makes of NULL."""
        raised = f"{self.greatest_of}({value}, {self.literal(low)})"
        return f"{self.least_of}({raised}, {self.literal(high)})"

    def unchecked(self, left: str, operator: str, right: str) -> str:
        """Multiply, divide or subtract: an overflow gives infinity, and an underflow 0."""
        return f"({left} {operator} {right})"

    def bin_of(self, value: str, edges: Floats) -> str:
        """Count the edges at or below a value that is not NULL."""
        limits = list(map(self.number, edges))
        return search_tree(value, limits, list(map(str, range(len(edges) + 1))))

    def translate(self, text: str, numbers: Mapping[str, int], otherwise: int) -> str:
        if len(numbers) > FEW_KEYS:
            return f"coalesce({self._search(text, numbers)}, {otherwise})"
        branches = [(self.string(key), str(number)) for key, number in numbers.items()]
        return case(branches, str(otherwise), subject=text)

    def replaced(self, text: str, characters: Mapping[str, str]) -> str:
        """Replace each of these characters, which are beyond ASCII, by another."""
        if not characters:
            return text
        old = self.string("".join(characters))
        new = self.string("".join(characters.values()))
        return case([(self._is_beyond_ascii(text), self._translated(text, old, new))], text)

    def _is_beyond_ascii(self, text: str) -> str:
        return self.matches(text, "[^ -~]")

    def _translated(self, text: str, old: str, new: str) -> str:
        return f"translate({text}, {old}, {new})"

    def pick_exactly(self, values: Floats, position: str) -> str:
        """As `pick`, for values of which even the last bit matters."""
        return self.pick(values, position)

    def json_number(self, array: str, position: int) -> str:
        """Take a number from the text of a JSON array."""
        return f"json_extract({array}, '$[{position}]')"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ '{pattern}'"

    def is_digits(self, text: str) -> str:
        return self.matches(text, "^[0-9]+$")

    def has_digit(self, text: str) -> str:
        return self.matches(text, "[0-9]")

    def is_decimal(self, text: str) -> str:
        """Test whether `category_key` would drop its trailing zeros."""
        return self.matches(text, "^-?(0|[1-9][0-9]*)[.][0-9]+$")

    def is_numeral(self, text: str) -> str:
        return self.matches(text, "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?$")

    def is_time(self, text: str) -> str:
        """Test whether it is a time of day as engines write one."""
        return self.matches(text, "^([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?$")

    def starts_as_date(self, text: str) -> str:
        return self.matches(text, "^[0-9]{4}-[0-9]{2}-[0-9]{2}")

    def is_compact_date(self, text: str) -> str:
        """Test whether it is like 20260105, as a date is in a column of numbers."""
        return self.matches(text, "^(19|20)[0-9]{6}([.]0)?$")

    def is_nan(self, number: str) -> str:
        return f"{number} = CAST('nan' AS DOUBLE PRECISION)"

    def date_text(self, cell: str) -> str:
        return self.text(cell)

    def zone_in_full(self, text: str) -> str:
        """Respell a time with an offset, such as 10:00+01, as `microseconds` needs it."""
        return text

    @abstractmethod
    def _search(self, text: str, numbers: Mapping[str, int]) -> str:
        """Find the number of one key among many, or NULL, without reading them all for each row."""

    @abstractmethod
    def pick(self, values: Array, position: str) -> str:
        """Take one of these floats or integers, counted from 0.

        They go in one string, which engines parse many times faster than as many literals.
        """

    @abstractmethod
    def text(self, cell: str) -> str:
        """Cast to text that is compared byte by byte, whatever the column's collation."""

    @abstractmethod
    def composed(self, text: str) -> str:
        """Normalise to Unicode's form NFC."""

    @abstractmethod
    def is_text(self, cell: str) -> str: ...

    @abstractmethod
    def is_real(self, cell: str) -> str:
        """Test whether its type is floating point or decimal."""

    @abstractmethod
    def real(self, cell: str) -> str:
        """Read a cell that `is_real` as a double. A 32-bit float is widened, as NumPy does."""

    @abstractmethod
    def microseconds(self, text: str) -> str:
        """Read a text that `starts_as_date` as microseconds since 1970, or NULL unless ISO."""

    @abstractmethod
    def select(self, table: str, steps: Sequence[tuple[str, str]], names: Sequence[str]) -> str:
        """Select the table's columns, and those of the last step under these names.

        A step is a name and a SELECT list. It reads the step before it, and the row as `source`.
        """
