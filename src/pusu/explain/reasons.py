"""A row's reasons: as objects, or as the columns of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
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

_AND_MORE = " and more"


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
    and_more : bool
        Whether the odds are also those of the rest of that text: all that no other reason names.
    """

    name: str
    value: Any
    odds: float
    is_word: bool = False
    and_more: bool = False

    @property
    def fact(self) -> str:
        """What the row holds, in words."""
        if not self.is_word:
            return f"{self.name} = {show_value(self.value)}"
        return f'{self.name} has "{self.value}"' + _AND_MORE * self.and_more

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
        """Yield each variable with the reasons that show it, and its position in their values.

        A reason is known by its place in `ids.ravel()`.
        """
        ids = self.ids.ravel()
        used = np.flatnonzero(np.bincount(ids + 1)[1:]).tolist()
        variables = {each.key: each for at in used for each in self.subjects[at].variables}
        numbers = {key: number for number, key in enumerate(variables, 1)}

        # The numbers of each subject's variables. The last row is for no subject, and 0 for none.
        shape = len(self.subjects) + 1, self._width
        by_subject = np.zeros(shape, np.min_scalar_type(len(numbers)))
        for at in used:
            own = [numbers[variable.key] for variable in self.subjects[at].variables]
            by_subject[at, : len(own)] = own

        by_place = by_subject[ids].ravel()
        ends = np.cumsum(np.bincount(by_place, minlength=1))
        by_variable = np.split(np.argsort(by_place, kind="stable"), ends)[1:]
        for variable, places in zip(variables.values(), by_variable, strict=False):
            yield variable, *np.divmod(places, self._width)

    @cached_property
    def _width(self) -> int:
        """The most variables that one reason shows."""
        return max([1, *(len(subject.variables) for subject in self.subjects)])

    def by_row(self) -> list[list[Reason]]:
        ranks = self.ids.shape[1]
        values = np.full((self.ids.size, self._width), None)
        for variable, places, positions in self._places():
            cells = values_of(variable, self.schema, self.batch, places // ranks)
            values[places, positions] = np.array(cells, object)

        by_row: list[list[Reason]] = [[] for _ in self.ids]
        for place in np.flatnonzero(self.ids.ravel() >= 0).tolist():
            subject = self.subjects[int(self.ids.flat[place])]
            value = _value_of(subject, values[place])
            odds = float(self.odds.flat[place])
            reason = Reason(subject.name, value, odds, subject.word is not None, subject.and_more)
            by_row[place // ranks].append(reason)
        return by_row

    def _value_texts(self) -> pl.Series:
        """Return the values of each reason as one text, which is empty for a word."""
        import polars as pl

        pieces = [text_series([None])]
        count = 1
        index = np.zeros((self._width, self.ids.size), np.uint32)  # into all the pieces
        for variable, places, positions in self._places():
            rows = places // self.ids.shape[1]
            pieces.append(value_series(variable, self.schema, self.batch, rows))
            index[positions, places] = count + np.arange(len(rows))
            count += len(rows)
        texts = pl.concat(pieces, rechunk=True)
        joined = pl.concat_str(map(texts.gather, index), separator=", ", ignore_nulls=True)
        return pl.select(joined).to_series()

    def _frame(self) -> pl.DataFrame:
        """Return a row for each place in `ids.ravel()`: its text, column, value and odds."""
        import polars as pl

        def of_subjects(describe: Callable[[Subject], str]) -> pl.Series:
            return text_series([*map(describe, self.subjects), None]).gather(self.ids.ravel())

        def opening_of(subject: Subject) -> str:
            return subject.name + (' has "' if subject.word else " = ")

        def closing_of(subject: Subject) -> str:
            quote = '"' if subject.word else ""
            return f"{quote}{_AND_MORE * subject.and_more}: odds x "

        missing = show_value(None)
        value = self._value_texts()
        if any(subject.word or subject.unit for subject in self.subjects):
            ending = of_subjects(lambda subject: subject.word or subject.unit)
            value = (value + ending).zip_with(value != missing, value)
        opening = of_subjects(opening_of)
        odds = self.odds.ravel()
        return pl.select(
            text=pl.concat_str(opening, value, of_subjects(closing_of), odds_series(odds)),
            column=of_subjects(lambda subject: subject.name),
            value=pl.when(opening.is_not_null() & (value != missing)).then(value),
            odds=pl.when(opening.is_not_null()).then(pl.Series(odds)),
        )

    def columns(self) -> dict[str, Any]:
        """Return `reason_1`... as `str(reason)`, and then each reason's column, value and odds."""
        frame = self._frame()
        ranks = self.ids.shape[1]
        texts = {}
        details: dict[str, Any] = {}
        for rank in range(self.most):
            name = f"reason_{rank + 1}"
            if rank < ranks:
                of_rank = frame.gather_every(ranks, rank)
            else:
                of_rank = frame.clear(self.batch.rows)
            texts[name] = of_rank["text"]
            details |= {f"{name}_{part}": of_rank[part] for part in ("column", "value", "odds")}
        return texts | details


def _value_of(subject: Subject, values: Sequence[Any]) -> Any:
    """Return a reason's value, given those of its subject's variables."""
    if subject.word is not None:
        return subject.word
    if len(subject.variables) > 1:
        return tuple(values[: len(subject.variables)])
    if subject.unit and values[0]:
        return f"{values[0]}{subject.unit}"
    return values[0]
