from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import pusu
from pusu import PusuWarning
from tests.evaluation.simulated import days, loans, validated, visits, warnings_of

RNG = np.random.default_rng


@pytest.mark.parametrize("spell", [int, "C{}".format])
def test_a_repeating_id_is_named(spell):
    table = visits()
    table["customer"] = table["customer"].map(spell)
    with pytest.warns(PusuWarning, match="--group 'customer'"):
        figures = pusu.train(table, "y", validate=True).validation.to_dict()
    assert [(w["kind"], w["column"]) for w in figures["warnings"]] == [("groups", "customer")]
    assert figures["verdict"]["useful"]
    assert not figures["verdict"]["trusted"]


def test_an_ignored_id_is_named():
    assert warnings_of(visits(), columns={"customer": "ignore"}, pairs=0) == [
        ("groups", "customer")
    ]


def test_an_id_is_found_by_its_labels_alone():
    rng, customer = RNG(0), np.arange(1200) // 8
    table = {"customer": customer, "y": rng.random(1200) < rng.beta(0.5, 0.5, 150)[customer]}
    assert warnings_of(table | {"x": rng.normal(size=1200)}) == [("groups", "customer")]


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_near_copies_are_found_where_no_column_names_them(jitter):
    table = visits().drop(columns="customer")
    table[["score", "income", "age"]] += jitter * RNG(1).normal(size=(len(table), 3))
    assert warnings_of(table) == [("groups", None)]


def test_days_that_stand_out_are_warned_of_and_steady_ones_are_not():
    assert warnings_of(days(), pairs=0) == [("time", "day")]
    assert warnings_of(days(shock=0), pairs=0) == []


def test_a_number_that_is_named_for_a_time_is_checked_as_one():
    for shock, expected in (1.5, [("time", "Week")]), (0, []):
        table = days(shock=shock)
        table["Week"] = table.pop("day").dt.day_of_year
        assert warnings_of(table, pairs=0) == expected


def test_a_table_larger_than_the_sample_is_checked_too():
    table = days(45_000)[["score", "day", "y"]]
    assert warnings_of(table, pairs=0) == [("time", "day")]


def test_days_that_only_all_rows_can_tell_apart_are_warned_of():
    rng = RNG(0)
    day = rng.integers(0, 400, 200_000)
    for shock, expected in (0.7, [("time", "day")]), (0, []):
        late = rng.random(len(day)) < expit(shock * rng.normal(size=400)[day] - 1)
        assert warnings_of({"day": np.datetime64("2025-01-01") + day, "y": late}) == expected


def test_a_date_of_birth_orders_no_rows():
    table = loans()
    table["born"] = np.datetime64("1980-01-01") + (2000 * table.pop("score")).to_numpy(int)
    assert warnings_of(table, pairs=0) == []


WORDS = ["the", "debt", "was", "sold", "after", "no", "reply", "came", "from", "them"]
LEAKS = {
    "status": lambda bad, rng: np.where(bad, rng.choice(["lost", "late"], len(bad)), "paid"),
    "amount": lambda bad, rng: bad * (rng.random(len(bad)) < 0.6) * rng.lognormal(size=len(bad)),
    "blank": lambda bad, rng: (
        np.where(bad & (rng.random(len(bad)) < 0.7), np.nan, bad * 0 + 1.0)
        * rng.normal(size=len(bad))
    ),
    "filler": lambda bad, rng: np.where(
        bad & (rng.random(len(bad)) < 0.6), rng.lognormal(size=len(bad)), -1
    ),
    "written off": lambda bad, rng: (
        ~(bad & (rng.random(len(bad)) < 0.7)) * rng.lognormal(size=len(bad))
    ),
    "reminders": lambda bad, rng: bad * rng.integers(0, 6, len(bad)),
    "remark": lambda bad, rng: np.where(
        bad, [" ".join(rng.choice(WORDS, 8)) for _ in bad], np.array(None)
    ),
    "repaid": lambda bad, rng: ~bad * (rng.random(len(bad)) < 0.9) * rng.lognormal(size=len(bad)),
    "overdue": lambda bad, rng: 90 * bad + rng.uniform(0, 90, len(bad)),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_and_ignoring_it_ends_the_warning(name):
    table = loans(600)
    table[name] = LEAKS[name]((table["y"] == "bad").to_numpy(), RNG(1))
    assert warnings_of(table, pairs=0) == [("leak", name)]
    assert warnings_of(table, pairs=0, columns={name: "ignore"}) == []
    with pytest.warns(PusuWarning, match=f"'{name}' may give the answer away"):
        figures = pusu.train(table[:300], "y").evaluate(table[300:]).to_dict()
    assert not figures["verdict"]["trusted"]


@pytest.mark.parametrize("sites", [8, 40])
def test_a_leak_is_found_in_a_few_large_groups(sites):
    table = loans(600).assign(site=np.arange(600) % sites)
    table["amount"] = LEAKS["amount"]((table["y"] == "bad").to_numpy(), RNG(1))
    assert warnings_of(table, group="site", pairs=0) == [("leak", "amount")]


def test_strong_rounded_and_many_valued_columns_raise_nothing():
    table = loans(3000, slope=3)
    table["score"] = table["score"].round(2)
    table["zip"] = [f"z{code}" for code in RNG(1).integers(0, 300, 3000)]
    figures = validated(pd.DataFrame(table), pairs=0).validation.to_dict()
    assert figures["warnings"] == []
    assert figures["verdict"] == {"useful": True, "calibrated": True, "trusted": True}


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
def test_the_chance_between_two_fits_on_few_rows_is_not_taken_for_decay():
    penguins = Path(__file__).parents[2] / "examples" / "penguins.csv"
    assert pusu.train(penguins, "sex", validate=True).validation.to_dict()["warnings"] == []


def test_repeated_customers_are_found_though_the_sample_holds_few_of_each():
    rng = RNG(0)
    customer = np.arange(400_000) // 4
    bad = rng.random(len(customer)) < expit(3 * rng.normal(size=100_000)[customer])
    table = {"holder": customer, "x": rng.normal(size=len(bad)), "y": bad}
    assert warnings_of(table, classic=True, columns={"holder": "ignore"}) == [("groups", "holder")]


@pytest.mark.parametrize("shares", [np.ones(25), 1 / np.arange(1, 301) ** 1.3])
def test_a_good_predictor_of_few_values_is_no_customer(shares):
    rng = RNG(0)
    country = rng.choice(len(shares), 600, p=shares / shares.sum())
    table = {
        "country": [f"c{code}" for code in country],
        "language": [f"l{code % 9}" for code in country],
        "x": rng.normal(size=600),
        "y": rng.random(600) < expit(2 * rng.normal(size=len(shares))[country]),
    }
    assert warnings_of(table, classic=True) == []


@pytest.mark.parametrize("form", ["beside an expiry", "%Y%m%d", "%Y%m"])
def test_each_plausible_time_is_checked(form):
    rng = RNG(0)
    day = rng.integers(0, 730, 3000)
    x = rng.normal(size=3000)
    start = np.datetime64("2024-01-01")
    table = pd.DataFrame(
        {"opened": start + day, "x": x, "expiry": start + rng.integers(900, 2000, 3000)}
    )
    if form.startswith("%"):
        table = table.drop(columns="expiry").assign(
            opened=table["opened"].dt.strftime(form).astype(int)
        )
    table["y"] = rng.random(3000) < expit(np.where(day > 580, -2, 2) * x)
    assert warnings_of(table) == [("time", "opened")]
