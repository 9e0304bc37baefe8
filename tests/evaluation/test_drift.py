"""Monitoring, on simulated loans in which the change is known."""

import json
import re
import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.special import expit

import pusu
from pusu.errors import DataError, PusuWarning, quietly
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
    assert sum(bool(drifted(model, loans(rows, seed))) for seed in range(1, 13)) <= 1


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
    model = pusu.train({"c": ["a", "b"] * 500, "y": [0, 0, 1, 1] * 250}, "y", classic=True)
    (column,) = model.monitor({"c": ["a"] * 80 + ["b"] * 20}).to_dict()["columns"]
    assert column["psi"] == pytest.approx(0.3 * np.log(1.6) - 0.3 * np.log(0.4))


@pytest.mark.parametrize("rate", [0.05, 0.15, 0.45])
def test_a_label_shift_is_estimated_without_labels(model, rate):
    new = loans(3000, 1, rate)
    shares = model.monitor(new.drop("y")).to_dict()["class_shares_if_label_shift"]
    assert shares["True"] == pytest.approx(new["y"].mean(), abs=0.03)


def test_other_customers_are_not_taken_for_a_label_shift():
    def applicants(rows, mean):
        rng = np.random.default_rng(rows)
        x = rng.normal(mean, 1, rows)
        return pl.DataFrame({"x": x, "y": rng.random(rows) < expit(0.7 * x - 2.5)})

    model = pusu.train(applicants(12_000, 0), "y")
    new = applicants(8000, 0.25)
    truth = expit(0.7 * new["x"].to_numpy() - 2.5).mean()
    drift = model.monitor(new.drop("y"))
    figures = drift.to_dict()
    assert figures["class_shares"]["True"] == pytest.approx(model.predict_proba(new)[:, 1].mean())
    assert figures["class_shares"]["True"] == pytest.approx(truth, abs=0.01)
    low, high = figures["class_share_intervals"]["True"]
    assert low < truth < 2 * truth < figures["class_shares_if_label_shift"]["True"] < high
    assert "Only labels can tell" in drift._repr_html_()


def test_the_shares_interval_holds_the_truth_and_chance_is_not_called_a_change():
    def weak(rows, seed, rate):
        rng = np.random.default_rng(seed)
        bad = rng.random(rows) < rate
        return pl.DataFrame({"x": rng.normal(bad), "y": bad})

    missed = alarms = 0
    for seed in range(10):
        model = pusu.train(weak(1500, seed, 0.2), "y", pairs=0)
        same = model.monitor(weak(1500, 100 + seed, 0.2))
        low, high = same.to_dict()["class_share_intervals"]["True"]
        assert high - low < 0.25
        missed += not low < 0.2 < high
        alarms += "no change beyond chance" not in same._repr_html_()
    assert missed <= 2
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


def is_quiet(drift):
    return repr(drift).endswith("No column has drifted.>")


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(
    "weight", [1 + 9 * pl.col("y"), 0.5 + 7.5 * (pl.col("job") == "sales")], ids=["class", "job"]
)
def test_weights_are_no_drift_whether_or_not_new_rows_have_them(weight, classic):
    def rows(seed):
        return loans(1500, seed).drop("town", "day").with_columns(w=weight)

    with quietly():
        model = pusu.train(rows(0), "y", weight="w", classic=classic)
    for new in rows(1), rows(1).drop("w"), rows(1).with_columns(w=None):
        assert is_quiet(model.monitor(new))
        assert drifted(model, new.with_columns(pl.col("value") * 2)) == ["value"]


def test_a_table_of_counts_stands_for_all_its_rows():
    counts = {"c": list("aabb"), "y": [0, 1, 0, 1], "n": [400, 100, 300, 200]}
    with quietly():
        model = pusu.train(counts, "y", weight="n", classic=True)
    assert drifted(model, counts | {"n": [390, 105, 310, 195]}) == []
    assert drifted(model, counts | {"n": [560, 140, 180, 120]}) == ["c"]


