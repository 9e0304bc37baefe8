"""SQLite 3.35 or later, with its mathematical and JSON functions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np

from pusu.export.sql.dialect import FEW_KEYS, Dialect, search_tree
from pusu.export.sql.layout import call, case, indented, select_list, with_steps
from pusu.kernels.arrays import Array, Floats

_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*"
_ARGUMENTS = 100  # a function takes at most 127


class SQLite(Dialect):
    name = "sqlite"
    most_columns = 2000
    writes_exactly = False
    has_booleans = False
    greatest_of = "max"
    least_of = "min"
    character = "char"
    fence = "LIMIT -1 OFFSET 0"

    def number(self, value: float) -> str:
        """Write a fraction as arithmetic, which is exact where SQLite's parser may miss a bit."""
        value = float(value)
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        if value.is_integer() and abs(value) < 1e15:
            return repr(value)
        decimal = Decimal(repr(value))
        places = -int(decimal.as_tuple().exponent)
        if 0 < places <= 18 and abs(digits := int(decimal.scaleb(places))) < 2**53:
            return f"({digits} / 1e{places})"
        numerator, denominator = value.as_integer_ratio()
        zeros = (numerator & -numerator).bit_length() - 1
        return f"({numerator >> zeros} * pow(2, {zeros + 1 - denominator.bit_length()}))"

    def _search(self, text: str, numbers: Mapping[str, int]) -> str:
        # SQLite builds no index for a subquery that it expects to run once.
        keys = sorted(numbers)
        groups = [keys[at : at + FEW_KEYS] for at in range(0, len(keys), FEW_KEYS)]

        def scan(group: Sequence[str]) -> str:
            rows = ", ".join(f"({self.string(key)}, {numbers[key]})" for key in group)
            return f"(SELECT column2 FROM (VALUES {rows}) WHERE column1 = {text})"

        limits = [self.string(group[0]) for group in groups[1:]]
        # RTRIM compares as UTF-8, and so sorts as Python does, even in a database in UTF-16.
        return search_tree(f"{text} COLLATE RTRIM", limits, list(map(scan, groups)))

    def pick(self, values: Array, position: str) -> str:
        # SQLite has no arrays, but it finds a field of fixed width in a blob at once.
        fields = [repr(value).replace("inf", "9e999") for value in values.tolist()]
        width = max(map(len, fields)) + 1
        table = f"CAST('{''.join(field.rjust(width) for field in fields)}' AS BLOB)"
        size = f"{width} * length(CAST(' ' AS BLOB))"  # a database may be in UTF-16
        kind = "REAL" if values.dtype.kind == "f" else "INTEGER"
        return f"CAST(substr({table}, 1 + ({position}) * ({size}), {size}) AS {kind})"

    def pick_exactly(self, values: Floats, position: str) -> str:
        fractions, exponents = np.frexp(values)
        digits = self.pick(np.ldexp(fractions, 53).astype(np.int64), position)
        return f"({digits} * pow(2, {self.pick(exponents - 53, position)}))"

    def _is_beyond_ascii(self, text: str) -> str:
        return f"{text} GLOB '*[^ -~]*'"

    def _translated(self, text: str, old: str, new: str) -> str:
        first = "substr(rest, 1, 1)"
        # A character that is not among the old ones is found after them, and stands for itself.
        replaced = f"substr({new} || {first}, instr({old} || {first}, {first}), 1)"
        walk = f"SELECT done || {replaced}, substr(rest, 2) FROM walk WHERE rest <> ''"
        steps = f"WITH RECURSIVE walk(done, rest) AS (SELECT '', {text} UNION ALL {walk})"
        return f"({steps} SELECT done FROM walk WHERE rest = '')"

    def is_digits(self, text: str) -> str:
        return f"{text} <> '' AND {text} NOT GLOB '*[^0-9]*'"

    def has_digit(self, text: str) -> str:
        return f"{text} GLOB '*[0-9]*'"

    def is_decimal(self, text: str) -> str:
        return f"{text} GLOB '*.*' AND {text} NOT GLOB '*[^0-9.-]*' AND json_valid({text})"

    def is_numeral(self, text: str) -> str:
        return f"CAST({text} AS REAL) = {text}"  # the comparison converts only a whole numeral

    def is_time(self, text: str) -> str:
        whole = f"substr({text}, 1, 8)"
        is_whole = f"{whole} < '24' AND time({whole}) IN ({whole}, {whole} || ':00')"
        return f"{is_whole} AND rtrim(substr({text}, 9), '0123456789') IN ('', '.')"

    def starts_as_date(self, text: str) -> str:
        return f"{text} GLOB '{_DATE}'"

    def is_compact_date(self, text: str) -> str:
        starts = f"substr({text}, 1, 2) IN ('19', '20') AND {text} GLOB '{'[0-9]' * 8}*'"
        return f"{starts} AND substr({text}, 9) IN ('', '.0')"

    def is_nan(self, number: str) -> str:
        return f"{number} IS NULL"

    def text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT)"

    def composed(self, text: str) -> str:
        return text

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'text'"

    def is_real(self, cell: str) -> str:
        return f"typeof({cell}) = 'real'"

    def real(self, cell: str) -> str:
        return cell

    def zone_in_full(self, text: str) -> str:
        hours = "*:*[+-][0-9][0-9]"
        with_colon = f"substr({text}, 1, length({text}) - 2) || ':' || substr({text}, -2)"
        short = (f"{text} GLOB '{hours}'", f"{text} || ':00'")
        return case([short, (f"{text} GLOB '{hours}[0-9][0-9]'", with_colon)], text)

    def microseconds(self, text: str) -> str:
        # The fraction is read apart, because strftime rounds it to milliseconds.
        whole = f"substr({text}, 1, 19) || ltrim(substr({text}, 21), '0123456789')"
        fraction = f"CAST(round(substr({text}, 20, 7) * 1e6) AS INTEGER)"
        return case(
            [(f"substr({text}, 20, 1) = '.'", f"strftime('%s', {whole}) * 1000000 + {fraction}")],
            f"strftime('%s', {text}) * 1000000",
        )

    def select(self, table: str, steps: Sequence[tuple[str, str]], names: Sequence[str]) -> str:
        # There is no LATERAL, and a view has no rowid to join by. But json_each may read the row.
        helpers = [f"result_{at}" for at in range(len(names))]
        starts = range(0, len(names), _ARGUMENTS)
        groups = [call("json_array", helpers[at : at + _ARGUMENTS]) for at in starts]
        results = [
            f"json_extract(scored.value, '$[{at // _ARGUMENTS}][{at % _ARGUMENTS}]') AS {name}"
            for at, name in enumerate(names)
        ]
        packed = f"SELECT json_array({call('json_array', groups)}) FROM {steps[-1][0]}"
        scored = f"{with_steps(steps, self.fence)}\n{packed}"
        return (
            f"{select_list(['source.*', *results])}\nFROM {table} AS source\n"
            f"CROSS JOIN json_each((\n{indented(scored)}\n)) AS scored"
        )
