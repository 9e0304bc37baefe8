"""Exact values: of a number that is really a code, and of several codes together."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.formula import Formula, apply, cases, numbers
from pusu.core.grids.axes import Axis, Levels
from pusu.core.grids.scale import MISSING, Scale, date_of_days
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.kernels import RowCross, loops
from pusu.kernels.arrays import Array, Codes, Flags, Floats, Keys

_LARGEST_CODE = 10**15  # a float holds every whole number up to this


def _positions(ordered: Array, wanted: Array) -> Codes:
    """Return where each wanted value is in a sorted array, or -1 if it is not there."""
    if not len(ordered):
        return np.full(len(wanted), -1, np.int32)
    positions = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1).astype(np.int32)
    positions[ordered[positions] != wanted] = -1
    return positions


@record("values")
class Values(Axis):
    """A bin for each of a number's `values`, in rising order, and then one for missing."""

    values: Floats

    @property
    def size(self) -> int:
        return len(self.values) + 1

    @property
    def missing_bin(self) -> int:
        return len(self.values)

    @cached_property
    def bin_by_value(self) -> dict[float, int]:
        return {number: at for at, number in enumerate(self.values.tolist())}

    def describe(self, schema: Schema) -> Scale:
        spell = date_of_days if self.form(schema) == "date" else "{:.15g}".format
        return Scale(self.name, [*map(spell, self.values.tolist()), MISSING])

    def _bins_of(self, values: Floats) -> Codes:
        bins = _positions(self.values, values)
        bins[np.isnan(values)] = self.missing_bin
        return bins

    def fill(self, batch: Batch, bins: Codes) -> None:
        bins[:] = self._bins_of(batch.number(self.feature))

    def bin_of(self, value: float) -> int:
        return int(self._bins_of(np.array([value], np.float64))[0])

    def bins_in(self, other: Values) -> Codes:
        return other._bins_of(np.append(self.values, np.nan))

    def of_batch(self, batch: Batch) -> Self:
        values = np.unique(batch.number(self.feature))
        return replace(self, values=values[np.isfinite(values)])

    def union(self, other: Values) -> Self:
        values = np.union1d(self.values, other.values)
        return self if len(values) == len(self.values) else replace(self, values=values)

    def keeping(self, bins: Flags) -> Self:
        kept = bins[:-1]
        return self if kept.all() else replace(self, values=self.values[kept])

    def formula(self) -> Formula:
        value = numbers(self.feature)
        present = value.match(self.bin_by_value, self.size)
        return cases([(value.is_missing(), self.missing_bin)], present)


