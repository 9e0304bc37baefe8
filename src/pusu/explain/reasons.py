"""The few terms, columns or words that moved each row most."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Variable
from pusu.core.schema import Feature, Label, Schema
from pusu.core.terms import Words
from pusu.core.terms.description import RULED_OUT
from pusu.core.text import Bag, Text, show_token
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.explain.evidence import (
    Part,
    against_typical,
    evidence_chunks,
    log_baseline,
    parts_of,
    raw_evidence,
)
from pusu.explain.values import (
    odds_series,
    show_odds,
    show_value,
    text_series,
    value_series,
    values_of,
)
from pusu.kernels import map_threads
from pusu.kernels.arrays import Array, Floats, Indices, log_sum_exp, softmax, starts_of

if TYPE_CHECKING:
    import polars as pl

_NO_BEARING = 0.005  # in log odds: any less would be shown as x 1.00
_MODERATE = 300  # evidence whose exponential is far from overflow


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


class Subject(NamedTuple):
    """What a reason can be about, in any row: some variables, or one word."""

    name: str
    variables: tuple[Variable, ...] = ()
    word: str | None = None
    unit: str = ""  # follows the value


@dataclass(frozen=True)
class RankedReasons:
    """The reasons of a batch as arrays of rows by ranks."""

    schema: Schema
    batch: Batch
    subjects: Sequence[Subject]
    ids: Indices  # positions in `subjects`; -1 where a row has no more reasons
    odds: Floats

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

    @property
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

    def columns(self, ranks: int) -> dict[str, Any]:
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
            for at in range(ranks)
        }
        return {name: rank["text"] for name, rank in by_rank.items()} | {
            f"{name}_{field}": rank[field]
            for name, rank in by_rank.items()
            for field in ("column", "value", "odds")
        }


class Reasoner:
    """Ranks what moved each row: terms for or against a class, or columns `toward` one."""

    def __init__(self, fitted: Fitted, most: int, toward: Label | None = None) -> None:
        if not isinstance(most, int | np.integer) or most < 0:
            raise DataError(
                f"the number of reasons must be a whole number of 0 or more, not {most!r}."
            )
        self.fitted, self.most = fitted, most
        self.toward = None if toward is None else _position(toward, fitted.classes)
        parts, starts = parts_of(fitted), starts_of([len(term.parts) for term in fitted.terms])
        terms = zip(starts.tolist(), fitted.terms, strict=False)
        self._texts = {at: term for at, term in terms if isinstance(term, Words)}
        # A text's words are reasons by themselves, and its part is left with its length.
        for at in self._texts:
            length = Feature(parts[at].name, "number", "length").name
            parts[at] = Part(length, (Variable(length),) * (length in fitted.schema.features))
        self._parts = len(parts)
        self._subjects, self._shares = [Subject(*part) for part in parts], None
        if toward is not None:
            self._subjects, self._shares = _by_column(parts, fitted.schema)

    def __call__(self, batch: Batch, decided: Indices) -> RankedReasons:
        """Without `toward`, a row's reasons are about its `decided` class."""
        fitted = self.fitted
        classes = decided if self.toward is None else np.full(batch.rows, self.toward)
        chunks = evidence_chunks(batch.rows, self._parts, len(fitted.classes))
        found = map_threads(lambda rows: self._ranked(batch[rows], classes[rows]), chunks)
        ids, log_odds, words = map(np.concatenate, zip(*found, strict=True))
        subjects = list(self._subjects)
        by_text = [ids == len(subjects) + at for at in range(len(self._texts))]
        for term, reasons in zip(self._texts.values(), by_text, strict=True):
            distinct, places = np.unique(words[reasons], return_inverse=True)
            ids[reasons] = len(subjects) + places
            subjects += [_word_subject(term, show_token(word)) for word in distinct.tolist()]
        with np.errstate(over="ignore"):
            return RankedReasons(fitted.schema, batch, subjects, ids, np.exp(log_odds))

    def _strengths(self, log_odds: Floats) -> Floats:
        return np.abs(log_odds) if self.toward is None else log_odds.copy()

    def _evidence(self, batch: Batch, baseline: Floats) -> tuple[Floats, Floats]:
        """Return the parts' evidence, and the rows' totals, which matter only past two classes."""
        if len(baseline) == 2:
            totals = np.zeros((batch.rows, 2))
            if self._parts == len(self._texts):  # then nothing needs the texts scored
                return np.zeros((batch.rows, self._parts, 2)), totals
            return raw_evidence(self.fitted, batch), totals
        evidence = raw_evidence(self.fitted, batch)
        if evidence.min(initial=0) == -np.inf:  # so that RULED_OUT means one thing in all parts
            evidence = against_typical(evidence, baseline)
        return evidence, baseline + np.ones(self._parts) @ _floored(evidence)

    def _ranked(self, batch: Batch, classes: Indices) -> tuple[Indices, Floats, Array]:
        """Return subjects, log odds and words by row and rank. Texts come after the subjects."""
        baseline = log_baseline(self.fitted)
        if np.isfinite(baseline).sum() < 2:  # no class has a rival
            nothing = np.zeros((batch.rows, 1))
            return np.full(nothing.shape, -1), nothing, nothing.astype("S1")
        evidence, totals = self._evidence(batch, baseline)
        bags = {at: term.source.bag(batch, spell=True) for at, term in self._texts.items()}
        for at, term in self._texts.items():
            evidence[:, at] = term.length_evidence(bags[at]) * isinstance(term.source, Text)
        if self._shares is not None:
            by_part = evidence.swapaxes(0, 1).reshape(self._parts, totals.size)
            evidence = (self._shares @ by_part).reshape(-1, *totals.shape).swapaxes(0, 1)
        log_odds = _log_odds(evidence, totals, classes)
        ids, log_odds = self._strongest(log_odds)
        words = np.zeros(ids.shape, "S1")
        for number, (at, term) in enumerate(self._texts.items(), len(self._subjects)):
            more_odds, more_words = self._strongest_words(term, bags[at], totals, classes)
            places, log_odds = self._strongest(np.hstack([log_odds, more_odds]))
            ids = np.hstack([ids, np.full(more_odds.shape, number)])
            ids = np.where(places < 0, -1, np.take_along_axis(ids, places, 1))
            words = np.take_along_axis(np.hstack([words, more_words]), places, 1)
        return ids, log_odds, words

    def _strongest(self, log_odds: Floats) -> tuple[Indices, Floats]:
        """Return the positions and log odds of each row's strongest; -1 and 0 past its last."""
        rows, ranks = np.arange(len(log_odds)), min(self.most, log_odds.shape[1])
        places, found = np.full((len(rows), ranks or 1), -1), np.zeros((len(rows), ranks or 1))
        strengths = self._strengths(log_odds)
        for rank in range(ranks):
            best = strengths.argmax(axis=1)
            if not (counts := strengths[rows, best] > _NO_BEARING).any():
                break
            places[:, rank] = np.where(counts, best, -1)
            found[:, rank] = np.where(counts, log_odds[rows, best], 0)
            strengths[rows, best] = 0
        return places, found

    def _strongest_words(
        self, term: Words, bag: Bag, totals: Floats, classes: Indices
    ) -> tuple[Floats, Array]:
        """Return the log odds and the spellings of each row's strongest words, by rank."""
        rows, spellings, evidence = term.by_word(bag)
        log_odds = _log_odds(evidence[:, None], totals[rows], classes[rows])[:, 0]
        strengths = self._strengths(log_odds)
        found = np.zeros((bag.rows, self.most))
        words = np.zeros(found.shape, spellings.dtype)
        for rank in range(self.most):
            tops = np.full(bag.rows, _NO_BEARING)
            np.maximum.at(tops, rows, strengths)
            if not len(best := np.flatnonzero(strengths == tops[rows])):
                break
            best = best[np.diff(rows[best], prepend=-1) > 0]
            found[rows[best], rank], words[rows[best], rank] = log_odds[best], spellings[best]
            strengths[best] = 0
        return found, words


