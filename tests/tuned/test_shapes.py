"""A number's evidence keeps its jumps, and is smooth elsewhere."""

import numpy as np
import pytest
from scipy.special import expit

from pusu import NaiveBayes, PusuWarning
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


def test_the_adaptive_view_follows_steep_slopes():
    assert distance(lambda X: expit(8 * np.sin(40 * X[:, 0])), 4000) < 0.06


def test_the_fine_view_follows_waves():
    assert distance(lambda X: expit(2 * np.sin(14 * X[:, 0])), 300) < 0.11


def test_the_broad_view_keeps_a_gentle_slope_smooth():
    assert distance(lambda X: expit(2 * (X - 0.5).sum(axis=1)), 200, columns=8, seeds=4) < 0.112


def test_the_raw_view_keeps_few_values_apart():
    assert distance(lambda X: expit(0.5 * (-1) ** X[:, 0]), 3000, classes_of=30) < 0.06
