"""Figures as tables of text, for the terminal, the page and a notebook alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pusu.core.fitted.assessment import Scores
from pusu.core.wording import share
from pusu.evaluation.findings import Findings, coverage_of, deciles_of
from pusu.evaluation.verdict import is_rare
from pusu.metrics.decisions import decision_rule
from pusu.metrics.evaluation import decomposition_of

if TYPE_CHECKING:
    from pusu.evaluation.comparison import Contest
    from pusu.evaluation.drift import DriftFindings

_MOST_COLUMNS = 50
_MOST_CLASSES = 12  # of a confusion matrix that still fits a terminal
_CALIBRATED = {True: "yes", False: "no", None: "too few rows"}


class TextTable(NamedTuple):
    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    sides: str = ""  # < or > for each column; by default, names on the left and then figures

    @property
    def align(self) -> str:
        return self.sides or "<".ljust(len(self.header), ">")


def of_evaluation(findings: Findings, details: bool) -> Iterator[TextTable]:
    scores = findings.assessment.scores
    yield _scores(scores, findings.method)
    if scores.event is not None and (details or is_rare(scores)):
        yield deciles(scores)
    if details:
        yield _decomposition(scores)
        yield _class_briers(scores)
        yield _confusion(scores) if len(scores.classes) <= _MOST_CLASSES else mistakes(scores)
        yield coverage(scores)
        if scores.costs is not None:
            rows = [
                ["Cost per row", f"{scores.cost:.4g}"],
                ["Expected cost, by the model", f"{scores.expected_cost:.4g}"],
                ["With one decision for all", f"{scores.base_cost:.4g}"],
            ]
            title = f"Decisions by cost. {decision_rule(scores.classes, scores.costs)}"
            yield TextTable(title, [], rows, "<>")
    if findings.by is not None:
        yield segments(findings)


def _figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _rates(scores: Scores) -> list[str]:
    return [share(rate or 0, 2) for rate in (scores.stated_rate, scores.observed_rate)]


def _scores(scores: Scores, method: str) -> TextTable:
    low, high = scores.brier_interval
    scale = "0 to 1" if len(scores.classes) == 2 else "0 to 2"
    about = f"{scale}, lower is better; 95% interval {low:.4f} to {high:.4f}"
    rows = [
        ["Brier score", f"{scores.brier:.4f}", f"{scores.base_brier:.4f}", about],
        ["Log loss", f"{scores.log_loss:.4f}", f"{scores.base_log_loss:.4f}", "lower is better"],
    ]
    if scores.auc is not None:
        rows.append(["AUC", f"{scores.auc:.4f}", "0.5000", ""])
    if scores.ks is not None:
        rows.append(["KS", f"{scores.ks:.4f}", "0.0000", ""])
    note = "says little of so rare an event" if is_rare(scores) else ""
    rows.append(["Accuracy", f"{scores.accuracy:.1%}", f"{scores.base_accuracy:.1%}", note])
    if scores.event is not None:
        name = f"Rate of {scores.classes[scores.event]}"
        rows.append([name, *_rates(scores), "stated, and observed"])
    title = f"How good its probabilities are ({method})"
    return TextTable(title, ["", "model", "base rate", ""], rows, "<>><")


def deciles(scores: Scores) -> TextTable:
    assert scores.event is not None
    digits = 2 if is_rare(scores) else 1
    rows = [
        [
            decile["decile"],
            f"{decile['rows']:,.0f}" if decile["rows"] >= 10 else f"{decile['rows']:.3g}",
            share(decile["stated_rate"], digits),
            share(decile["observed_rate"], digits),
            _figure(decile["lift"], ".2f"),
            _figure(decile["gain"], ".1%"),
        ]
        for decile in deciles_of(scores)
    ]
    header = ["Decile", "Rows", "Stated", "Observed", "Lift", "Gain"]
    return TextTable(f"Deciles of {scores.classes[scores.event]}", header, rows)


def _decomposition(scores: Scores) -> TextTable:
    parts = decomposition_of(scores)
    chance = f"stated and observed rates differ; chance gives {scores.chance_miscalibration:.4f}"
    rows = [
        ["  miscalibration", f"{parts.miscalibration:.4f}", chance],
        ["- discrimination", f"{parts.discrimination:.4f}", "the classes are told apart"],
        ["+ uncertainty", f"{parts.uncertainty:.4f}", "the base rate's score"],
        ["= Brier score", f"{parts.score:.4f}", ""],
    ]
    return TextTable("What makes up the Brier score", [], rows, "<><")


def _class_briers(scores: Scores) -> TextTable:
    classes, briers = scores.classes, scores.class_briers
    shown, title = np.arange(len(classes)), "The Brier score of each class against the rest"
    if len(classes) > _MOST_CLASSES:
        shown = np.argsort(-briers, kind="stable")[:_MOST_CLASSES]
        title += " (the highest; --json has all)"
    bases = scores.shares * (1 - scores.shares)
    rows = [[classes[at], f"{briers[at]:.4f}", f"{bases[at]:.4f}"] for at in shown]
    return TextTable(title, ["", "model", "base rate"], rows)


def _weight(rows: float) -> str:
    return f"{rows:,.6g}" if rows % 1 else f"{rows:,.0f}"


def _confusion(scores: Scores) -> TextTable:
    by_class = zip(scores.classes, scores.confusion_matrix(), strict=True)
    rows = [[label, *map(_weight, row)] for label, row in by_class]
    return TextTable("Confusion matrix", ["true \\ predicted", *scores.classes], rows)


def mistakes(scores: Scores) -> TextTable:
    rows = [[m.true, m.decided, _weight(m.rows), share(m.share)] for m in scores.mistakes()]
    header = ["True class", "Decided", "Rows", "Of the class"]
    return TextTable("Commonest confusions", header, rows, "<<>>")


def coverage(scores: Scores) -> TextTable:
    rows = [
        [
            f"{step['max_error']:g}",
            *map(share, (step["confidence"], step["answered"], step["error"])),
        ]
        for step in coverage_of(scores)
    ]
    header = ["Max error", "Least confidence", "Answered", "Wrong"]
    return TextTable("Answering only the sure rows (--max-error)", header, rows)


def segments(findings: Findings) -> TextTable:
    binary = findings.assessment.scores.event is not None
    rows = [
        [
            name,
            f"{scores.rows:,}",
            f"{scores.brier:.4f}",
            f"{scores.base_brier:.4f}",
            _figure(scores.auc, ".3f"),
            *(_rates(scores) if binary else [share(scores.accuracy)]),
            _CALIBRATED[scores.calibrated],
        ]
        for name, scores in findings.segments.items()
    ]
    rates = ["Stated", "Observed"] if binary else ["Accuracy"]
    header = [findings.by, "Rows", "Brier", "Base rate's", "AUC", *rates, "Calibrated"]
    return TextTable("Segments", header, rows)


def of_comparison(contest: Contest) -> list[TextTable]:
    rows = [
        [
            result.name,
            f"{result.scores.brier:.4f}",
            f"{decomposition_of(result.scores).miscalibration:.4f}",
            f"{result.scores.log_loss:.4f}",
            f"{result.scores.accuracy:.1%}",
            f"{result.seconds:.2f} s" if result.seconds >= 0.01 else "<0.01 s",
            "" if result is contest.tuned else f"{result.gap:+.4f} {result.standing}",
        ]
        for result in contest.ranked
    ]
    header = ["Classifier", "Brier", "Miscal.", "Log loss", "Accuracy", "Fit", "Brier against pusu"]
    return [TextTable("How good is each?", header, rows, "<>>>>><")]


def of_drift(findings: DriftFindings) -> list[TextTable]:
    """List the columns, the furthest moved first, and the classes whose share has changed most."""
    columns = []
    for column in sorted(findings.columns, key=lambda column: (not column.drifted, -column.psi)):
        odd = column.missing_then, column.missing, column.unseen, column.out_of_range
        answer = "no: time passes" if column.is_passing_time else "no"
        answer = "yes" if column.drifted else answer
        columns.append([column.name, f"{column.psi:,.2f}", *map(share, odd), answer])
    header = ["Column", "PSI", "Missing then", "Missing now", "Unseen", "Far outside", "Drifted"]

    classes = findings.classes
    moved = np.argsort(-abs(classes.mean_probability - classes.then))
    by_class = []
    for at in [*sorted(moved[:_MOST_CLASSES]), *moved[_MOST_CLASSES:]]:
        shares = classes.then[at], classes.mean_probability[at], classes.if_label_shift[at]
        by_class.append([classes.labels[at], *map(share, shares)])
        if classes.intervals is not None:
            by_class[-1].append(" to ".join(map(share, classes.intervals[at])))
    class_header = ["Class", "In training", "Mean probability", "If label shift"]
    if classes.intervals is not None:
        class_header.append("95% interval")
    return [
        TextTable("Columns", header, _at_most(columns, _MOST_COLUMNS)),
        TextTable("The classes' shares", class_header, _at_most(by_class, _MOST_CLASSES)),
    ]


def _at_most(rows: list[list[str]], most: int) -> list[list[str]]:
    if len(rows) <= most:
        return rows
    return [*rows[:most], [f"and {len(rows) - most:,} more", *[""] * (len(rows[0]) - 1)]]