def customers(count, seed):
    """Each customer has a few rows, with one age and one town."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(count), rng.geometric(1 / 8, count))
    age, risk = rng.normal(size=(2, count))[:, who]
    x = rng.normal(size=len(who))
    return pl.DataFrame(
        {
            "customer": who + 10_000 * seed,
            "age": age,
            "town": np.char.add("t", rng.integers(0, 300, count).astype(str))[who],
            "x": x,
            "y": rng.random(len(who)) < expit(age + risk + x),
        }
    )


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("left_out", [[], ["customer"]], ids=["named", "unnamed"])
def test_a_customers_rows_count_together(left_out):
    model = pusu.train(customers(300, 0), "y", group="customer", pairs=0)
    samples = [customers(50, seed).drop(left_out) for seed in range(1, 21)]
    assert sum(not is_quiet(model.monitor(rows)) for rows in samples) <= 1
    # A column that varies within a customer still has all its rows to show a change.
    assert drifted(model, samples[0].with_columns(pl.col("x") + 0.5)) == ["x"]
    assert drifted(model, samples[0].with_columns(pl.col("age") + 1.5)) == ["age"]


def one_column(values, name="c", **options):
    """Train on one column, and labels that are noise."""
    labels = np.random.default_rng(0).random(len(values)) < 0.3
    with quietly():
        return pusu.train({name: values, "y": labels}, "y", **options)


def codes(numbers):
    return np.char.add("v", np.asarray(numbers).astype(str))


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("options", [{}, {"classic": True}, {"max_bins": 4}], ids=str)
@pytest.mark.parametrize(("values", "rows"), [(30, 100), (100, 300), (2000, 1500)])
def test_many_thin_categories_raise_no_alarm(values, rows, options):
    rng = np.random.default_rng(values)
    alarms = 0
    for _ in range(6):
        trained = codes(rng.integers(0, values, rows))
        model = one_column(trained, columns={"c": "category"}, **options)
        alarms += bool(drifted(model, {"c": codes(rng.integers(0, values, 2000))}))
    assert alarms <= 1


RNG = np.random.default_rng(1)


def days(first, last, rows=1000):
    first, last = np.datetime64(first, "D"), np.datetime64(last, "D")
    return first + RNG.integers(0, (last - first).astype(int), rows)


def as_digits(dates):
    return np.char.replace(dates.astype(str), "-", "").astype(int)


CHANGES = {
    "a constant": (np.zeros(1000), RNG.choice([0.0, 5000.0], 500)),
    "a constant in a few rows": (np.full(1000, 0.1), RNG.choice([0.1, 0.2], 500, p=[0.95, 0.05])),
    "a constant word": (["a"] * 1000, RNG.choice(["a", "b"], 500)),
    "a new last value": (RNG.choice([12, 24, 36], 1000), RNG.choice([12, 24, 48], 500)),
    "a new middle value": (RNG.choice([12, 24, 36], 1000), RNG.choice([12, 25, 36], 500)),
    "half of many": (codes(RNG.integers(0, 500, 5000)), codes(RNG.integers(0, 250, 2000))),
    "a tenth more": (codes(RNG.integers(0, 500, 5000)), codes(RNG.integers(0, 550, 2000))),
    "one of 40": (codes(RNG.integers(0, 40, 3000)), codes(RNG.integers(1, 40, 3000))),
    "younger": (days("1954", "2004"), days("1997", "2005")),
    "older": (days("1954", "2004"), days("1954", "1974")),
    "today for a birth": (days("1954", "2004"), days("2024-01", "2024-02")),
    "a lost date": (days("2022", "2024"), days("1970-01-01", "1970-01-02")),
}


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_wide_cells_would_hide_is_named(change, classic):
    then, now = CHANGES[change]
    model = one_column(then, classic=classic)
    assert drifted(model, {"c": now}) == ["c"]
    assert drifted(model, {"c": then}) == []


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
def test_a_value_that_was_learned_since_is_not_new(tmp_path):
    one_column(np.resize([12, 24, 36], 900), classic=True).save(tmp_path / "model.pusu")
    later = {"c": np.resize([12, 25, 36], 300), "y": np.arange(300) % 2 == 0}
    assert drifted(pusu.load(tmp_path / "model.pusu").update(later), later) == []


MONTHS = np.array(["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct"])
TIME_PASSES = [
    ("Month", RNG.integers(1, 13, 1000), RNG.integers(1, 4, 500)),
    ("order_month", RNG.integers(1, 7, 1000), RNG.integers(7, 10, 500)),
    ("月份", RNG.integers(1, 13, 1000), RNG.integers(1, 4, 500)),
    ("contacted", RNG.choice(MONTHS[:8], 1000), RNG.choice(MONTHS[7:], 500)),
    ("Quarter", codes(RNG.integers(1, 5, 1000)), ["v2"] * 500),
    ("DayOfWeek", RNG.integers(0, 7, 1000), np.full(500, 3)),
    ("Year", RNG.integers(2021, 2024, 1000), np.full(500, 2024)),
    ("Year", np.full(1000, 2023), np.full(500, 2024)),
    ("Year", RNG.integers(2021, 2024, 1000), np.full(500, 2022)),
    ("fiscal", RNG.choice(["FY2022", "FY2023"], 1000), ["FY2024"] * 500),
    ("order_date", as_digits(days("2022", "2024")), as_digits(days("2024-01", "2024-04"))),
    ("opened", days("2022", "2024"), days("2024-01", "2024-04")),
    ("opened", days("2022", "2024"), days("2023-07", "2023-10")),
    ("opened", days("2019", "2024"), days("2019", "2026")),
    ("expires", days("2024", "2028"), days("2025", "2029")),
    ("born", days("1954", "2004"), days("1960", "2010")),
]


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(("name", "then", "now"), TIME_PASSES, ids=[c[0] for c in TIME_PASSES])
def test_the_passing_of_time_is_no_drift(name, then, now, classic):
    assert drifted(one_column(then, name, classic=classic), {name: now}) == []


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
def test_the_passing_of_time_is_said_but_blanks_and_lookalikes_still_drift():
    then = RNG.integers(1, 13, 1000)
    now = RNG.integers(1, 4, 500)
    model = one_column(then, "Month")
    assert "with the passing of time" in model.monitor({"Month": now})._repr_html_()
    assert drifted(model, {"Month": np.where(now > 2, np.nan, now)}) == ["Month"]
    assert drifted(model, {"Month": 100 * now}) == ["Month"]
    assert drifted(model, {"Month": np.where(now == 1, 12, then[:500])}) == ["Month"]
    for name in "months", "calls_per_month", "birth_month", "grade":
        assert drifted(one_column(then, name), {name: now}) == [name]


def test_the_scores_of_rows_that_were_learned_have_not_drifted():
    rng = np.random.default_rng(0)
    rows = {"c": codes(rng.integers(0, 300, 1200)), "d": codes(rng.integers(0, 300, 1200))}
    effects = dict(zip(codes(range(300)), rng.normal(size=300), strict=True))
    logits = np.array([effects[c] + effects[d] for c, d in zip(*rows.values(), strict=True)])
    model = pusu.train(rows | {"y": rng.random(1200) < expit(1.5 * logits)}, "y")
    assert model.monitor(rows).to_dict()["score_psi"] < 0.01


@pytest.mark.parametrize(("event", "rises"), [(True, True), (False, False)])
def test_the_scores_are_those_of_the_event(event, rises):
    with quietly():
        model = pusu.train(loans(1500), "y", event=event, pairs=0)
    findings = model.monitor(loans(1000, 1, 0.6))._result
    then, now = findings.scores.shares
    assert (findings.score_name, now[-1] > then[-1]) == (f"P({event})", rises)


def test_a_stream_gives_the_figures_of_one_table(model, tmp_path):
    new = loans(600, 1)
    new[:250].write_parquet(tmp_path / "a.parquet")
    new[250:].write_parquet(tmp_path / "b.parquet")
    whole, parts = (model.monitor(rows).to_dict() for rows in (new, tmp_path))
    assert parts["class_shares"] == pytest.approx(whole["class_shares"])
    for one, other in zip(whole["columns"], parts["columns"], strict=True):
        assert one == pytest.approx(other)


def test_memory_does_not_grow_with_the_rows(tmp_path):
    model = one_column(RNG.normal(size=500), classic=True)
    part = pl.DataFrame({"c": np.resize([0.5, -1, 1, np.nan], 70_000)})
    peaks = []
    for parts in 3, 12:
        for at in range(parts):
            part.write_parquet(tmp_path / f"{at}.parquet")
        tracemalloc.start()
        figures = model.monitor(tmp_path).to_dict()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (figures["rows"], figures["columns"][0]["missing"]) == (840_000, 0.25)
    assert peaks[1] < 1.3 * peaks[0]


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
    assert found["class_shares_if_label_shift"]["1"] > 0.95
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
