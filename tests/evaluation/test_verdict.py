import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pusu.core.wording import share
from pusu.evaluation.figures import figures_of
from pusu.evaluation.verdict import verdict_of
from pusu.metrics.evaluation import Evaluator


def verdict_on(evaluator):
    return verdict_of(evaluator.result())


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
        ({"stated": np.square}, "doubtful", "miscalibrated: recalibrate"),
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


def judged(rows, seed, shift=0.0, slope=1.0, base=-1.0, each=1):
    """Forecasts whose true log odds are `shift` + `slope` times the stated, about their mean."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    y = (rng.random(rows) < expit(base + shift + slope * x)).astype(np.int32)
    stated = expit(base + x).repeat(each)
    groups = np.arange(1, rows + 1, dtype=np.uint64).repeat(each) if each > 1 else None
    evaluator = Evaluator([0, 1], event=1)
    evaluator.add(y.repeat(each), np.c_[1 - stated, stated], groups=groups)
    return evaluator.result(), y, expit(base + x)


@pytest.mark.parametrize("rows", [300, 700])  # where it is likeliest; see benchmarks/verdicts.py
def test_a_gross_error_is_seldom_taken_at_face_value(rows):
    errors = [{"shift": np.log(1.5)}, {"shift": -np.log(1.5)}, {"slope": 0.7}] * 20
    verdicts = [judged(rows, seed, **error)[0].calibrated for seed, error in enumerate(errors)]
    assert verdicts.count(True) <= 6


@pytest.mark.parametrize("base", [0, -3])
def test_a_sound_forecast_is_confirmed_on_3000_rows_and_not_condemned_on_few(base):
    assert sum(judged(3000, seed, base=base)[0].calibrated is True for seed in range(10)) >= 8
    assert False not in [judged(200, seed, base=base)[0].calibrated for seed in range(10)]


def test_one_class_of_three_whose_odds_are_off_is_found():
    assert evaluator_of(lambda p: p * [1, 1, 1.5], classes=3).result().calibrated is False


def test_the_verdict_says_what_is_wrong_or_cannot_be_ruled_out():
    unsure = figures_of(judged(150, 0, shift=0.6)[0])
    factor = np.exp(np.abs(unsure["calibration_intercept_interval"]).max())
    assert f"cannot rule out that the odds of 1 are {factor:.1f} times too low" in unsure["summary"]
    wrong = figures_of(judged(3000, 0, slope=0.5)[0])["summary"]
    assert "too sure" in wrong
    assert "--recalibrate" in wrong


def test_the_line_is_the_logistic_regression():
    assessment, y, stated = judged(2000, 0, shift=0.3, slope=0.7)
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(stated)[:, None], y)
    assert assessment.calibration_slope == pytest.approx(line.coef_[0, 0], abs=1e-5)
    mended = expit(logit(stated) + assessment.calibration_intercept)
    assert mended.mean() == pytest.approx(y.mean())


def test_the_intervals_cover_the_truth_also_where_rows_repeat():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100_000)
    auc = roc_auc_score(rng.random(len(x)) < expit(x - 1), x)
    results = [judged(400, seed, each=4)[0] for seed in range(60)]
    for name, truth in ("calibration_slope", 1), ("calibration_intercept", 0), ("auc", auc):
        low, high = np.array([getattr(result, f"{name}_interval") for result in results]).T
        spread = np.std([getattr(result, name) for result in results])
        assert np.mean((low < truth) & (truth < high)) >= 0.88
        assert np.mean(high - low) == pytest.approx(2 * 1.96 * spread, rel=0.25)


def test_a_model_with_no_mistake_is_not_confirmed_and_its_auc_is_not_certain():
    evaluator = Evaluator([0, 1], event=1)
    evaluator.add(np.arange(20) % 2, np.tile([[0.99, 0.01], [0.01, 0.99]], (10, 1)))
    assessment = evaluator.result()
    assert assessment.calibrated is assessment.calibration_slope is None
    assert assessment.auc_interval == (pytest.approx(0.69, abs=0.01), 1)


@pytest.mark.parametrize(("rate", "factor"), [(0.01, 2), (0.01, 0.5), (0.032, 0.55)])
def test_a_rare_event_that_is_out_by_a_factor_always_fails(rate, factor):
    assert all(scores_of(rate, 30_000, factor, seed=seed).calibrated is False for seed in range(2))


def test_a_gap_that_is_real_but_slight_passes():
    scores = scores_of(0.3, 200_000, factor=1.08)
    assert scores.calibration_intercept_interval[1] < -0.05
    assert scores.calibrated


def test_a_weak_signal_is_useful_though_its_interval_holds_the_base_rate():
    scores = scores_of(0.05, 10_000, spread=0.9)
    assert scores.brier_interval[1] > scores.base_brier
    assert scores.useful


def test_a_rare_event_that_is_ranked_well_clearly_beats_the_base_rate():
    scores = scores_of(0.005, 30_000, spread=1.2)
    assert scores.skill < 0.05
    assert "clearly beats" in verdict_of(scores).headline


def test_miscalibration_of_many_classes_is_what_chance_gives():
    scores = evaluator_of(classes=77, spread=0.02).result()
    assert scores.miscalibration > 0.03
    assert scores.chance_miscalibration == pytest.approx(scores.miscalibration, rel=0.15)
    assert scores.calibrated


def test_a_worse_score_is_called_worse():
    findings = verdict_on(evaluator_of(lambda p: 1 - p)).findings
    assert "worse than the base rate's" in findings[0]
