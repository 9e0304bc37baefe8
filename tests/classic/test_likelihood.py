"""Each distribution against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pusu
from tests.made_up import DISTRIBUTIONS, churn, every_kind

TABLE = every_kind(600)


@pytest.fixture(scope="module")
def model():
    return pusu.train(TABLE, "label", classic=True, columns=DISTRIBUTIONS)


def by_class(column):
    return [rows.dropna().to_numpy() for _, rows in TABLE.groupby("label")[column]]


def values(found):
    return list(found.values())


@pytest.mark.parametrize(
    ("column", "fit"),
    [
        ("gaussian", lambda x: stats.norm(x.mean(), x.std())),
        ("lognormal", lambda x: stats.lognorm(np.log(x).std(), scale=np.exp(np.log(x).mean()))),
    ],
)
def test_densities_and_intervals(model, column, fit):
    oracles = [fit(own) for own in by_class(column)]
    assert_allclose(values(model.likelihood(column, 1.5)), [o.pdf(1.5) for o in oracles])
    for low, high in [(0.5, 2), (-np.inf, 1), (30, np.inf), (-np.inf, np.inf)]:
        expected = [o.sf(low) - o.sf(high) for o in oracles]
        assert_allclose(values(model.likelihood(column, between=(low, high))), expected)


def test_poisson_intervals_include_their_ends(model):
    oracles = [stats.poisson(own.mean()) for own in by_class("poisson")]
    assert_allclose(values(model.likelihood("poisson", 3)), [o.pmf(3) for o in oracles])
    found = model.likelihood("poisson", between=(1, 3))
    assert_allclose(values(found), [o.pmf([1, 2, 3]).sum() for o in oracles])
    assert_allclose(values(model.likelihood("poisson", between=(-np.inf, np.inf))), 1)


def test_bernoulli(model):
    shares = np.array([(own.sum() + 1) / (len(own) + 2) for own in by_class("bernoulli")])
    assert_allclose(values(model.likelihood("bernoulli", 1)), shares)
    assert_allclose(values(model.likelihood("bernoulli", 0)), 1 - shares)
    assert_allclose(values(model.likelihood("bernoulli", between=(1, 5))), shares)


def test_a_category_and_a_word(model):
    shares = [((own == "c").sum() + 1) / (len(own) + 5) for own in by_class("categorical")]
    assert_allclose(values(model.likelihood("categorical", "c")), shares)
    shares = [(sum("fox" in t for t in own) + 1) / (len(own) + 2) for own in by_class("word_set")]
    assert_allclose(values(model.likelihood("word_set", "fox")), shares)


@pytest.mark.parametrize(("rows", "offset"), [(200, 0), (30_000, 0), (30_000, 1.7e9)])
def test_a_kernel_density_is_within_its_stated_tolerance(rows, offset):
    rng = np.random.default_rng(0)
    x = offset + np.where(rng.random(rows) < 0.3, rng.normal(-3, 0.5, rows), rng.gamma(2, 1, rows))
    model = pusu.ClassicNB({"x": "kernel"}).fit({"x": x}, ["a"] * rows).model_
    oracle, points = stats.gaussian_kde(x - offset), np.linspace(-4.5, 7, 24)
    found = [model.likelihood("x", offset + point)["a"] for point in points]
    assert_allclose(found, oracle(points), rtol=0.005)
    found = model.likelihood("x", between=(offset - 1, offset + 2))["a"]
    assert found == pytest.approx(oracle.integrate_box_1d(-1, 2), abs=1e-4)


def test_coarsened_kernel_densities_still_merge_exactly():
    table = churn(30_000)[0][["tenure", "churn"]].sort_values("tenure")
    whole, *parts = (
        pusu.train(rows, "churn", classic=True, columns={"tenure": "kernel"})
        for rows in (table, table[:3000], table[3000:])
    )
    assert_allclose(pusu.merge(*parts).predict_proba(table), whole.predict_proba(table), atol=1e-9)


@pytest.mark.parametrize(
    ("column", "arguments", "message"),
    [
        ("gausian", {"value": 1}, "Did you mean 'gaussian'"),
        ("gaussian", {}, "either a value or between"),
        ("gaussian", {"value": 1, "between": (0, 1)}, "not both"),
        ("gaussian", {"between": (2, 1)}, "from low to high"),
        ("gaussian", {"between": 3}, "two numbers"),
        ("gaussian", {"value": "much"}, "missing or unreadable"),
        ("categorical", {"between": (0, 1)}, "no distribution over numbers"),
        ("categorical", {"value": "q"}, "never held 'q'"),
        ("lognormal", {"value": -1}, "needs values above 0"),
    ],
)
def test_questions_without_an_answer(model, column, arguments, message):
    with pytest.raises(pusu.PusuError, match=message):
        model.likelihood(column, **arguments)


def test_a_tuned_model_has_no_likelihood():
    with pytest.raises(ValueError, match="tuned model"):
        pusu.train(churn(100)[0], "churn").likelihood("tenure", 3)
