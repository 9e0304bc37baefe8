"""Every figure of a model's quality, gathered batch after batch in bounded memory."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pusu.core.sampling import are_repeats
from pusu.errors import DataError
from pusu.kernels.arrays import Codes, Floats
from pusu.metrics import decisions
from pusu.metrics.arguments import list_labels
from pusu.metrics.calibration import Decomposition, recalibrated_score
from pusu.metrics.curves import Reliability, curve_of
from pusu.metrics.forecasts import Forecasts, Label
from pusu.metrics.ranking import Ranking
from pusu.metrics.sample import Reservoir
from pusu.metrics.scores import base_brier, base_log_loss, log_losses, squared_errors

SAMPLE_CELLS = 4_000_000
_NORMAL_95 = 1.959963984540054


class Mistake(NamedTuple):
    true: Label
    decided: Label
    rows: float
    share: float  # of the true class


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Means are weighted. The `base_` figures are those of always stating these rows' base rate.

    Without `costs`, every mistake costs 1. Where `sampled`, the AUC, the miscalibration and the
    reliability curve come from the kept sample; all other figures count every row.
    """

    classes: tuple[Label, ...]
    rows: int  # that were scored
    unlabelled: int
    unknown: Counter[Label]  # rows by label, for labels that the model has never seen
    brier: float
    brier_interval: tuple[float, float]  # 95%
    log_loss: float
    accuracy: float  # of the most probable class, whatever the costs
    auc: float | None  # the mean over the classes that occur, each against the rest
    base_brier: float
    base_log_loss: float
    base_accuracy: float
    skill: float | None  # None where only one class occurs
    decomposition: Decomposition
    confusion: Floats  # weight of rows, true class by decided class
    costs: Floats | None
    threshold: float | None  # for two classes
    cost: float  # of the decisions, per row
    expected_cost: float  # the same, by the model's own probabilities
    base_cost: float  # of the best decision that is the same for every row
    codes: Codes = field(repr=False)
    probabilities: Floats = field(repr=False)
    weights: Floats | None = field(repr=False)
    sampled: bool

    def reliability(self) -> Reliability:
        return curve_of(Forecasts(self.codes, self.probabilities, self.weights))

    def mistakes(self, most: int = 10) -> list[Mistake]:
        """The commonest first."""
        counts, classes = self.confusion, self.classes
        cells = np.argwhere(counts)
        cells = cells[cells[:, 0] != cells[:, 1]]
        order = np.argsort(-counts[cells[:, 0], cells[:, 1]], kind="stable")[:most]
        return [
            Mistake(classes[a], classes[b], counts[a, b], counts[a, b] / counts[a].sum())
            for a, b in cells[order]
        ]

    def as_json(self) -> dict[str, Any]:
        whole = are_repeats(self.confusion)
        figures = {
            "rows": self.rows,
            "classes": [_plain(label) for label in self.classes],
            "unlabelled": int(self.unlabelled),
            "unknown": {str(label): int(rows) for label, rows in self.unknown.items()},
            "brier": self.brier,
            "brier_interval": list(self.brier_interval),
            "log_loss": self.log_loss,
            "accuracy": self.accuracy,
            "auc": self.auc,
            "base_brier": self.base_brier,
            "base_log_loss": self.base_log_loss,
            "base_accuracy": self.base_accuracy,
            "skill": self.skill,
            "decomposition": asdict(self.decomposition),
            "confusion": self.confusion.astype(np.int64 if whole else np.float64).tolist(),
            "sampled": self.sampled,
        }
        if self.costs is None:
            return figures
        return figures | {
            "costs": self.costs.tolist(),
            "threshold": self.threshold,
            "cost": self.cost,
            "expected_cost": self.expected_cost,
            "base_cost": self.base_cost,
        }


