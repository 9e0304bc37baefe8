"""Evidence that is looked up. In SQL, position 1 stands for no cell, and cells count from 2."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis, Bins, CodeGrid, Grid, Levels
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
    grid = term.grid
    assert isinstance(grid, Grid | CodeGrid)
    cells = _grid_cells(grid, inputs) if isinstance(grid, Grid) else _code_cells(grid, inputs)
    for part, (name, cell) in enumerate(zip(grid.parts, cells, strict=True)):
        table = np.vstack([term.table[-1], term.table[grid.span(part)]])
        yield SqlEvidence(
            name, [inputs.dialect.pick(own, cell) if own.any() else "" for own in table.T]
        )


def _code_cells(grid: CodeGrid, inputs: Inputs) -> list[str]:
    cells = []
    for name, size in zip(grid.names, grid.sizes, strict=True):
        code = inputs.number(name)
        inputs.refuse(f"{code} < 0")
        known = (f"{code} >= 0 AND {code} < {size}", f"{_FIRST} + CAST(floor({code}) AS INTEGER)")
        cells.append(inputs.steps.define("cells", "cell", case([known], str(_NO_CELL)), name))
    return cells


def _grid_cells(grid: Grid, inputs: Inputs) -> list[str]:
    dialect, define = inputs.dialect, inputs.steps.define
    cells = [define("cells", "cell", _axis_cell(axis, inputs), axis.feature) for axis in grid.axes]
    for pair in grid.pairs:
        sides, nowhere = [], -pair.size - _FIRST
        for side, stride in ((pair.first, pair.second.size), (pair.second, 1)):
            at = grid.positions[side.feature]
            coarse = np.append(-1, grid.axes[at].cells_in(side))
            sides.append(dialect.pick(np.where(coarse < 0, nowhere, coarse * stride), cells[at]))
        crossed = dialect.greatest([chain("+", [str(_FIRST), *sides]), str(_NO_CELL)])
        cells.append(define("cells", "pair", crossed, pair.name))
    return cells


def _axis_cell(axis: Axis, inputs: Inputs) -> str:
    dialect, feature = inputs.dialect, inputs.schema.features[axis.feature]
    if isinstance(axis, Bins):
        value, missing = inputs.number(feature.column), axis.size - 1
        present = dialect.bin_of(value, axis.edges, _FIRST)
    elif feature.part:
        value, missing = inputs.date_part(feature.column, feature.part), axis.cell_of(None)
        present = case(_part_cells(axis), str(_NO_CELL), subject=value)
    else:
        value = read_key(inputs, inputs.schema.column(feature.column), axis)
        missing, cells = axis.cell_of(None), cells_by_key(axis, dialect.has_booleans)
        present = dialect.translate(value, {k: _FIRST + at for k, at in cells.items()}, _NO_CELL)
    return case([(f"{value} IS NULL", str(_FIRST + missing))], present)


def _part_cells(axis: Levels) -> list[tuple[str, str]]:
    numbers = {name: at for at, name in enumerate(MONTHS, 1)}
    numbers |= {name: at % 7 for at, name in enumerate(WEEKDAYS, 1)}
    return [(str(numbers.get(own, own)), str(at)) for at, own in enumerate(axis.values, _FIRST)]
