"""How well a model did on labelled rows, as plain data that holds none of the rows."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pusu.core.records import record
from pusu.core.schema import Label
from pusu.kernels.arrays import Floats, Indices

Split: TypeAlias = Literal["random", "group", "time"]


class Mistake(NamedTuple):
    true: Label
    decided: Label
    rows: float
    share: float  # of the true class


@record("scores")
class Scores:
    """Weighted means. The `base_` figures are those of always stating these rows' base rate.

    The AUC, KS, deciles, calibration and margins come from `sampled_rows` of the rows. All other
    figures count every row. Without `costs`, every mistake costs 1.
    """

    classes: tuple[Label, ...]
    class_weights: Floats
    rows: int  # that were scored
    sampled_rows: int
    unlabelled: int
    unknown: tuple[tuple[Label, int], ...]  # rows of labels that the model has never seen
    brier: float
    brier_margin: float  # half the width of its 95% interval
    skill_margin: float  # the same for base_brier - brier, paired row by row
    class_briers: Floats  # each class against the rest
    log_loss: float
    accuracy: float  # of the most probable class, whatever the costs
    auc: float | None  # each class against the rest, weighted by its share
    base_brier: float
    base_log_loss: float
    miscalibration: float  # its part of the Brier score
    chance_miscalibration: float  # that part for outcomes drawn from the stated probabilities
    calibrated: bool | None  # None for too few rows
    calibration_p_value: float
    calibration_gap: float  # the mean distance of stated from observed rates
    confusion: Floats  # a row for each pair that occurs: true class, decided class, weight
    costs: Floats | None
    cost: float  # of the decisions, per row
    expected_cost: float  # the same, by the model's probabilities
    base_cost: float  # of the best decision that is the same for every row
    forecasts: Floats  # (3, bins): stated probability, effective rows, and those that came true
    coverage: Floats  # (3, steps): a falling confidence, effective rows that reach it, the wrong
    event: int | None = None  # the position of the class that matters; the rest need one
    stated_rate: float | None = None
    ks: float | None = None
    deciles: Floats | None = None  # (3, 10), likeliest first: rows, events stated, events observed

    @property
    def shares(self) -> Floats:
        return self.class_weights / self.class_weights.sum()

    @property
    def effective_rows(self) -> float:
        """The rows that the weights are worth, such as all that a table of counts stands for."""
        return float(self.coverage[1, -1])

    @property
    def base_accuracy(self) -> float:
        return float(self.shares.max())

    @property
    def observed_rate(self) -> float | None:
        return None if self.event is None else float(self.shares[self.event])

    @property
    def skill(self) -> float | None:
        """The share of the base rate's Brier score that is removed. None if one class occurs."""
        return 1 - self.brier / self.base_brier if self.base_brier else None

    @property
    def useful(self) -> bool:
        """Whether the Brier score is below the base rate's by more than chance."""
        return self.base_brier - self.brier > self.skill_margin + 1e-12

    @property
    def brier_interval(self) -> tuple[float, float]:
        most = 1.0 if len(self.classes) == 2 else 2.0
        return max(self.brier - self.brier_margin, 0.0), min(self.brier + self.brier_margin, most)

    def confusion_matrix(self, kept: Indices | None = None) -> Floats:
        """Return the weights by true and decided class, for the `kept` classes or for all."""
        kept = np.arange(len(self.classes)) if kept is None else kept
        positions = np.full(len(self.classes), len(kept))
        positions[kept] = np.arange(len(kept))
        true, decided = positions[self.confusion[:, :2].astype(np.int64)].T
        matrix = np.zeros((len(kept) + 1, len(kept) + 1))
        matrix[true, decided] = self.confusion[:, 2]
        return matrix[:-1, :-1]

    def mistakes(self, most: int = 10) -> list[Mistake]:
        """Return the commonest confusions of one class for another."""
        wrong = self.confusion[self.confusion[:, 0] != self.confusion[:, 1]]
        classes, totals = self.classes, self.class_weights
        return [
            Mistake(classes[int(true)], classes[int(decided)], rows, rows / totals[int(true)])
            for true, decided, rows in wrong[np.argsort(-wrong[:, 2], kind="stable")[:most]]
        ]


@record("caveat")
class Caveat:
    """A warning: a reason why the figures may not hold on new rows."""

    kind: Literal["groups", "time", "leak"]
    column: str | None
    message: str


@record("assessment")
class Assessment:
    scores: Scores
    method: str  # where the rows came from, as in "5-fold cross-validation"
    split: Split | None = None  # None for rows that were given apart from training
    caveats: tuple[Caveat, ...] = ()
    outdated: bool = False  # the model has learned or forgotten rows since
