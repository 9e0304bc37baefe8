"""Finding the few terms, columns or words that moved each row most."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Variable
from pusu.core.schema import Feature, Label, Schema
from pusu.core.terms import Words
from pusu.core.text import Text, TokenSource
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.explain.evidence import (
    Subject,
    against_typical,
    evidence_chunks,
    floored,
    log_baseline,
    log_odds_given_the_rest,
    parts_of,
    raw_evidence,
    shares_by_column,
    summed_by_column,
)
from pusu.explain.reasons import RankedReasons
from pusu.explain.words import strongest_words
from pusu.kernels import map_threads, row_chunks
from pusu.kernels.arrays import Array, Flags, Floats, Indices, starts_of

_NO_BEARING = 0.005  # in log odds: any less would be shown as x 1.00
_WORTH_SAYING = 0.05  # in log odds: less of a text may go unmentioned
_SENTENCE_MARKS = " .,;:!?\"'()。，、；：！？"


class _Candidates(NamedTuple):
    """What might be reasons. Each array is rows by candidates."""

    subjects: Indices  # a text's words have one subject, which comes after all the others
    log_odds: Floats
    priorities: Floats  # the highest are listed, and 0 never is
    words: Array  # their spellings
    and_more: Flags

    def take(self, places: Indices) -> _Candidates:
        taken: list[Array] = [np.take_along_axis(array, places, 1) for array in self]
        return _Candidates(*taken)


class _TextPieces(NamedTuple):
    """A text's strongest words and then its length, and how they bear on its whole evidence."""

    candidates: _Candidates
    evidence: Floats  # rows by pieces by classes
    whole: Floats  # rows by classes
    is_lead: Flags  # rows by pieces: the word that stands for what is not listed


class _Rows(NamedTuple):
    """What the log odds of some rows depend on, beside a piece's own evidence."""

    totals: Floats  # each row's scores, by class
    classes: Indices  # the class that each row's reasons are about

    def log_odds(self, evidence: Floats, rows: Indices | slice = slice(None)) -> Floats:
        return log_odds_given_the_rest(evidence, self.totals[rows], self.classes[rows])


