"""Cells of every type are read in SQL as they are in Python."""

import pickle
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import numpy as np
import polars as pl
import pytest

from pusu.errors import DataError
from pusu.export import DIALECTS
from tests.export.engines import Engine
from tests.export.models import telling_apart, train, with_gaps


def cases(values, dtype=None):
    return pl.DataFrame({"x": pl.Series([*values, None], dtype=dtype)})


@pytest.mark.parametrize("keep_case", [False, True])
def test_spellings(runtime, keep_case):
    values = ["Yes", "a", "A", "É", "é", "Été", "Οδός", "İzmir", "true", "1.5", "10", "1.2.0", "中"]
    values += ["съешь ещё этих мягких французских булок", "NaN", "007.50"]
    spelled = [change(value) for value in values for change in (str, str.upper, str.lower)]
    others = [" yes\t", "\u3000Yes\xa0\n", "", " ", "1.50", "10.0", "1", "100", "1.2.", "007.5"]
    runtime.check(telling_apart(values, keep_case=keep_case), cases([*spelled, *others]))


def test_decomposed_letters(runtime):
    if getattr(runtime, "dialect", "") == "sqlite":
        pytest.skip("SQLite cannot normalise Unicode")
    decomposed = [unicodedata.normalize("NFD", value) for value in ("ÉTÉ", "É")]
    runtime.check(telling_apart(["été", "É"]), cases(decomposed))


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int64, pl.String])
def test_numbers_as_categories(engine, dtype):
    values = [0.0, 1.0, 10.0, -2.5, 0.1, 1e-5, 1e17, 1234567.0, 1 / 3]
    frame = cases([*values, -0.0, 7.0, -999.0, np.nan])
    model = telling_apart([*values, -999.0], missing="-999", classic=False)
    engine.check(model, frame.cast(dtype, strict=False))


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [date(2026, 1, 5), date(2026, 2, 1)],
        [datetime(2026, 1, 5), datetime(2026, 2, 1)],
        [Decimal("1.5"), Decimal("20"), Decimal("0")],
    ],
)
def test_other_types_as_categories(engine, values):
    if engine.dialect == "sqlite" and isinstance(values[0], datetime):
        values = [str(value) for value in values]
    engine.check(telling_apart(values), cases(values))


def test_typographic_marks(runtime):
    values = ["St John's", "d’Arc\xa0Road"]
    others = ["St\xa0John’s", "st\u202fjohn‘s", "d'Arc Road", "other"]
    runtime.check(telling_apart(values), cases([*values, *others]))


def test_full_width_characters(runtime):
    values = ["good", "Ｂ", "第１类 5%", "10", "éa"]
    others = ["ｇｏｏｄ", "ＧＯＯＤ", "B", "ｂ", "第1类\u3000５％", "１０．０", "Éａ", "ｂａｄ"]
    runtime.check(telling_apart(values), cases([*values, *others]))


def test_a_date_that_marks_missing_may_be_typed(runtime):
    days = [date(2024, 1, 1) + timedelta(3 * at) for at in range(60)]
    table = {"x": [*map(str, days), *["9999-12-31"] * 9], "y": [at > 30 for at in range(69)]}
    model = train(table, classic=True, missing="9999-12-31")
    marked = cases([date(9999, 12, 31)])
    _, probabilities = runtime.score(model, marked)
    blank = list(model.predict_one({}).values())
    np.testing.assert_allclose(probabilities, [blank, blank])
    np.testing.assert_allclose(model.predict_proba(marked), [blank, blank])
    assert model.predict_one({"x": date(9999, 12, 31)}) == model.predict_one({})


