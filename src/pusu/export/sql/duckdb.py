"""DuckDB."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pusu.export.sql.dialect import ISO_DATE, ZONE, Dialect
from pusu.export.sql.layout import case, indented, select_list, with_steps
from pusu.kernels.arrays import Array


class DuckDB(Dialect):
    name = "duckdb"
    most_columns = math.inf
    has_lists = True
    # The row travels as a struct, because a lateral join would lose the order of the rows.
    carried = ("source",)

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, '{pattern}')"

    def _search(self, text: str, numbers: Mapping[str, int]) -> str:
        # An ENUM is a hash table. Its values must be plain literals, which few keys are not.
        plain = {key: number for key, number in numbers.items() if key.isprintable()}
        others = [(self.string(key), str(numbers[key])) for key in numbers if key not in plain]
        if not plain:
            return case(others, subject=text)
        enum = f"ENUM({', '.join(map(self.string, plain))})"
        position = f"CAST(enum_code(TRY_CAST({text} AS {enum})) AS INTEGER)"
        return case(others, self.pick(np.array(list(plain.values())), position), subject=text)

    def pick(self, values: Array, position: str) -> str:
        kind = "DOUBLE" if values.dtype.kind == "f" else "INTEGER"
        return f"CAST('{values.tolist()}' AS {kind}[])[{position} + 1]"

    def text(self, cell: str) -> str:
        return f"CAST({cell} AS VARCHAR) COLLATE C"

    def composed(self, text: str) -> str:
        return f"nfc_normalize({text})"

    def is_text(self, cell: str) -> str:
        return f"typeof({cell}) = 'VARCHAR'"

    def is_real(self, cell: str) -> str:
        return f"split_part(typeof({cell}), '(', 1) IN ('DOUBLE', 'FLOAT', 'DECIMAL')"

    def real(self, cell: str) -> str:
        # A long DECIMAL is rounded correctly only by way of its text.
        direct = (f"typeof({cell}) IN ('DOUBLE', 'FLOAT')", f"TRY_CAST({cell} AS DOUBLE)")
        return case([direct], f"TRY_CAST(CAST({cell} AS VARCHAR) AS DOUBLE)")

    def zone_in_full(self, text: str) -> str:
        with_seconds = rf"regexp_replace({text}, '^(.{{13}}:..)( ?[Z+-])', '\1:00\2')"
        return rf"regexp_replace({with_seconds}, ' ([Z+-])', '\1')"

    def microseconds(self, text: str) -> str:
        return case(
            [
                (self.matches(text, pattern), f"epoch_us(TRY_CAST({text} AS {kind}))")
                for pattern, kind in (
                    (f"{ISO_DATE})?$", "TIMESTAMP"),
                    (f"{ISO_DATE}{ZONE})$", "TIMESTAMPTZ"),
                )
            ]
        )

    def select(self, table: str, steps: Sequence[tuple[str, str]], names: Sequence[str]) -> str:
        rows = f"(SELECT struct_pack(*COLUMNS(*)) AS source FROM {table})"
        results = [f"result_{at} AS {name}" for at, name in enumerate(names)]
        scored = f"{with_steps(steps, self.fence, rows)}\nFROM {steps[-1][0]}"
        return f"{select_list(['source.*', *results])}\nFROM (\n{indented(scored)}\n) AS scored"
