"""What a comparison found, in figures and in words."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Literal

from pusu.core.fitted.assessment import Assessment, Caveat, Difference, Split
from pusu.core.wording import listed, some
from pusu.evaluation.comparison.baselines import BASELINES, Baseline
from pusu.evaluation.figures import plain_label
from pusu.evaluation.splits import FOLDS
from pusu.evaluation.verdict import Tone, Verdict
from pusu.metrics.decomposition import decomposition_of

Standing = Literal["better", "worse", "within the noise"]

_NO_GAP = 5e-5  # rounds to 0.0000


@dataclass(frozen=True)
class BaselineScores:
    baseline: Baseline
    calibration: str  # empty for none
    scores: Assessment
    seconds: float  # to fit one fold
    gap: Difference  # its Brier score less that of pusu's tuned model

    @property
    def name(self) -> str:
        return f"{self.baseline.name} + {self.calibration}".removesuffix(" + ")

    @property
    def standing(self) -> Standing:
        if not self.gap.sign or abs(self.gap.value) <= _NO_GAP:
            return "within the noise"
        return "better" if self.gap.sign < 0 else "worse"


@dataclass(frozen=True)
class Contest:
    target: str
    rows: int
    total_rows: int
    split: Split
    validation: str  # how the rows were split, in words
    caveats: tuple[Caveat, ...]
    results: list[BaselineScores]  # pusu's tuned model first

    @property
    def tuned(self) -> BaselineScores:
        return self.results[0]

    @property
    def ranked(self) -> list[BaselineScores]:
        return sorted(self.results, key=lambda result: result.scores.brier)

    def rivals(self, standing: Standing) -> list[BaselineScores]:
        """Return the other classifiers of this standing, the best first."""
        return [r for r in self.ranked if r is not self.tuned and r.standing == standing]

    def beside_pusu(self, calibration: str) -> list[tuple[int, str, Assessment]]:
        """Return pusu and the classifiers of one calibration, each with its number and name."""
        chosen = [r for r in self.results if r is self.tuned or r.calibration == calibration]
        return [(BASELINES.index(r.baseline), r.baseline.name, r.scores) for r in chosen]

    @property
    def method(self) -> str:
        sampled = f"a random sample of {self.rows:,} of the {self.total_rows:,}"
        which = sampled if self.rows < self.total_rows else f"{self.rows:,}"
        return f"{self.validation} on {which} rows"

    @property
    def verdict(self) -> Verdict:
        better = self.rivals("better")
        tied = self.rivals("within the noise")
        scores = self.tuned.scores
        best = self.ranked[0]
        cautions = self.cautions
        if better:
            headline = f"pusu loses on this table: {better[0].name} gives better probabilities."
        elif not tied:
            headline = "pusu gives the best probabilities on this table, by more than the noise."
        elif best is self.tuned:
            headline = "pusu has the best score on this table, but its lead is within the noise."
        else:
            headline = f"{best.name} scores best, but its lead over pusu is within the noise."
        if self.caveats:
            headline += " The order may not hold on new rows: see the warning."
        leader = "" if best is self.tuned else f" and {best.scores.brier:.4f} for {best.name}"
        findings = [
            f"pusu's Brier score is {scores.brier:.4f}, against {scores.base_brier:.4f} for the "
            f"base rate{leader}. Lower is better."
        ]
        for title, rivals in ("Better than pusu", better), ("Within the noise of pusu", tied):
            if rivals:
                findings.append(f"{title}: {some([rival.name for rival in rivals])}.")
        tone: Tone = "good"
        if better:
            tone = "bad"
        elif tied or cautions or self.caveats:
            tone = "doubtful"
        return Verdict(tone, headline, findings, cautions, self.caveats)

    @property
    def cautions(self) -> list[str]:
        scores = self.tuned.scores
        cautions = []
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
            "verdict": self.verdict.headline,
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
                    "gap": result.gap.value,
                    "gap_interval": list(result.gap.interval),
                    "against_pusu": None if result is self.tuned else result.standing,
                }
                for result in self.ranked
            ],
        }