@record("cross")
class Cross(Axis):
    """A bin for each combination of values that has occurred, such as carrier UA on route 17.

    Any other combination has no bin. With one side, these are the exact values of a number.
    """

    sides: tuple[Levels | Values, ...]
    cells: Codes  # bins by sides: each bin's place on each side, in the order of `_keys`

    @classmethod
    def of_sides(cls, sides: Sequence[Levels | Values]) -> Cross:
        """Return a cross that has met no row yet."""
        return cls(sides[0].feature, tuple(sides), np.zeros((0, len(sides)), np.int32))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(side.feature for side in self.sides)

    @property
    def key(self) -> Hashable:
        return "=", *self.features

    @property
    def name(self) -> str:
        return " & ".join(self.features) if len(self.sides) > 1 else f"{self.feature} (exact)"

    @property
    def size(self) -> int:
        return len(self.cells)

    @property
    def missing_bin(self) -> int:
        return -1  # a blank is a value on each side

    def describe(self, schema: Schema) -> Scale:
        labels = [np.array(side.describe(schema).labels, object) for side in self.sides]
        by_side = [of_side[places] for of_side, places in zip(labels, self.cells.T, strict=True)]
        return Scale(self.name, [" & ".join(values) for values in zip(*by_side, strict=True)])

    @cached_property
    def _bases(self) -> Keys:
        return np.array([(side.size + 1) | 1 for side in self.sides], np.uint64)

    def _keys(self, places: Array) -> Keys:
        """Return a number for each combination. `places` is sides by combinations.

        The places are its digits. Bases are odd, so that a number past 64 bits wraps as a hash.
        """
        keys = np.zeros(places.shape[1], np.uint64)
        for base, on_side in zip(self._bases, places, strict=True):
            keys *= base
            keys += (on_side + 1).astype(np.uint64)  # -1, for no bin, is a digit that no cell has
        return keys

    @cached_property
    def _cell_keys(self) -> Keys:
        return self._keys(self.cells.T)

    def _places(self, batch: Batch) -> Codes:
        """Return each row's bin on each side, as sides by rows."""
        places = np.empty((len(self.sides), batch.rows), np.int32)
        for side, on_side in zip(self.sides, places, strict=True):
            side.fill(batch, on_side)
        return places

    def _places_on(self, sides: Sequence[Levels | Values]) -> Codes:
        """Return each bin's place on other sides of the same features, as sides by bins."""
        moves = [own.bins_in(other) for own, other in zip(self.sides, sides, strict=True)]  # type: ignore[arg-type]
        return np.array([move[places] for move, places in zip(moves, self.cells.T, strict=True)])

    def _holding(self, places: Codes) -> Self:
        """Return a cross of the same sides, with a bin for each of these combinations."""
        places = places[:, (places >= 0).all(axis=0)]
        _, firsts = np.unique(self._keys(places), return_index=True)
        return replace(self, cells=np.ascontiguousarray(places.T[firsts]))

    def fill(self, batch: Batch, bins: Codes) -> None:
        bins[:] = loops.find_keys(self._cell_keys, self._keys(self._places(batch)))

    def bin_of(self, value: Sequence[Any]) -> int:
        places = [[side.bin_of(cell)] for side, cell in zip(self.sides, value, strict=True)]
        return int(_positions(self._cell_keys, self._keys(np.array(places)))[0])

    def bin_of_row(self, row: Row) -> int:
        return self.bin_of([row[feature] for feature in self.features])

    def bins_in(self, other: Cross) -> Codes:
        if other is self:
            return np.arange(self.size, dtype=np.int32)
        keys = other._keys(self._places_on(other.sides))
        return loops.find_keys(other._cell_keys, keys).astype(np.int32)

    def of_batch(self, batch: Batch) -> Self:
        cross = replace(self, sides=tuple(side.of_batch(batch) for side in self.sides))
        return cross._holding(cross._places(batch))

    def union(self, other: Cross) -> Self:
        if (other.bins_in(self) >= 0).all():
            return self
        sides = tuple(a.union(b) for a, b in zip(self.sides, other.sides, strict=True))  # type: ignore[arg-type]
        places = np.hstack([self._places_on(sides), other._places_on(sides)])
        return replace(self, sides=sides)._holding(places)

    def keeping(self, bins: Flags) -> Self:
        if bins.all():
            return self
        kept = replace(self, cells=self.cells[bins])
        sides = tuple(
            side.keeping(np.bincount(places, minlength=side.size) > 0)
            for side, places in zip(self.sides, kept.cells.T, strict=True)
        )
        return replace(self, sides=sides)._holding(kept._places_on(sides))

    def for_one_row(self) -> RowCross:
        """Describe the cross to the compiled scorer of one row."""
        places = tuple({**side.bin_by_value, None: side.missing_bin} for side in self.sides)
        return RowCross(self.features, places, self._bases, self._cell_keys)

    def formula(self) -> Formula:
        """Join the sides' places as the digits of a code, and look that up."""
        first, *others = (side.formula().named("place", side.name) for side in self.sides)
        code = apply("double", first)  # an engine's integers may have only 32 bits
        codes = self.cells[:, 0].astype(np.int64)
        limit = self.sides[0].size + 1
        for side, place, places in zip(self.sides[1:], others, self.cells.T[1:], strict=True):
            base = side.size + 1
            if limit * base > _LARGEST_CODE:  # so go on from its rank among those that occur
                distinct, codes = np.unique(codes, return_inverse=True)
                code = apply("double", _rank_among(distinct, code))
                limit = len(distinct) + 1
            code = code * base + place
            codes = codes * base + places
            limit *= base
        return _rank_among(codes, code)


def _rank_among(codes: Array, code: Formula) -> Formula:
    """Describe the position of a code among these, or their number if it is none of them."""
    ranks = {known: rank for rank, known in enumerate(codes.tolist())}
    return code.named("code").match(ranks, len(codes))
