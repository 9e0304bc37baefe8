"""A number's evidence keeps its jumps, and is smooth elsewhere."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import pusu
from pusu import NaiveBayes, PusuWarning
from pusu.metrics import brier_score
from tests.made_up import without_notices

ROWS = 10_000


def curve(x, probabilities, seed=0):
    """Fit one number, and return a function of its values."""
    y = np.random.default_rng(seed + 100).random(len(x)) < probabilities
    fitted = NaiveBayes().fit(x[:, None], y)
    return lambda *values: fitted.predict_proba(np.array(values, float)[:, None])[:, 1]


def scores(seed):
    x = np.random.default_rng(seed).uniform(300, 850, ROWS).round()
    return x, expit((500 - x) / 70)


def test_a_special_code_is_found_unasked_and_keeps_its_own_rate():
    x, p = scores(0)
    x[:30], p[:30] = -999, 0
    with pytest.warns(PusuWarning, match="special codes.*-999 in 'x0'"):
        code, below_all, lowest = curve(x, p)(-999, -500, 300)
    assert code < 0.15
    assert below_all == lowest > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_two_codes_stay_apart(seed):
    x, p = scores(seed)
    x[:100], p[:100], x[100:200], p[100:200] = -999, 0.03, -998, 0.9
    with without_notices():
        low, high = curve(x, p, seed)(-999, -998)
    assert (low < 0.12, high > 0.8) == (True, True)


@pytest.mark.parametrize("decisive", [0, 50.55])
def test_one_decisive_value_is_learned(decisive):
    x = np.random.default_rng(0).uniform(1, 100, ROWS)
    x[:25] = decisive
    at, beside = curve(x, np.where(x == decisive, 1, 0.05))(decisive, decisive + 1)
    assert (at > 0.7, beside < 0.1) == (True, True)


def test_a_far_tail_is_not_pooled_with_ordinary_large_values():
    rng = np.random.default_rng(0)
    x = rng.lognormal(4, 1, ROWS)
    x[:20] = rng.uniform(5e4, 9e4, 20)
    far, ordinary = curve(x, np.where(x > 4e4, 1, 0.01))(7e4, 1000)
    assert (far > 0.7, ordinary < 0.1) == (True, True)


def test_a_flat_stretch_beside_a_steep_one_turns_a_handful_of_times():
    x = np.random.default_rng(0).normal(32, 8, 6000)
    grid = np.linspace(15, 40, 500)
    steps = np.diff(curve(x, 0.06 + 0.9 * expit(2 * (x - 45)))(*grid))
    assert np.count_nonzero(np.diff(np.sign(steps[steps != 0]))) <= 12


def distance(truth, rows, columns=1, classes_of=None, seeds=3):
    """Return the mean distance from the true probabilities, over a few tables."""
    distances = []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X = rng.random((rows + 2000, columns))
        X = X if classes_of is None else np.floor(X * classes_of)
        p = truth(X)
        fitted = NaiveBayes(pairs=0).fit(X[:rows], (rng.random(len(p)) < p)[:rows])
        distances.append(np.abs(fitted.predict_proba(X[rows:])[:, 1] - p[rows:]).mean())
    return np.mean(distances)


def test_steep_slopes_are_followed():
    assert distance(lambda X: expit(8 * np.sin(40 * X[:, 0])), 4000) < 0.06


def test_waves_are_followed_on_few_rows():
    assert distance(lambda X: expit(2 * np.sin(14 * X[:, 0])), 300) < 0.11


def test_many_gentle_slopes_on_few_rows_beat_logistic_regression():
    rng = np.random.default_rng(0)
    ours, theirs = [], []
    for _ in range(2):
        y = rng.integers(0, 2, 2300)
        X = rng.normal(size=(2300, 200)) + np.outer(y, rng.normal(0, 0.22, 200))
        for scores, model in (ours, NaiveBayes(pairs=0)), (theirs, LogisticRegression()):
            stated = model.fit(X[:300], y[:300]).predict_proba(X[300:])
            scores.append(brier_score(y[300:], stated))
    assert np.mean(ours) < 0.85 * np.mean(theirs)


def test_a_linear_truth_is_found():
    assert distance(lambda X: expit(6 * (X - 0.5) @ (-1.0) ** np.arange(10)), 400, 10) < 0.05


def test_what_a_sum_of_many_columns_leaves_over_is_found():
    rng = np.random.default_rng(0)
    y, parts = rng.random(5000) < 0.1, rng.normal(size=(5000, 6))
    X = np.column_stack([parts, parts.sum(axis=1) + 2 * y + 0.4 * rng.normal(size=5000)])
    fitted = NaiveBayes().fit(X[:3000], y[:3000])
    assert brier_score(y[3000:], fitted.predict_proba(X[3000:])) < 0.015


def test_the_shapes_of_columns_that_repeat_each_other_are_parted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 1)) + 0.5 * rng.normal(size=(5000, 6))
    p = expit(2 * np.cos(1.5 * X) @ (-1.0) ** np.arange(6))
    fitted = NaiveBayes(pairs=0).fit(X[:3000], (rng.random(5000) < p)[:3000])
    assert np.abs(fitted.predict_proba(X[3000:])[:, 1] - p[3000:]).mean() < 0.08


def test_whole_values_are_kept_apart_where_their_rows_prove_it():
    codes = np.random.default_rng(0).integers(0, 30, 3000).astype(float)
    stated = curve(codes, expit(0.5 * (-1) ** codes))(*range(30))
    assert np.abs(stated - expit(0.5 * (-1.0) ** np.arange(30))).mean() < 0.06


@pytest.mark.parametrize("seed", range(3))
def test_a_count_with_a_thin_tail_has_a_curve_that_does_not_fall_where_the_truth_rises(seed):
    nodes = np.random.default_rng(seed).negative_binomial(0.4, 0.12, 3000).astype(float)
    stated = curve(nodes, expit(-1.5 + 0.8 * np.log1p(nodes)), seed)(*range(35))
    assert -np.diff(stated).clip(max=0).sum() < 0.05


def edges_of(values):
    table = {"x": np.tile(values, 12), "y": np.arange(12 * len(values)) % 2}
    with without_notices():
        bins = pusu.train(table, "y", columns={"x": "number"}, pairs=0).scorecard()["bin"]
    return [float(label[1:].split(",")[0]) for label in bins if label.startswith("[")]


def test_edges_have_few_digits_and_keep_clear_of_the_values():
    values = [-1234.5678, 3, 4, 75.8371, 75.8395, 1_000_003, 3_000_041]
    assert edges_of(values) == [-600, 3.5, 40, 75.838, 500_000, 2_000_000]


def test_neighbouring_floats_can_be_told_apart():
    low, high = 1.0, np.nextafter(1.0, 2)
    x = np.tile([-1.7e308, low, high, 1.7e308], 200)
    below, above = curve(x, (x > low) * 1.0)(low, high)
    assert (below < 0.05, above > 0.95) == (True, True)
