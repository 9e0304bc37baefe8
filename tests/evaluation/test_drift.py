"""Monitoring, on simulated loans in which the change is known."""

import json
import re

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import pusu
from pusu.errors import DataError, PusuWarning, quietly
from pusu.evaluation import drift
from tests.made_up import messages
from tests.store.test_released import FILES


def loans(rows, seed=0, rate=0.15):
    """Each class has one distribution, whatever its share, and two columns repeat each other."""
    rng = np.random.default_rng(seed)
    bad = rng.random(rows) < rate
    income = np.exp(rng.normal(10.5 - 0.5 * bad, 0.4))
    late = rng.poisson(0.2 + 1.2 * bad) * 1.0
    ratio = rng.normal(30 + 8 * bad, 6)
    return pl.DataFrame(
        {
            "income": income,
            "value": income * rng.lognormal(1, 0.1, rows),
            "late": np.where(rng.random(rows) < 0.04, np.nan, late),
            "ratio": np.where(rng.random(rows) < 0.2, np.nan, ratio),
            "job": rng.choice(["office", "sales", "<b>other"], rows, p=[0.5, 0.05, 0.45]),
            "town": [f"t{town}" for town in rng.zipf(1.6, rows)],
            "day": np.datetime64("2024-01-01") + 400 * seed + rng.integers(0, 365, rows),
            "y": bad,
        }
    )


@pytest.fixture(scope="module", params=[False, True], ids=["tuned", "classic"])
def model(request):
    with quietly():
        return pusu.train(loans(4000), "y", classic=request.param, columns={"town": "category"})


def drifted(model, table):
    return [c["name"] for c in model.monitor(table).to_dict()["columns"] if c["drifted"]]


@pytest.mark.parametrize(
    "change",
    [
        pl.col("income") * 100,
        pl.col("value") / 1000,
        pl.col("late") * 100,
        pl.col("late").fill_nan(0),
        pl.col("ratio").fill_nan(0),
        pl.col("job").replace("sales", "retail"),
        pl.col("day").shift(150),
    ],
    ids=str,
)
def test_exactly_the_changed_column_is_named(model, change):
    assert drifted(model, loans(1500, 1).with_columns(change)) == [change.meta.output_name()]


@pytest.mark.parametrize("rows", [10, 60, 2000])
def test_rows_of_the_same_kind_raise_no_alarm(model, rows):
    assert sum(bool(drifted(model, loans(rows, seed))) for seed in range(1, 21)) <= 1


def test_the_figures_of_a_column(model):
    new = loans(1000, 1).with_columns(
        pl.col("job").replace("sales", "retail"), pl.col("ratio") * 100
    )
    found = {column["name"]: column for column in model.monitor(new).to_dict()["columns"]}
    assert list(found) == new.columns[:-1]
    assert found["job"]["unseen"] == (new["job"] == "retail").mean()
    assert found["ratio"]["missing"] == new["ratio"].is_nan().mean()
    assert found["ratio"]["out_of_range"] == pytest.approx(1 - found["ratio"]["missing"])
    assert found["ratio"]["psi"] > 1 > 0.03 > found["income"]["psi"]


def test_psi_is_the_textbooks():
    shift = drift.Shift("ab", np.array([500.0, 500]), np.array([80.0, 20]))
    assert shift.psi == pytest.approx(0.3 * np.log(1.6) - 0.3 * np.log(0.4))


@pytest.mark.parametrize("rate", [0.05, 0.15, 0.45])
def test_the_classes_shares_are_estimated_without_labels(model, rate):
    new = loans(3000, 1, rate)
    shares = model.monitor(new.drop("y")).to_dict()["class_shares"]
    assert list(shares.values()) == pytest.approx([1 - new["y"].mean(), new["y"].mean()], abs=0.03)


def test_the_shares_interval_holds_the_truth_and_chance_is_not_called_a_change():
    def weak(rows, seed, rate):
        rng = np.random.default_rng(seed)
        bad = rng.random(rows) < rate
        return pl.DataFrame({"x": rng.normal(bad), "y": bad})

    missed = alarms = 0
    for seed in range(20):
        model = pusu.train(weak(1500, seed, 0.2), "y", pairs=0)
        same = model.monitor(weak(1500, 100 + seed, 0.2))
        low, high = same.to_dict()["class_share_intervals"]["True"]
        assert high - low < 0.25
        missed += not low < 0.2 < high
        alarms += "no change beyond chance" not in same._repr_html_()
    assert missed <= 3
    assert alarms <= 1
    assert "%, beyond chance" in model.monitor(weak(1500, 0, 0.42))._repr_html_()


@pytest.mark.parametrize("prior", [0.5, 0])
def test_scores_and_shares_are_judged_whatever_the_priors(prior):
    with quietly():
        model = pusu.train(loans(3000), "y", priors={False: 1 - prior, True: prior})
    same, riskier = (model.monitor(loans(2000, 1, rate)).to_dict() for rate in (0.15, 0.45))
    assert same["score_psi"] < 0.03
    assert riskier["score_psi"] > 0.2
    assert list(same["class_shares"].values())[1] == pytest.approx(0.15, abs=0.03)


