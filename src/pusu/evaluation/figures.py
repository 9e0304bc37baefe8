"""An assessment as the plain data of `to_dict` and `--json`."""

from __future__ import annotations

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from pusu.core.fitted.assessment import Against, Assessment, Decisions
from pusu.core.sampling import are_repeats
from pusu.core.schema import Label
from pusu.core.wording import jsonable
from pusu.evaluation.verdict import better_model, is_trusted, verdict_of
from pusu.metrics.abstention import lowest_step
from pusu.metrics.decisions import threshold
from pusu.metrics.decomposition import decomposition_of

_MOST_CLASSES = 1_000  # of a confusion matrix that is written out whole
_MAX_ERRORS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_SCORES = (
    "rows",
    "brier",
    "log_loss",
    "accuracy",
    "auc",
    "auc_interval",
    "skill",
    "base_brier",
    "base_log_loss",
    "base_accuracy",
    "calibration_slope",
    "calibration_slope_interval",
    "calibration_intercept",
    "calibration_intercept_interval",
)
_SCORES_OF_AN_EVENT = ("stated_rate", "observed_rate", "ks")


def figures_of(assessment: Assessment, classic: bool = False) -> dict[str, Any]:
    classes = [plain_label(label) for label in assessment.classes]
    verdict = verdict_of(assessment, classic)
    figures = _scores(assessment) | {
        "classes": classes,
        "unlabelled": assessment.unlabelled,
        "unknown": {str(label): rows for label, rows in assessment.unknown},
        "brier_interval": assessment.brier_interval,
        "class_briers": assessment.class_briers,
        "decomposition": asdict(decomposition_of(assessment)),
        "chance_miscalibration": assessment.chance_miscalibration,
        "confusion": _confusion(assessment),
        "coverage": coverage_of(assessment),
        "sampled": assessment.sampled_rows < assessment.rows,
        "method": assessment.method,
        "summary": " ".join([verdict.headline, *verdict.findings, *verdict.cautions]),
        "warnings": [asdict(caveat) for caveat in assessment.caveats],
    }
    if assessment.event is not None:
        figures["event"] = classes[assessment.event]
        figures["deciles"] = deciles_of(assessment)
    if assessment.decisions is not None:
        figures |= _decisions(assessment.decisions)
    if assessment.split is not None:
        figures["split"] = assessment.split
        figures["outdated"] = assessment.outdated
    if assessment.by:
        figures["by"] = assessment.by[0] if len(assessment.by) == 1 else assessment.by
        figures["segments"] = [
            {"segment": segment.method, **_scores(segment)} for segment in assessment.segments
        ]
    if assessment.against is not None:
        figures["against"] = _against(assessment.against)
    return jsonable(figures)


def _scores(assessment: Assessment) -> dict[str, Any]:
    names = _SCORES if assessment.event is None else _SCORES + _SCORES_OF_AN_EVENT
    verdict = {
        "useful": assessment.useful,
        "calibrated": assessment.calibrated,
        "trusted": is_trusted(assessment),
    }
    return {name: getattr(assessment, name) for name in names} | {"verdict": verdict}


def _confusion(assessment: Assessment) -> Any:
    if len(assessment.classes) > _MOST_CLASSES:
        return None
    matrix = assessment.confusion_matrix()
    return matrix.astype(np.int64) if are_repeats(assessment.confusion[:, 2]) else matrix


def _decisions(decisions: Decisions) -> dict[str, Any]:
    costs = decisions.by_class
    figures: dict[str, Any] = {
        "costs": decisions.costs,
        "threshold": threshold(costs) if costs is not None and len(costs) == 2 else None,
        "cost": decisions.cost,
        "expected_cost": decisions.expected_cost,
        "base_cost": decisions.base_cost,
    }
    if decisions.gains is not None:
        figures["gains"] = dict(zip(("rows", "expected", "realised"), decisions.gains, strict=True))
    return figures


def _against(against: Against) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name in "brier", "log_loss", "auc":
        difference = getattr(against, name)
        figures[name] = getattr(against.other, name)
        figures[f"{name}_difference"] = None if difference is None else difference.value
        figures[f"{name}_difference_interval"] = None if difference is None else difference.interval
    return figures | {
        "changed": against.changed,
        "better": better_model(against),
        "warnings": [asdict(caveat) for caveat in against.other.caveats],
    }


def deciles_of(assessment: Assessment) -> list[dict[str, Any]]:
    """Lift is a tenth's rate over that of all rows. Gain is the share of events down to it."""
    if assessment.deciles is None:
        return []
    rows, stated, observed = assessment.deciles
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


def coverage_of(assessment: Assessment) -> list[dict[str, float]]:
    """Return how many rows can be answered at some common limits on the error, until all can."""
    steps = []
    for limit in _MAX_ERRORS:
        step = lowest_step(assessment.coverage, limit)
        if step is not None:
            steps.append({"max_error": limit, **step._asdict()})
            if step.answered == 1:
                break
    return steps


def plain_label(label: Label) -> bool | int | float | str:
    value = label.item() if isinstance(label, np.number | np.bool_) else label
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)
