"""What a comparison found, in figures and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import stdtrit

from pusu.core.wording import listed, some
from pusu.evaluation.comparison.baselines import Baseline
from pusu.evaluation.comparison.rows import ComparedRows
from pusu.evaluation.validation import FOLDS
from pusu.kernels.arrays import Floats
from pusu.metrics.evaluation import Evaluation, Evaluator
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors

Standing = Literal["better", "worse", "within the noise"]

_NO_GAP = 5e-5  # rounds to 0.0000


class OutOfFold(NamedTuple):
    baseline: Baseline
    calibration: str  # empty for none
    probabilities: Floats  # of every row, from the folds that did not hold it
    seconds: float  # to fit one fold


@dataclass(frozen=True)
class Result:
    baseline: Baseline
    calibration: str
    evaluation: Evaluation
    seconds: float
    gap: float  # its Brier score less that of pusu's tuned model
    margin: float  # half the width of the gap's 95% interval

    @property
    def name(self) -> str:
        return f"{self.baseline.name} + {self.calibration}".removesuffix(" + ")

    @property
    def standing(self) -> Standing:
        if abs(self.gap) <= max(self.margin, _NO_GAP):
            return "within the noise"
        return "better" if self.gap < 0 else "worse"


def paired_gap(errors: Floats, reference: Floats) -> tuple[float, float]:
    """The mean difference, and its 95% margin. Row by row, as the same rows are hard for all."""
    gaps = errors - reference
    spread = gaps.std(ddof=1) / np.sqrt(len(gaps))
    return float(gaps.mean()), float(stdtrit(len(gaps) - 1, 0.975) * spread)


@dataclass(frozen=True)
class Comparison:
    target: str
    total_rows: int
    results: list[Result]  # pusu's tuned model first

    @classmethod
    def of(cls, rows: ComparedRows, runs: Sequence[OutOfFold]) -> Comparison:
        errors = [squared_errors(Forecasts(rows.codes, run.probabilities)) for run in runs]
        results = []
        for run, own in zip(runs, errors, strict=True):
            card = Evaluator(rows.spec.classes)
            card.add(rows.codes, run.probabilities)
            gap = paired_gap(own, errors[0])
            results.append(Result(run.baseline, run.calibration, card.result(), run.seconds, *gap))
        return cls(rows.spec.schema.target.name, rows.total, results)

    @property
    def tuned(self) -> Result:
        return self.results[0]

    @property
    def ranked(self) -> list[Result]:
        return sorted(self.results, key=lambda result: result.evaluation.brier)

    def rivals(self, standing: Standing) -> list[Result]:
        """The best first."""
        return [own for own in self.ranked if own is not self.tuned and own.standing == standing]

    @property
    def method(self) -> str:
        rows = self.tuned.evaluation.rows
        sampled = f"a random sample of {rows:,} of the {self.total_rows:,}"
        which = sampled if rows < self.total_rows else f"{rows:,}"
        return f"{FOLDS}-fold cross-validation on {which} rows"

    @property
    def headline(self) -> str:
        if better := self.rivals("better"):
            return f"pusu loses on this table: {better[0].name} gives better probabilities."
        if not self.rivals("within the noise"):
            return "pusu gives the best probabilities on this table, by more than the noise."
        if self.ranked[0] is self.tuned:
            return "pusu has the best score on this table, but its lead is within the noise."
        return f"{self.ranked[0].name} scores best, but its lead over pusu is within the noise."

    @property
    def findings(self) -> list[str]:
        own, best = self.tuned.evaluation, self.ranked[0]
        first = (
            f"pusu's Brier score is {own.brier:.4f}, against {own.base_brier:.4f} for the base rate"
        )
        if best is not self.tuned:
            first += f" and {best.evaluation.brier:.4f} for {best.name}"
        groups: dict[str, Standing] = {
            "Better than pusu": "better",
            "Within the noise of pusu": "within the noise",
        }
        return [
            f"{first}. Lower is better.",
            *(
                f"{title}: {some([rival.name for rival in self.rivals(standing)])}."
                for title, standing in groups.items()
                if self.rivals(standing)
            ),
        ]

    @property
    def cautions(self) -> list[str]:
        own, cautions = self.tuned.evaluation, []
        if all(result.evaluation.brier_interval[1] >= own.base_brier for result in self.results):
            cautions.append("No classifier is clearly better than the base rate.")
        if own.rows < self.total_rows:
            cautions.append(
                f"To save time, this is a sample of {own.rows:,} of the {self.total_rows:,} rows. "
                "On all of them the order may differ: boosting tends to gain most from more rows."
            )
        counts = own.confusion.sum(axis=1)
        if rare := [label for label, n in zip(own.classes, counts, strict=True) if n < FOLDS]:
            cautions.append(
                f"Classes of under {FOLDS} rows are barely learned or tested: {listed(rare)}."
            )
        return cautions

    def as_json(self) -> dict[str, Any]:
        shared = self.tuned.evaluation.as_json()
        return {
            "target": self.target,
            **{key: shared[key] for key in ("rows", "classes", "base_brier")},
            "total_rows": self.total_rows,
            "sampled": shared["rows"] < self.total_rows,
            "method": self.method,
            "best": self.ranked[0].name,
            "verdict": self.headline,
            "cautions": self.cautions,
            "models": [
                {
                    "name": result.name,
                    "calibration": result.calibration or None,
                    "brier": result.evaluation.brier,
                    "miscalibration": result.evaluation.decomposition.miscalibration,
                    "log_loss": result.evaluation.log_loss,
                    "accuracy": result.evaluation.accuracy,
                    "fit_seconds": result.seconds,
                    "gap": result.gap,
                    "gap_interval": [result.gap - result.margin, result.gap + result.margin],
                    "against_pusu": None if result is self.tuned else result.standing,
                }
                for result in self.ranked
            ],
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """A header and rows, the best first, for the terminal and the page alike."""
        header = [
            "Classifier",
            "Brier",
            "Miscal.",
            "Log loss",
            "Accuracy",
            "Fit",
            "Brier against pusu",
        ]
        return header, [
            [
                result.name,
                f"{result.evaluation.brier:.4f}",
                f"{result.evaluation.decomposition.miscalibration:.4f}",
                f"{result.evaluation.log_loss:.4f}",
                f"{result.evaluation.accuracy:.1%}",
                f"{result.seconds:.2f} s" if result.seconds >= 0.01 else "<0.01 s",
                "" if result is self.tuned else f"{result.gap:+.4f} {result.standing}",
            ]
            for result in self.ranked
        ]
