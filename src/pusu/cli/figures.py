"""An assessment in the terminal, for `train` and `evaluate`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.cli.console import heading, say, table, tell
from pusu.core.assessment import Caveat, Scores
from pusu.evaluation.findings import Findings
from pusu.evaluation.verdict import is_rare
from pusu.metrics.decisions import decision_rule
from pusu.metrics.evaluation import decomposition_of
from pusu.report.tables import TextTable, coverage_table, decile_table, score_table, segment_table

_MOST_CLASSES = 12  # of a confusion matrix that still fits a terminal


def print_table(title: str, figures: TextTable) -> None:
    if figures.rows:
        heading(title)
        table(figures.rows, "<" + ">" * (len(figures.header) - 1), figures.header)


def print_scores(findings: Findings, details: bool) -> None:
    scores = findings.assessment.scores
    heading(f"How good its probabilities are ({findings.assessment.method})")
    header, rows = score_table(scores)
    table(rows, "<>><", header)
    if scores.event is not None and (details or is_rare(scores)):
        print_table(f"Deciles of {scores.classes[scores.event]}", decile_table(scores))
    if details:
        _print_details(scores)
    if findings.by is not None:
        print_table("Segments", segment_table(findings.by, findings.segments))
    verdict = findings.verdict
    heading(verdict.headline)
    for sentence in verdict.findings:
        say(f"  {sentence}")


def print_cautions(cautions: Sequence[str], caveats: Sequence[Caveat]) -> None:
    for caution in cautions:
        tell("Note", caution)
    for caveat in caveats:
        tell("Warning", caveat.message)


def _print_details(scores: Scores) -> None:
    parts, classes = decomposition_of(scores), scores.classes
    heading("What makes up the Brier score")
    chance = f"stated and observed rates differ; chance gives {scores.chance_miscalibration:.4f}"
    table(
        [
            ["  miscalibration", f"{parts.miscalibration:.4f}", chance],
            ["- discrimination", f"{parts.discrimination:.4f}", "the classes are told apart"],
            ["+ uncertainty", f"{parts.uncertainty:.4f}", "the base rate's score"],
            ["= Brier score", f"{parts.score:.4f}", ""],
        ],
        "<><",
    )
    shown, title = np.arange(len(classes)), "The Brier score of each class against the rest"
    if len(classes) > _MOST_CLASSES:
        shown = np.argsort(-scores.class_briers, kind="stable")[:_MOST_CLASSES]
        title += " (the highest; --json has all)"
    bases = scores.shares * (1 - scores.shares)
    rows = [[str(classes[c]), f"{scores.class_briers[c]:.4f}", f"{bases[c]:.4f}"] for c in shown]
    print_table(title, TextTable(["", "model", "base rate"], rows))
    _print_confusion(scores)
    print_table("Answering only the sure rows (--max-error)", coverage_table(scores))
    if scores.costs is not None:
        heading("Decisions by cost")
        say(f"  {decision_rule(classes, scores.costs)}")
        table(
            [
                ["Cost per row", f"{scores.cost:.4g}"],
                ["Expected cost, by the model", f"{scores.expected_cost:.4g}"],
                ["With one decision for all", f"{scores.base_cost:.4g}"],
            ],
            "<>",
        )


def _print_confusion(scores: Scores) -> None:
    classes = scores.classes
    digits = ",.6g" if (scores.confusion % 1).any() else ",.0f"
    if len(classes) <= _MOST_CLASSES:
        heading("Confusion matrix")
        rows = [
            [label, *(f"{n:{digits}}" for n in row)]
            for label, row in zip(classes, scores.confusion_matrix(), strict=True)
        ]
        table(rows, "<" + ">" * len(classes), ["true \\ predicted", *classes])
        return
    heading("Commonest confusions")
    rows = [[pair.true, pair.decided, f"{pair.rows:{digits}}"] for pair in scores.mistakes()]
    table(rows, "<<>", ["true", "predicted", "rows"])