def test_a_released_model_that_told_typographic_marks_apart(engine, monkeypatch):
    values = ["St John's", "St John’s", "St\xa0John's"]
    with monkeypatch.context() as released:
        released.setattr("pusu.core.spelling._TO_PLAIN", {})
        model = pickle.dumps(telling_apart(values))
    model = pickle.loads(model)
    assert len(set(model.predict_proba(cases(values))[:3, 0])) == 3
    engine.check(model, cases([*values, "St\xa0John’s"]))


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([True, False], [1, 0, 2]),
        ([True, False], [1.0, 0.0]),
        ([1, 0], [True, False]),
        ([0.1, 0.7], np.float32([0.1, 0.7]).tolist()),
    ],
)
def test_a_category_in_another_type(engine, trained, given):
    engine.check(telling_apart(trained), cases(given))


def test_codes_that_lost_their_zeros(runtime):
    model = telling_apart(["00501", "02134", "90210"])
    runtime.check(model, cases([501, 2134, 90210, 123456]))
    runtime.check(model, cases([501.0, 2134.0, 2134.5]))


def test_thousands_of_categories(runtime):
    values = [f'it\'s \\ "{at}"' for at in range(2999)] + ["a\tb"]
    y = np.random.default_rng(0).integers(0, 2, 9000)
    model = train({"x": values * 3, "y": y}, classic=True, columns={"x": "category"})
    respelled = [f" {value.upper()}" for value in values[::70]]
    runtime.check(model, cases([*values[::30], *respelled, "a\tb", "unseen"]))


@cache
def of_numbers():
    x = [0.0, 0.1, 1, 2, -999, 0.7, 3, 5]
    return train({"x": x, "y": list("aaaabbbb")}, classic=True, missing=["-999", "gone 1"])


@pytest.mark.parametrize(
    "frame",
    [
        cases([0.1, 2.7, -999, np.nan], pl.Float32),
        cases([1, 2, -999]),
        cases([True, False]),
        cases([Decimal("0.1"), Decimal("-999")]),
        cases([" 1.5 ", "2e-1", "+3", ".5", "?", "NA", "", "gone 1", "-999.0", "TRUE", "word"]),
    ],
)
def test_numbers_of_any_type(engine, frame):
    engine.check(of_numbers(), frame)


def test_numbers_that_only_python_can_read_get_null(engine):
    labels, _ = engine.score(of_numbers(), cases(["$1,200", "12%", "inf", "1"]))
    assert [label is None for label in labels] == [True, True, True, False, False]


@pytest.mark.parametrize("classic", [False, True])
def test_times_of_day(engine, classic):
    times = [time(at % 24, at % 60, at % 7) for at in range(500)]
    model = train({"x": times, "y": [moment.hour < 6 for moment in times]}, classic=classic)
    engine.check(model, cases(times[:100]))
    engine.check(model, cases(["05:59", "23:59:59", "7.5", "NA"]))
    labels, _ = engine.score(model, cases(["3:17 PM", "24:00", "10:61", "<3"]))
    assert labels[:4] == [None] * 4


def test_durations_are_refused_with_a_remedy(engine):
    table = pl.DataFrame({"x": [timedelta(minutes=at) for at in range(8)], "y": list("aaaabbbb")})
    with pytest.raises(DataError, match=r"'x' held durations.*seconds"):
        train(table, classic=True).to_sql("cases", engine.dialect)
    seconds = table.with_columns(pl.col("x").dt.total_seconds() ** 2)
    engine.check(train(seconds, classic=True), seconds.select("x"))


def test_literals_are_exact(engine):
    random = np.random.default_rng(0)
    values = random.normal(size=600) * 10.0 ** random.integers(-300, 300, 600)
    values = [*values, *random.normal(size=600), *random.normal(size=300).round(7), 5e-324, 1e22]
    dialect = DIALECTS[engine.dialect]
    columns = ", ".join(f"CAST({dialect.number(value)} AS DOUBLE PRECISION)" for value in values)
    assert list(engine.run(f"SELECT {columns}")[1][0]) == values


