"""The average over a mixture's components, for the rows that have a gap.

The query has one set of expressions for all components, and runs it for each: in a subquery, or
over a list where the engine has lists. A row with no gap skips all of it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from pusu.core.formula import Average
from pusu.export.sql.dialect import chain
from pusu.export.sql.layout import case, indented, select_list
from pusu.export.sql.steps import QueryPlan
from pusu.kernels.arrays import Floats

_LEAST_EXPONENT = -300  # PostgreSQL raises an error on underflow, and two of these multiply
_DECIMALS = 13  # of the tables, which make up most of the query's length


def averaged_odds(
    steps: QueryPlan,
    average: Average,
    wanted: str,
    known: Sequence[str],
    positions: Sequence[str],
    unknown: Sequence[str],
) -> list[str]:
    """Return each class's probability times a common factor, or NULL unless `wanted`."""
    dialect = steps.dialect
    size = len(average.log_shares)
    kind = _ListedComponents if dialect.has_lists else _SelectedComponents
    components = kind(steps, size, wanted)

    def look_up(table: Floats, row: str = "") -> str:
        position = f"{row} * {size} + {components.number}" if row else components.number
        return dialect.pick(table.ravel().round(_DECIMALS), position)

    def plus_unknown(start: str, by_term: Floats) -> str:
        addends = [
            case([(flag, look_up(values))], "0")
            for flag, values in zip(unknown, by_term, strict=True)
            if values.any()
        ]
        return chain("+", [start, *addends])

    def exp(exponent: str) -> str:
        return f"exp({dialect.greatest([exponent, str(_LEAST_EXPONENT)])})"

    def kept(names: Sequence[str]) -> dict[str, str]:
        return {name: f"component.{name}" for name in names}

    logits = {
        f"logit{at}": plus_unknown(score, average.means[:, at]) for at, score in enumerate(known)
    }
    lifts = map(look_up, average.log_lifts, positions)
    components.select(
        {
            "log_weight": chain("+", [look_up(average.log_shares), *lifts]),
            "spread": f"sqrt({plus_unknown('1e0', np.pi / 8 * average.variances)})",
            **logits,
        }
    )
    peak = components.greatest("component.log_weight")
    components.select(
        {
            "weight": exp(f"component.log_weight - {peak}"),
            "best": dialect.greatest(list(kept(list(logits)).values())),
            **kept(["spread", *logits]),
        }
    )
    odds = {
        f"odds{at}": exp(f"(component.{logit} - component.best) / component.spread")
        for at, logit in enumerate(logits)
    }
    components.select({**kept(["weight"]), **odds})
    kept_odds = kept(list(odds))
    total = chain("+", list(kept_odds.values()))
    components.select({"share": f"component.weight / {total}", **kept_odds})
    return components.sums([f"component.share * {name}" for name in kept_odds.values()])


class _Components(ABC):
    """A small table with a row for each component, which expressions read as `component`."""

    number: str  # the component's position, as the first `select` reads it

    def __init__(self, steps: QueryPlan, wanted: str) -> None:
        self._steps = steps
        self._wanted = wanted

    @abstractmethod
    def select(self, columns: Mapping[str, str]) -> None:
        """Replace the table's columns by these expressions of them."""

    @abstractmethod
    def greatest(self, expression: str) -> str:
        """Return the greatest value over all components, for use in the next `select`."""

    @abstractmethod
    def sums(self, expressions: Sequence[str]) -> list[str]:
        """Return the sum of each expression over all components."""


class _SelectedComponents(_Components):
    """The steps of one correlated subquery."""

    number = "component.column1"

    def __init__(self, steps: QueryPlan, size: int, wanted: str) -> None:
        super().__init__(steps, wanted)
        self._table = f"(VALUES {', '.join(f'({at})' for at in range(size))})"
        self._clauses: list[str] = []

    def select(self, columns: Mapping[str, str]) -> None:
        named = select_list([f"{sql} AS {name}" for name, sql in columns.items()])
        query = f"{named}\nFROM {self._table} AS component\n{self._steps.dialect.fence}"
        self._table = f"components{len(self._clauses) + 1}"
        self._clauses.append(f"{self._table} AS (\n{indented(query)}\n)")

    def greatest(self, expression: str) -> str:
        return f"max({expression}) OVER ()"

    def sums(self, expressions: Sequence[str]) -> list[str]:
        # A subquery gives one value, so the sums travel as a JSON array.
        dialect = self._steps.dialect
        listed = chain("|| ',' ||", [f"sum({expression})" for expression in expressions])
        clauses = ",\n".join(self._clauses)
        query = f"WITH {clauses}\nSELECT '[' || {listed} || ']'\nFROM {self._table} AS component"
        packed = case([(self._wanted, f"(\n{indented(query)}\n)")])
        name = self._steps.define("scores", "averages", packed, "over what a blank might be")
        return [dialect.json_number(name, at) for at in range(len(expressions))]


class _ListedComponents(_Components):
    """A list of structs in each row. A subquery would become a join, which reorders the rows."""

    number = "component"

    def __init__(self, steps: QueryPlan, size: int, wanted: str) -> None:
        super().__init__(steps, wanted)
        self._list = f"range({size})"

    def _each(self, expression: str) -> str:
        return f"[{expression} FOR component IN {self._list}]"

    def select(self, columns: Mapping[str, str]) -> None:
        fields = ",\n".join(f"{name} := {sql}" for name, sql in columns.items())
        structs = case([(self._wanted, self._each(f"struct_pack(\n{indented(fields)}\n)"))])
        self._list = self._steps.define("scores", "components", structs)

    def greatest(self, expression: str) -> str:
        return self._steps.define("scores", "peak", f"list_max({self._each(expression)})")

    def sums(self, expressions: Sequence[str]) -> list[str]:
        return [f"list_sum({self._each(expression)})" for expression in expressions]
