"""Total probability over unknown columns, on simulated tables with a known truth."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, softmax

import pusu
from pusu.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore::pusu.errors.PusuWarning")


def readings(rows, seed=0):
    """The label says whether a reading has risen, so neither reading tells anything alone."""
    rng = np.random.default_rng(seed)
    before, change = rng.normal(50, 10, rows), rng.normal(0, 2, rows)
    site = rng.choice(["north", "south"], rows)
    return pl.DataFrame({"before": before, "after": before + change, "site": site, "y": change > 0})


def twins(rows, seed=0, offset=0.0):
    """Two noisy measures of one cause, and each row's true probability given only `a`."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=rows)
    a, b = cause + 0.5 * rng.normal(size=rows), cause + 0.2 * rng.normal(size=rows)
    y = rng.random(rows) < expit(2.5 * cause + offset)
    causes = 0.8 * a[:, None] + np.sqrt(0.2) * rng.normal(size=200)
    frame = pl.DataFrame({"a": a, "b": b, "kind": rng.choice(["p", "q"], rows), "y": y})
    return frame, expit(2.5 * causes + offset).mean(axis=1)


def loans(rows, seed=0):
    """Most loans without a ratio defaulted, and a tenth of the others did."""
    rng = np.random.default_rng(seed)
    age, ratio, blank = rng.normal(size=rows), rng.normal(size=rows), rng.random(rows) < 0.2
    y = rng.random(rows) < np.where(blank, 0.9, expit(ratio + age / 2 - 2.6))
    return pl.DataFrame({"age": age, "ratio": np.where(blank, np.nan, ratio), "y": y})


def blanked(frame, *names):
    return frame.with_columns(pl.lit(None, frame[name].dtype).alias(name) for name in names)


def scattered(frame, seed=0):
    rng = np.random.default_rng(seed)
    return frame.with_columns(
        frame[name].clone().scatter(np.flatnonzero(rng.random(frame.height) < 0.3), None)
        for name in frame.columns[:-1]
    )


@pytest.fixture(scope="module")
def model():
    return pusu.train(twins(4000)[0], "y")


@pytest.mark.parametrize("blanks", [0, 12])
def test_one_gap_leaves_an_even_chance(blanks):
    rows = readings(4000)
    rows = rows.with_columns(rows["after"].clone().scatter(range(blanks), None))
    model, new = pusu.train(rows, "y"), readings(500, 1)
    assert np.abs(model.predict_proba(new)[:, 1] - new["y"].to_numpy()).mean() < 0.3
    off = np.abs(model.predict_proba(blanked(new, "after"))[:, 1] - 0.5)
    assert off.mean() < 0.09
    assert off.max() < 0.3


def test_a_known_column_speaks_for_its_unknown_twin(model):
    new, truth = twins(2000, 1)
    assert np.abs(model.predict_proba(blanked(new, "b"))[:, 1] - truth).mean() < 0.035


def test_a_rare_event_stays_rare():
    rows, (new, truth) = twins(20_000, offset=-6.5)[0], twins(5000, 1, -6.5)
    stated = pusu.train(rows, "y").predict_proba(new, without=["b"])[:, 1]
    assert stated.mean() == pytest.approx(truth.mean(), rel=0.2)


def test_what_was_not_asked_yet_differs_from_a_blank():
    model, new = pusu.train(loans(6000), "y"), loans(3000, 1).drop_nans()
    assert model.predict_proba(blanked(new, "ratio"))[:, 1].mean() > 0.8
    found = model.predict_proba(new.drop("ratio"), without=["ratio"])
    assert found[:, 1].mean() == pytest.approx(new["y"].mean(), abs=0.025)
    np.testing.assert_array_equal(model.predict_proba(new, without="Ratio"), found)


def test_a_few_blanks_that_tell_the_class_are_learned():
    rows = twins(3000, offset=-4)[0]
    events = np.flatnonzero(rows["y"].to_numpy())[:15]
    model = pusu.train(rows.with_columns(rows["kind"].clone().scatter(events, None)), "y")
    assert "kind" not in model._fitted.gaps


