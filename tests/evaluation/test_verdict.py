import numpy as np
import pytest

from pusu.core.fitted.assessment import Assessment
from pusu.core.wording import share
from pusu.evaluation.findings import Findings
from pusu.metrics.evaluation import Evaluator


def verdict_on(evaluator):
    return Findings(Assessment(evaluator.result(), "simulated rows")).verdict


def evaluator_of(stated=lambda p: p, rows=3000, classes=2, spread=1.0):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(classes, spread), rows)
    codes = (rng.random(rows)[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    evaluator, said = Evaluator(range(classes)), stated(truth)
    evaluator.add(codes, said / said.sum(axis=1, keepdims=True))
    return evaluator


@pytest.mark.parametrize(
    ("given", "tone", "phrase"),
    [
        ({}, "good", "can be taken at face value"),
        ({"classes": 10, "spread": 0.2}, "good", "can be taken at face value"),
        ({"stated": np.square}, "doubtful", "miscalibrated"),
        ({"stated": np.square, "classes": 10, "spread": 0.2}, "doubtful", "miscalibrated"),
        ({"stated": np.ones_like}, "bad", "no better than the base rate"),
        ({"stated": lambda p: 1 - p}, "bad", "worse than the base rate"),
        ({"spread": 15, "rows": 20_000}, "good", "a small but real edge"),
        ({"rows": 40, "spread": 0.5}, "doubtful", "too few rows"),
    ],
)
def test_the_headline_is_honest(given, tone, phrase):
    verdict = verdict_on(evaluator_of(**given))
    assert phrase in verdict.headline
    assert verdict.tone == tone


def test_rows_that_were_left_out_are_told():
    evaluator = evaluator_of(rows=200)
    evaluator.unlabelled, evaluator.unknown["new"] = 1, 7
    verdict = verdict_on(evaluator)
    assert verdict.tone == "doubtful"
    assert "3.4% of the rows" in verdict.headline
    unknown, unlabelled = verdict.cautions
    assert "7 rows" in unknown
    assert "'new'" in unknown
    assert "1 row with no label" in unlabelled


def test_a_model_that_is_never_wrong_is_suspect():
    verdict = verdict_on(evaluator_of(spread=0.002))
    assert "almost never wrong" in verdict.cautions[0]


def test_a_share_is_never_rounded_to_certainty():
    shown = [share(value) for value in (0, 1e-9, 0.5, 0.99999, 1)]
    assert shown == ["0%", "under 0.1%", "50.0%", "over 99.9%", "100%"]


def scores_of(rate, rows, factor=1.0, spread=1.0, seed=0):
    """Of forecasts whose odds are the true ones times `factor`."""
    rng = np.random.default_rng(seed)
    odds = rate / (1 - rate) * rng.lognormal(-(spread**2) / 2, spread, rows)
    stated = factor * odds / (1 + factor * odds)
    evaluator = Evaluator([0, 1], event=1)
    evaluator.add(
        (rng.random(rows) < odds / (1 + odds)).astype(np.int32), np.c_[1 - stated, stated]
    )
    return evaluator.result()


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.5])
def test_a_calibrated_forecast_seldom_fails(rate):
    verdicts = [scores_of(rate, 10_000, seed=seed).calibrated for seed in range(20)]
    assert verdicts.count(True) >= 18


@pytest.mark.parametrize(("rate", "factor"), [(0.01, 2), (0.01, 0.5), (0.032, 0.55)])
def test_a_rare_event_that_is_out_by_a_factor_always_fails(rate, factor):
    assert all(scores_of(rate, 30_000, factor, seed=seed).calibrated is False for seed in range(5))


def test_a_gap_that_is_real_but_slight_passes():
    scores = scores_of(0.3, 200_000, factor=1.08)
    assert scores.calibration_p_value < 1e-6
    assert scores.calibrated


def test_a_weak_signal_is_useful_though_its_interval_holds_the_base_rate():
    scores = scores_of(0.05, 10_000, spread=0.9)
    assert scores.brier_interval[1] > scores.base_brier
    assert scores.useful


def test_a_rare_event_that_is_ranked_well_clearly_beats_the_base_rate():
    scores = scores_of(0.005, 30_000, spread=1.2)
    assert scores.skill < 0.05
    assert "clearly beats" in Findings(Assessment(scores, "simulated rows")).verdict.headline


def test_miscalibration_of_many_classes_is_what_chance_gives():
    scores = evaluator_of(classes=77, spread=0.02).result()
    assert scores.miscalibration > 0.03
    assert scores.chance_miscalibration == pytest.approx(scores.miscalibration, rel=0.15)
    assert scores.calibrated


def test_a_worse_score_is_called_worse():
    findings = verdict_on(evaluator_of(lambda p: 1 - p)).findings
    assert "worse than the base rate's" in findings[1]
