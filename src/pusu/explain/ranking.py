"""Finding the few terms, columns or words that moved each row most."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Variable
from pusu.core.schema import Feature, Label, Schema
from pusu.core.terms import Words
from pusu.core.terms.description import RULED_OUT
from pusu.core.text import Bag, TokenSource
from pusu.core.wording import listed, shown
from pusu.errors import DataError
from pusu.explain.evidence import (
    Subject,
    against_typical,
    evidence_chunks,
    log_baseline,
    parts_of,
    raw_evidence,
)
from pusu.explain.reasons import RankedReasons
from pusu.kernels import map_threads, row_chunks
from pusu.kernels.arrays import Array, Floats, Indices, log_sum_exp, softmax, starts_of

_NO_BEARING = 0.005  # in log odds: any less would be shown as x 1.00
_MODERATE = 300  # evidence whose exponential is far from overflow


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
            parts[at] = Subject(length, (Variable(length),) * (length in fitted.schema.features))
        self._parts = len(parts)
        self._subjects, self._shares = parts, None
        if toward is not None:
            self._subjects, self._shares = _by_column(parts, fitted.schema)

    def __call__(self, batch: Batch, decided: Indices) -> RankedReasons:
        """Without `toward`, a row's reasons are about its `decided` class."""
        fitted = self.fitted
        classes = decided if self.toward is None else np.full(batch.rows, self.toward)
        chunks = evidence_chunks(batch.rows, self._parts, len(fitted.classes))
        for term in self._texts.values():  # long texts have many words to a row
            chunks = row_chunks(batch.rows, min(chunks[0].stop, term.chunk_rows(batch)))
        found = map_threads(lambda rows: self._ranked(batch[rows], classes[rows]), chunks)
        ids, log_odds, words = map(np.concatenate, zip(*found, strict=True))
        subjects = list(self._subjects)
        by_text = [ids == len(subjects) + at for at in range(len(self._texts))]
        for term, reasons in zip(self._texts.values(), by_text, strict=True):
            distinct, places = np.unique(words[reasons], return_inverse=True)
            ids[reasons] = len(subjects) + places
            subjects += [_word_subject(term.source, word) for word in distinct.tolist()]
        with np.errstate(over="ignore"):
            return RankedReasons(fitted.schema, batch, subjects, ids, np.exp(log_odds), self.most)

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
            has_length = term.source.is_text and not term.is_among(batch.unknown)
            evidence[:, at] = term.length_evidence(bags[at]) * has_length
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


def _word_subject(source: TokenSource, token: bytes) -> Subject:
    word = source.spelling(token)
    return Subject(source.name, word=word) if source.is_text else Subject(word, (Variable(word),))


def _position(label: Label, classes: Sequence[Label]) -> int:
    if not (isinstance(label, Hashable) and label in classes):
        raise DataError(f"toward is {shown(label)}, but the classes are {listed(classes, 10)}.")
    return classes.index(label)


def _by_column(parts: Sequence[Subject], schema: Schema) -> tuple[list[Subject], Any]:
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