@pytest.mark.parametrize("priors", [None, {False: 0.9, True: 0.1}])
def test_nothing_known_gives_the_prior(priors):
    rows = twins(2000, offset=-1)[0]
    expected = priors[True] if priors else rows["y"].mean()
    found = pusu.train(rows, "y", priors=priors).predict_one({})
    assert found[True] == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("without", [[], ["b"], ["a", "kind"]])
def test_every_way_to_ask_gives_one_answer(classic, without, tmp_path):
    model, new = pusu.train(twins(800)[0], "y", classic=classic), scattered(twins(60, 1)[0])
    found, given = model.predict_proba(new, without=without), new.drop(without)
    model.save(tmp_path / "m.pusu")
    np.testing.assert_array_equal(
        pusu.load(tmp_path / "m.pusu").predict_proba(given, without=without), found
    )
    single = [list(model.predict_one(r, without=without).values()) for r in given.to_dicts()]
    np.testing.assert_allclose(single, found, atol=1e-12)
    told = model.explain(given, without=without)
    np.testing.assert_allclose(softmax(told.baseline + told.evidence.sum(1), 1), found, atol=1e-12)
    assert model.predict(given, without=without).tolist() == (found[:, 1] > 0.5).tolist()


@pytest.mark.parametrize("priors", [None, {0: 0, 1: 0.3, 2: 0.7}])
def test_one_row_with_gaps_is_scored_as_in_a_table(priors):
    rows = readings(900).with_columns(
        day=pl.Series(np.datetime64("2024-01-01") + np.arange(900)),
        y=pl.col("y") + (pl.col("before") > 55).cast(pl.Int64),
    )
    rows = rows.select(pl.exclude("y"), "y")
    for columns in (rows.columns, ["before", "after", "site", "y"]):
        model = pusu.train(rows.select(columns), "y", priors=priors)
        new = scattered(rows.select(columns)[:60]).drop("y")
        for row, expected in zip(new.to_dicts(), model.predict_proba(new), strict=True):
            given = {name: value for name, value in row.items() if value is not None}
            for answer in (model.predict_one(row), model.predict_one(given)):
                np.testing.assert_allclose(list(answer.values()), expected, rtol=1e-10)


def test_complete_rows_keep_the_sum_of_their_evidence(model):
    new, fitted = twins(200, 1)[0], model._fitted
    mixed = pl.concat([new, scattered(new)])
    evidence = fitted.terms[0].evidence(next(model._batches(fitted, new)))
    expected = softmax(fitted.baseline + evidence.sum(axis=1), axis=1)
    np.testing.assert_allclose(model.predict_proba(mixed)[:200], expected, atol=1e-14)


def test_in_a_classic_model_the_factor_drops_out():
    rows = twins(500)[0]
    found = pusu.train(rows, "y", classic=True).predict_proba(rows, without=["a", "kind"])
    expected = pusu.train(rows.drop("a", "kind"), "y", classic=True).predict_proba(rows)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_column_of_a_matrix_can_be_unknown():
    rows = twins(800)[0]
    matrix, y = rows.select("a", "b").to_numpy(), rows["y"].to_numpy()
    model, before = pusu.NaiveBayes().fit(matrix, y).model_, matrix.copy()
    found = model.predict_proba(matrix, without=["x1"])
    np.testing.assert_array_equal(matrix, before)
    np.testing.assert_array_equal(found, model.predict_proba(matrix * [1, np.nan]))
    counts = np.abs(matrix).round()
    model = pusu.NaiveBayes().fit(csr_array(counts), y).model_
    found = model.predict_proba(csr_array(counts), without=["x1"])
    np.testing.assert_allclose(found, model.predict_proba(csr_array(counts * [1, 0])))


def test_texts_and_dates_can_be_unknown():
    rng, rows = np.random.default_rng(0), twins(600)[0]
    rows = rows.with_columns(
        note=pl.Series(
            [f"case {at} was {'fine' if y else 'poor'}" for at, y in enumerate(rows["y"])]
        ),
        day=pl.Series(np.datetime64("2024-01-01") + rng.integers(0, 700, 600)),
    )
    model, unknown = pusu.train(rows, "y", columns={"note": "text"}), ["note", "day"]
    given = rows.drop(unknown)[:20]
    found, told = model.predict_proba(given, without=unknown), model.explain(given, without=unknown)
    np.testing.assert_allclose(softmax(told.baseline + told.evidence.sum(1), 1), found, atol=1e-12)
    one = model.predict_one(given.row(0, named=True), without=unknown)
    np.testing.assert_allclose(list(one.values()), found[0], atol=1e-12)


