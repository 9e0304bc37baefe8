"""An evaluation in words, for `train` and `evaluate`."""

from __future__ import annotations

from collections.abc import Sequence

from pusu.cli.console import heading, say, table
from pusu.core.schema import Label
from pusu.core.wording import counted, some
from pusu.kernels.arrays import Floats
from pusu.metrics.decisions import threshold
from pusu.metrics.evaluation import Evaluation

_MOST_CLASSES = 12  # of a confusion matrix that still fits a terminal


def print_scores(found: Evaluation, method: str) -> None:
    heading(f"How good its probabilities are ({method})")
    low, high = found.brier_interval
    scale = "0 to 1" if len(found.classes) == 2 else "0 to 2"
    about = f"{scale}, lower is better; 95% interval {low:.4f} to {high:.4f}"
    rows = [
        ["Brier score", f"{found.brier:.4f}", f"{found.base_brier:.4f}", about],
        ["Log loss", f"{found.log_loss:.4f}", f"{found.base_log_loss:.4f}", "lower is better"],
        ["Accuracy", f"{found.accuracy:.1%}", f"{found.base_accuracy:.1%}", ""],
    ]
    if found.auc is not None:
        rows.append(["AUC", f"{found.auc:.4f}", "0.5000", ""])
    table(rows, "<>><", ["", "model", "base rate", ""])
    if found.skill is not None:
        side = "lower" if found.skill >= 0 else "higher"
        doubt = ", which is within the noise" if low <= found.base_brier <= high else ""
        say(f"  Skill: a Brier score {abs(found.skill):.1%} {side} than the base rate's{doubt}.")


def print_details(found: Evaluation) -> None:
    parts = found.decomposition
    heading("What makes up the Brier score")
    table(
        [
            ["  miscalibration", f"{parts.miscalibration:.4f}", "stated and observed rates differ"],
            ["- discrimination", f"{parts.discrimination:.4f}", "the classes are told apart"],
            ["+ uncertainty", f"{parts.uncertainty:.4f}", "the base rate's own score"],
            ["= Brier score", f"{parts.score:.4f}", ""],
        ],
        "<><",
    )
    _print_confusion(found)
    if found.costs is not None:
        heading("Decisions by cost")
        say(f"  {decision_rule(found.classes, found.costs)}")
        table(
            [
                ["Cost per row", f"{found.cost:.4g}"],
                ["Expected cost, by the model", f"{found.expected_cost:.4g}"],
                ["With one decision for all", f"{found.base_cost:.4g}"],
            ],
            "<>",
        )


def decision_rule(classes: Sequence[Label], costs: Floats) -> str:
    if len(classes) != 2:
        return "Each row gets the class of least expected cost."
    return (
        f"Threshold: {classes[1]} is chosen where its probability is above {threshold(costs):.4g}."
    )


def _print_confusion(found: Evaluation) -> None:
    classes, matrix = found.classes, found.confusion
    digits = ",.6g" if (matrix % 1).any() else ",.0f"
    if len(classes) <= _MOST_CLASSES:
        heading("Confusion matrix")
        rows = [
            [label, *(f"{n:{digits}}" for n in row)]
            for label, row in zip(classes, matrix, strict=True)
        ]
        table(rows, "<" + ">" * len(classes), ["true \\ predicted", *classes])
        return
    heading("Commonest confusions (--json has the whole matrix)")
    rows = [[own.true, own.decided, f"{own.rows:{digits}}"] for own in found.mistakes()]
    table(rows, "<<>", ["true", "predicted", "rows"])


def left_out(found: Evaluation) -> list[str]:
    sentences = []
    if found.unknown:
        labels = some([f"{label!r} ({rows:,})" for label, rows in found.unknown.most_common()])
        rows = counted(found.unknown.total(), "row")
        sentences.append(
            f"Not scored: {rows} with a label that the model has never seen: {labels}."
        )
    if found.unlabelled:
        sentences.append(f"Not scored: {counted(found.unlabelled, 'row')} with no label.")
    return sentences
