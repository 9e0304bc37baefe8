"""Figures as tables of text, for the terminal, the page and a notebook alike."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from pusu.core.assessment import Scores
from pusu.core.wording import share
from pusu.evaluation.findings import coverage_of, deciles_of
from pusu.evaluation.verdict import is_rare

if TYPE_CHECKING:
    from pusu.evaluation.drift import DriftFindings

_MOST_COLUMNS, _MOST_CLASSES = 50, 12
_CALIBRATED = {True: "yes", False: "no", None: "too few rows"}


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def _figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def score_table(scores: Scores) -> TextTable:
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
        stated, observed = (share(r or 0, 2) for r in (scores.stated_rate, scores.observed_rate))
        name = f"Rate of {scores.classes[scores.event]}"
        rows.append([name, stated, observed, "stated, and observed"])
    return TextTable(["", "model", "base rate", ""], rows)


def decile_table(scores: Scores) -> TextTable:
    digits = 2 if is_rare(scores) else 1
    rows = [
        [
            str(decile["decile"]),
            f"{decile['rows']:,.0f}" if decile["rows"] >= 10 else f"{decile['rows']:.3g}",
            share(decile["stated_rate"], digits),
            share(decile["observed_rate"], digits),
            _figure(decile["lift"], ".2f"),
            _figure(decile["gain"], ".1%"),
        ]
        for decile in deciles_of(scores)
    ]
    return TextTable(["Decile", "Rows", "Stated", "Observed", "Lift", "Gain"], rows)


def coverage_table(scores: Scores) -> TextTable:
    rows = [
        [
            f"{step['max_error']:g}",
            *(share(step[key]) for key in ("confidence", "answered", "error")),
        ]
        for step in coverage_of(scores)
    ]
    return TextTable(["Max error", "Least confidence", "Answered", "Wrong"], rows)


def segment_table(by: str, segments: Mapping[str, Scores]) -> TextTable:
    binary = all(scores.event is not None for scores in segments.values())
    rows = [
        [
            name,
            f"{scores.rows:,}",
            f"{scores.brier:.4f}",
            f"{scores.base_brier:.4f}",
            _figure(scores.auc, ".3f"),
            *(
                (share(rate or 0, 2) for rate in (scores.stated_rate, scores.observed_rate))
                if binary
                else [share(scores.accuracy)]
            ),
            _CALIBRATED[scores.calibrated],
        ]
        for name, scores in segments.items()
    ]
    rates = ["Stated", "Observed"] if binary else ["Accuracy"]
    return TextTable([by, "Rows", "Brier", "Base rate's", "AUC", *rates, "Calibrated"], rows)


def drift_table(findings: DriftFindings) -> TextTable:
    """List the columns, the furthest moved first."""
    ranked = sorted(findings.columns, key=lambda column: (not column.drifted, -column.psi))
    rows = [
        [
            column.name,
            f"{column.psi:,.2f}",
            *map(share, (column.missing_then, column.missing, column.unseen, column.out_of_range)),
            "yes" if column.drifted else "no",
        ]
        for column in ranked[:_MOST_COLUMNS]
    ]
    if rest := len(ranked) - len(rows):
        rows.append([f"and {rest:,} more", *[""] * 6])
    header = ["Column", "PSI", "Missing then", "Missing now", "Unseen", "Far outside", "Drifted"]
    return TextTable(header, rows)


def class_share_table(findings: DriftFindings) -> TextTable:
    """List the classes, or those whose share has changed most."""
    then, now = findings.classes.shares
    shown = sorted((-abs(now - then)).argsort()[:_MOST_CLASSES])
    rows = [[findings.classes.labels[at], share(then[at]), share(now[at])] for at in shown]
    if rest := len(then) - len(rows):
        rows.append([f"and {rest:,} more", "", ""])
    return TextTable(["Class", "In training", "Now, estimated"], rows)