def _word_subject(term: Words, word: str) -> Subject:
    if isinstance(term.source, Text):
        return Subject(term.source.name, word=word)
    name = term.source.names[int(word[1:])]
    return Subject(name, (Variable(name),))


def _position(label: Label, classes: Sequence[Label]) -> int:
    if not (isinstance(label, Hashable) and label in classes):
        raise DataError(f"toward is {shown(label)}, but the classes are {listed(classes, 10)}.")
    return classes.index(label)


def _by_column(parts: Sequence[Part], schema: Schema) -> tuple[list[Subject], Any]:
    """Return the columns, and as columns by parts their even shares in the parts that read them."""
    from scipy.sparse import csr_array

    positions: dict[str, int] = {}
    shares, columns, sources = [], [], []
    for at, part in enumerate(parts):
        names = dict.fromkeys(schema.features[name].column for name in part.features)
        columns += [positions.setdefault(name, len(positions)) for name in names]
        shares += [1 / len(names) for _ in names]
        sources += [at] * len(names)
    subjects = [
        Subject(column.name, (Variable(column.features[1].name),), unit=" characters")
        if column.kind == "text"
        else Subject(column.name, (Variable(column.name),))
        for column in map(schema.column, positions)
    ]
    return subjects, csr_array((shares, (columns, sources)), (len(subjects), len(parts)), float)


def _floored(evidence: Floats) -> Floats:
    if evidence.min(initial=0) > -np.inf:
        return evidence
    return np.where(np.isneginf(evidence), RULED_OUT, evidence)


@np.errstate(invalid="ignore")
def _log_odds(evidence: Floats, totals: Floats, classes: Indices) -> Floats:
    """Return what each piece of evidence adds to the log odds of its row's class, given the rest.

    That is e_c + log Σ q_k exp(-e_k), where q is the posterior among the rivals k of the class c.
    Shapes: evidence (rows, pieces, classes), totals (rows, classes), result (rows, pieces).
    """
    if totals.shape[1] == 2:
        found = evidence[..., 1] - evidence[..., 0]
        found *= 2.0 * classes[:, None] - 1
        return found if np.isfinite(found.sum()) else _or_zero(found)
    rows, rivals = np.arange(len(classes)), totals.copy()
    rivals[rows, classes] = -np.inf
    for_class = evidence[rows, :, classes]
    if evidence.min(initial=0) > -_MODERATE and evidence.max(initial=0) < _MODERATE:
        return for_class + np.log((np.exp(-evidence) @ softmax(rivals)[..., None])[..., 0])
    without = rivals[:, None] - _floored(evidence)
    return _or_zero(for_class - log_sum_exp(without - log_sum_exp(without) + evidence)[..., 0])


def _or_zero(log_odds: Floats) -> Floats:
    """Return 0 for NaN, which comes of evidence that rules out a class and all its rivals."""
    return np.nan_to_num(log_odds, posinf=np.inf, neginf=-np.inf)
