"""Every figure of a model's quality, gathered batch after batch in bounded memory."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pusu.core.fitted.assessment import Against, Assessment, Decisions, Difference
from pusu.core.schema import Label
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.kernels.arrays import Codes, Floats, Indices, Keys
from pusu.metrics import decisions
from pusu.metrics.abstention import Coverage
from pusu.metrics.auc import Auc
from pusu.metrics.calibration import check_calibration
from pusu.metrics.curves import pooled_ranking
from pusu.metrics.decomposition import chance_miscalibration, rankings_of, recalibrated_score
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.sample import Reservoir
from pusu.metrics.scores import base_brier, base_errors, base_log_loss, log_losses, squared_errors

SAMPLE_CELLS = 4_000_000
_KEPT_BINS = 400  # of the forecasts, from which charts are drawn
_GAIN_STEPS = 200


class Pricing(NamedTuple):
    """The costs that an evaluation decides by."""

    costs: tuple[float | str, ...]  # by class: a number, or the name of a column of amounts
    acted_on: int | None = None  # the position of the class whose gains are told


class _Sample(NamedTuple):
    forecasts: Forecasts
    decided: Indices
    gains: Floats  # rows by (expected, realised); no columns without a class to act on


class Evaluator:
    """Gathers the forecasts of labelled rows, and returns their `Assessment`.

    The caller counts the rows that cannot be scored, in `unlabelled` and `unknown`. `event` is the
    position of the class that matters, of two. `parts` evaluators share the memory of one.
    """

    def __init__(
        self,
        classes: Sequence[Label],
        event: int | None = None,
        pricing: Pricing | None = None,
        parts: int = 1,
    ) -> None:
        self.classes = tuple(classes)
        self.event = event
        self.rows = 0
        self.unlabelled = 0
        self.unknown: Counter[Label] = Counter()
        self._pricing = pricing
        self._unknown_weight = 0.0
        self._confusion: Counter[int] = Counter()  # by true * classes + decided
        self._class_sums = np.zeros((3, len(self.classes)))  # of weights, p and (p - outcome)²
        self._coverage = Coverage()
        self._log_loss = 0.0
        self._cost = 0.0
        self._expected_cost = 0.0
        self._cost_by_class = np.zeros(len(self.classes))  # were all of its rows decided wrongly
        self._reservoir = Reservoir(max(SAMPLE_CELLS // max(len(self.classes), 2) // parts, 1))

    def add(
        self,
        codes: Codes,
        probabilities: Floats,
        weights: Floats | None = None,
        groups: Keys | None = None,
        costs: Floats | None = None,
    ) -> None:
        """Score a batch. With a `pricing`, it needs `costs` as rows by classes.

        A negative code is no label, and one past the last class is a label that the model lacks.
        """
        width = len(self.classes)
        weights = np.ones(len(codes)) if weights is None else np.asarray(weights, np.float64)
        probabilities = np.asarray(probabilities, np.float64)
        self._coverage.add(codes, probabilities, weights)
        self._unknown_weight += float(weights[codes == width].sum())

        scored = (codes >= 0) & (codes < width) & (weights > 0)
        rows = slice(None) if scored.all() else scored
        batch = Forecasts(codes[rows], probabilities[rows], weights[rows])
        groups = np.zeros(len(batch.codes), np.uint64) if groups is None else groups[rows]
        costs = None if costs is None else costs[rows]
        decided = decisions.decide(batch.probabilities, costs)
        self._add_scores(batch, weights[rows], decided)
        gains = np.zeros((len(decided), 0))
        if costs is not None:
            gains = self._add_costs(batch, weights[rows], decided, costs)
        self._reservoir.add(batch.codes, batch.probabilities, weights[rows], groups, decided, gains)

    def _add_scores(self, batch: Forecasts, weights: Floats, decided: Indices) -> None:
        self.rows += len(decided)
        pairs, places = np.unique(
            batch.codes * np.int64(batch.width) + decided, return_inverse=True
        )
        self._confusion.update(dict(zip(pairs.tolist(), np.bincount(places, weights), strict=True)))
        errors = batch.probabilities.copy()
        errors[np.arange(len(errors)), batch.codes] -= 1
        self._class_sums += (
            batch.class_weights(),
            np.einsum("i,ij->j", weights, batch.probabilities),
            np.einsum("i,ij,ij->j", weights, errors, errors),
        )
        self._log_loss += float((log_losses(batch) * weights).sum())

    def _add_costs(
        self, batch: Forecasts, weights: Floats, decided: Indices, costs: Floats
    ) -> Floats:
        """Add what the decisions cost. Return each row's expected and realised gain."""
        assert self._pricing is not None
        if_wrong = costs[np.arange(len(costs)), batch.codes]
        self._cost += float((weights * if_wrong)[decided != batch.codes].sum())
        self._cost_by_class += np.bincount(batch.codes, weights * if_wrong, batch.width)
        expected = decisions.expected_cost(batch.probabilities, costs)
        self._expected_cost += float((weights * expected).sum())
        event = self._pricing.acted_on
        if event is None:
            return np.zeros((len(costs), 0))
        otherwise = decisions.best_other(batch.probabilities, costs, event)
        realised = if_wrong * (1.0 * (batch.codes == event) - (batch.codes == otherwise))
        return np.c_[decisions.expected_gain(batch.probabilities, costs, event), realised]

    def _sample(self) -> _Sample:
        codes, probabilities, weights, groups, decided, gains = self._reservoir.result()
        forecasts = Forecasts(
            codes,
            probabilities,
            None if (weights == 1).all() else weights,
            self.event,
            groups if groups.any() else None,
        )
        return _Sample(forecasts, decided, gains)

    def _margin(self, sample: Forecasts, values: Floats) -> float:
        """Return the margin of a mean over all rows, given its values in the sample."""
        if sample.groups is not None:  # more rows of the same groups need not narrow it
            return sample.margin(values)
        return sample.margin(values) * math.sqrt(len(values) / self.rows)

    @property
    def _brier(self) -> float:
        """The Brier score. Two classes have equal errors, of which it counts one."""
        weights, _, errors = self._class_sums
        return float(errors.sum()) / float(weights.sum()) / (2 if len(self.classes) == 2 else 1)

    def result(self, segments: int = 1) -> Assessment:
        """Return the figures. `segments` is how many are judged beside each other."""
        if not self.rows:
            raise DataError(self._why_empty())
        weights, stated, errors = self._class_sums
        total = float(weights.sum())
        width = len(self.classes)
        pairs = np.array(sorted(self._confusion))
        confused = [self._confusion[pair] for pair in pairs.tolist()]
        sample = self._sample()
        coverage = self._coverage.steps(sample.forecasts.unit)
        return Assessment(
            classes=self.classes,
            class_weights=weights.copy(),
            rows=self.rows,
            unlabelled=int(self.unlabelled),
            unknown=tuple((label, int(rows)) for label, rows in self.unknown.most_common()),
            unknown_share=self._unknown_weight / (self._unknown_weight + total),
            brier=self._brier,
            class_briers=errors / total,
            log_loss=self._log_loss / total,
            accuracy=max(float(1 - coverage[2, -1] / coverage[1, -1]), 0.0),
            base_brier=base_brier(weights),
            base_log_loss=base_log_loss(weights),
            confusion=np.column_stack([*np.divmod(pairs, width), confused]),
            coverage=coverage,
            event=self.event,
            stated_rate=None if self.event is None else float(stated[self.event]) / total,
            decisions=self._decisions(sample, total),
            **self._sampled_figures(sample.forecasts),
            **_calibration_figures(sample.forecasts, segments),
        )

    def _sampled_figures(self, sample: Forecasts) -> dict[str, Any]:
        errors = squared_errors(sample)
        shares = self._class_sums[0] / self._class_sums[0].sum()
        rankings = list(rankings_of(sample))
        auc = Auc.of(sample, rankings)
        pooled = rankings[0] if sample.width == 2 else pooled_ranking(sample)
        bins = pooled.binned(pooled.bin_starts(_KEPT_BINS))
        figures = {
            "sampled_rows": len(errors),
            "brier_margin": self._margin(sample, errors),
            "skill_margin": self._margin(sample, base_errors(sample, shares) - errors),
            "auc": None if auc is None else auc.value,
            "auc_interval": None if auc is None else auc.interval(sample),
            "miscalibration": sample.mean(errors) - sum(map(recalibrated_score, rankings)),
            "chance_miscalibration": chance_miscalibration(sample),
            "forecasts": np.array(bins) * [[1], [sample.unit], [sample.unit]],
        }
        if self.event is not None:
            figures["ks"] = pooled.ks()
            figures["deciles"] = pooled.deciles() / (len(errors) / self.rows)
        return figures

    def _decisions(self, sample: _Sample, total: float) -> Decisions | None:
        if self._pricing is None:
            return None
        gains = None
        if self._pricing.acted_on is not None:
            gains = _gain_curve(sample, total)
        return Decisions(
            costs=self._pricing.costs,
            cost=self._cost / total,
            expected_cost=self._expected_cost / total,
            base_cost=float(self._cost_by_class.sum() - self._cost_by_class.max()) / total,
            acted_on=self._pricing.acted_on,
            gains=gains,
        )

    def against(self, other: Evaluator) -> Against:
        """Return the differences from another model, which was given the same rows in order.

        They are paired row by row, since the same rows are hard for both.
        """
        mine, decided, _ = self._sample()
        theirs, decided_by_other, _ = other._sample()
        assessment = other.result()
        total = float(self._class_sums[0].sum())
        brier_margin = self._margin(mine, squared_errors(mine) - squared_errors(theirs))
        log_loss_margin = self._margin(mine, log_losses(mine) - log_losses(theirs))
        my_auc = Auc.of(mine, rankings_of(mine))
        their_auc = Auc.of(theirs, rankings_of(theirs))
        auc = None
        if my_auc is not None and their_auc is not None:
            margin = mine.margin(my_auc.influence - their_auc.influence)
            auc = Difference(my_auc.value - their_auc.value, margin)
        return Against(
            other=assessment,
            brier=Difference(self._brier - assessment.brier, brier_margin),
            log_loss=Difference(self._log_loss / total - assessment.log_loss, log_loss_margin),
            auc=auc,
            changed=mine.mean(decided != decided_by_other),
        )

    def _why_empty(self) -> str:
        if self.unknown:
            return (
                f"No row can be scored: the labels are {listed(self.unknown)}, "
                f"but the model's classes are {listed(self.classes)}."
            )
        return "No row can be scored: none has both a label and a weight above 0."


def _calibration_figures(sample: Forecasts, segments: int) -> dict[str, Any]:
    calibration = check_calibration(sample, segments)
    figures: dict[str, Any] = {
        "calibrated": calibration.calibrated,
        "calibration_gap": calibration.gap,
    }
    for name, estimate in ("slope", calibration.slope), ("intercept", calibration.intercept):
        if estimate is not None:
            figures[f"calibration_{name}"] = estimate.value
            figures[f"calibration_{name}_interval"] = estimate.interval()
    return figures


def _gain_curve(sample: _Sample, total_weight: float) -> Floats:
    """Return the rows acted on, in order of expected gain, and their expected and realised gain."""
    expected, realised = sample.gains.T
    weights = sample.forecasts.row_weights
    weights = weights * (total_weight / weights.sum())
    order = np.argsort(-expected, kind="stable")
    sums = np.cumsum([weights[order], (weights * expected)[order], (weights * realised)[order]], 1)
    sums = np.c_[np.zeros(3), sums]
    # A budget is mostly for few of the rows, so the steps begin small. One is where gains end.
    steps = np.geomspace(1, len(order), _GAIN_STEPS).round().astype(np.int64)
    return sums[:, np.union1d(steps, [0, np.count_nonzero(expected > 0)])]
