"""Rows of one customer, copies beyond the sample, and dates later than those of training."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import pusu
from pusu import PusuError, PusuWarning
from pusu.metrics import brier_score
from tests.made_up import churn, messages, without_notices

LATER = churn(4000, seed=1)[0].assign(noise=np.random.default_rng(1).normal(size=4000))


def customers(count, times):
    table = churn(count)[0].assign(customer=[f"c{at}" for at in range(count)])
    table = table.loc[table.index.repeat(times)]
    return table.assign(noise=np.random.default_rng(0).normal(size=len(table)))


def score(model, later=LATER):
    return brier_score(later[model.target], model.predict_proba(later))


@pytest.mark.parametrize(("count", "times"), [(500, 12), (1000, 60)], ids=["in memory", "streamed"])
def test_repeated_customers_teach_as_much_as_one_row_of_each(count, times):
    table = customers(count, times)
    single = score(pusu.train(table[::times].drop(columns="customer"), "churn"))
    grouped = pusu.train(table, "churn", group="customer")
    assert grouped.columns["customer"] == "ignore"
    assert score(grouped) < 1.03 * single


def test_a_groups_whole_weights_are_more_of_its_rows():
    table = customers(300, 4)
    once, thrice = (
        pusu.train(table.assign(w=w), "churn", group="customer", weight="w") for w in (1, 3)
    )
    assert score(thrice) == pytest.approx(score(once), rel=0.01)


def test_a_customers_texts_do_not_vouch_for_each_other():
    (texts, y), (later, truth) = messages(300), messages(1000, seed=1)
    rows = [(f"{texts[at]} user{at} day{day}", at, y[at]) for at in range(300) for day in range(6)]
    table, new = pd.DataFrame(rows, columns=["text", "user", "y"]), {"text": later, "y": truth}
    single = pusu.train(table[::6].drop(columns="user"), "y")
    assert score(pusu.train(table, "y", group="user"), new) < 1.1 * score(single, new)


def test_a_few_large_groups_of_unlike_rows_lose_nothing():
    table = churn(3000)[0]
    grouped = pusu.train(table.assign(branch=np.arange(3000) % 10), "churn", group="branch")
    assert score(grouped) < 1.02 * score(pusu.train(table, "churn"))


def test_oversampling_beyond_the_sample_does_not_make_it_sure():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80_000, 4)))
    truth = expit(0.8 * X[0] - 4.8)
    table = X.assign(y=rng.random(len(X)) < truth)[:60_000]
    balanced = pd.concat(
        [table[~table.y], table[table.y].sample(60_000, replace=True, random_state=0)]
    )
    model = pusu.train(balanced, "y", priors={False: 1 - table.y.mean(), True: table.y.mean()})
    stated = model.predict_proba(X[60_000:])[:, 1]
    top = stated > np.quantile(stated, 0.99)
    assert stated[top].mean() == pytest.approx(truth[60_000:][top].mean(), rel=0.25)


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_column_that_cannot_split_the_rows_is_named(role):
    table = churn(200)[0].assign(when=np.arange(200.0) // 4, same=1)
    with pytest.raises(PusuError, match=r"no column 'wen'.*Did you mean 'when'"):
        pusu.train(table, "churn", **{role: "wen"})
    with pytest.raises(PusuError, match=f"'same' holds one value in every row.*--{role}"):
        pusu.train(table, "churn", **{role: "same"})
    with pytest.raises(PusuError, match=f"both the target and the {role}"):
        pusu.train(table, "churn", **{role: "churn"})
    with pytest.warns(PusuWarning, match=f"The {role} 'when' is blank in 8 rows"):
        pusu.train(table.assign(when=table.when.where(table.when > 1)), "churn", **{role: "when"})


def daily(log_odds_by_day, rows=12_000):
    rng = np.random.default_rng(0)
    day, x = rng.integers(0, len(log_odds_by_day), rows), rng.normal(size=rows)
    y = rng.random(rows) < expit(x + log_odds_by_day[day])
    return pd.DataFrame(
        {"date": pd.Timestamp("2026-01-01") + pd.to_timedelta(day, "D"), "x": x, "y": y}
    ), day


@pytest.mark.parametrize("options", [{}, {"time": "date"}])
def test_a_storm_on_the_last_day_is_not_carried_into_the_future(options):
    levels = np.random.default_rng(1).normal(-1.5, 0.5, 100)
    levels[69] = 2
    table, day = daily(levels)
    past, future = table[day < 70], table[day >= 70]
    without = score(pusu.train(past.drop(columns="date"), "y"), future)
    assert score(pusu.train(past, "y", **options), future) < 1.03 * without


@pytest.mark.parametrize("options", [{}, {"time": "date"}])
def test_a_slow_trend_still_helps(options):
    table, day = daily(np.linspace(-2.5, 0.5, 330))
    past, future = table[day < 300], table[day >= 300]
    without = score(pusu.train(past.drop(columns="date"), "y"), future)
    assert score(pusu.train(past, "y", **options), future) < 0.85 * without


def test_one_more_stormy_day_does_not_set_the_future_either():
    table, day = daily(np.append(np.full(70, -1.5), 2))
    model, future = pusu.train(table[day < 70], "y"), {"date": ["2026-06-01"], "x": [0.0]}
    before = model.predict_proba(future)
    with without_notices():
        assert_allclose(model.update(table[day == 70]).predict_proba(future), before, atol=0.04)


def signal(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": rng.random(rows) < expit(2 * x)})


def test_two_groups_of_any_names_are_enough_to_learn_from():
    table = signal(300)
    for name in range(40, 70):  # one pair in twelve shares the last digit of its hashes
        model = pusu.train(table.assign(site=["main", f"s{name}"] * 150), "y", group="site")
        assert np.ptp(model.predict_proba(table)[:, 1]) > 0.5


def test_a_table_that_is_nearly_all_of_its_last_year():
    table = signal(1500).assign(year=np.repeat([2023, 2024], [100, 1400]))
    stated = pusu.train(table, "y", time="year").predict_proba(table)[:, 1]
    assert np.abs(stated - expit(2 * table.x)).mean() < 0.1


def test_one_row_that_outweighs_all_others_leaves_a_model():
    table = signal(300).assign(z=np.arange(300) % 7, w=np.append(1000.5, np.ones(299)))
    assert np.isfinite(pusu.train(table, "y", weight="w").predict_proba(table)).all()


def test_the_search_among_many_classes_and_values_takes_little_memory():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 100, (1000, 4))).add_prefix("c").map("v{}".format)
    table = table.assign(customer=np.arange(1000) // 2, y=rng.integers(0, 40, 1000))
    tracemalloc.start()
    try:
        pusu.train(table, "y", group="customer", n_jobs=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 60e6
