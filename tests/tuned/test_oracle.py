"""The tuned model is the one that docs/method.md states, up to the deal of its folds."""

import numpy as np
import pytest

import pusu
from tests.tuned import oracle

# Of 12 deals on each table below, two of the oracle lie about 0.01 apart, and at most 0.027.
TOLERANCE = 0.03


def simulate(rows, classes, seed):
    """Columns and labels with a smooth truth, so that no number has a break."""
    rng = np.random.default_rng(seed)
    income = rng.normal(size=rows)
    debt = 0.8 * income + 0.6 * rng.normal(size=rows)
    age = 0.4 * income + rng.normal(size=rows)
    visits = rng.binomial(5, 0.5, rows)
    region = rng.integers(6, size=rows)
    plan = np.digitize(income + rng.normal(size=rows), [-0.6, 0.6])
    table = {
        "income": income,
        "debt": debt,
        "age": age,
        "visits": visits,
        "region": np.array(list("abcdef"))[region],
        "plan": np.array(["basic", "plus", "top"])[plan],
        "noise": rng.normal(size=rows),
    }

    scores = np.zeros((rows, 3))
    scores[:, 1] = 1.8 * income - 1.1 * debt  # Alone, debt speaks for this class.
    scores[:, 1] += 1.2 * np.cos(1.3 * age) + 0.2 * visits + 0.6 * np.sin(region) - 1.8
    scores[:, 2] = 0.8 * debt - 0.6 * age - 0.5 * plan + 0.5 * np.cos(region)
    # Gumbel noise makes the largest score a draw from the softmax.
    y = np.argmax(scores[:, :classes] + rng.gumbel(size=(rows, classes)), axis=1)
    return table, y


def distance(first, second):
    """The root mean square difference of two arrays of probabilities."""
    return np.sqrt(np.mean((first - second) ** 2))


@pytest.mark.parametrize(
    ("rows", "classes", "seed"), [(400, 2, 0), (1500, 2, 1), (600, 3, 2), (1200, 3, 3)]
)
def test_probabilities_are_those_of_the_method(rows, classes, seed):
    table, y = simulate(rows, classes, seed)
    new_rows, _ = simulate(1000, classes, seed=99)

    actual = pusu.train({**table, "y": y}, "y", pairs=0).predict_proba(new_rows)

    expected = oracle.predict_proba(table, y, new_rows)
    assert distance(actual, expected) < TOLERANCE

    # The tolerance admits another deal, but no simpler model.
    another_deal = oracle.predict_proba(table, y, new_rows, deal=1)
    assert distance(another_deal, expected) < TOLERANCE
    naive_bayes = oracle.predict_proba(table, y, new_rows, model="naive")
    assert distance(actual, naive_bayes) > 2 * TOLERANCE
    without_residuals = oracle.predict_proba(table, y, new_rows, model="weights")
    assert distance(actual, without_residuals) > 2 * TOLERANCE
