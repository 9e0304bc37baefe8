"""Named expressions, arranged in steps so that each is worked out once for a row."""

from __future__ import annotations

import re
from collections import Counter
from typing import Literal, NamedTuple, TypeAlias, get_args

from pusu.export.sql.dialect import Dialect
from pusu.export.sql.layout import comment, select_list

Stage: TypeAlias = Literal["inputs", "bins", "scores", "softmax", "results"]
_STAGES = get_args(Stage)

# What is quoted or in a comment is matched too, and so is never taken for a helper's name.
_NAMES = re.compile(r"""'[^']*'|"[^"]*"|--.*|\b([a-z_]+_[0-9]+)\b""")


class _Helper(NamedTuple):
    step: tuple[int, int]  # its stage, and its depth within that
    column: str
    uses: frozenset[str]


class QueryPlan:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._helpers: dict[str, _Helper] = {}
        self._counts: Counter[str] = Counter()
        self._names: dict[tuple[str, str], str] = {}  # by stem and expression

    def define(self, stage: Stage, stem: str, sql: str, about: str = "") -> str:
        """Return the name, such as bin_3, by which later expressions may use this one."""
        if stage != "results" and (stem, sql) in self._names:  # as where crosses share a column
            return self._names[stem, sql]
        name = self._names[stem, sql] = f"{stem}_{self._counts[stem]}"
        self._counts[stem] += 1
        uses = frozenset(used for used in _NAMES.findall(sql) if used in self._helpers)
        at = _STAGES.index(stage)
        earlier = [self._helpers[used].step for used in uses]
        step = max([(at, 1), *((before, depth + 1) for before, depth in earlier)])
        column = f"{comment(about)}{sql} AS {name}"
        self._helpers[name] = _Helper(step, column, uses)
        return name

    def leading_to(self, results: list[str]) -> list[tuple[str, str]]:
        """Return each step's name and SELECT list. A step passes on only what is still needed."""
        needed = set(results)
        steps = []
        for step in sorted({helper.step for helper in self._helpers.values()}, reverse=True):
            alive = {name: helper for name, helper in self._helpers.items() if name in needed}
            made = [helper for helper in alive.values() if helper.step == step]
            if not made:
                continue
            if len(alive) > self.dialect.most_columns:
                raise self.dialect.refusal(
                    f"a step of the query needs {len(alive):,} columns, but the limit is "
                    f"{self.dialect.most_columns:,}. Use fewer columns or classes, or duckdb."
                )
            kept = [name for name, helper in alive.items() if helper.step != step]
            needed = set(kept).union(*(helper.uses for helper in made))
            passed = ", ".join([*self.dialect.carried, *kept])
            columns = [*filter(None, [passed]), *(helper.column for helper in made)]
            stage, depth = step
            steps.append((_STAGES[stage] + (str(depth) if depth > 1 else ""), select_list(columns)))
        return steps[::-1]
