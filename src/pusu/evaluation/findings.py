"""All that validating or evaluating a model found, and its JSON."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Assessment, Scores
from pusu.core.sampling import are_repeats
from pusu.core.schema import Label
from pusu.evaluation.verdict import Verdict, verdict_of
from pusu.io import Table
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Array, Codes, Floats, Indices
from pusu.metrics.abstention import lowest_step
from pusu.metrics.decisions import threshold
from pusu.metrics.evaluation import decomposition_of
from pusu.training.data import Labelled, row_keys

EXAMPLE_ROWS = 300  # from which a report picks a few to explain
_MOST_CLASSES = 1_000  # of a confusion matrix that is written out whole
_MAX_ERRORS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


class OutOfFold(NamedTuple):
    """The out-of-fold answer for each validated row."""

    sample: Labelled
    rows: Indices  # positions in the sample
    codes: Codes
    predicted: Indices
    confidence: Floats  # the probability of the predicted class
    label_probability: Floats
    probabilities: Floats  # with no columns where rows by classes would be too large

    def columns(self, fitted: Fitted, read: int) -> dict[str, Array]:
        """Return the answers in the order of the `read` rows of the table, which count from 1."""
        keys, numbers = self.sample.keys[self.rows], np.empty(len(self.rows), np.int64)
        distinct, places = np.unique(keys, return_inverse=True)
        for chunk in row_chunks(read, 1 << 20):
            candidates = row_keys(fitted.settings.seed, chunk.start, chunk.stop)
            nearest = np.searchsorted(distinct, candidates) % len(distinct)
            found = np.flatnonzero(distinct[nearest] == candidates)
            numbers[nearest[found]] = chunk.start + found + 1
        columns = {
            "row": numbers[places],
            "label": fitted.labels[self.codes],
            "prediction": fitted.labels[self.predicted],
            "confidence": self.confidence,
        }
        columns |= {f"p_{c}": p for c, p in zip(fitted.classes, self.probabilities.T, strict=False)}
        order = np.argsort(columns["row"], kind="stable")
        return {name: values[order] for name, values in columns.items()}


@dataclass(frozen=True)
class Findings:
    """Only the assessment is saved with a model, since the rest may hold rows."""

    assessment: Assessment
    by: str | None = None
    segments: Mapping[str, Scores] = field(default_factory=dict)
    examples: Table | None = None
    answers: OutOfFold | None = None

    @property
    def method(self) -> str:
        return self.assessment.method

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.assessment, self.segments)

    def to_dict(self) -> dict[str, Any]:
        assessment = self.assessment
        figures = scores_json(assessment.scores) | {
            "method": assessment.method,
            "verdict": _verdict_json(assessment.scores, bool(assessment.caveats)),
            "warnings": [asdict(caveat) for caveat in assessment.caveats],
        }
        if assessment.split is not None:
            figures |= {"split": assessment.split, "outdated": assessment.outdated}
        if self.by is not None:
            figures["by"] = self.by
            figures["segments"] = [
                {"segment": name, **_summary(scores), **_event_rates(scores)}
                | {"verdict": _verdict_json(scores, bool(assessment.caveats))}
                for name, scores in self.segments.items()
            ]
        return figures


def position_of(event: Label | None, classes: Sequence[Label]) -> int | None:
    return None if event is None else classes.index(event)


def _verdict_json(scores: Scores, warned: bool) -> dict[str, bool | None]:
    trusted = bool(scores.useful and scores.calibrated and not warned)
    return {"useful": scores.useful, "calibrated": scores.calibrated, "trusted": trusted}


def _summary(scores: Scores) -> dict[str, Any]:
    names = "rows", "brier", "log_loss", "accuracy", "auc", "skill"
    bases = "base_brier", "base_log_loss", "base_accuracy"
    return {name: getattr(scores, name) for name in (*names, *bases)}


def _event_rates(scores: Scores) -> dict[str, Any]:
    if scores.event is None:
        return {}
    return {name: getattr(scores, name) for name in ("stated_rate", "observed_rate", "ks")}


def scores_json(scores: Scores) -> dict[str, Any]:
    classes = [plain_label(label) for label in scores.classes]
    number = np.int64 if are_repeats(scores.confusion[:, 2]) else np.float64
    small = len(classes) <= _MOST_CLASSES
    figures = _summary(scores) | {
        "classes": classes,
        "unlabelled": scores.unlabelled,
        "unknown": {str(label): rows for label, rows in scores.unknown},
        "brier_interval": list(scores.brier_interval),
        "class_briers": scores.class_briers.tolist(),
        "decomposition": asdict(decomposition_of(scores)),
        "chance_miscalibration": scores.chance_miscalibration,
        "confusion": scores.confusion_matrix().astype(number).tolist() if small else None,
        "coverage": coverage_of(scores),
        "sampled": scores.sampled_rows < scores.rows,
    }
    if scores.event is not None:
        figures["event"] = classes[scores.event]
        figures |= _event_rates(scores) | {"deciles": deciles_of(scores)}
    if scores.costs is None:
        return figures
    return figures | {
        "costs": scores.costs.tolist(),
        "threshold": threshold(scores.costs) if len(classes) == 2 else None,
        "cost": scores.cost,
        "expected_cost": scores.expected_cost,
        "base_cost": scores.base_cost,
    }


def deciles_of(scores: Scores) -> list[dict[str, Any]]:
    """Lift is a tenth's rate over that of all rows. Gain is the share of events down to it."""
    if scores.deciles is None:
        return []
    rows, stated, observed = scores.deciles
    events = observed.sum()
    return [
        {
            "decile": at + 1,
            "rows": round(rows[at]) if rows[at] % 1 == 0 else float(rows[at]),
            "stated_rate": float(stated[at] / rows[at]),
            "observed_rate": float(observed[at] / rows[at]),
            "lift": float(observed[at] / rows[at] * rows.sum() / events) if events else None,
            "gain": float(observed[: at + 1].sum() / events) if events else None,
        }
        for at in range(len(rows))
    ]


def coverage_of(scores: Scores) -> list[dict[str, float]]:
    """Return how many rows can be answered at some common limits on the error, until all can."""
    steps = []
    for limit in _MAX_ERRORS:
        if found := lowest_step(scores.coverage, limit):
            confidence, answered, error = found
            steps.append(
                {"max_error": limit, "confidence": confidence, "answered": answered, "error": error}
            )
            if answered == 1:
                break
    return steps


def plain_label(label: Label) -> bool | int | float | str:
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)