def test_an_unknown_text_is_not_taken_for_a_blank_one():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.2
    notes = [None if bad and at % 2 else f"case {at % 7} is open" for at, bad in enumerate(y)]
    rows = pl.DataFrame({"note": notes, "x": rng.normal(size=600), "y": y})
    model = pusu.train(rows, "y", columns={"note": "text"})
    assert model.predict_one({"note": None, "x": 0.0})[True] > 0.7
    assert model.predict_one({"x": 0.0}, without="note")[True] < 0.3
    assert model.predict_proba(rows, without="note")[:, 1].mean() < 0.3
    (reasons,) = model.explain(rows[:1], without="note").reasons(3)
    assert not any("note" in reason.name for reason in reasons)


def test_a_misspelt_column_is_refused(model):
    with pytest.raises(DataError, match=r"the model has no column 'knid'.*Did you mean 'kind'"):
        model.predict_one({"a": 1.0}, without=["knid"])


def test_a_class_that_comes_later_is_found_through_a_gap(tmp_path):
    rows = twins(3000)[0].with_columns(pl.col("y").cast(pl.String))
    pusu.train(rows, "y").save(tmp_path / "m.pusu")
    model = pusu.load(tmp_path / "m.pusu")
    late = twins(400, 1)[0].with_columns(a=pl.col("a") / 10 + 9, b=pl.lit(9.0), y=pl.lit("new"))
    model.update(late)
    assert set(model.predict(blanked(late, "b"))) == {"new"}
    model.forget(late)
    gappy = scattered(rows[:50])
    expected = pusu.load(tmp_path / "m.pusu").predict_proba(gappy)
    np.testing.assert_allclose(model.predict_proba(gappy), expected, atol=1e-9)


def test_order_threads_and_whole_weights_change_nothing():
    rows, new = twins(3500)[0], scattered(twins(100, 1)[0])
    times = np.random.default_rng(0).integers(1, 4, rows.height)
    weighted = pusu.train(rows.with_columns(w=times), "y", weight="w", n_jobs=1)
    repeated = rows[np.repeat(np.arange(rows.height), times)].sample(
        fraction=1, shuffle=True, seed=0
    )
    found = pusu.train(repeated, "y", n_jobs=2).predict_proba(new)
    np.testing.assert_allclose(found, weighted.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("copies", [1, 300])
def test_no_component_holds_a_lone_row(copies):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(400, 12))).with_columns(y=rng.random(400) < 0.5)
    mixture = pusu.train(pl.concat([rows, *[rows[:1]] * copies]), "y")._fitted.terms[0].mixture
    assert mixture.counts.shape[1] >= 2
    for counts in mixture.counts.T:
        largest = [counts[span].max() / counts[span].sum() for span in mixture.spans]
        assert np.mean(largest) < 0.9


def test_a_model_of_format_1_reads_a_gap_as_no_evidence():
    path = Path(__file__).parents[1] / "store/released/format-1/tuned.pusu"
    rows = pl.DataFrame(json.loads(path.with_suffix(".json").read_text("utf-8"))["rows"])
    told = pusu.load(path).explain(blanked(rows, "tenure"))
    assert not told.evidence[:, told.names.index("tenure")].any()


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_column_keeps_its_order_beside_a_gap(direction):
    rows = twins(3000)[0].with_columns(pl.col("a") * direction, pl.col("b").cos())
    model = pusu.train(rows, "y", monotone={"a": direction}, event=True)
    found = model.predict_proba({"a": np.linspace(-4, 4, 200), "kind": ["p"] * 200}, without="b")
    assert (np.diff(found[:, 1]) * direction >= -1e-12).all()
    assert np.ptp(found[:, 1]) > 0.5


def test_a_dask_frame_may_lack_the_unknown_columns(model):
    dd = pytest.importorskip("dask.dataframe")
    given = twins(100, 1)[0].drop("b").to_pandas()
    found = model.predict_proba(dd.from_pandas(given, 2), without=["b"])
    np.testing.assert_array_equal(found.compute(), model.predict_proba(given, without=["b"]))
