"""Exact crosses of codes are found where they are real, and are ordinary terms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import pusu
from pusu.core import limits

pytestmark = pytest.mark.filterwarnings("ignore::pusu.PusuWarning")

EFFECTS = np.random.default_rng(99).normal(0, 1.5, (60, 8))


def shipments(rows, seed=0):
    """Each route has a risk of its own, which neither of its ends tells."""
    rng = np.random.default_rng(seed)
    depot, carrier = rng.integers(0, 60, rows), rng.integers(0, 8, rows)
    chance = expit(EFFECTS[depot, carrier])
    table = {"depot": [f"d{n}" for n in depot], "carrier": carrier, "y": rng.random(rows) < chance}
    return pd.DataFrame(table), chance


TABLE = shipments(12_000)[0]
LATER, CHANCE = shipments(3000, seed=1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("crosses") / "m.pusu"
    pusu.train(TABLE, "y").save(path)
    return path


def crosses(model, table):
    return [name for name in model.explain(table[:1]).names if "&" in name or "exact" in name]


def test_a_cross_comes_near_the_rates_of_its_combinations(saved):
    model = pusu.load(saved)
    rates = TABLE.groupby(["depot", "carrier"])["y"].mean()
    counted = rates[pd.MultiIndex.from_frame(LATER[["depot", "carrier"]])].to_numpy()
    assert crosses(model, LATER) == ["depot & carrier"]
    assert (
        np.abs(model.predict_proba(LATER)[:, 1] - CHANCE).mean() < np.abs(counted - CHANCE).mean()
    )


def test_a_new_combination_is_learned_and_forgotten(saved):
    model = pusu.load(saved)
    before = model.predict_proba(LATER)
    new = pd.DataFrame({"depot": "d1", "carrier": [50] * 60, "y": True})
    assert model.update(new).predict_proba(new[:1])[0, 1] > 0.9
    assert_allclose(model.forget(new).predict_proba(LATER), before, atol=1e-9)


def test_a_cross_keeps_within_its_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CROSS_COUNTS", 600)
    model = pusu.train(TABLE, "y").forget(TABLE[:100])
    assert 200 < (model.scorecard()["term"] == "depot & carrier").sum() <= 301


def test_the_counts_of_all_rows_serve_a_table_larger_than_the_sample():
    model = pusu.train(shipments(120_000)[0], "y")
    assert np.abs(model.predict_proba(LATER)[:, 1] - CHANCE).mean() < 0.03


def test_a_postcode_that_is_a_number_is_counted_by_its_values():
    rng = np.random.default_rng(0)
    place = rng.integers(0, 600, 14_000)
    chance = expit(rng.normal(0, 1.5, 600))[place]
    table = pd.DataFrame({"zip": 10_000 + 7 * place, "y": rng.random(14_000) < chance})
    model = pusu.train(table[:12_000], "y")
    assert np.abs(model.predict_proba(table[12_000:])[:, 1] - chance[12_000:]).mean() < 0.1


def people(rows_each, seed=0):
    """Five columns together name a person, whose habit none of them tells."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(400), rows_each)
    table = pd.DataFrame(rng.choice(list("abcdef"), (400, 5))[person], columns=list("vwxyz"))
    table = table.assign(noise=rng.normal(size=len(person)), person=person)
    return table.assign(label=rng.random(len(person)) < expit(rng.normal(0, 2, 400))[person])


def test_columns_that_together_name_a_person_are_crossed_unless_that_is_the_group():
    table = people(15)
    model = pusu.train(table.drop(columns="person"), "label")
    assert max(name.count("&") for name in crosses(model, table)) >= 3
    by_person = pusu.train(table, "label", group="person")
    assert not crosses(by_person, table)
    assert by_person.predict_proba(table)[:, 1].std() < 0.06


def test_a_day_at_a_place_is_learned_unless_the_day_is_the_time():
    rng = np.random.default_rng(0)
    day, place = rng.integers(0, 100, 12_000), rng.integers(0, 4, 12_000)
    storms = rng.normal(0, 1.5, (100, 4))
    table = pd.DataFrame(
        {"day": np.datetime64("2025-01-01") + day, "place": [*map(chr, place + 97)]}
    )
    table["y"] = rng.random(12_000) < expit(storms[day, place])
    assert "day & place" in crosses(pusu.train(table, "y"), table)
    assert not crosses(pusu.train(table, "y", time="day"), table)


def test_noise_with_many_codes_stays_at_the_base_rate():
    rng = np.random.default_rng(0)
    sizes = [3, 10, 40, 200, 1000]
    table = pd.DataFrame({f"n{size}": rng.integers(0, size, 8000) for size in sizes})
    table = table.assign(
        **{f"c{size}": [f"c{n}" for n in rng.integers(0, size, 8000)] for size in sizes}
    )
    table["y"] = rng.random(8000) < 0.3
    stated = pusu.train(table[:6000], "y").predict_proba(table[6000:])[:, 1]
    assert np.abs(stated - table["y"][:6000].mean()).mean() < 0.01