@cache
def moments():
    random = np.random.default_rng(0)
    seconds = random.integers(-3 * 365 * 86400, 3 * 365 * 86400, 2000)
    x = pl.Series(seconds * 1_000_000 + random.integers(0, 1_000_000, 2000)).cast(pl.Datetime)
    signs = [
        x.dt.hour() > 12,
        x.dt.weekday() > 5,
        x.dt.month() > 8,
        x.dt.year() % 2 == 0,
        seconds > 0,
    ]
    y = np.sum(signs, axis=0) + random.normal(size=2000) > 2
    return with_gaps(pl.DataFrame({"x": x, "y": y}))


@cache
def of_moments(classic):
    return train(moments(), classic=classic)


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("dtype", [pl.Datetime, pl.Datetime("us", "UTC"), pl.Date, pl.String])
def test_dates(engine, classic, dtype):
    hours = [datetime(1969, 12, 31) + timedelta(hours=at) for at in range(48)]
    late = [datetime(1971, 12, 31, 23, 59, 59, 999_900), datetime(2400, 2, 29)]
    frame = cases([*moments()["x"].head(100), *hours, *late]).cast(dtype)
    engine.check(of_moments(classic), frame)


def test_moments_on_every_edge(engine):
    edges = of_moments(False)._fitted.terms[0].layout.grids[0].axes[0].edges
    on = [datetime(1970, 1, 1, tzinfo=UTC) + timedelta(days=edge) for edge in edges]
    assert on
    beside = [moment + timedelta(microseconds=step) for moment in on for step in (-1, 0, 1)]
    engine.check(of_moments(False), cases(beside))


@pytest.mark.parametrize("clock", ["23:30", "23:30:10", "23:30:10.25"])
def test_every_spelling_of_a_zone(engine, clock):
    zones = ["+01", "-0130", "+01:00", " +01:00", " -01", " +0100", "Z", " Z"]
    engine.check(of_moments(True), cases([f"1971-05-01 {clock}{zone}" for zone in zones]))


def test_dates_as_text(engine):
    texts = ["1971-05-01T23:30:00.25+05:30", "1971-05-01T23:30:00Z", "1971-05-01 08:15", "NA", ""]
    engine.check(of_moments(False), cases(texts))
    labels, _ = engine.score(of_moments(False), cases(["1 May 1971", "01/05/1971", "1971-05"]))
    assert [label is None for label in labels] == [True, True, True, False]


def test_a_date_that_does_not_exist_gets_null(engine):
    days = ["2021-04-31", "2021-02-29", "1900-02-29", "2021-13-45", "2021-00-10", "0000-01-01"]
    times = ["24:00:00", "10:60:00", "23:59:60", "10:00:00+99:00"]
    impossible = [*days, "20210431", *(f"2021-04-30 {clock}" for clock in times)]
    labels, _ = engine.score(of_moments(True), cases(impossible))
    assert labels[:-1] == [None] * len(impossible)
    engine.check(of_moments(True), cases(["2000-02-29", "2024-02-29 23:59:59", "2021-12-31"]))
    engine.check(of_moments(True), cases([19710501, 20240229]))


@pytest.mark.parametrize("words", [["no", "yes", "unknown"], ["F", "T"], ["N", "Y"]])
def test_a_truth_value_is_the_word_that_training_had(runtime, words):
    model = telling_apart(words)
    _, probabilities = runtime.score(model, pl.DataFrame({"x": [False, True]}))
    np.testing.assert_allclose(probabilities, model.predict_proba({"x": words[:2]}))
    np.testing.assert_allclose(probabilities, model.predict_proba({"x": [False, True]}))


def test_many_categories_in_a_database_of_utf_16():
    values = [f"{letter}{at}" for letter in "aāＡ😀" for at in range(40)] + ["a\tb", "a\u200bb"]
    engine = Engine("sqlite")
    engine.connection.execute("PRAGMA encoding = 'UTF-16le'")
    engine.check(telling_apart(values), cases(values))
    engine.connection.close()
