"""How well a model did on labelled rows, as plain data that holds none of the rows."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pusu.core.records import record
from pusu.core.schema import Label
from pusu.kernels.arrays import Floats, Indices

Split: TypeAlias = Literal["random", "group", "time"]
Interval: TypeAlias = tuple[float, float]  # at 95%


class Mistake(NamedTuple):
    true: Label
    decided: Label
    rows: float
    share: float  # of the true class


class Difference(NamedTuple):
    """A score of one model less that of another, on the same rows."""

    value: float
    margin: float  # half the width of its 95% interval

    @property
    def interval(self) -> Interval:
        return self.value - self.margin, self.value + self.margin

    @property
    def sign(self) -> int:
        """1 or -1, or 0 where the difference could be chance."""
        return int(np.sign(self.value)) if abs(self.value) > self.margin + 1e-12 else 0


class Decisions(NamedTuple):
    """What deciding by least expected cost comes to. The costs are per row."""

    costs: tuple[float | str, ...]  # of a mistake, by class: a number, or a column of amounts
    cost: float
    expected_cost: float  # by the model's probabilities
    base_cost: float  # of the best decision that is the same for every row
    acted_on: int | None  # the position of the class whose gains are told
    gains: Floats | None  # (3, steps): rows acted on, the best first; expected, realised gain

    @property
    def by_class(self) -> Floats | None:
        """The costs that all rows share, or None where each row has its own."""
        has_amounts = any(isinstance(cost, str) for cost in self.costs)
        return None if has_amounts else np.array(self.costs)


class Against(NamedTuple):
    """Another model's scores on the same rows, and this model's less those."""

    other: Assessment
    brier: Difference
    log_loss: Difference
    auc: Difference | None
    changed: float  # the share of the rows that the two decide differently


@record("caveat")
class Caveat:
    """A warning: a reason why the figures may not hold on new rows."""

    kind: Literal["groups", "time", "leak"]
    column: str | None
    message: str


@record("assessment")
class Assessment:
    """The result of one evaluation or validation.

    The scores are weighted means. Those named `base_` come from always stating these rows' base
    rate. The AUC, KS, deciles, calibration, gains and intervals come from `sampled_rows` of the
    rows, and all other figures from every row.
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
    accuracy: float  # of the most probable class, whatever the costs; unknown labels are wrong
    auc: float | None  # each class against the rest, weighted by its share
    base_brier: float
    base_log_loss: float

    miscalibration: float  # its part of the Brier score
    chance_miscalibration: float  # that part for outcomes drawn from the stated probabilities
    calibrated: bool | None  # None where the rows neither show an error nor rule one out
    calibration_gap: float  # the mean distance of stated from observed rates
    forecasts: Floats  # (3, bins): stated probability, effective rows, and those that came true

    confusion: Floats  # a row for each pair that occurs: true class, decided class, weight
    coverage: Floats  # (3, steps): a falling confidence, effective rows that reach it, the wrong
    coverage_holds: bool = True  # for the model as it predicts now

    unknown_share: float = 0.0  # of the weight of all labelled rows
    auc_interval: Interval | None = None
    calibration_slope: float | None = None
    calibration_slope_interval: Interval | None = None
    calibration_intercept: float | None = None
    calibration_intercept_interval: Interval | None = None

    # Of two classes:
    event: int | None = None  # the position of the class that matters
    stated_rate: float | None = None
    ks: float | None = None
    deciles: Floats | None = None  # (3, 10), likeliest first: rows, events stated, events observed

    decisions: Decisions | None = None  # where costs were given
    method: str = ""  # where the rows came from, as in "5-fold cross-validation"; a segment's name
    split: Split | None = None  # None for rows that were given apart from training
    caveats: tuple[Caveat, ...] = ()
    outdated: bool = False  # the model has changed since
    by: tuple[str, ...] = ()
    segments: tuple[Assessment, ...] = ()
    against: Against | None = None

    def after_learning(self) -> Assessment:
        """Return the figures as those of a model that has since learned or forgotten rows."""
        return replace(self, outdated=True, coverage_holds=False)

    @property
    def all_caveats(self) -> tuple[Caveat, ...]:
        """The warnings about this model, and then those about the other."""
        return self.caveats + (() if self.against is None else self.against.other.caveats)

    @property
    def shares(self) -> Floats:
        return self.class_weights / self.class_weights.sum()

    @property
    def effective_rows(self) -> float:
        """The rows that the weights are worth, such as all that a table of counts stands for."""
        return float(self.forecasts[1].sum()) / (1 if len(self.classes) <= 2 else len(self.classes))

    @property
    def base_accuracy(self) -> float:
        return float(self.shares.max()) * (1 - self.unknown_share)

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
        return Difference(self.brier - self.base_brier, self.skill_margin).sign < 0

    @property
    def brier_interval(self) -> Interval:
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
        commonest = wrong[np.argsort(-wrong[:, 2], kind="stable")[:most]]
        return [
            Mistake(
                self.classes[int(true)],
                self.classes[int(decided)],
                rows,
                rows / self.class_weights[int(true)],
            )
            for true, decided, rows in commonest
        ]
