"""What an assessment comes to, for a reader who is no statistician."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from pusu.core.fitted.assessment import Assessment, Caveat, Scores
from pusu.core.wording import counted, listed, share, shown
from pusu.metrics.decisions import RARE

Tone = Literal["good", "doubtful", "bad"]

_SLIGHT_SKILL = 0.05
_SUSPECT_SKILL = 0.99
_FEW_ROWS = 100
_MANY_UNKNOWN = 0.01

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


def is_rare(scores: Scores) -> bool:
    """Return whether the event is so rare that accuracy says little."""
    return scores.observed_rate is not None and 0 < scores.observed_rate < RARE


def verdict_of(assessment: Assessment, segments: Mapping[str, Scores]) -> Verdict:
    scores, notes = assessment.scores, (_cautions(assessment, segments), assessment.caveats)
    if scores.skill is None:
        finding = (
            "Every row has the same class, so nothing shows whether the model can tell classes "
            f"apart. It picks that class for {share(scores.accuracy)} of the rows."
        )
        return Verdict("doubtful", "These rows cannot judge the model.", [finding], *notes)
    skill, calibration = _skill(scores, scores.skill), _calibration(scores)
    tone, headline = skill.tone, f"{skill.claim}."
    if scores.useful and assessment.caveats:
        kinds = dict.fromkeys(map(_in_brief, assessment.caveats))
        tone = "doubtful"
        headline = f"These figures may not hold on new rows: pusu found {' and '.join(kinds)}."
    elif scores.useful:
        joint = "and" if scores.calibrated else "but"
        tone, headline = calibration.tone, f"{skill.claim}, {joint} {calibration.claim}."
    if (unknown := sum(rows for _, rows in scores.unknown)) > _MANY_UNKNOWN * scores.rows:
        tone = "doubtful" if tone == "good" else tone
        part = share(unknown / (unknown + scores.rows))
        headline += f" That leaves out {part} of the rows, whose classes it does not know."
    if assessment.outdated:
        tone, headline = "doubtful" if tone == "good" else tone, f"Before an update: {headline}"
    findings = [*_decisions(scores), skill.detail, calibration.detail]
    findings.append(f"The verdict speaks for {_SCOPES[assessment.split]}.")
    return Verdict(tone, headline, findings, *notes)


def _in_brief(caveat: Caveat) -> str:
    if caveat.kind == "leak" and caveat.column is None:
        return "that these are the training rows"
    return _CAVEATS[caveat.kind]


def _decisions(scores: Scores) -> list[str]:
    if scores.event is None or scores.deciles is None or not is_rare(scores):
        return [
            f"The model picks the right class for {share(scores.accuracy)} of the rows. Always "
            f"picking the commonest class would be right for {share(scores.base_accuracy)}."
        ]
    event, events = shown(scores.classes[scores.event]), scores.deciles[2]
    return [
        f"The model states a rate of {share(scores.stated_rate or 0, 2)} for {event}, and "
        f"{share(scores.observed_rate or 0, 2)} is observed.",
        f"The likeliest tenth of the rows holds {share(events[0] / (events.sum() or 1))} of all "
        f"{event}.",
    ]


def _skill(scores: Scores, skill: float) -> _Finding:
    detail = (
        f"Its Brier score is {share(abs(skill))} {'better' if skill >= 0 else 'worse'} than the "
        "base rate's, which gives every row each class's overall share."
    )
    if scores.useful:
        # The Brier score of a rare event moves little, even where the model ranks well.
        gain = max(skill, 1 - scores.log_loss / scores.base_log_loss)
        how = "clearly beats" if gain >= _SLIGHT_SKILL else "has a small but real edge on"
        return _Finding("good", f"The model {how} the base rate", detail)
    if scores.brier - scores.base_brier > scores.skill_margin and skill < -0.005:
        return _Finding("bad", "The model does worse than the base rate", detail)
    claim = "no better" if skill < _SLIGHT_SKILL else "not clearly better"
    detail += " That difference could be chance."
    return _Finding("bad", f"The model is {claim} than the base rate", detail)


def _calibration(scores: Scores) -> _Finding:
    points = f"{100 * scores.calibration_gap:.{2 if is_rare(scores) else 1}f}"
    off = f"Stated probabilities are {points} percentage points from what happened, on average"
    if scores.calibrated is None:
        claim = "there are too few rows to check its probabilities"
        return _Finding(
            "doubtful", claim, f"{off}. More rows of each class would show if that is chance."
        )
    if not scores.calibrated:
        return _Finding(
            "doubtful",
            "its probabilities are miscalibrated",
            f"{off}. As odds, they are off by more than chance explains, and enough to matter.",
        )
    chance = scores.calibration_p_value >= 0.05
    why = "which chance alone can explain" if chance else "which changes the odds little"
    return _Finding("good", "its probabilities can be taken at face value", f"{off}, {why}.")


def _cautions(assessment: Assessment, segments: Mapping[str, Scores]) -> list[str]:
    scores, cautions = assessment.scores, []
    if scores.unknown:
        rows = counted(sum(rows for _, rows in scores.unknown), "row")
        cautions.append(
            f"Not scored: {rows} with a label that the model has never seen, and so cannot get "
            f"right: {listed(label for label, _ in scores.unknown)}."
        )
    if scores.unlabelled:
        cautions.append(f"Not scored: {counted(scores.unlabelled, 'row')} with no label.")
    if assessment.outdated:
        cautions.append("The model has been updated since. Evaluate it on new rows, or train anew.")
    if off := [name for name, segment in segments.items() if segment.calibrated is False]:
        cautions.append(f"The probabilities are miscalibrated in these segments: {listed(off)}.")
    if (scores.skill or 0) > _SUSPECT_SKILL and not assessment.caveats:
        cautions.append(
            "The model is almost never wrong. Check that every column is known in time."
        )
    if scores.effective_rows < _FEW_ROWS:
        cautions.append(f"With only {counted(scores.rows, 'row')}, every figure is rough.")
    if scores.sampled_rows < scores.rows:
        cautions.append(
            f"Ranking and calibration are measured on a sample of {scores.sampled_rows:,} rows."
        )
    return cautions
