"""What an evaluation comes to, for a reader who is no statistician."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pusu.core.wording import counted, listed
from pusu.metrics import Reliability
from pusu.metrics.evaluation import Evaluation
from pusu.metrics.forecasts import Forecasts
from pusu.plots.forecasts import weight_between
from pusu.report.figures import share

Tone = Literal["good", "doubtful", "bad"]

_SLIGHT_SKILL = 0.05
_SUSPECT_SKILL = 0.99
_SLIGHT_GAP = 0.02  # in probability: few decisions turn on less
_WIDE_BAND = 0.12
_FEW_ROWS = 100
_MANY_UNKNOWN = 0.01


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    headline: str
    findings: list[str]
    cautions: list[str]
    gap: float | None = None  # between stated and observed probability, on average


class _Finding(NamedTuple):
    tone: Tone
    claim: str
    detail: str


UNJUDGED = Verdict(
    "doubtful",
    "The model has not been judged.",
    ["One row is too few to test it on. Train on more rows before you rely on it."],
    [],
)


def verdict_of(evaluation: Evaluation, curve: Reliability, forecasts: Forecasts) -> Verdict:
    cautions = _cautions(evaluation)
    if evaluation.skill is None:
        finding = (
            "Every row has the same class, so nothing shows whether the model can tell classes "
            f"apart. It picks that class for {share(evaluation.accuracy)} of the rows."
        )
        return Verdict("doubtful", "These rows cannot judge the model.", [finding], cautions)
    gap, chance = _gap_and_chance(curve, forecasts)
    skill, trust = _skill(evaluation, evaluation.skill), _trust(gap, chance)
    if skill.tone == "good":
        joint = "and" if trust.tone == "good" else "but"
        tone, headline = trust.tone, f"{skill.claim}, {joint} {trust.claim}."
    else:
        tone, headline = skill.tone, f"{skill.claim}."
    if (unknown := evaluation.unknown.total()) > _MANY_UNKNOWN * evaluation.rows:
        tone = "doubtful" if tone == "good" else tone
        part = share(unknown / (unknown + evaluation.rows))
        headline += f" That leaves out {part} of the rows, whose classes it does not know."
    return Verdict(
        tone, headline, [_accuracy(evaluation), skill.detail, trust.detail], cautions, gap
    )


def _accuracy(evaluation: Evaluation) -> str:
    return (
        f"It picks the right class for {share(evaluation.accuracy)} of the rows. Always picking "
        f"the commonest class would be right for {share(evaluation.base_accuracy)}."
    )


def _skill(evaluation: Evaluation, skill: float) -> _Finding:
    low, high = evaluation.brier_interval
    detail = (
        f"Its probabilities have {share(abs(skill))} {'less' if skill >= 0 else 'more'} error than "
        "the base rate, which is to give every row each class's overall share."
    )
    if low > evaluation.base_brier and skill < -0.005:
        return _Finding("bad", "The model does worse than the base rate", detail)
    if high >= evaluation.base_brier or skill < 0.005:
        claim = "no better" if skill < _SLIGHT_SKILL else "not clearly better"
        detail += " That difference could be chance."
        return _Finding("bad", f"The model is {claim} than the base rate", detail)
    if skill < _SLIGHT_SKILL:
        return _Finding("doubtful", "The model is only slightly better than the base rate", detail)
    return _Finding("good", "The model clearly beats the base rate", detail)


def _gap_and_chance(curve: Reliability, forecasts: Forecasts) -> tuple[float, float]:
    """How far the curve is from the diagonal, and how far its band reaches, on average."""
    weights = weight_between(forecasts, curve.stated[:-1] / 2 + curve.stated[1:] / 2)
    # Of many classes most get next to nothing, so count the probability misplaced in a row.
    weights = weights / weights.sum() * max(forecasts.width / 2, 1)
    gap = weights @ np.abs(curve.observed - curve.stated)
    return float(gap), float(weights @ (curve.high - curve.low) / 2)


def _trust(gap: float, chance: float) -> _Finding:
    off = (
        f"Stated probabilities are {100 * gap:.1f} percentage points from what happened, on average"
    )
    if gap > max(chance, _SLIGHT_GAP):
        return _Finding(
            "doubtful",
            "its probabilities are miscalibrated",
            f"{off}, which is more than chance explains. Do not take them at face value.",
        )
    if chance > _WIDE_BAND:
        return _Finding(
            "doubtful",
            "there are too few rows to check its probabilities",
            f"{off}. With so few rows, chance alone could explain that.",
        )
    why = (
        "which chance alone can explain" if gap <= chance else "which is too little to matter much"
    )
    return _Finding("good", "its probabilities can be taken at face value", f"{off}, {why}.")


def _cautions(evaluation: Evaluation) -> list[str]:
    cautions = []
    if evaluation.unknown:
        cautions.append(
            f"The figures leave out {counted(evaluation.unknown.total(), 'row')} whose label the "
            f"model has never seen and so cannot get right: {listed(evaluation.unknown)}."
        )
    if evaluation.unlabelled:
        cautions.append(
            f"The figures leave out {counted(evaluation.unlabelled, 'row')} with no label."
        )
    if (evaluation.skill or 0) > _SUSPECT_SKILL:
        cautions.append("It is almost never wrong. Check that no column gives the answer away.")
    if evaluation.rows < _FEW_ROWS:
        cautions.append(f"With only {counted(evaluation.rows, 'row')}, every figure is rough.")
    if evaluation.sampled:
        cautions.append(
            f"The curves and the AUC come from a sample of {len(evaluation.codes):,} of the rows."
        )
    return cautions
