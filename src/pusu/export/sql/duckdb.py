"""DuckDB."""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from pusu.export.sql.dialect import ISO_DATE, ZONE, Dialect
from pusu.export.sql.layout import case, indented, select_list, with_steps
from pusu.kernels.arrays import Array, starts_of

_KEYS_OF_A_BUCKET = 4


def _unused_characters(text: str, count: int) -> list[str]:
    """Return visible characters that the text does not hold."""
    used = set(text)
    candidates = map(chr, itertools.count(ord("{")))
    unused = (mark for mark in candidates if mark.isprintable() and mark not in used)
    return list(itertools.islice(unused, count))


class DuckDB(Dialect):
    name = "duckdb"
    most_columns = math.inf
    has_lists = True
    # The row travels as a struct, because a lateral join would lose the order of the rows.
    carried = ("source",)

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, '{pattern}')"

    def _search(self, text: str, numbers: Mapping[str, int]) -> str:
        """Hash the keys into buckets. A cast to an ENUM would spell every key for each miss."""
        buckets: list[list[str]] = [[] for _ in range(len(numbers) // _KEYS_OF_A_BUCKET)]
        for key in numbers:
            digest = hashlib.md5(key.encode(), usedforsecurity=False).hexdigest()
            buckets[int(digest[:7], 16) % len(buckets)].append(key)
        bucket = f"mod(CAST('0x' || left(md5({text}), 7) AS INTEGER), {len(buckets)})"

        between_buckets, between_keys = _unused_characters("".join(numbers), 2)
        joined = between_buckets.join(map(between_keys.join, buckets))
        listed = f"string_split({self.string(joined)}, '{between_buckets}')[{bucket} + 1]"
        within = f"nullif(list_position(string_split({listed}, '{between_keys}'), {text}), 0) - 1"
        start = self.pick(starts_of(list(map(len, buckets))), bucket)
        in_order = np.array([numbers[key] for keys in buckets for key in keys])
        return self.pick(in_order, f"{start} + {within}")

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
        local = self.matches(text, f"{ISO_DATE})?$"), f"epoch_us(TRY_CAST({text} AS TIMESTAMP))"
        zoned = (
            self.matches(text, f"{ISO_DATE}{ZONE})$"),
            f"epoch_us(TRY_CAST({text} AS TIMESTAMPTZ))",
        )
        return case([local, zoned])

    def select(self, table: str, steps: Sequence[tuple[str, str]], names: Sequence[str]) -> str:
        rows = f"(SELECT struct_pack(*COLUMNS(*)) AS source FROM {table})"
        results = [f"result_{at} AS {name}" for at, name in enumerate(names)]
        scored = f"{with_steps(steps, self.fence, rows)}\nFROM {steps[-1][0]}"
        return f"{select_list(['source.*', *results])}\nFROM (\n{indented(scored)}\n) AS scored"
