"""Holding new rows against training: their columns, their scores and their classes' shares."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import expit

from pusu.core.fitted import Fitted
from pusu.core.fitted.reference import Dependence, Reference
from pusu.core.grids.scale import range_labels
from pusu.core.sampling import are_repeats
from pusu.core.wording import share
from pusu.evaluation.drift import shares
from pusu.evaluation.drift.columns import ColumnDrift
from pusu.evaluation.drift.findings import DriftFindings
from pusu.evaluation.drift.rows import NewRows
from pusu.evaluation.drift.shifts import Shift, tenths
from pusu.evaluation.drift.watches import Sample
from pusu.io import Source
from pusu.kernels import one_blas_thread
from pusu.kernels.arrays import Floats, take_or_zero

# The chances of a false alarm: in each kind of test over all columns, and in each of the others.
_COLUMN_LEVEL = 0.01
_SCORE_LEVEL = 0.005
_SHARE_LEVEL = 0.005

_UNKNOWN_GROUPS = 1.5  # times training's size, since a few new groups may happen to be large

_FEW_CLASSES = 50  # whose shares can be found by matching the columns' counts
_MOST_CLASSES = 500  # whose shares get an interval, which takes a matrix of classes by classes


def monitor(fitted: Fitted, source: Source, stage: str = "") -> DriftFindings:
    """Hold a stream of rows against what the model has kept of its training rows."""
    fitted = fitted.without_priors()
    rows = NewRows(fitted, source, stage)
    with one_blas_thread():
        return _Comparison(fitted, rows).findings()


class _Comparison:
    def __init__(self, fitted: Fitted, rows: NewRows) -> None:
        self._fitted = fitted
        self._rows = rows
        self._reference = fitted.reference or Reference()
        self._then, self._now = _dependences(fitted, rows)

        summary = fitted.summary
        was_weighted = not np.isclose(summary.weights.sum(), summary.rows, 1e-9, 0)
        self._is_kept_unweighted = self._reference.unweighted_classes is not None
        self._lacks_weights = (was_weighted or self._is_kept_unweighted) and not rows.has_weights

        # A score may follow any column, so it is taken to be as alike within groups as any is.
        likeness = max((tally.watch.reference.likeness for tally in rows.tallies), default=1.0)
        self._scored_rows = rows.sample.weights / self._now.design_effect(likeness)
        self._rows_then = summary.weights.sum() / self._then.design_effect(likeness)

    def findings(self) -> DriftFindings:
        columns = self._columns()
        scores = self._score_shift()
        event = self._fitted.event
        score_name = "the highest probability" if event is None else f"P({event})"
        if self._fitted.recalibration is not None:
            score_name += " before recalibration"
        return DriftFindings(
            rows=self._rows.count,
            columns=columns,
            scores=scores,
            scores_drifted=scores is not None and scores.is_large(_SCORE_LEVEL),
            score_name=score_name,
            classes=self._class_shares(columns),
            weights_unknown=self._lacks_weights and not self._is_kept_unweighted,
        )

    def _sample(self, position: int, likeness: float, then: Dependence) -> Sample:
        sample = self._rows.sample
        rows = sample.weights / self._now.design_effect(likeness)
        return Sample(sample.values[:, position], rows, 1 / then.design_effect(likeness))

    def _columns(self) -> list[ColumnDrift]:
        tallies = self._rows.tallies
        level = _COLUMN_LEVEL / max(len(tallies), 1)
        columns = {}
        for position, tally in enumerate(tallies):
            sample = self._sample(position, tally.watch.reference.likeness, self._then)
            columns[tally.watch.column.name] = tally.judge(sample, level)
        if not self._lacks_weights:
            return list(columns.values())

        # Rows without weights are held against training's without theirs too, and the nearer holds.
        unweighted = _without_weights(self._then, self._fitted)
        for position, tally in enumerate(self._rows.unweighted_tallies, len(tallies)):
            sample = self._sample(position, tally.watch.reference.likeness, unweighted)
            column = tally.judge(sample, level)
            both = columns.get(column.name, column), column
            columns[column.name] = min(both, key=lambda each: (each.drifted, each.psi))
        return list(columns.values())

    def _score_shift(self) -> Shift | None:
        from scipy.optimize import nnls

        fitted = self._fitted
        left_out = fitted.score_counts
        classes = tuple(fitted.classes[at] for at in self._rows.present)
        if left_out is None or left_out.classes != classes:
            return None
        learned = self._reference.learned_scores[: 2 if self._lacks_weights else 1]
        histograms = np.column_stack(
            [
                left_out.count(self._rows.sample.probabilities, self._scored_rows),
                left_out.counts,
                *(scores.counts for scores in learned),
            ]
        )
        # Left-out scores scatter around those of new rows, which matters where many rows share one.
        steps = np.arange(len(histograms))
        blur = np.exp(-0.5 * ((steps[:, None] - steps) / 2) ** 2)
        histograms = blur / blur.sum(axis=0) @ histograms
        if fitted.event == classes[0]:  # the counts are of the other class's log odds
            histograms = histograms[::-1]

        starts = np.flatnonzero(np.diff(tenths(histograms[:, 1]), prepend=-1))
        labels = range_labels([share(edge) for edge in expit(left_out.edges[starts[1:] - 1])])
        by_tenth = np.add.reduceat(histograms, starts)
        now = by_tenth[:, 0]

        # The rows may be new, or among those learned, or both: the nearest mix is the one to beat.
        candidates = by_tenth[:, 1:] / by_tenth[:, 1:].sum(axis=0)
        mix, _ = nnls(candidates, now / now.sum())
        then = candidates @ (mix / mix.sum()) if mix.any() else candidates[:, 0]
        return Shift(labels, then * min(left_out.counts.sum(), self._rows_then), now)

    def _class_shares(self, columns: list[ColumnDrift]) -> shares.ClassShares:
        fitted = self._fitted
        present = self._rows.present
        weights = fitted.summary.weights
        before = weights[present] / weights.sum()
        probabilities = self._rows.sample.probabilities
        scored = probabilities, self._scored_rows, self._rows_then, before

        # A classic model is too sure of itself for its probabilities to give a mix or an error.
        is_calibrated = fitted.tuning is not None
        if not is_calibrated and (equations := self._equations(columns)):
            noise = np.sqrt(1 / self._scored_rows.sum() + 1 / self._rows_then)
            mix = shares.matching_shares(equations, before, noise)
        else:
            mix = shares.likeliest_shares(probabilities, self._scored_rows, before)

        positions = np.full(len(weights), -1)  # of each class among those that have rows
        positions[present] = np.arange(len(present))
        mean = self._rows.probability_sums / self._rows.weight
        intervals = None
        changed = None
        if is_calibrated and len(present) <= _MOST_CLASSES:
            intervals = shares.intervals_spanning_both(*scored, mix)
            if fitted.recalibration is not None:  # the sample's probabilities are without it
                moved = mean - np.average(probabilities, 0, self._scored_rows)
                intervals += np.column_stack([moved.clip(max=0), moved.clip(min=0)])
            intervals = take_or_zero(intervals.clip(0, 1), positions, 0)
            if not self._lacks_weights:  # or else the shares of training are not those to expect
                changed = shares.changed_class(*scored, _SHARE_LEVEL)
        return shares.ClassShares(
            labels=[str(label) for label in fitted.classes],
            then=weights / weights.sum(),
            mean_probability=take_or_zero(mean, positions, 0),
            if_label_shift=take_or_zero(mix, positions, 0),
            intervals=intervals,
            changed=None if changed is None else int(present[changed]),
        )

    def _equations(self, columns: list[ColumnDrift]) -> list[tuple[Floats, Floats]]:
        """Return every column's equations for the mix of classes, or none if one has none."""
        present = self._rows.present
        if len(present) > _FEW_CLASSES:
            return []
        equations = []
        for position, (tally, column) in enumerate(zip(self._rows.tallies, columns, strict=False)):
            if column.is_passing_time:
                continue
            sample = self._sample(position, tally.watch.reference.likeness, self._then)
            if (of_column := tally.watch.equations(sample)) is None:
                return []
            by_class, now = of_column
            equations.append((by_class[:, present], now))
        return equations


def _dependences(fitted: Fitted, rows: NewRows) -> tuple[Dependence, Dependence]:
    """Return the dependence among the rows of training, and that in the sample of new rows.

    Where the groups of one are not known, they are taken to be as large as the other's.
    """
    sample = rows.sample
    summary = fitted.summary
    mean_weight = summary.weights.sum() / summary.rows
    then = fitted.reference.dependence if fitted.reference else Dependence(mean_weight)
    are_counts = then.own == 1 and are_repeats(sample.weights)  # if training's were
    now = Dependence.of(sample.weights, sample.groups if rows.has_groups else None, are_counts)

    if fitted.reference is None:
        then = replace(then, shared=now.shared / sample.weights.mean() * mean_weight)
    elif fitted.settings.group is not None and not rows.has_groups:
        companions = min(_UNKNOWN_GROUPS * then.shared / mean_weight, len(sample.weights) - 1)
        now = replace(now, shared=companions * sample.weights.mean())
    return then, now


def _without_weights(dependence: Dependence, fitted: Fitted) -> Dependence:
    """Return the dependence among the same rows, if each counts once."""
    mean_weight = fitted.summary.weights.sum() / fitted.summary.rows
    return Dependence(1.0, dependence.shared / mean_weight)
