"""What a mistake costs: a number for each class, or a column with each row's amount."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.schema import Column, Label
from pusu.errors import DataError
from pusu.io.names import match_names
from pusu.io.table import Table
from pusu.kernels.arrays import Floats
from pusu.metrics.decisions import cost_vector
from pusu.preprocessing.weights import read_amounts

# As a user gives them: by class, a number or the name of a column.
GivenCosts: TypeAlias = Mapping[Label, float | str] | None


@dataclass(frozen=True)
class Costs:
    """The cost of getting one row of each class wrong."""

    fixed: Floats  # by class; 1 for a class that has a column
    columns: Mapping[int, Column]  # of amounts, by the position of their class

    @classmethod
    def of(cls, given: GivenCosts, fitted: Fitted) -> Costs | None:
        """Check a user's costs against a model. A class that is left out costs 1."""
        if given is None:
            return None
        names = {}
        numbers = given
        if hasattr(given, "items"):
            names = {label: cost for label, cost in given.items() if isinstance(cost, str)}
            numbers = {**given, **dict.fromkeys(names, 1.0)}
        fixed = cost_vector(numbers, fitted.classes)
        columns = {
            fitted.classes.index(label): _column_of_amounts(name, fitted)
            for label, name in names.items()
        }
        return cls(fixed, columns)

    @property
    def names(self) -> list[str]:
        """The columns that a table must hold."""
        return list(dict.fromkeys(column.name for column in self.columns.values()))

    @property
    def by_class(self) -> Floats | None:
        """The costs that all rows share, or None where each row has its own."""
        return None if self.columns else self.fixed

    @property
    def as_given(self) -> tuple[float | str, ...]:
        """For each class, its number or the name of its column."""
        names = {position: column.name for position, column in self.columns.items()}
        return tuple(names.get(position, cost) for position, cost in enumerate(self.fixed.tolist()))

    def acted_on(self, event: int | None) -> int | None:
        """Return the class whose gain is told: the event, or else the first with amounts."""
        return next(iter(self.columns), None) if event is None else event

    def read(self, table: Table) -> Floats:
        """Return the costs of these rows, as rows by classes."""
        shape = (table.rows, len(self.fixed))
        if not self.columns:
            return np.broadcast_to(self.fixed, shape)
        costs = np.full(shape, self.fixed)
        for position, column in self.columns.items():
            costs[:, position] = read_amounts(table, column)
        return costs


def _column_of_amounts(name: str, fitted: Fitted) -> Column:
    """Return how to read a column: as the model does, if it is one of the model's numbers."""
    schema = fitted.schema
    known = match_names([name], schema.names, schema.target.keep_case)
    if name not in known:
        return Column(name)
    column = schema.column(known[name])
    if column.kind == "date":
        raise DataError(f"a cost must be an amount, but column {column.name!r} holds dates.")
    return column if column.kind == "number" else Column(column.name)