class Evaluator:
    """The caller counts the rows that cannot be scored, in `unlabelled` and `unknown`."""

    def __init__(self, classes: Sequence[Label], costs: Floats | None = None) -> None:
        self.classes = tuple(classes)
        self.costs = costs
        self.unlabelled = 0
        self.unknown: Counter[Label] = Counter()
        self._rows = 0
        self._confusion = np.zeros((len(self.classes), len(self.classes)))
        self._brier = _Mean()
        self._log_loss = self._right = self._expected_cost = 0.0
        self._sample = Reservoir(max(SAMPLE_CELLS // max(len(self.classes), 2), 1))

    def add(self, codes: Codes, probabilities: Floats, weights: Floats | None = None) -> None:
        """Score a batch. Rows with a negative code or a weight of 0 are passed over."""
        kept = codes >= 0 if weights is None else (codes >= 0) & (weights > 0)
        rows = slice(None) if kept.all() else kept
        codes, probabilities = codes[rows], np.asarray(probabilities[rows], np.float64)
        shares = np.ones(len(codes)) if weights is None else np.asarray(weights[rows], np.float64)
        batch = Forecasts(codes, probabilities, None if weights is None else shares)
        likeliest = decisions.decide(probabilities, None)
        decided = likeliest if self.costs is None else decisions.decide(probabilities, self.costs)
        np.add.at(self._confusion.reshape(-1), codes * np.int64(batch.width) + decided, shares)
        self._rows += len(codes)
        self._brier.add(squared_errors(batch), shares)
        self._log_loss += _total(log_losses(batch), shares)
        self._right += _total(likeliest == codes, shares)
        self._expected_cost += _total(decisions.expected_cost(probabilities, self.costs), shares)
        self._sample.add(batch)

    def result(self) -> Evaluation:
        if not self._rows:
            raise DataError(self._why_empty())
        class_weights, total = self._confusion.sum(axis=1), self._brier.weight
        shares = class_weights / class_weights.sum()
        brier, base, margin = self._brier.mean, base_brier(class_weights), self._brier.margin
        is_binary = len(self.classes) == 2
        mistakes = class_weights - self._confusion.diagonal()
        sample = self._sample.result()
        miscalibration, auc = _miscalibration_and_auc(sample)
        return Evaluation(
            classes=self.classes,
            rows=self._rows,
            unlabelled=self.unlabelled,
            unknown=self.unknown.copy(),
            brier=brier,
            brier_interval=(max(brier - margin, 0.0), min(brier + margin, 2.0 - is_binary)),
            log_loss=self._log_loss / total,
            accuracy=self._right / total,
            auc=auc,
            base_brier=base,
            base_log_loss=base_log_loss(class_weights),
            base_accuracy=float(shares.max()),
            skill=1 - brier / base if base else None,
            decomposition=Decomposition.of(brier, brier - miscalibration, base),
            confusion=self._confusion.copy(),
            costs=self.costs,
            threshold=decisions.threshold(self.costs) if is_binary else None,
            cost=_total(mistakes, 1.0 if self.costs is None else self.costs) / total,
            expected_cost=self._expected_cost / total,
            base_cost=float(decisions.expected_cost(shares[None], self.costs)[0]),
            codes=sample.codes,
            probabilities=sample.probabilities,
            weights=sample.weights,
            sampled=len(sample.codes) < self._rows,
        )

    def _why_empty(self) -> str:
        if self.unknown:
            return (
                f"No row can be scored: the labels are {list_labels(list(self.unknown))}, "
                f"but the model's classes are {list_labels(self.classes)}."
            )
        return "No row can be scored: none has both a label and a weight above 0."


class _Mean:
    """A weighted mean and its margin of error. Raw sums serve, as the values are from 0 to 2."""

    def __init__(self) -> None:
        self._sums = np.zeros((2, 3))  # weights and their squares, times 1, x and x²
        self._repeats = True

    def add(self, values: Floats, weights: Floats) -> None:
        self._repeats = self._repeats and are_repeats(weights)
        for sums, factors in zip(self._sums, (weights, weights**2), strict=True):
            sums += factors.sum(), _total(values, factors), _total(values**2, factors)

    @property
    def weight(self) -> float:
        return float(self._sums[0, 0])

    @property
    def mean(self) -> float:
        return float(self._sums[0, 1]) / self.weight

    @property
    def margin(self) -> float:
        """Half the width of the normal 95% interval. One row tells nothing of the spread."""
        ones, values, squares = self._sums[0 if self._repeats else 1].tolist()
        spare = self.weight**2 - ones  # Bessel's correction: n (n - 1) for unit weights
        if not spare > 0:
            return math.inf
        spread = max(squares - 2 * self.mean * values + self.mean**2 * ones, 0)
        return _NORMAL_95 * math.sqrt(spread / spare)


def _total(values: Any, weights: Any) -> float:
    return float((values * weights).sum())


def _miscalibration_and_auc(sample: Forecasts) -> tuple[float, float | None]:
    miscalibration, areas = sample.mean(squared_errors(sample)), []
    for event in sample.events():
        ranking = Ranking.of(*event, sample.weights)
        miscalibration -= recalibrated_score(ranking)
        if (area := ranking.auc()) is not None:
            areas.append(area)
    return miscalibration, sum(areas) / len(areas) if areas else None


def _plain(label: Label) -> bool | int | float | str:
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)
