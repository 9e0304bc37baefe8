"""Each distribution against SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pusu
from pusu.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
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
    oracles = [fit(cells) for cells in by_class(column)]
    assert_allclose(values(model.likelihood(column, 1.5)), [o.pdf(1.5) for o in oracles])
    for low, high in [(0.5, 2), (-np.inf, 1), (30, np.inf), (-np.inf, np.inf)]:
        expected = [o.sf(low) - o.sf(high) for o in oracles]
        assert_allclose(values(model.likelihood(column, between=(low, high))), expected)


def test_poisson_intervals_include_their_ends(model):
    oracles = [stats.poisson(cells.mean()) for cells in by_class("poisson")]
    assert_allclose(values(model.likelihood("poisson", 3)), [o.pmf(3) for o in oracles])
    found = model.likelihood("poisson", between=(1, 3))
    assert_allclose(values(found), [o.pmf([1, 2, 3]).sum() for o in oracles])
    assert_allclose(values(model.likelihood("poisson", between=(-np.inf, np.inf))), 1)


def test_bernoulli(model):
    shares = np.array([(cells.sum() + 1) / (len(cells) + 2) for cells in by_class("bernoulli")])
    assert_allclose(values(model.likelihood("bernoulli", 1)), shares)
    assert_allclose(values(model.likelihood("bernoulli", 0)), 1 - shares)
    assert_allclose(values(model.likelihood("bernoulli", between=(1, 5))), shares)


def test_a_category_and_a_word(model):
    shares = [((cells == "c").sum() + 1) / (len(cells) + 5) for cells in by_class("categorical")]
    assert_allclose(values(model.likelihood("categorical", "c")), shares)
    shares = [
        (sum("fox" in t for t in cells) + 1) / (len(cells) + 2) for cells in by_class("word_set")
    ]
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
        ("gaussian", {"between": (0, 1), "empirical": True}, "--column gaussian=kernel"),
        ("kernel", {"value": 1, "empirical": True}, "needs between"),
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


@pytest.mark.parametrize("column", ["categorical", "bernoulli", "words", "word_set"])
def test_the_whole_table_agrees_with_each_value(model, column):
    table = model.likelihood(column)
    assert len(table["x"]) > 1
    for value in table["x"]:
        if len(str(value)) > 1 and not value.isascii():
            continue  # as a text, two Chinese characters are three tokens
        found = {label: shares[value] for label, shares in table.items()}
        assert found == pytest.approx(model.likelihood(column, value))
    if column != "word_set":  # whose words are each present or absent
        assert_allclose([sum(shares.values()) for shares in table.values()], 1)


@pytest.mark.parametrize(
    ("column", "fit"),
    [
        ("gaussian", lambda x: {"mean": x.mean(), "sd": x.std()}),
        ("lognormal", lambda x: {"log_mean": np.log(x).mean(), "log_sd": np.log(x).std()}),
        ("poisson", lambda x: {"mean": x.mean()}),
        ("kernel", lambda x: {"rows": len(x), "bandwidth": x.std(ddof=1) * len(x) ** -0.2}),
    ],
)
def test_parameters(model, column, fit):
    assert values(model.likelihood(column)) == [pytest.approx(fit(x)) for x in by_class(column)]


def test_a_date_has_a_table_for_each_of_its_parts():
    days = {"day": ["2025-12-29", "2026-01-05", "2026-01-06"], "y": ["a"] * 3}
    table = pusu.train(days, "y", classic=True, alpha=0, columns={"day": "date"}).likelihood("day")
    rare = dict.fromkeys(["year 2025", "month December", "weekday Tuesday"], 1 / 3)
    common = dict.fromkeys(["year 2026", "month January", "weekday Monday"], 2 / 3)
    assert table["a"] == pytest.approx(rare | common)


def test_the_tables_of_the_drop_ins():
    X, y = np.array([[0, 2], [1, 0], [3, 1], [0, 0]]), [0, 0, 1, 1]
    for make, key, expected in [
        (CategoricalNB, 2, lambda logs: np.exp(logs[0][:, 2])),
        (BernoulliNB, 1, lambda logs: np.exp(logs[:, 0])),
        (MultinomialNB, "share", lambda logs: np.exp(logs[:, 0])),
        (ComplementNB, "weight", lambda logs: logs[:, 0]),
    ]:
        clf = make().fit(X, y)
        found = [table[key] for table in clf.model_.likelihood("x0").values()]
        assert_allclose(found, expected(clf.to_sklearn().feature_log_prob_))


def test_the_plain_count_includes_its_ends(model):
    low, high = np.sort(by_class("kernel")[0])[[10, 60]]
    found = model.likelihood("kernel", between=(low, high), empirical=True)
    assert_allclose(values(found), [((low <= x) & (x <= high)).mean() for x in by_class("kernel")])


def test_values_that_were_put_on_a_grid_are_not_counted():
    x = np.random.default_rng(0).random(10_000)
    model = pusu.ClassicNB({"x": "kernel"}).fit({"x": x}, ["a"] * len(x)).model_
    with pytest.raises(pusu.PusuError, match="up to 8,192 distinct"):
        model.likelihood("x", between=(0, 0.5), empirical=True)


@pytest.mark.parametrize("distribution", ["gaussian", "kernel"])
def test_a_constant_lies_in_every_interval_that_ends_on_it(distribution):
    model = pusu.ClassicNB({"x": distribution}).fit({"x": [7.0] * 3}, ["a"] * 3).model_
    found = [model.likelihood("x", between=ends)["a"] for ends in [(7, 7), (7, 8), (6, 7), (8, 9)]]
    assert found == [1, 1, 1, 0]
