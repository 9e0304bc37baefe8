"""What a user may ask of a tuned model's shape: monotone columns, special values, few bins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Axis, Bins, Levels
from pusu.core.spelling import same_numbers
from pusu.core.wording import listed, some
from pusu.errors import DataError, notify
from pusu.io.names import find_name
from pusu.kernels.arrays import Floats, is_sparse
from pusu.tuned.binning import coarsen
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.merging import fewer_bins, grouped_levels, monotone_bins

_FIRST_BINS = 32  # of equal weight, from which a constrained number's bins are merged
_CLEAR_TREND = 4  # in standard deviations
_ROWS_TO_MERGE = 200  # in each: merging smaller bins by their labels would fit noise


def check_constraints(spec: ModelSpec, rows: LabelledBatch) -> ModelSpec:
    """Return the spec with its constraints under the schema's names, and its event fixed."""
    schema = spec.schema
    settings = spec.settings

    def number(name: str, constraint: str) -> str:
        column = find_name(name, schema.names, schema.target.keep_case, f"{constraint}: the table")
        if (kind := schema.column(column).kind) != "number":
            reading = "is ignored" if kind == "ignore" else f"is read as a {kind}"
            raise DataError(
                f"column {column!r} {reading}, but only a number can be given --{constraint}. "
                f"Leave that out or, if it holds numbers, give --column {column}=number."
            )
        return column

    monotone = {number(name, "monotone"): sign for name, sign in settings.monotone.items()}
    special = {number(name, "special"): codes for name, codes in settings.special.items()}
    if is_sparse(rows.batch.block) and (monotone or special or settings.max_columns):
        raise DataError("a sparse matrix is read as counts. To constrain columns, pass it dense.")
    for name, codes in special.items():
        numbers = rows.batch.number(name)
        if absent := [code for code in codes if not np.isin(numbers, same_numbers(code)).any()]:
            shown = some([f"{code:.15g}" for code in absent])
            notify(
                f"The special value {shown} never occurs in {name!r}. "
                "It gives no evidence until the model has learned rows that hold it."
            )
    if monotone:
        check_two_classes(spec)
        # The rarer class might change with an update, and the constraint must not turn with it.
        settings = replace(settings, event=spec.event(rows.labels.totals))
    return spec._replace(settings=replace(settings, monotone=monotone, special=special))


def check_two_classes(spec: ModelSpec) -> None:
    """Refuse a monotone constraint unless there are exactly two classes."""
    if spec.settings.monotone and len(spec.classes) != 2:
        raise DataError(
            f"monotone needs two classes, but {spec.schema.target.name!r} has "
            f"{len(spec.classes):,}: {listed(spec.classes)}. Leave it out, or join classes."
        )


def directions_of(spec: ModelSpec, terms: list[CountedGrid], unit: float) -> dict[str, int]:
    """Return 1 for each column with which the last class must not fall, and -1 for the reverse."""
    directions = {}
    for term in terms:
        (axis,) = term.grid.axes
        if (sign := spec.settings.monotone.get(axis.feature)) is None or len(term.counts) != 2:
            continue
        assert isinstance(axis, Bins)
        first, last = term.counts[:, : axis.ranges] * unit
        pairs = first.sum() * last.sum()
        excess = last @ (first.cumsum() - first / 2) - pairs / 2  # of Mann and Whitney's U
        if isinstance(sign, str):
            directions[axis.feature] = 1 if excess >= 0 else -1
            continue
        directions[axis.feature] = sign if spec.settings.event == spec.classes[1] else -sign
        deviation = np.sqrt(pairs * (first.sum() + last.sum() + 1) / 12)
        if directions[axis.feature] * excess < -_CLEAR_TREND * deviation:
            trend, asked = ("falls", "up") if sign > 0 else ("rises", "down")
            notify(
                f"The rate of {spec.settings.event!r} {trend} with {axis.feature!r}, against "
                f"monotone={asked}, so the model can make little use of that column. Check the "
                "direction and the event."
            )
    return directions


def constrained_axis(term: CountedGrid, unit: float, direction: int, most: int | None) -> Axis:
    """Return the term's axis with bins of monotone risk, if it has a direction, and few enough."""
    (fine,) = term.grid.axes

    def counts_on(axis: Axis) -> Floats:
        counts = np.zeros((axis.size, len(term.counts)))
        np.add.at(counts, fine.bins_in(axis), term.counts.T * unit)
        return counts

    if isinstance(fine, Levels):
        return grouped_levels(fine, counts_on(fine), most) if most else fine
    assert isinstance(fine, Bins)
    if not direction and fine.ranges <= (most or fine.ranges):
        return fine
    first = np.clip(
        term.counts.sum() * unit / _ROWS_TO_MERGE, most or 8, max(_FIRST_BINS, most or 0)
    )
    axis = coarsen(fine, term.counts.sum(axis=0), int(first))
    assert isinstance(axis, Bins)
    if direction:
        axis = monotone_bins(axis, counts_on(axis), direction)
    return fewer_bins(axis, counts_on(axis), most) if most else axis
