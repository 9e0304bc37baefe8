"""Every figure of a model's quality, gathered batch after batch in bounded memory."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pusu.core.fitted.assessment import Scores
from pusu.core.schema import Label
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.kernels.arrays import Codes, Floats, Keys
from pusu.metrics import decisions
from pusu.metrics.calibration import (
    Decomposition,
    chance_miscalibration,
    check_calibration,
    rankings_of,
    recalibrated_score,
)
from pusu.metrics.curves import pooled_ranking
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.sample import Reservoir
from pusu.metrics.scores import base_brier, base_errors, base_log_loss, log_losses, squared_errors

SAMPLE_CELLS = 4_000_000
_KEPT_BINS = 400  # of the forecasts, from which charts are drawn
_CONFIDENCES = np.r_[0, 1 / (1 + np.exp(-np.r_[-6:10:0.04, 10:37:0.5]))]  # even in log odds


class Evaluator:
    """The caller counts the rows that cannot be scored, in `unlabelled` and `unknown`.

    `event` is the position of the class that matters, of two. `parts` evaluators share the memory
    of one.
    """

    def __init__(
        self,
        classes: Sequence[Label],
        costs: Floats | None = None,
        event: int | None = None,
        parts: int = 1,
    ) -> None:
        self.classes, self.costs, self.event = tuple(classes), costs, event
        self.rows = self.unlabelled = 0
        self.unknown: Counter[Label] = Counter()
        self._confusion: Counter[int] = Counter()  # by true * classes + decided
        self._class_sums = np.zeros((3, len(self.classes)))  # of weights, p and (p - outcome)²
        self._by_confidence = np.zeros((2, len(_CONFIDENCES)))  # weights of all, and of the wrong
        self._log_loss = self._expected_cost = 0.0
        self._sample = Reservoir(max(SAMPLE_CELLS // max(len(self.classes), 2) // parts, 1))

    def add(
        self,
        codes: Codes,
        probabilities: Floats,
        weights: Floats | None = None,
        groups: Keys | None = None,
    ) -> None:
        """Score a batch. Rows with a negative code or a weight of 0 are passed over."""
        kept = codes >= 0 if weights is None else (codes >= 0) & (weights > 0)
        rows = slice(None) if kept.all() else kept
        codes, probabilities = codes[rows], np.asarray(probabilities[rows], np.float64)
        shares = np.ones(len(codes)) if weights is None else np.asarray(weights[rows], np.float64)
        batch = Forecasts(codes, probabilities, shares)
        likeliest = decisions.decide(probabilities, None)
        decided = likeliest if self.costs is None else decisions.decide(probabilities, self.costs)
        pairs, places = np.unique(codes * np.int64(batch.width) + decided, return_inverse=True)
        self._confusion.update(dict(zip(pairs.tolist(), np.bincount(places, shares), strict=True)))
        errors = probabilities.copy()
        errors[np.arange(len(codes)), codes] -= 1
        self._class_sums += (
            batch.class_weights(),
            np.einsum("i,ij->j", shares, probabilities),
            np.einsum("i,ij,ij->j", shares, errors, errors),
        )
        steps = np.searchsorted(_CONFIDENCES, probabilities.max(axis=1), "right") - 1
        self._by_confidence += [
            np.bincount(steps, counted, len(_CONFIDENCES))
            for counted in (shares, shares * (likeliest != codes))
        ]
        self.rows += len(codes)
        self._log_loss += float((log_losses(batch) * shares).sum())
        stakes = decisions.expected_cost(probabilities, self.costs)
        self._expected_cost += float((stakes * shares).sum())
        keys = np.zeros(len(codes), np.uint64) if groups is None else groups[rows]
        self._sample.add(codes, probabilities, shares, keys)

    def result(self, segments: int = 1) -> Scores:
        """Return the figures. `segments` is how many are judged beside each other."""
        if not self.rows:
            raise DataError(self._why_empty())
        weights, stated, errors = self._class_sums
        total, width = float(weights.sum()), len(self.classes)
        brier = float(errors.sum()) / total / (2 if width == 2 else 1)
        pairs = np.array(list(self._confusion))
        true, decided = np.divmod(pairs, width)
        confused = np.array(list(self._confusion.values()))
        stakes = (true != decided) * (1.0 if self.costs is None else self.costs[true])
        codes, found, shares, keys = self._sample.result()
        sample = Forecasts(
            codes,
            found,
            None if (shares == 1).all() else shares,
            self.event,
            keys if keys.any() else None,
        )
        filled = np.flatnonzero(self._by_confidence[0])[::-1]
        reached = sample.unit * self._by_confidence[:, filled].cumsum(axis=1)
        return Scores(
            classes=self.classes,
            class_weights=weights.copy(),
            rows=self.rows,
            unlabelled=int(self.unlabelled),
            unknown=tuple((label, int(rows)) for label, rows in self.unknown.most_common()),
            brier=brier,
            class_briers=errors / total,
            log_loss=self._log_loss / total,
            accuracy=max(1 - float(self._by_confidence[1].sum()) / total, 0.0),
            base_brier=base_brier(weights),
            base_log_loss=base_log_loss(weights),
            confusion=np.column_stack([true, decided, confused])[np.argsort(pairs)],
            costs=self.costs,
            cost=float((confused * stakes).sum()) / total,
            expected_cost=self._expected_cost / total,
            base_cost=float(decisions.expected_cost(weights[None] / total, self.costs)[0]),
            coverage=np.vstack([_CONFIDENCES[filled], reached]),
            event=self.event,
            stated_rate=None if self.event is None else float(stated[self.event]) / total,
            **self._sampled_figures(sample, segments),
        )

    def _sampled_figures(self, sample: Forecasts, segments: int) -> dict[str, Any]:
        weights, errors = self._class_sums[0], squared_errors(sample)
        miscalibration, areas, shares = sample.mean(errors), [], []
        for ranking in rankings_of(sample):
            miscalibration -= recalibrated_score(ranking)
            if (area := ranking.auc()) is not None:
                areas.append(area)
                shares.append(ranking.hits.sum())
        pooled, calibration = pooled_ranking(sample), check_calibration(sample, segments)
        part = len(sample.codes) / self.rows
        # More rows narrow a margin, but more rows of the same groups need not.
        narrowing = math.sqrt(part) if sample.groups is None else 1.0
        gains = base_errors(sample, weights / weights.sum()) - errors
        kept = pooled.binned(pooled.bin_starts(_KEPT_BINS))
        return {
            "sampled_rows": len(sample.codes),
            "brier_margin": narrowing * sample.margin(errors),
            "skill_margin": narrowing * sample.margin(gains),
            "auc": float(np.average(areas, weights=shares)) if areas else None,
            "miscalibration": miscalibration,
            "chance_miscalibration": chance_miscalibration(sample),
            "calibrated": calibration.calibrated,
            "calibration_p_value": calibration.p_value,
            "calibration_gap": calibration.gap,
            "forecasts": np.array(kept) * [[1], [sample.unit], [sample.unit]],
            "ks": None if self.event is None else pooled.ks(),
            "deciles": None if self.event is None else pooled.deciles() / part,
        }

    def _why_empty(self) -> str:
        if self.unknown:
            return (
                f"No row can be scored: the labels are {listed(self.unknown)}, "
                f"but the model's classes are {listed(self.classes)}."
            )
        return "No row can be scored: none has both a label and a weight above 0."


def decomposition_of(scores: Scores) -> Decomposition:
    return Decomposition.of(scores.brier, scores.brier - scores.miscalibration, scores.base_brier)
