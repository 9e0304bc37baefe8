"""Scoring a clean row in one compiled call, for a model whose terms are all lookups."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from pusu.core.grids import Axis, Bins, Contrast, Cross, GridLayout, Levels
from pusu.core.marginals import Fence
from pusu.core.parsing.values import missing_numbers
from pusu.core.schema import Label, Schema
from pusu.core.terms import Lookup, Term
from pusu.kernels import RowCross, RowVariable, loops
from pusu.kernels.arrays import Floats

RowScorer: TypeAlias = Callable[[Any], dict[Label, float] | None]


def compile_row_scorer(
    schema: Schema,
    classes: tuple[Label, ...],
    baseline: Floats,
    terms: Sequence[Term],
    fences: Mapping[str, Fence] = MappingProxyType({}),
) -> RowScorer:
    """Return a function from a clean row to each class's probability, and from any other to None.

    A clean row is a dict of the schema's features. Each is blank, or a finite number that is no
    code and within its fence, or a category spelled as the model has it. Reading such a row would
    not change it, so the function takes a user's row as well as one that has been read.
    """
    match terms:
        case [Lookup(layout=GridLayout() as layout, table=table) as lookup]:
            axes = list(layout.axes.values())
            used = {axis.feature for axis in axes if axis.is_column}
            codes = _codes(schema, axes)
            variables = [_variable(axis, codes, fences) for axis in axes]
            for name, feature in schema.features.items():
                if name in used:
                    continue
                # No term reads it, but a row is clean only if this cell is too.
                variable = RowVariable(name, blank=0)
                if feature.kind == "number":
                    variable = variable._replace(edges=np.empty(0), unusual=codes[name])
                variables.append(variable)
            # A user's row has no key for the month of a date, and that is no blank.
            derived = tuple(name for name, feature in schema.features.items() if feature.part)
            return loops.RowScorer(
                tuple(variables),
                layout.crossing,
                layout.starts,
                table,
                baseline,
                classes,
                derived,
                lookup.averaging,
            ).score
    return _no_answer


def _no_answer(row: Any) -> None:
    return None


def _codes(schema: Schema, axes: Sequence[Axis]) -> dict[str, tuple[float, ...]]:
    """Return, for each feature, the numbers that stand for missing or have a bin to themselves."""
    codes = {
        name: tuple(missing_numbers(schema.column(feature.column).missing))
        for name, feature in schema.features.items()
    }
    for axis in axes:
        if isinstance(axis, Contrast):
            for name, values in zip(axis.features, axis.gaps, strict=True):
                codes[name] += tuple(values)
        elif isinstance(axis, Bins):
            codes[axis.feature] += tuple(axis.special_bins)
    return codes


def _variable(
    axis: Axis, codes: Mapping[str, tuple[float, ...]], fences: Mapping[str, Fence]
) -> RowVariable | RowCross:
    """Describe an axis to the compiled scorer."""
    if isinstance(axis, Cross):
        return axis.for_one_row()
    variable = RowVariable(axis.feature, blank=axis.missing_bin)
    if isinstance(axis, Levels):
        return variable._replace(levels=axis.bin_by_value)
    if isinstance(axis, Contrast):
        scale = None if axis.operator == "/" else axis.scale
        unusual = tuple(axis.special_bins)
        return variable._replace(edges=axis.edges, unusual=unusual, other=axis.other, scale=scale)
    assert isinstance(axis, Bins)
    if fence := fences.get(axis.feature):
        variable = variable._replace(bounds=(fence.low, fence.high))
    return variable._replace(edges=axis.edges, unusual=codes[axis.feature])