def test_weights_in_training_are_named_as_a_cause_of_seeming_drift():
    with quietly():
        model = pusu.train(loans(2000).with_columns(w=1 + 9 * pl.col("y")), "y", weight="w")
    assert "The weights of training may be the cause" in repr(model.monitor(loans(1000, 1)))


@pytest.mark.parametrize(("event", "rises"), [(True, True), (False, False)])
def test_the_scores_are_those_of_the_event(event, rises):
    with quietly():
        model = pusu.train(loans(1500), "y", event=event, pairs=0)
    found = model.monitor(loans(1000, 1, 0.6))._found
    then, now = found.scores.shares
    assert (found.score_name, now[-1] > then[-1]) == (f"P({event})", rises)


def test_a_stream_gives_the_figures_of_one_table(model, tmp_path):
    new = loans(600, 1)
    new[:250].write_parquet(tmp_path / "a.parquet")
    new[250:].write_parquet(tmp_path / "b.parquet")
    whole, parts = (model.monitor(rows).to_dict() for rows in (new, tmp_path))
    assert parts["class_shares"] == pytest.approx(whole["class_shares"])
    for one, other in zip(whole["columns"], parts["columns"], strict=True):
        assert one == pytest.approx(other)


def test_memory_does_not_grow_with_the_rows(model, monkeypatch):
    monkeypatch.setattr(drift, "_MOST_PROBABILITIES", 8000)
    tallies = drift._Tallies(model._fitted)
    with quietly():
        for batch in list(model._batches(model._fitted, loans(900, 1))) * 3:
            tallies.add(batch)
    assert (tallies.rows, len(tallies.sample.result()[0])) == (2700, 1000)


@pytest.mark.parametrize("classic", [False, True])
def test_a_new_language_is_drift(classic):
    with quietly():
        model = pusu.train(
            pl.DataFrame(dict(zip("xy", messages(1500), strict=True))), "y", classic=classic
        )
    texts = list(messages(400, 1)[0])
    assert drifted(model, texts) == []
    assert drifted(model, [text[::-1] for text in texts]) == ["x"]


def test_a_sparse_matrix_has_scores_and_shares():
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 2
    counts = csr_array(rng.poisson(np.where(np.arange(20) % 2 == y[:, None], 1, 0.2)))
    found = pusu.NaiveBayes().fit(counts[:800], y[:800]).model_.monitor(counts[801::2]).to_dict()
    assert list(found["class_shares"].values())[1] > 0.95
    assert found["score_psi"] > 1


def test_no_rows_are_refused(model):
    with pytest.raises(DataError, match="no rows"):
        model.monitor(loans(5)[:0])


def test_a_changed_unit_gets_one_notice_from_predict(model):
    new = loans(300, 1).with_columns(town=pl.lit("t1"), day=loans(300)["day"])
    for rows in (new, new[:8]):
        model.predict(rows)
        with pytest.warns(
            PusuWarning, match=r"Far outside.*'income' \(100%.*'value' \(100%"
        ) as told:
            model.predict(rows.with_columns(pl.col("income", "value") * 100))
        assert len(told) == 1


def test_few_wide_bins_raise_no_alarm():
    with quietly():
        model = pusu.train(loans(3000).drop("town"), "y", max_bins=3, monotone={"ratio": 1})
    model.predict(loans(1000, 1))
    assert drifted(model, loans(1000, 1)) == []


def test_the_report_draws_what_moved(model, tmp_path):
    found = model.monitor(loans(500, 1).with_columns(pl.col("job").replace("office", "desk")))
    found.save_report(tmp_path / "drift.html")
    page = (tmp_path / "drift.html").read_text()
    assert re.findall(r'aria-label="(\w+), then and now"', page) == ["job"]
    assert "<b>other" not in page
    assert "1 column has drifted" in found._repr_html_()


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_released_model_can_be_monitored(path):
    rows = json.loads(path.with_suffix(".json").read_text("utf-8"))["rows"]
    found = pusu.load(path).monitor(rows).to_dict()
    assert sum(found["class_shares"].values()) == pytest.approx(1)
    assert all(0 <= column["psi"] < np.inf for column in found["columns"])


@pytest.mark.parametrize("rows", [150, 600])
def test_the_scores_of_a_sure_model_raise_no_alarm(rows):
    rng = np.random.default_rng(0)
    y = rng.random(rows + 1000) < 0.4
    votes = pl.DataFrame(y[:, None] ^ (rng.random((len(y), 12)) < np.linspace(0.03, 0.3, 12)))
    found = pusu.train(votes.with_columns(y=y)[:rows], "y").monitor(votes[rows:])
    assert "The scores are like those of training" in found._repr_html_()


def test_the_zeros_of_an_amount_are_not_far_outside():
    rows = loans(2000).with_columns(pl.col("income") * (pl.int_range(2000) % 20 > 0))
    found = pusu.train(rows.select("income", "y"), "y").monitor(rows).to_dict()
    assert found["columns"][0]["out_of_range"] < 0.005


def test_the_ranges_of_years_are_told_apart():
    rows = pl.DataFrame({"year": 2007 + np.arange(900) % 3, "y": np.arange(900) % 6 < 2})
    found = pusu.train(rows, "y").monitor(rows.filter(pl.col("year") != 2008))
    assert "2007.5 to 2008.5" in found._repr_html_()
