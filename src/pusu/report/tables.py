"""Figures as tables of text, for the terminal, the page and a notebook alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pusu.core.fitted.assessment import Against, Assessment, Decisions, Interval
from pusu.core.wording import share
from pusu.evaluation.figures import coverage_of, deciles_of
from pusu.evaluation.verdict import is_rare
from pusu.metrics.decisions import decision_rule
from pusu.metrics.decomposition import decomposition_of

if TYPE_CHECKING:
    from pusu.evaluation.comparison import Contest
    from pusu.evaluation.drift import DriftFindings

_MOST_COLUMNS = 50
_MOST_CLASSES = 12  # of a confusion matrix that still fits a terminal
_ROWS_FOR_DECILES = 100
_BUDGETS = (0.05, 0.1, 0.25, 0.5, 1)  # as shares of the rows that are worth acting on
_CALIBRATED = {True: "yes", False: "no", None: "too few rows"}


class TextTable(NamedTuple):
    title: str
    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    sides: str = ""  # < or > for each column; by default, names on the left and then figures

    @property
    def align(self) -> str:
        return self.sides or "<".ljust(len(self.header), ">")


def of_evaluation(assessment: Assessment, details: bool) -> Iterator[TextTable]:
    """Yield the tables that fit the problem. A table of one line says nothing new."""
    rare = is_rare(assessment)
    shown = [_scores(assessment, details)]
    if assessment.against is not None:
        shown.append(against(assessment.against))
    has_deciles = assessment.event is not None and assessment.effective_rows >= _ROWS_FOR_DECILES
    if has_deciles and (details or rare):
        shown.append(deciles(assessment))
    if details and len(assessment.classes) > 2:
        shown.append(_class_briers(assessment))
    if details and has_decisions(assessment):
        few_classes = len(assessment.classes) <= _MOST_CLASSES
        shown.append(_confusion(assessment) if few_classes else mistakes(assessment))
    if details and not rare and assessment.decisions is None:
        shown.append(coverage(assessment))
    if assessment.decisions is not None:
        shown.append(_costs(assessment, assessment.decisions))
        shown.append(budgets(assessment.decisions))
    yield from (table for table in shown if len(table.rows) > 1)
    if assessment.by:
        yield segments(assessment)


def has_decisions(assessment: Assessment) -> bool:
    """Return whether the decisions are worth showing. At 50%, a rare event is hardly chosen."""
    return assessment.decisions is not None or not is_rare(assessment)


def _figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _range(interval: Interval | None, form: str) -> str:
    return "" if interval is None else " to ".join(format(end, form) for end in interval)


def _rates(assessment: Assessment) -> list[str]:
    return [share(rate or 0, 2) for rate in (assessment.stated_rate, assessment.observed_rate)]


def calibration_line(assessment: Assessment) -> list[list[str]]:
    """Return the name, value, interval and meaning of the calibration slope and intercept."""
    lines = [
        (
            "Calibration slope",
            assessment.calibration_slope,
            assessment.calibration_slope_interval,
            "should be 1; below, too sure",
        ),
        (
            "Calibration intercept",
            assessment.calibration_intercept,
            assessment.calibration_intercept_interval,
            "should be 0; above, odds too low",
        ),
    ]
    return [
        [name, f"{value:z.2f}", _range(interval, "z.2f"), meaning]
        for name, value, interval, meaning in lines
        if value is not None
    ]


def _scores(assessment: Assessment, details: bool) -> TextTable:
    rows = [
        [
            "Brier score",
            f"{assessment.brier:.4f}",
            f"{assessment.base_brier:.4f}",
            _range(assessment.brier_interval, ".4f"),
            f"0 to {1 if len(assessment.classes) == 2 else 2}, lower is better",
        ]
    ]
    if details:
        parts = decomposition_of(assessment)
        chance = f"added; chance gives {assessment.chance_miscalibration:.4f}"
        rows.append(["  discrimination", f"{parts.discrimination:.4f}", "", "", "taken off"])
        rows.append(["  miscalibration", f"{parts.miscalibration:.4f}", "", "", chance])
    log_losses = f"{assessment.log_loss:.4f}", f"{assessment.base_log_loss:.4f}"
    rows.append(["Log loss", *log_losses, "", "lower is better"])
    if assessment.auc is not None:
        interval = _range(assessment.auc_interval, ".4f")
        rows.append(["AUC", f"{assessment.auc:.4f}", "0.5000", interval, ""])
    if assessment.ks is not None:
        rows.append(["KS", f"{assessment.ks:.4f}", "", "", ""])
    if not is_rare(assessment):
        accuracies = share(assessment.accuracy), share(assessment.base_accuracy)
        rows.append(["Accuracy", *accuracies, "", ""])
    if assessment.event is not None:
        name = f"Rate of {assessment.classes[assessment.event]}"
        rows.append([name, *_rates(assessment), "", "stated, and observed"])
    for name, value, interval, meaning in calibration_line(assessment):
        rows.append([name, value, "", interval, meaning])
    title = f"How good its probabilities are ({assessment.method})"
    return TextTable(title, ["", "model", "base rate", "95% interval", ""], rows, "<>>><")


def against(comparison: Against) -> TextTable:
    other = comparison.other
    scores = [
        ("Brier score", other.brier, comparison.brier, -1),
        ("Log loss", other.log_loss, comparison.log_loss, -1),
        ("AUC", other.auc, comparison.auc, 1),
    ]
    rows = [
        [
            name,
            _figure(theirs, ".4f"),
            f"{difference.value:+z.4f}",
            _range(difference.interval, "+z.4f"),
            {1: "this model", 0: "neither", -1: "the other"}[difference.sign * good_sign],
        ]
        for name, theirs, difference, good_sign in scores
        if difference is not None
    ]
    header = ["", "the other", "this less the other", "95% interval", "ahead"]
    return TextTable("Against the other model, on the same rows", header, rows, "<>>><")


def deciles(assessment: Assessment) -> TextTable:
    assert assessment.event is not None
    digits = 2 if is_rare(assessment) else 1
    rows = [
        [
            decile["decile"],
            _amount(decile["rows"]),
            share(decile["stated_rate"], digits),
            share(decile["observed_rate"], digits),
            _figure(decile["lift"], ".2f"),
            _figure(decile["gain"], ".1%"),
        ]
        for decile in deciles_of(assessment)
    ]
    header = ["Decile", "Rows", "Stated", "Observed", "Lift", "Gain"]
    return TextTable(f"Deciles of {assessment.classes[assessment.event]}", header, rows)


def _class_briers(assessment: Assessment) -> TextTable:
    classes = assessment.classes
    briers = assessment.class_briers
    shown = np.arange(len(classes))
    title = "The Brier score of each class against the rest"
    if len(classes) > _MOST_CLASSES:
        shown = np.argsort(-briers, kind="stable")[:_MOST_CLASSES]
        title += " (the highest; --json has all)"
    bases = assessment.shares * (1 - assessment.shares)
    rows = [[classes[at], f"{briers[at]:.4f}", f"{bases[at]:.4f}"] for at in shown]
    return TextTable(title, ["", "model", "base rate"], rows)


def _amount(value: float) -> str:
    """Write a weight or a sum of money: whole from 100 on, and else with three digits."""
    return f"{value:z,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def _confusion(assessment: Assessment) -> TextTable:
    by_class = zip(assessment.classes, assessment.confusion_matrix(), strict=True)
    rows = [[label, *map(_amount, row)] for label, row in by_class]
    return TextTable("Confusion matrix", ["true \\ predicted", *assessment.classes], rows)


def mistakes(assessment: Assessment) -> TextTable:
    rows = [[m.true, m.decided, _amount(m.rows), share(m.share)] for m in assessment.mistakes()]
    header = ["True class", "Decided", "Rows", "Of the class"]
    return TextTable("Commonest confusions", header, rows, "<<>>")


def coverage(assessment: Assessment) -> TextTable:
    rows = [
        [
            f"{step['max_error']:g}",
            *map(share, (step["confidence"], step["answered"], step["error"])),
        ]
        for step in coverage_of(assessment)
    ]
    header = ["Max error", "Least confidence", "Answered", "Wrong"]
    return TextTable("Answering only the sure rows (--max-error)", header, rows)


def _costs(assessment: Assessment, decisions: Decisions) -> TextTable:
    rows = [
        ["Cost per row", f"{decisions.cost:.4g}"],
        ["Expected cost, by the model", f"{decisions.expected_cost:.4g}"],
        ["With one decision for all", f"{decisions.base_cost:.4g}"],
    ]
    rule = decision_rule(assessment.classes, decisions.by_class)
    return TextTable(f"Decisions by cost. {rule}", [], rows, "<>")


def budgets(decisions: Decisions) -> TextTable:
    """List the gain of acting on only so many rows, up to all that are worth it."""
    lines = []
    if decisions.gains is not None:
        rows, expected, _ = decisions.gains
        best = int(expected.argmax())
        steps = np.unique(np.searchsorted(rows, rows[best] * np.array(_BUDGETS)))
        lines = [list(map(_amount, decisions.gains[:, step])) for step in steps[steps > 0]]
    header = ["Rows acted on", "Expected gain", "Realised gain"]
    return TextTable("What a budget gains, the best rows first", header, lines, ">>>")


def segments(assessment: Assessment, fewest_rows: int = 0) -> TextTable:
    binary = assessment.event is not None
    rows = [
        [
            segment.method,
            f"{segment.rows:,}",
            f"{segment.brier:.4f}",
            f"{segment.base_brier:.4f}",
            _with_range(segment.auc, segment.auc_interval),
            *(_rates(segment) if binary else [share(segment.accuracy)]),
            _with_range(segment.calibration_slope, segment.calibration_slope_interval),
            _CALIBRATED[segment.calibrated],
        ]
        for segment in assessment.segments
        if segment.rows >= fewest_rows
    ]
    rates = ["Stated", "Observed"] if binary else ["Accuracy"]
    name = ", ".join(assessment.by)
    header = [name, "Rows", "Brier", "Base rate's", "AUC", *rates, "Slope", "Calibrated"]
    return TextTable("Segments, with 95% intervals", header, rows)


def _with_range(value: float | None, interval: Interval | None) -> str:
    return "" if value is None else f"{value:z.2f} ({_range(interval, 'z.2f')})"


def of_comparison(contest: Contest) -> list[TextTable]:
    rows = [
        [
            result.name,
            f"{result.scores.brier:.4f}",
            f"{decomposition_of(result.scores).miscalibration:.4f}",
            f"{result.scores.log_loss:.4f}",
            f"{result.scores.accuracy:.1%}",
            f"{result.seconds:.2f} s" if result.seconds >= 0.01 else "<0.01 s",
            "" if result is contest.tuned else f"{result.gap.value:+.4f} {result.standing}",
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
        if column.drifted:
            answer = "yes"
        elif column.is_passing_time:
            answer = "no: time passes"
        else:
            answer = "no"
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