class Reasoner:
    """Ranks what moved each row: terms for or against a class, or columns `toward` one.

    A text is ranked by its whole evidence. Its first reason is its strongest word, which also
    stands for all of the text that is not listed, so that its reasons multiply to the whole.
    """

    def __init__(
        self, fitted: Fitted, most: int, toward: Label | None = None, by_column: bool = False
    ) -> None:
        if not isinstance(most, int | np.integer) or most < 0:
            raise DataError(
                f"the number of reasons must be a whole number of 0 or more, not {most!r}."
            )
        self._fitted = fitted
        self._most = most
        self._toward = None if toward is None else _position(toward, fitted.classes)

        parts = parts_of(fitted)
        self._parts = len(parts)
        first_parts = starts_of([len(term.parts) for term in fitted.terms]).tolist()
        terms = zip(first_parts, fitted.terms, strict=False)
        self._texts = {part: term for part, term in terms if isinstance(term, Words)}
        for part in self._texts:
            parts[part] = Subject(parts[part].name)  # it is listed piece by piece

        self._subjects = parts
        self._shares = None
        if by_column or toward is not None:
            columns, self._shares = shares_by_column([p.features for p in parts], fitted.schema)
            self._subjects = [Subject(name, (Variable(name),)) for name in columns]
        self._first_length = len(self._subjects)
        self._subjects += [self._length_subject(t, fitted.schema) for t in self._texts.values()]

    def _length_subject(self, term: Words, schema: Schema) -> Subject:
        length = Feature(term.source.name, "number", "length").name
        if length not in schema.features:  # as in a matrix of counts
            return Subject(length)
        if self._shares is None:
            return Subject(length, (Variable(length),))
        return Subject(term.source.name, (Variable(length),), unit=" characters")

    def __call__(self, batch: Batch, decided: Indices) -> RankedReasons:
        """Without `toward`, a row's reasons are about its `decided` class."""
        fitted = self._fitted
        classes = decided if self._toward is None else np.full(batch.rows, self._toward)
        chunks = evidence_chunks(batch.rows, self._parts, len(fitted.classes))
        for term in self._texts.values():  # long texts have many words to a row
            chunks = row_chunks(batch.rows, min(chunks[0].stop, term.chunk_rows(batch)))
        by_chunk = map_threads(lambda rows: self._ranked(batch[rows], classes[rows]), chunks)
        reasons = _stacked(by_chunk)

        # Each distinct word that is a reason becomes a subject of its own.
        subjects = list(self._subjects)
        ids = np.where(reasons.priorities > 0, reasons.subjects, -1)
        for number, term in enumerate(self._texts.values(), len(self._subjects)):
            for and_more in False, True:
                chosen = (reasons.subjects == number) & (reasons.and_more == and_more) & (ids >= 0)
                words, places = np.unique(reasons.words[chosen], return_inverse=True)
                ids[chosen] = len(subjects) + places
                subjects += [_word_subject(term.source, word, and_more) for word in words.tolist()]
        with np.errstate(over="ignore"):
            odds = np.exp(reasons.log_odds)
        return RankedReasons(fitted.schema, batch, subjects, ids, odds, self._most)

    def _strengths(self, log_odds: Floats) -> Floats:
        """Return how strong a reason each is, or 0 where it is none."""
        strengths = np.abs(log_odds) if self._toward is None else log_odds
        return np.where(strengths > _NO_BEARING, strengths, 0)

    def _ranked(self, batch: Batch, classes: Indices) -> _Candidates:
        """Return each row's reasons, the strongest first."""
        baseline = log_baseline(self._fitted)
        if np.isfinite(baseline).sum() < 2:  # no class has a rival
            return self._of_subjects(np.zeros((batch.rows, 0)))
        for term in self._texts.values():
            batch = term.source.tokenized(batch)
        evidence = raw_evidence(self._fitted, batch)
        totals = np.zeros((batch.rows, 2))  # they matter only past two classes
        if len(baseline) > 2:
            if evidence.min(initial=0) == -np.inf:  # so that `floored` means one thing in all parts
                evidence = against_typical(evidence, baseline)
            totals = baseline + np.ones(self._parts) @ floored(evidence)
        rows = _Rows(totals, classes)

        texts = []
        for number, (part, term) in enumerate(self._texts.items()):
            texts.append(self._pieces(number, term, batch, evidence[:, part].copy(), rows))
            evidence[:, part] = 0
        if self._shares is not None:
            evidence = summed_by_column(evidence, self._shares)
        columns = self._of_subjects(rows.log_odds(evidence))
        return self._with_texts(columns, texts, rows) if texts else columns

    def _of_subjects(self, log_odds: Floats) -> _Candidates:
        """Return the strongest of the subjects, given their log odds in each row."""
        if not log_odds.shape[1]:
            log_odds = np.zeros((len(log_odds), 1))
        places, priorities = _highest(self._strengths(log_odds), self._most)
        log_odds = np.take_along_axis(log_odds, places, 1)
        no_words = np.zeros(places.shape, "S1")
        return _Candidates(places, log_odds, priorities, no_words, np.zeros(places.shape, bool))

    @np.errstate(invalid="ignore")
    def _pieces(
        self, number: int, term: Words, batch: Batch, whole: Floats, rows: _Rows
    ) -> _TextPieces:
        def strength_of(evidence: Floats, of_rows: Indices) -> Floats:
            return self._strengths(rows.log_odds(evidence[:, None], of_rows)[:, 0])

        bag = term.source.bag(batch, spell=True)
        has_length = term.source.is_text and not term.is_among(batch.unknown)
        length = term.length_evidence(bag) * has_length
        words = strongest_words(term, bag, whole - length, strength_of, self._most)
        evidence = np.hstack([words.evidence, length[:, None]])
        log_odds = rows.log_odds(evidence)
        priorities = self._strengths(log_odds)

        is_lead = np.zeros(log_odds.shape, bool)
        if term.source.is_text:  # a matrix's columns are each ranked alone
            whole_log_odds = rows.log_odds(whole[:, None])
            whole_strength = self._strengths(whole_log_odds)
            # The lead is the strongest word on the side of the whole, unless length is nearly all.
            support = np.where(log_odds * whole_log_odds > 0, priorities, 0)
            length_leads = support[:, -1] > 0.9 * whole_strength[:, 0]
            lead = np.where(length_leads, support.shape[1] - 1, support[:, :-1].argmax(axis=1))
            is_lead[np.arange(batch.rows), lead] = True
            is_lead &= (support > 0) & (whole_strength > 0)
            # No other piece comes before the lead, or before a column that outweighs the text.
            ceiling = np.maximum(whole_strength, _NO_BEARING) * (1 - 1e-9)
            priorities = np.where(is_lead, whole_strength, np.minimum(priorities, ceiling))
            is_lead[:, -1] = False

        subjects = np.full(log_odds.shape, len(self._subjects) + number)
        subjects[:, -1] = self._first_length + number
        spellings = np.hstack([words.spellings, np.zeros((batch.rows, 1), "S1")])
        no_more = np.zeros(log_odds.shape, bool)
        candidates = _Candidates(subjects, log_odds, priorities, spellings, no_more)
        # Pieces of one priority, at the ceiling, are listed in the order of their own strength.
        order = np.argsort(-np.abs(log_odds), axis=1, kind="stable")
        evidence = np.take_along_axis(evidence, order[..., None], 1)
        is_lead = np.take_along_axis(is_lead, order, 1)
        return _TextPieces(candidates.take(order), evidence, whole, is_lead)

    @np.errstate(invalid="ignore")
    def _with_texts(
        self, columns: _Candidates, texts: list[_TextPieces], rows: _Rows
    ) -> _Candidates:
        groups = [columns, *(text.candidates for text in texts)]
        candidates = _Candidates(*map(np.hstack, zip(*groups, strict=True)))
        places, priorities = _highest(candidates.priorities.copy(), self._most)
        is_listed = np.zeros(candidates.log_odds.shape, bool)
        listed_rows, ranks = np.nonzero(priorities)
        is_listed[listed_rows, places[listed_rows, ranks]] = True

        starts = starts_of([group.log_odds.shape[1] for group in groups])
        for text, start, stop in zip(texts, starts[1:], starts[2:], strict=False):
            others = is_listed[:, start:stop] & ~text.is_lead
            rest = text.whole - np.where(others[..., None], text.evidence, 0).sum(axis=1)
            with_rest = rows.log_odds(rest[:, None])
            alone = candidates.log_odds[:, start:stop]
            # Where the listed words already say as much as the whole, each keeps its own factor.
            and_more = text.is_lead & ((with_rest - alone) * np.sign(alone) > _WORTH_SAYING)
            candidates.and_more[:, start:stop] = and_more
            candidates.log_odds[:, start:stop] = np.where(and_more, with_rest, alone)
        return candidates.take(places)._replace(priorities=priorities)


