"""Evidence that is looked up. In SQL, position 1 stands for no cell, and cells count from 2."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pusu.core.grids import Bins, CodeLayout, Contrast, Grid, GridLayout, Levels
from pusu.core.parsing.dates import MONTHS, WEEKDAYS
from pusu.core.terms import Lookup
from pusu.export.categories import cells_by_key, read_key
from pusu.export.dialect import chain
from pusu.export.inputs import Inputs
from pusu.export.layout import case

_NO_CELL, _FIRST = 1, 2


class SqlEvidence(NamedTuple):
    name: str
    by_class: list[str]  # empty where it is zero


def lookup_evidence(term: Lookup, inputs: Inputs) -> Iterator[SqlEvidence]:
    grid = term.layout
    assert isinstance(grid, GridLayout | CodeLayout)
    cells = _grid_cells(grid, inputs) if isinstance(grid, GridLayout) else _code_cells(grid, inputs)
    for part, (name, cell) in enumerate(zip(grid.parts, cells, strict=True)):
        table = np.vstack([term.table[-1], term.table[grid.span(part)]])
        yield SqlEvidence(
            name, [inputs.dialect.pick(own, cell) if own.any() else "" for own in table.T]
        )


def _code_cells(grid: CodeLayout, inputs: Inputs) -> list[str]:
    cells = []
    for name, size in zip(grid.names, grid.sizes, strict=True):
        code = inputs.number(name)
        inputs.refuse(f"{code} < 0")
        known = (f"{code} >= 0 AND {code} < {size}", f"{_FIRST} + CAST(floor({code}) AS INTEGER)")
        cells.append(inputs.steps.define("cells", "cell", case([known], str(_NO_CELL)), name))
    return cells


def _grid_cells(layout: GridLayout, inputs: Inputs) -> list[str]:
    dialect, define = inputs.dialect, inputs.steps.define
    fine = {
        k: define("cells", "cell", _axis_cell(a, inputs), a.name) for k, a in layout.axes.items()
    }

    def crossed(grid: Grid) -> str:
        sides, nowhere = [], -grid.size - _FIRST
        for at, axis in enumerate(grid.axes):
            coarse, stride = np.roll(layout.bin_maps[axis], 1), math.prod(grid.shape[at + 1 :])
            sides.append(
                dialect.pick(np.where(coarse < 0, nowhere, coarse * stride), fine[axis.key])
            )
        sql = dialect.greatest([chain("+", [str(_FIRST), *sides]), str(_NO_CELL)])
        return define("cells", "pair", sql, grid.name)

    return [crossed(g) if g.is_interaction else fine[g.axes[0].key] for g in layout.grids]


def _axis_cell(axis: Any, inputs: Inputs) -> str:
    dialect, feature = inputs.dialect, inputs.schema.features[axis.feature]
    if isinstance(axis, Bins):
        value = _contrast(axis, inputs) if isinstance(axis, Contrast) else None
        value, missing = value or inputs.number(feature.column), axis.missing_bin
        special = [
            (f"{value} = {dialect.number(code)}", str(_FIRST + axis.bin_of(code)))
            for code in axis.special
        ]
        present = case(special, dialect.bin_of(value, axis.edges, _FIRST))
    elif feature.part:
        value, missing = inputs.date_part(feature.column, feature.part), axis.missing_bin
        present = case(_part_cells(axis), str(_NO_CELL), subject=value)
    else:
        value = read_key(inputs, inputs.schema.column(feature.column), axis)
        missing, cells = axis.missing_bin, cells_by_key(axis, dialect.has_booleans)
        present = dialect.translate(value, {k: _FIRST + at for k, at in cells.items()}, _NO_CELL)
    return case([(f"{value} IS NULL", str(_FIRST + missing))], present)


def _part_cells(axis: Levels) -> list[tuple[str, str]]:
    numbers = {name: at for at, name in enumerate(MONTHS, 1)}
    numbers |= {name: at % 7 for at, name in enumerate(WEEKDAYS, 1)}
    return [(str(numbers.get(v, v)), str(_FIRST + at)) for v, at in axis.bin_by_value.items()]


def _contrast(axis: Contrast, inputs: Inputs) -> str:
    dialect, define = inputs.dialect, inputs.steps.define
    first, second = map(inputs.number, axis.features)
    codes = [(first, c) for c in axis.codes[0]] + [(second, c) for c in axis.codes[1]]
    if axis.operator == "/":
        codes.append((second, 0))
    else:
        scale = f"CAST({dialect.number(axis.scale)} AS DOUBLE PRECISION)"
        second = define("cells", "scaled", dialect.unchecked(second, "*", scale))
    gaps = [(f"{value} = {dialect.number(code)}", "NULL") for value, code in codes]
    return define("cells", "contrast", case(gaps, dialect.unchecked(first, axis.operator, second)))
