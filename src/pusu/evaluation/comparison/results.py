"""What a comparison found, in figures and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pusu.core.assessment import Caveat, Scores, Split
from pusu.core.wording import listed, some
from pusu.evaluation.caveats import find_caveats
from pusu.evaluation.comparison.baselines import Baseline
from pusu.evaluation.comparison.rows import ComparedRows
from pusu.evaluation.findings import plain_label, position_of
from pusu.evaluation.splits import FOLDS, dependent_rows, method_of, split_of
from pusu.kernels.arrays import Floats
from pusu.metrics.evaluation import Evaluator, decomposition_of
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors

Standing = Literal["better", "worse", "within the noise"]

_NO_GAP = 5e-5  # rounds to 0.0000


class OutOfFold(NamedTuple):
    baseline: Baseline
    calibration: str  # empty for none
    probabilities: Floats  # of each fold's test rows in turn
    seconds: float  # to fit one fold


@dataclass(frozen=True)
class Result:
    baseline: Baseline
    calibration: str
    scores: Scores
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


@dataclass(frozen=True)
class Contest:
    target: str
    rows: int
    total_rows: int
    split: Split
    validation: str  # how the rows were split, in words
    caveats: tuple[Caveat, ...]
    results: list[Result]  # pusu's tuned model first

    @classmethod
    def of(cls, rows: ComparedRows, runs: Sequence[OutOfFold]) -> Contest:
        spec, tested = rows.spec, np.concatenate([fold.test for fold in rows.folds])
        codes, units = rows.codes[tested], dependent_rows(rows.labelled[tested])
        event = position_of(spec.event(rows.labelled.labels.totals), spec.classes)
        reference, results = squared_errors(Forecasts(codes, runs[0].probabilities)), []
        for run in runs:
            evaluator = Evaluator(spec.classes, event=event)
            evaluator.add(codes, run.probabilities, groups=units)
            # Row by row, as the same rows are hard for all.
            forecasts = Forecasts(codes, run.probabilities, groups=units)
            gaps = squared_errors(forecasts) - reference
            gap = float(gaps.mean()), forecasts.margin(gaps)
            results.append(Result(*run[:2], evaluator.result(), run.seconds, *gap))
        out_of_fold = reference[np.argsort(tested)] if len(tested) == len(rows.codes) else None
        return cls(
            spec.schema.target.name,
            len(rows.codes),
            rows.total,
            split_of(spec.settings),
            method_of(spec.settings, len(rows.folds)),
            find_caveats(spec, rows.labelled, rows.table, out_of_fold),
            results,
        )

    @property
    def tuned(self) -> Result:
        return self.results[0]

    @property
    def ranked(self) -> list[Result]:
        return sorted(self.results, key=lambda result: result.scores.brier)

    def rivals(self, standing: Standing) -> list[Result]:
        """The best first."""
        return [r for r in self.ranked if r is not self.tuned and r.standing == standing]

    @property
    def method(self) -> str:
        sampled = f"a random sample of {self.rows:,} of the {self.total_rows:,}"
        which = sampled if self.rows < self.total_rows else f"{self.rows:,}"
        return f"{self.validation} on {which} rows"

    @property
    def headline(self) -> str:
        if self.caveats:
            return f"{self._standing} The order may not hold on new rows: see the warning."
        return self._standing

    @property
    def _standing(self) -> str:
        if better := self.rivals("better"):
            return f"pusu loses on this table: {better[0].name} gives better probabilities."
        if not self.rivals("within the noise"):
            return "pusu gives the best probabilities on this table, by more than the noise."
        if self.ranked[0] is self.tuned:
            return "pusu has the best score on this table, but its lead is within the noise."
        return f"{self.ranked[0].name} scores best, but its lead over pusu is within the noise."

    @property
    def findings(self) -> list[str]:
        scores, best = self.tuned.scores, self.ranked[0]
        first = (
            f"pusu's Brier score is {scores.brier:.4f}, against {scores.base_brier:.4f} for the "
            "base rate"
        )
        if best is not self.tuned:
            first += f" and {best.scores.brier:.4f} for {best.name}"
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
        scores, cautions = self.tuned.scores, []
        if not any(result.scores.useful for result in self.results):
            cautions.append("No classifier is clearly better than the base rate.")
        if self.rows < self.total_rows:
            cautions.append(
                f"To save time, this is a sample of {self.rows:,} of the {self.total_rows:,} rows. "
                "On all of them the order may differ: boosting tends to gain most from more rows."
            )
        counts = scores.class_weights
        if rare := [label for label, n in zip(scores.classes, counts, strict=True) if n < FOLDS]:
            cautions.append(
                f"Classes of under {FOLDS} rows are barely learned or tested: {listed(rare)}."
            )
        return cautions

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "rows": self.rows,
            "classes": [plain_label(label) for label in self.tuned.scores.classes],
            "base_brier": self.tuned.scores.base_brier,
            "total_rows": self.total_rows,
            "sampled": self.rows < self.total_rows,
            "split": self.split,
            "warnings": [asdict(caveat) for caveat in self.caveats],
            "method": self.method,
            "best": self.ranked[0].name,
            "verdict": self.headline,
            "cautions": self.cautions,
            "models": [
                {
                    "name": result.name,
                    "calibration": result.calibration or None,
                    "brier": result.scores.brier,
                    "miscalibration": decomposition_of(result.scores).miscalibration,
                    "log_loss": result.scores.log_loss,
                    "accuracy": result.scores.accuracy,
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
                f"{result.scores.brier:.4f}",
                f"{decomposition_of(result.scores).miscalibration:.4f}",
                f"{result.scores.log_loss:.4f}",
                f"{result.scores.accuracy:.1%}",
                f"{result.seconds:.2f} s" if result.seconds >= 0.01 else "<0.01 s",
                "" if result is self.tuned else f"{result.gap:+.4f} {result.standing}",
            ]
            for result in self.ranked
        ]