def _highest(priorities: Floats, most: int) -> tuple[Indices, Floats]:
    """Return the places and the priorities of each row's highest. This uses up `priorities`."""
    rows = np.arange(len(priorities))
    ranks = min(most, priorities.shape[1])
    places = np.zeros((len(rows), max(ranks, 1)), np.int64)
    highest = np.zeros(places.shape)
    for rank in range(ranks):
        best = priorities.argmax(axis=1)
        places[:, rank] = best
        highest[:, rank] = priorities[rows, best]
        if not highest[:, rank].any():
            break
        priorities[rows, best] = 0
    return places, highest


def _stacked(chunks: Sequence[_Candidates]) -> _Candidates:
    """Join the rows of some chunks. One whose texts have few words may have fewer ranks."""
    ranks = max(chunk.subjects.shape[1] for chunk in chunks)

    def widened(array: Array) -> Array:
        return np.hstack([array, np.zeros((len(array), ranks - array.shape[1]), array.dtype)])

    return _Candidates(*(np.vstack([*map(widened, each)]) for each in zip(*chunks, strict=True)))


def _word_subject(source: TokenSource, token: bytes, and_more: bool) -> Subject:
    word = source.spelling(token)
    if not source.is_text:
        return Subject(word, (Variable(word),))
    if not (isinstance(source, Text) and source.tokenizer.tags):  # .NET is whole
        word = word.strip(_SENTENCE_MARKS) or word
    return Subject(source.name, word=word, and_more=and_more)


def _position(label: Label, classes: Sequence[Label]) -> int:
    if not (isinstance(label, Hashable) and label in classes):
        raise DataError(f"toward is {shown(label)}, but the classes are {listed(classes, 10)}.")
    return classes.index(label)
