"""Parting rows into segments, by the values of some columns or by bands of their numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.grids.scale import date_of_days, range_labels
from pusu.core.schema import Column, Schema
from pusu.core.spelling import spell
from pusu.core.wording import listed
from pusu.errors import DataError, quietly
from pusu.io import Source, Table
from pusu.io.cells import recode
from pusu.io.names import match_names
from pusu.kernels.arrays import Floats, Indices
from pusu.metrics.sample import Reservoir
from pusu.preprocessing import infer_columns, raw_labels, read_batch

MOST_SEGMENTS = 100
_MOST_VALUES = 20  # of a number whose every value is a segment
_BANDS = 5
_SAMPLED_ROWS = 20_000  # from which the bands are cut
_BLANK = "(blank)"

Segment: TypeAlias = tuple[str, ...]  # a value or a band of each column


def spelled_column(table: Table, batch: Batch, name: str) -> Coded:
    """Return a column as strings: as the model reads it, if that is as a category."""
    read = batch.features.get(name)
    if isinstance(read, Coded):
        return read
    raw = raw_labels(table, name)
    return recode(raw, [spell(value) for value in raw.values])


@dataclass(frozen=True)
class _Bands:
    """Ranges of a number or a date that hold about equally many rows."""

    column: Column
    edges: Floats

    @classmethod
    def of(cls, column: Column, values: Floats) -> _Bands | None:
        values = values[np.isfinite(values)]
        if len(np.unique(values)) <= _MOST_VALUES:
            return None
        cuts = np.unique(np.quantile(values, np.arange(1, _BANDS) / _BANDS, method="higher"))
        cuts = cuts[cuts > values.min()]
        if not len(cuts):  # nearly all rows have the lowest value
            cuts = np.array([values[values > values.min()].min()])
        return cls(column, _rounded(cuts, np.diff(np.r_[values.min(), cuts]).min(), column))

    @property
    def labels(self) -> list[str]:
        write = date_of_days if self.column.kind == "date" else spell
        return range_labels([write(edge) for edge in self.edges.tolist()])

    def read(self, table: Table) -> Coded:
        values = _numbers(table, self.column)
        bands = np.where(np.isnan(values), -1, np.searchsorted(self.edges, values, "right"))
        return Coded(bands.astype(np.int32), self.labels)


def _rounded(cuts: Floats, narrowest: float, column: Column) -> Floats:
    """Round the cuts to the first digit of the narrowest band's width, so that they read well."""
    decimals = -int(np.floor(np.log10(narrowest / 2)))
    if column.kind == "date":
        decimals = max(decimals, 0)
    return np.unique([round(cut, decimals) for cut in cuts.tolist()])


def _numbers(table: Table, column: Column) -> Floats:
    schema = Schema((column.name,), {column.name: column})
    return read_batch(table.select([column.name]), schema, learning=False).number(column.name)


def _bands_of(name: str, schema: Schema, source: Source) -> _Bands | None:
    """Cut a column of many numbers or dates, by a sample of all of its rows."""
    known = match_names([name], schema.names).get(name)
    column = None if known is None else schema.column(known)
    sample = Reservoir(_SAMPLED_ROWS)
    for table in source.tables(schema, [name]):
        if column is None or column.kind == "ignore":
            column = infer_columns(table.select([name])[:_SAMPLED_ROWS]).get(name, Column(name))
        if column.kind not in ("number", "date") or not table.rows:
            return None
        sample.add(_numbers(table, column))
    return None if column is None else _Bands.of(column, sample.result()[0])


class Segmenter:
    """Tells each row's segment."""

    def __init__(self, names: Sequence[str], schema: Schema, source: Source) -> None:
        self.names = tuple(names)
        with quietly():
            self._bands = [_bands_of(name, schema, source) for name in names]
        self._seen: set[Segment] = set()

    def columns(self, table: Table, batch: Batch) -> list[Coded]:
        return [
            spelled_column(table, batch, name) if bands is None else bands.read(table)
            for name, bands in zip(self.names, self._bands, strict=True)
        ]

    def members(self, columns: list[Coded], rows: slice) -> Iterator[tuple[Segment, Indices]]:
        """Yield each segment among these rows, with the positions of its own."""
        if not columns:
            return
        codes = [column.codes[rows] for column in columns]
        places = np.zeros(len(codes[0]), np.int64)
        for column, own in zip(columns, codes, strict=True):
            crossed = places * (len(column.values) + 1) + own + 1
            _, firsts, places = np.unique(crossed, return_index=True, return_inverse=True)
        for place, row in enumerate(firsts):
            segment = tuple(
                _BLANK if own[row] < 0 else column.values[own[row]]
                for column, own in zip(columns, codes, strict=True)
            )
            self._seen.add(segment)
            if len(self._seen) > MOST_SEGMENTS:
                raise DataError(
                    f"the rows have over {MOST_SEGMENTS} values of {listed(self.names)}, too many "
                    "to judge apart. Name a column that puts them in a few groups."
                )
            yield segment, np.flatnonzero(places == place)

    def rank(self, segment: Segment) -> list[int]:
        """Return a key that puts bands in their own order, with the blanks last."""
        return [
            [*bands.labels, _BLANK].index(value)
            for value, bands in zip(segment, self._bands, strict=True)
            if bands is not None
        ]
