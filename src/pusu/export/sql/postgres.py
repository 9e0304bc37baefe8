"""PostgreSQL 14 or later."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping, Sequence

from pusu.export.sql.dialect import ISO_DATE, ZONE, Dialect
from pusu.export.sql.layout import case, indented, select_list, with_steps
from pusu.kernels.arrays import Array, Floats

# Just within the sizes of a double, beyond which PostgreSQL raises an error.
_LOG_LARGEST = 709.782712893
_LOG_SMALLEST = -745.133219101


class Postgres(Dialect):
    name = "postgres"
    most_columns = 1600
    longest_name = 63
    ignores_case = False
    fence = "OFFSET 0"

    def _quoted(self, text: str) -> str:
        # In a plain string, the meaning of a backslash depends on a setting.
        plain = super()._quoted(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def _array(self, values: Array) -> str:
        kind = "float8" if values.dtype.kind == "f" else "integer"
        return f"'{{{str(values.tolist())[1:-1]}}}'::{kind}[]"

    def unchecked(self, left: str, operator: str, right: str) -> str:
        infinity = f"sign({left}) * {self.number(math.inf)}"
        if operator == "-":
            room = f"{self.number(sys.float_info.max)} - abs({right})"
            branches = [(f"sign({left}) * sign({right}) < 0 AND abs({left}) > {room}", infinity)]
        else:
            size = f"ln(abs({left})) {'+' if operator == '*' else '-'} ln(abs({right}))"
            branches = [
                (f"{left} = 0 OR {right} = 0", f"0 * sign({left}) * sign({right})"),
                (f"{size} > {_LOG_LARGEST}", f"sign({right}) * {infinity}"),
                (f"{size} < {_LOG_SMALLEST}", "0"),
            ]
        return case(branches, f"{left} {operator} {right}")

    def bin_of(self, value: str, edges: Floats) -> str:
        return f"width_bucket({value}, {self._array(edges)})"

    def _search(self, text: str, numbers: Mapping[str, int]) -> str:
        table = self._quoted(json.dumps(numbers, ensure_ascii=False))
        return f"({table}::jsonb ->> {text})::integer"

    def pick(self, values: Array, position: str) -> str:
        return f"({self._array(values)})[{position} + 1]"

    def json_number(self, array: str, position: int) -> str:
        return f"({array}::json ->> {position})::float8"

    def text(self, cell: str) -> str:
        return f'{cell}::text COLLATE "C"'

    def date_text(self, cell: str) -> str:
        return f"(to_jsonb({cell}) #>> '{{}}') COLLATE \"C\""  # ISO, whatever DateStyle says

    def composed(self, text: str) -> str:
        return f"normalize({text})"

    def is_text(self, cell: str) -> str:
        return f"pg_typeof({cell}) IN ('text', 'varchar', 'bpchar')"

    def is_real(self, cell: str) -> str:
        return f"pg_typeof({cell}) IN ('float8', 'float4', 'numeric')"

    def real(self, cell: str) -> str:
        # By way of text, because a cast must be valid for any type, even where it is never run.
        single = (f"pg_typeof({cell}) = 'float4'::regtype", f"{cell}::text::float4")
        return case([single], f"{cell}::text::float8")

    def microseconds(self, text: str) -> str:
        def read_as(kind: str) -> str:
            return f"(extract(epoch FROM {text}::{kind}) * 1000000)::bigint"

        local = self.matches(text, f"{ISO_DATE})?$"), read_as("timestamp")
        zoned = self.matches(text, f"{ISO_DATE}{ZONE})$"), read_as("timestamptz")
        return case([local, zoned])

    def select(self, table: str, steps: Sequence[tuple[str, str]], names: Sequence[str]) -> str:
        results = [f"scored.result_{at} AS {name}" for at, name in enumerate(names)]
        scored = f"{with_steps(steps, self.fence)}\nSELECT * FROM {steps[-1][0]}"
        return (
            f"{select_list(['source.*', *results])}\nFROM {table} AS source\n"
            f"CROSS JOIN LATERAL (\n{indented(scored)}\n) AS scored"
        )
