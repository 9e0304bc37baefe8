"""Figures as tables of text, for the terminal, the page and a notebook alike."""

from collections.abc import Mapping
from typing import NamedTuple

from pusu.core.assessment import Scores
from pusu.core.wording import share
from pusu.evaluation.findings import coverage_of, deciles_of
from pusu.evaluation.verdict import is_rare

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
