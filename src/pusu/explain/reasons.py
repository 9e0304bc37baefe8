"""A row's reasons: as objects, or as the columns of a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pusu.core.batch import Batch
from pusu.core.grids import Variable
from pusu.core.schema import Schema
from pusu.explain.evidence import Subject
from pusu.explain.values import (
    odds_series,
    show_odds,
    show_value,
    text_series,
    value_series,
    values_of,
)
from pusu.kernels.arrays import Floats, Indices

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Reason:
    """One thing that moved a row's probabilities.

    Attributes
    ----------
    name : str
        A column, a ratio, a pair or a triple.
    value
        The row's value: None where it is missing, a tuple for a pair or a triple, and one word
        for a text.
    odds : float
        The factor on the odds of the class that is explained.
    is_word : bool
        Whether the value is a word of a text.
    """

    name: str
    value: Any
    odds: float
    is_word: bool = False

    @property
    def fact(self) -> str:
        told = f'has "{self.value}"' if self.is_word else f"= {show_value(self.value)}"
        return f"{self.name} {told}"

    def __str__(self) -> str:
        return f"{self.fact}: odds x {show_odds(self.odds)}"


@dataclass(frozen=True)
class RankedReasons:
    """The reasons of a batch as arrays of rows by ranks."""

    schema: Schema
    batch: Batch
    subjects: Sequence[Subject]
    ids: Indices  # positions in `subjects`; -1 where a row has no more reasons
    odds: Floats
    most: int  # the ranks that were asked for, which may be more than any row has

    def _places(self) -> Iterator[tuple[Variable, Indices, Indices]]:
        """Yield each variable with the reasons that show it, and its position in their values."""
        used = np.flatnonzero(np.bincount(self.ids.ravel() + 1)[1:]).tolist()
        variables = {v.key: v for at in used for v in self.subjects[at].variables}
        numbers = {key: number for number, key in enumerate(variables, 1)}
        table = np.zeros((len(self.subjects) + 1, self._width), np.min_scalar_type(len(numbers)))
        for at in used:
            named = [numbers[variable.key] for variable in self.subjects[at].variables]
            table[at, : len(named)] = named
        found = table[self.ids.ravel()].ravel()
        ends = np.cumsum(np.bincount(found, minlength=1))
        groups = np.split(np.argsort(found, kind="stable"), ends)[1:]
        for variable, places in zip(variables.values(), groups, strict=False):
            yield variable, *np.divmod(places, self._width)

    @cached_property
    def _width(self) -> int:
        return max([1, *(len(subject.variables) for subject in self.subjects)])

    def by_row(self) -> list[list[Reason]]:
        ranks, values = self.ids.shape[1], np.full((self.ids.size, self._width), None)
        for variable, reasons, positions in self._places():
            found = values_of(variable, self.schema, self.batch, reasons // ranks)
            values[reasons, positions] = np.array(found, object)
        by_row: list[list[Reason]] = [[] for _ in self.ids]
        for at, (number, odds) in enumerate(zip(self.ids.flat, self.odds.flat, strict=True)):
            if number >= 0:
                name, variables, word, unit = self.subjects[int(number)]
                value = tuple(values[at, : len(variables)]) if variables[1:] else values[at, 0]
                value = word if word is not None else f"{value}{unit}" if unit and value else value
                by_row[at // ranks].append(Reason(name, value, float(odds), word is not None))
        return by_row

    def _value_texts(self) -> pl.Series:
        """Return the values of each reason as one text, which is empty for a word."""
        import polars as pl

        pieces, count = [text_series([None])], 1
        index = np.zeros((self._width, self.ids.size), np.uint32)
        for variable, reasons, positions in self._places():
            rows = reasons // self.ids.shape[1]
            pieces.append(value_series(variable, self.schema, self.batch, rows))
            index[positions, reasons] = np.arange(count, count := count + len(rows))
        texts = pl.concat(pieces, rechunk=True)
        joined = pl.concat_str(map(texts.gather, index), separator=", ", ignore_nulls=True)
        return pl.select(joined).to_series()

    def columns(self) -> dict[str, Any]:
        """Return `reason_1`... as `str(reason)`, and then each reason's column, value and odds."""
        import polars as pl

        def of_subjects(texts: list[str]) -> pl.Series:
            return text_series([*texts, None]).gather(self.ids.ravel())

        subjects, missing = self.subjects, show_value(None)
        value = self._value_texts()
        if any(subject.word or subject.unit for subject in subjects):
            ending = of_subjects([subject.word or subject.unit for subject in subjects])
            value = (value + ending).zip_with(value != missing, value)
        opening = of_subjects([s.name + (' has "' if s.word else " = ") for s in subjects])
        closing = of_subjects(['": odds x ' if s.word else ": odds x " for s in subjects])
        odds = self.odds.ravel()
        frame = pl.select(
            text=pl.concat_str(opening, value, closing, odds_series(odds)),
            column=of_subjects([subject.name for subject in subjects]),
            value=pl.when(opening.is_not_null() & (value != missing)).then(value),
            odds=pl.when(opening.is_not_null()).then(pl.Series(odds)),
        )
        kept = self.ids.shape[1]
        by_rank = {
            f"reason_{at + 1}": frame.gather_every(kept, at)
            if at < kept
            else frame.clear(self.batch.rows)
            for at in range(self.most)
        }
        return {name: rank["text"] for name, rank in by_rank.items()} | {
            f"{name}_{field}": rank[field]
            for name, rank in by_rank.items()
            for field in ("column", "value", "odds")
        }
