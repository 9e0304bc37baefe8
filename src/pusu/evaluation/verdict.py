"""What an assessment comes to, for a reader who is no statistician."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from pusu.core.fitted.assessment import Against, Assessment, Caveat
from pusu.core.wording import counted, listed, share, shown
from pusu.metrics.calibration import INTERCEPT, SLOPE
from pusu.metrics.decisions import RARE

Tone = Literal["good", "doubtful", "bad"]

_SLIGHT_SKILL = 0.05
_SUSPECT_SKILL = 0.99
_FEW_ROWS = 100
_MANY_UNKNOWN = 0.01  # the share of rows whose class the model lacks

_CAVEATS = {
    "groups": "rows that belong together",
    "time": "later rows that score worse",
    "leak": "a possible leak of the answer",
}
_SCOPES = {
    "random": "more rows like these, from the same period. If a customer has several rows, it "
    "does not speak for new customers",
    "group": "rows of new groups, from the same period as these",
    "time": "rows of the period that follows these, if things change no faster than they have",
    None: "rows like those that were scored",
}
_BETTER = {
    "this": "This model is better than the other.",
    "other": "The other model is better than this one.",
    None: "The rows cannot tell which of the two models is better.",
}
_REMEDY = (
    "To mend that, give recent labelled rows that it has not learned to `pusu update MODEL DATA "
    "--recalibrate`, or to model.recalibrate."
)
_CLASSIC_REMEDY = (
    "A classic model cannot be recalibrated. Train the default model, without --classic, which "
    "calibrates itself."
)


class Verdict(NamedTuple):
    """What an evaluation, a comparison or a check for drift comes to, in words."""

    tone: Tone
    headline: str
    findings: list[str]
    cautions: list[str]
    caveats: tuple[Caveat, ...] = ()


class _Finding(NamedTuple):
    tone: Tone
    claim: str
    detail: str


UNJUDGED = Verdict(
    "doubtful",
    "The model has not been judged.",
    ["There are too few rows to test it on. Train on more rows before you rely on it."],
    [],
)


def is_rare(assessment: Assessment) -> bool:
    """Return whether the event is so rare that accuracy says little."""
    return assessment.observed_rate is not None and 0 < assessment.observed_rate < RARE


def is_trusted(assessment: Assessment) -> bool:
    sound = assessment.useful and bool(assessment.calibrated)
    return sound and not assessment.caveats and assessment.unknown_share <= _MANY_UNKNOWN


def better_model(against: Against) -> Literal["this", "other"] | None:
    """Go by the Brier score, unless the log loss clearly says the opposite."""
    if against.brier.sign in (0, -against.log_loss.sign):
        return None
    return "this" if against.brier.sign < 0 else "other"


def verdict_of(assessment: Assessment, classic: bool = False) -> Verdict:
    """Put the figures into words. A `classic` model has another remedy for miscalibration."""
    verdict = _verdict_on_one_model(assessment, classic)
    against = assessment.against
    if against is None:
        return verdict
    return verdict._replace(
        headline=f"{verdict.headline} {_BETTER[better_model(against)]}",
        findings=[_comparison(against), *verdict.findings],
        caveats=assessment.all_caveats,
    )


def _verdict_on_one_model(assessment: Assessment, classic: bool) -> Verdict:
    cautions = _cautions(assessment)
    caveats = assessment.caveats
    if assessment.skill is None:
        finding = (
            "Every row has the same class, so nothing shows whether the model can tell classes "
            f"apart. It picks that class for {share(assessment.accuracy)} of the rows."
        )
        headline = "These rows cannot judge the model."
        return Verdict("doubtful", headline, [finding], cautions, caveats)

    skill = _skill(assessment, assessment.skill)
    calibration = _calibration(assessment, classic)
    tone: Tone = "doubtful"
    if not assessment.useful:
        tone = skill.tone
        headline = f"{skill.claim}."
    elif caveats:
        kinds = dict.fromkeys(map(_in_brief, caveats))
        headline = f"These figures may not hold on new rows: pusu found {' and '.join(kinds)}."
    elif assessment.unknown_share > _MANY_UNKNOWN:
        headline = f"{skill.claim} among the classes that it knows."
    else:
        tone = calibration.tone
        headline = f"{skill.claim}, {calibration.claim}."
    if assessment.unknown_share > _MANY_UNKNOWN:
        headline += f" It lacks the class of {share(assessment.unknown_share)} of the rows."
    if assessment.outdated:
        if tone == "good":
            tone = "doubtful"
        headline = f"Before an update: {headline}"
    scope = f"The verdict speaks for {_SCOPES[assessment.split]}."
    return Verdict(tone, headline, [skill.detail, calibration.detail, scope], cautions, caveats)


def _in_brief(caveat: Caveat) -> str:
    if caveat.kind == "leak" and caveat.column is None:
        return "that these are the training rows"
    return _CAVEATS[caveat.kind]


def _comparison(against: Against) -> str:
    changed = f"The two decide differently for {share(against.changed)} of the rows."
    if against.brier.sign and better_model(against) is None:
        return f"One has the better Brier score, and the other the better log loss. {changed}"
    if not against.brier.sign:
        return f"The difference in Brier score from the other model could be chance. {changed}"
    side = "lower" if against.brier.sign < 0 else "higher"
    return f"Its Brier score is {side} than the other's, by more than chance. {changed}"


def _skill(assessment: Assessment, skill: float) -> _Finding:
    detail = (
        f"Its Brier score is {share(abs(skill))} {'better' if skill >= 0 else 'worse'} than the "
        "base rate's, which gives every row each class's overall share."
    )
    if assessment.useful:
        # The Brier score of a rare event moves little, even where the model ranks well.
        gain = max(skill, 1 - assessment.log_loss / assessment.base_log_loss)
        how = "clearly beats" if gain >= _SLIGHT_SKILL else "has a small but real edge on"
        return _Finding("good", f"The model {how} the base rate", detail)
    if assessment.brier - assessment.base_brier > assessment.skill_margin and skill < -0.005:
        return _Finding("bad", "The model does worse than the base rate", detail)
    claim = "no better" if skill < _SLIGHT_SKILL else "not clearly better"
    detail += " That difference could be chance."
    return _Finding("bad", f"The model is {claim} than the base rate", detail)


def _calibration(assessment: Assessment, classic: bool) -> _Finding:
    points = f"{100 * assessment.calibration_gap:.{2 if is_rare(assessment) else 1}f}"
    gap = f"Stated probabilities are {points} percentage points from what happened, on average."
    if assessment.calibrated is None:
        claim = "but there are too few rows to confirm its probabilities"
        return _Finding("doubtful", claim, f"{gap} {_not_ruled_out(assessment)}")
    if not assessment.calibrated:
        claim = "but its probabilities are miscalibrated"
        detail = f"{gap} {_shown_error(assessment)}"
        if classic:
            return _Finding("doubtful", claim, f"{detail} {_CLASSIC_REMEDY}")
        return _Finding("doubtful", f"{claim}: recalibrate it", f"{detail} {_REMEDY}")
    claim = "and its probabilities can be taken at face value"
    return _Finding("good", claim, f"{gap} The rows rule out any gross error in the odds.")


def _odds_error(assessment: Assessment, intercept: float) -> str:
    """Say what a calibration intercept means. Above 0, more happened than was stated."""
    event = assessment.event
    subject = "the likeliest class" if event is None else shown(assessment.classes[event])
    factor = math.exp(min(abs(intercept), 7))
    times = "over 1,000" if factor > 1000 else f"{factor:.{1 if factor < 10 else 0}f}"
    return f"the odds of {subject} are {times} times too {'low' if intercept > 0 else 'high'}"


def _slope_error(slope: float) -> str:
    return f"the model is {'too sure' if slope < 1 else 'not sure enough'}"


def _shown_error(assessment: Assessment) -> str:
    slope = assessment.calibration_slope
    intercept = assessment.calibration_intercept
    errors = []
    if slope is not None and not SLOPE.tolerated.hold(slope):
        errors.append(_slope_error(slope))
    if intercept is not None and not INTERCEPT.tolerated.hold(intercept):
        errors.append(_odds_error(assessment, intercept))
    if not errors:
        return "Some are off by more than chance explains, and enough to matter."
    return f"That is beyond chance: {' and '.join(errors)}."


def _not_ruled_out(assessment: Assessment) -> str:
    slopes = assessment.calibration_slope_interval
    intercepts = assessment.calibration_intercept_interval
    if slopes is None or intercepts is None:
        return (
            "No calibration slope is known, as where the model makes no mistake, so nothing rules "
            "out that it is too sure. Evaluate it on more rows."
        )
    errors = []
    intercept = max(intercepts, key=abs)
    if not INTERCEPT.tolerated.hold(intercept):
        errors.append(f"that {_odds_error(assessment, intercept)}")
    slope = slopes[0] if slopes[0] * slopes[1] < 1 or slopes[0] <= 0 else slopes[1]
    if not SLOPE.tolerated.hold(slope):
        errors.append(f"that {_slope_error(slope)}")
    if not errors:
        errors.append("that the odds of one class are 1.5 times too high or too low")
    return f"The rows cannot rule out {', or '.join(errors)}."


def _cautions(assessment: Assessment) -> list[str]:
    cautions = []
    if assessment.unknown:
        rows = counted(sum(rows for _, rows in assessment.unknown), "row")
        cautions.append(
            f"Found {rows} with a label that the model has never seen: "
            f"{listed(label for label, _ in assessment.unknown)}. Such a row counts as wrong in "
            "the accuracy and the coverage, and the other figures leave it out."
        )
    if assessment.unlabelled:
        cautions.append(f"Not scored: {counted(assessment.unlabelled, 'row')} with no label.")
    if assessment.outdated:
        cautions.append("The model has been updated since. Evaluate it on new rows, or train anew.")
    if off := [segment.method for segment in assessment.segments if segment.calibrated is False]:
        cautions.append(f"The probabilities are miscalibrated in these segments: {listed(off)}.")
    if (assessment.skill or 0) > _SUSPECT_SKILL and not assessment.caveats:
        cautions.append(
            "The model is almost never wrong. Check that every column is known in time."
        )
    if assessment.effective_rows < _FEW_ROWS:
        cautions.append(f"With only {counted(assessment.rows, 'row')}, every figure is rough.")
    if assessment.sampled_rows < assessment.rows:
        cautions.append(
            f"Ranking and calibration are measured on a sample of {assessment.sampled_rows:,} rows."
        )
    return cautions
