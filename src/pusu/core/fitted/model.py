"""A fitted model as plain data that never changes, so that any thread may score with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.family import Family, Summary, Variances
from pusu.core.fitted.assessment import Assessment
from pusu.core.fitted.priors import log_prior
from pusu.core.fitted.recalibration import Recalibration
from pusu.core.fitted.reference import ROWS_FOR_A_RANGE, Fences, Reference, ScoreCounts
from pusu.core.fitted.row_scoring import RowScorer, compile_row_scorer
from pusu.core.marginals import Fence
from pusu.core.records import record
from pusu.core.schema import Column, Label, Schema
from pusu.core.settings import Settings
from pusu.core.terms import Term
from pusu.errors import notify
from pusu.kernels import loops, map_threads, row_chunks
from pusu.kernels.arrays import Array, Floats, Indices, log_sum_exp, softmax

_SCORES_AT_ONCE = 1 << 18  # rows times classes, so that a chunk stays in the cache
_LEAST_CHUNK = 64  # rows


@record("tuning")
class Tuning:
    """How much a tuned model was tuned on."""

    sample_rows: int  # that the fit saw
    weight: float  # of all the rows that were counted by then
    surprise: float = 0.0  # the log loss of the rows learned since, less what the model expected
    unused: tuple[Column, ...] = ()  # how to read the columns that `max_columns` left out


class ModelSpec(NamedTuple):
    """What is settled before any family is planned."""

    schema: Schema
    settings: Settings
    classes: tuple[Label, ...]
    label_type: str

    def event(self, weights: Floats) -> Label | None:
        """Return the positive one of two classes: by default the rarer, or on a tie the last."""
        if len(self.classes) != 2:
            return None
        if self.settings.event in self.classes:
            return self.settings.event
        return self.classes[int(weights[1] <= weights[0])]


@record("model")
class Fitted:
    """A model's schema, settings, statistics and terms: the root of the model file."""

    schema: Schema
    settings: Settings
    classes: tuple[Label, ...]
    label_type: str  # the NumPy type of predicted labels
    families: tuple[Family, ...]
    summary: Summary
    tuning: Tuning | None = None
    baseline: Floats = None  # type: ignore[assignment]  # these two are set by `estimated`
    terms: tuple[Term, ...] = ()
    validation: Assessment | None = None
    score_counts: ScoreCounts | None = None  # a tuned model's
    reference: Reference | None = None
    first_event: Label | None = None  # that of the first fit, once rows are learned or forgotten
    recalibration: Recalibration | None = None  # as it was fitted; see `correction`

    def estimated(self, **changes: Any) -> Fitted:
        """Return the model with these fields changed, and its terms estimated anew."""
        new = replace(self, **changes) if changes else self
        baseline = log_prior(new.settings, new.classes, new.summary.weights)
        terms = tuple(family.estimate(stats) for family, stats in new.parts)
        if new.recalibration is not None:
            correction = new.correction
            baseline += correction.prior_shift + correction.offsets
            terms = tuple(term.scaled(correction.slope) for term in terms)
        baseline += sum(term.base for term in terms if term.base is not None)
        return new.with_terms(baseline, terms)

    def with_terms(self, baseline: Floats, terms: Sequence[Term]) -> Fitted:
        """Return the model that scores with this baseline and these terms."""
        model = replace(self, baseline=baseline, terms=tuple(terms))
        return replace(model, terms=tuple(term.in_model(model) for term in terms))

    def without_priors(self) -> Fitted:
        """Return the model with no priors of the user's, unless it was recalibrated with them."""
        return self.as_trained() if self.recalibration is None else self

    def as_trained(self) -> Fitted:
        """Return the model for rows like those of training: with no priors or recalibration."""
        if self.settings.priors == "counted" and self.recalibration is None:
            return self
        settings = replace(self.settings, priors="counted")
        return self.estimated(settings=settings, recalibration=None)

    @property
    def correction(self) -> Recalibration:
        """The part of the recalibration that the counts have not caught up with."""
        weights = self.summary.weights
        if self.recalibration is None:
            return Recalibration.none(weights)
        return self.recalibration.faded(weights, self.settings.priors == "counted")

    @property
    def spec(self) -> ModelSpec:
        schema = self.schema
        if self.tuning and self.tuning.unused:  # another fit may choose other columns
            schema = schema.with_rules(self.tuning.unused)
        return ModelSpec(schema, self.settings, self.classes, self.label_type)

    @property
    def event(self) -> Label | None:
        """The class that scores and points speak of. Learning never makes it the other one."""
        is_kept = self.settings.event is None and self.first_event in self.classes
        if is_kept and len(self.classes) == 2:
            return self.first_event
        return self.spec.event(self.summary.weights)

    @property
    def event_position(self) -> int | None:
        return None if self.event is None else self.classes.index(self.event)

    @property
    def parts(self) -> list[tuple[Family, Any]]:
        """Each family with its statistics."""
        return list(zip(self.families, self.summary.stats, strict=True))

    @property
    def notices(self) -> list[str]:
        """What the user should be told about the estimates."""
        notices = []
        for family, stats in self.parts:
            notices += family.notices(stats, self.classes)
        return notices

    def with_classes(self, classes: Sequence[Label]) -> Fitted:
        """Return the model for these classes, not yet `estimated`. A new class has no rows."""
        if tuple(classes) == self.classes:
            return self
        positions = {label: at for at, label in enumerate(self.classes)}
        sources = np.array([positions.get(label, -1) for label in classes])
        return replace(
            self,
            classes=tuple(classes),
            families=tuple(family.take_classes(sources) for family in self.families),
            summary=self.summary.take_classes(sources),
            recalibration=self.recalibration and self.recalibration.take_classes(sources),
        )

    @cached_property
    def labels(self) -> Array:
        """The classes as an array: of their own type wherever that holds them unchanged."""
        objects = np.fromiter(self.classes, object, len(self.classes))
        kind = np.dtype(self.label_type)
        try:
            typed = objects.astype(kind.kind if kind.kind in "US" else kind)
        except (TypeError, ValueError, OverflowError):
            return objects
        return typed if kind.kind in "mM" or typed.tolist() == objects.tolist() else objects

    @cached_property
    def fences(self) -> Fences:
        return Fences.of(self.parts, self.schema, self.settings.time)

    @cached_property
    def single_fences(self) -> dict[str, Fence]:
        """For each number, the bounds beyond which even one value is worth a notice."""
        if self.summary.rows < ROWS_FOR_A_RANGE:
            return {}
        return self.fences.for_single_values(self.reference)

    @property
    def gaps(self) -> list[str]:
        """The features in which a blank has no fixed evidence, but is averaged over."""
        return [name for term in self.terms for name in term.gaps]

    @cached_property
    def scoring_order(self) -> list[Term]:
        """The terms, in the order in which they are added to the baseline."""
        return sorted(self.terms, key=lambda term: term.scored_last)

    @cached_property
    def variances(self) -> list[Variances]:
        """For each term, what gives the variance of its evidence."""
        parts = zip(self.parts, self.terms, strict=True)
        return [family.variances(stats, term) for (family, stats), term in parts if term.parts]

    def evidence(self, batch: Batch) -> Floats:
        """Return rows by the terms' parts by classes. With the baseline, it sums to the scores."""
        scores = np.tile(self.baseline, (batch.rows, 1))
        by_term = {}
        for term in self.scoring_order:
            by_term[term] = term.evidence_after(batch, scores)
            if term is not self.scoring_order[-1]:
                scores += by_term[term].sum(axis=1)
        ordered = [by_term[term] for term in self.terms]
        if len(ordered) == 1:
            return ordered[0]
        return np.hstack([np.zeros((batch.rows, 0, len(self.classes))), *ordered])

    def chunk_rows(self, batch: Batch, most_scores: int) -> int:
        """Return how many rows to score at once: about `most_scores`, or as few as a term asks."""
        rows = most_scores // len(self.classes) + _LEAST_CHUNK
        return min([rows, *(term.chunk_rows(batch) for term in self.terms)])

    def _scores(self, batch: Batch, exact: bool, finish: Callable[[Floats], int]) -> Floats:
        """Return the rows' scores, each chunk passed through `finish` while it is in the cache.

        `finish` works in place, and returns the number of rows that rule out every class.
        """
        scores = np.empty((batch.rows, len(self.classes)))
        size = _LEAST_CHUNK
        if batch.rows > _LEAST_CHUNK:
            size = self.chunk_rows(batch, _SCORES_AT_ONCE)

        def score(rows: slice) -> int:
            block = scores[rows]
            chunk = batch[rows]
            loops.spread_row(self.baseline, False, block)
            for term in self.scoring_order:
                term.add_scores(chunk, block, exact)
            return finish(block)

        if hopeless := sum(map_threads(score, row_chunks(batch.rows, size))):
            _notify_hopeless(hopeless)
        return scores

    def _to_probabilities(self, scores: Floats) -> int:
        """Take the softmax in place. A row that rules out every class gets the prior."""
        if hopeless := loops.softmax(scores):
            scores[np.isnan(scores[:, 0])] = softmax(self.baseline)
        return hopeless

    def _to_relative(self, scores: Floats) -> int:
        """Give the baseline's scores, in place, to each row that rules out every class."""
        if scores.min(initial=0) > -np.inf:
            return 0
        hopeless = np.isneginf(scores).all(axis=1)
        scores[hopeless] = self.baseline
        return int(hopeless.sum())

    def _to_logs(self, scores: Floats) -> int:
        """Turn scores into log probabilities, in place."""
        hopeless = self._to_relative(scores)
        scores -= scores.max(axis=1, keepdims=True)
        scores -= log_sum_exp(scores)
        return hopeless

    def probabilities(self, batch: Batch) -> Floats:
        return self._scores(batch, exact=False, finish=self._to_probabilities)

    def log_probabilities(self, batch: Batch) -> Floats:
        return self._scores(batch, exact=False, finish=self._to_logs)

    def log_joint(self, batch: Batch) -> Floats:
        """Return log P(class, row), with the constants that the classes share."""
        return self._scores(batch, exact=True, finish=lambda scores: 0)

    def most_probable(self, batch: Batch) -> Indices:
        return self._scores(batch, exact=False, finish=self._to_relative).argmax(axis=1)

    @cached_property
    def score_clean_row(self) -> RowScorer:
        """The quick way to a row's probabilities. It gives None for any row that is unusual."""
        fences = self.single_fences
        return compile_row_scorer(self.schema, self.classes, self.baseline, self.terms, fences)

    def row_probabilities(self, row: Row, unknown: frozenset[str] = frozenset()) -> list[float]:
        """Return one parsed row's probabilities, without the cost of making a batch."""
        scores = self.baseline[None].copy()
        for term in self.scoring_order:
            term.add_row(row, scores, unknown)
        if self._to_probabilities(scores):
            _notify_hopeless(1)
        return scores[0].tolist()


def _notify_hopeless(rows: int) -> None:
    notify(
        f"Every class is impossible for {rows:,} of the rows, so they get the prior. "
        "An alpha above 0 smooths the zero counts that rule classes out."
    )
