"""Formulas as SQL. A value is a list of expressions: one, or one for each entry of a vector."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from pusu.core.formula import Average
from pusu.core.grids import Levels
from pusu.core.schema import Column, Schema
from pusu.export.printer import Printer
from pusu.export.sql.averaging import averaged_odds
from pusu.export.sql.categories import category_bin
from pusu.export.sql.dialect import FEW_KEYS, Dialect, chain
from pusu.export.sql.inputs import Inputs
from pusu.export.sql.layout import call, case, comment
from pusu.export.sql.steps import QueryPlan, Stage
from pusu.kernels.arrays import Array, Floats
from pusu.preprocessing.costs import Costs

Sql: TypeAlias = list[str]

_LARGEST_WHOLE = 10**15
_FORMS = {
    "is_missing": "{} IS NULL",
    "integer": "CAST({} AS INTEGER)",
    "double": "CAST({} AS DOUBLE PRECISION)",
}
# The helpers that open a stage. Any other comes in the stage of the last helper that it uses.
_STAGES: dict[str, Stage] = {"score": "scores", "best": "softmax"}


def _each(write: Callable[..., str], *values: Sql) -> Sql:
    """Write an expression for each entry, repeating the values that have only one."""
    width = max(map(len, values))
    return list(map(write, *(value * (width // len(value)) for value in values)))


class SqlPrinter(Printer[Sql]):
    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        super().__init__(schema)
        self.dialect = dialect
        self.steps = QueryPlan(dialect)
        self._inputs = Inputs(self.steps)

    def category(self, column: Column, axis: Levels, missing: int) -> Sql:
        return [category_bin(self._inputs, column, axis, missing)]

    def numbers(self, columns: Sequence[str]) -> Sql:
        return [self._inputs.number(self.schema.column(name)) for name in columns]

    def costs(self, costs: Costs) -> Sql:
        """Write each class's cost. A row with a blank or negative amount is refused."""
        entries = self.constant(costs.fixed)
        for position, column in costs.columns.items():
            amount = entries[position] = self._inputs.number(column)
            self._inputs.refuse(f"{amount} IS NULL", f"{amount} < 0")
        return entries

    def constant(self, value: float | Array) -> Sql:
        return list(map(self.dialect.literal, np.ravel(value).tolist()))

    def apply(self, function: str, *operands: Sql) -> Sql:
        form = f"({{}} {function} {{}})" if len(operands) == 2 else call(function, ["{}"])
        return _each(_FORMS.get(function, form).format, *operands)

    def unchecked(self, operator: str, left: Sql, right: Sql) -> Sql:
        return _each(lambda a, b: self.dialect.unchecked(a, operator, b), left, right)

    def clip(self, value: Sql, low: float, high: float) -> Sql:
        return [self.dialect.clamp(entry, low, high) for entry in value]

    def cases(self, *operands: Sql) -> Sql:
        def choose(*entries: str) -> str:
            """The entries are tests and their results in turn, and last the default."""
            branches = list(zip(entries[::2], entries[1::2], strict=False))
            return case(branches, entries[-1])

        return _each(choose, *operands)

    def bin(self, value: Sql, edges: Floats) -> Sql:
        return [self.dialect.bin_of(value[0], edges)]

    def match(self, value: Sql, bins: Mapping[Any, int], otherwise: int) -> Sql:
        dialect = self.dialect
        (number,) = value
        if len(bins) <= FEW_KEYS:
            branches = [(dialect.number(key), str(at)) for key, at in bins.items()]
            return [case(branches, str(otherwise), subject=number)]
        keys = np.array(sorted(bins), float)
        if (keys == keys.round()).all() and abs(keys).max() <= _LARGEST_WHOLE:
            is_whole = f"{number} = floor({number}) AND abs({number}) <= {_LARGEST_WHOLE}"
            digits = case([(is_whole, dialect.text(f"CAST({number} AS BIGINT)"))])
            by_digits = {str(int(key)): at for key, at in bins.items()}
            digits = self.steps.define("bins", "digits", digits)
            return [dialect.translate(digits, by_digits, otherwise)]
        # Engines spell fractions differently, so those are searched for by size.
        nearest = self.steps.define("bins", "nearest", dialect.bin_of(number, keys[1:]))
        is_key = f"{number} = {dialect.pick_exactly(keys, nearest)}"
        of_key = dialect.pick(np.array([bins[key] for key in keys.tolist()]), nearest)
        return [case([(is_key, of_key)], str(otherwise))]

    def pick(self, position: Sql, table: Array, exactly: bool) -> Sql:
        pick = self.dialect.pick_exactly if exactly else self.dialect.pick
        return [pick(column, position[0]) if column.any() else "0" for column in table.T]

    def dot(self, vector: Sql, matrix: Floats) -> Sql:
        def products(factors: Floats) -> Sql:
            used = np.flatnonzero(factors)
            return [f"{vector[at]} * {self.dialect.number(factors[at])}" for at in used]

        return [chain("+", products(factors) or ["0"]) for factors in matrix.T]

    def total(self, names: Sequence[str], *parts: Sql) -> Sql:
        def add(*entries: str) -> str:
            named = zip(names, entries, strict=True)
            return chain("+", [comment(name) + sql for name, sql in named if sql != "0"] or ["0"])

        return _each(add, *parts)

    def reduce(self, vector: Sql, how: str) -> Sql:
        if how == "sum":
            return [chain("+", vector)]
        greatest = self.dialect.greatest(vector)
        if how == "max":
            return [greatest]
        branches = [(entry, str(at)) for at, entry in enumerate(vector)]
        return [case(branches, subject=self.steps.define("bins", "greatest", greatest))]

    def named(self, value: Sql, stem: str, about: str | Sequence[str]) -> Sql:
        stage = _STAGES.get(stem, "bins")
        abouts = [about] if isinstance(about, str) else list(about)
        return _each(lambda sql, text: self.steps.define(stage, stem, sql, text), value, abouts)

    def refusing(self, value: Sql, condition: Sql) -> Sql:
        self._inputs.refuse(*condition)
        return value

    def any_of(self, tests: Sequence[Sql]) -> Sql:
        return [chain("OR", [test for (test,) in tests])]

    def average_softmax(
        self, average: Average, wanted: Sql, known: Sql, positions: list[Sql], unknown: list[Sql]
    ) -> Sql:
        rows = [position for (position,) in positions]
        flags = [flag for (flag,) in unknown]
        return averaged_odds(self.steps, average, wanted[0], known, rows, flags)

    def unless_refused(self, value: Sql) -> Sql:
        return self.cases([self._inputs.refused()], ["NULL"], value)
