"""A row scored from the printed card alone gets the model's probability."""

import json
import re
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax

import pusu
from pusu import PusuError
from pusu.core.grids import Bins, Cross, Levels, Values
from pusu.errors import quietly
from tests.by_hand import with_grids
from tests.export.models import telling_apart, train, with_gaps
from tests.tuned.test_unknowns import blanked, readings


def holds(label, value):
    """Read a bin's label as the manual tells a person to."""
    if value is None:
        return label.startswith("(missing)")
    if label.startswith("special: "):
        return value == float(label.removeprefix("special: "))
    if found := re.fullmatch(r"[\[(](.+), (.+)\)", label):
        read = datetime.fromisoformat if isinstance(value, datetime) else float
        low, high = (None if "inf" in end else read(end) for end in found.groups())
        return (low is None or low <= value) and (high is None or value < high)
    members = re.findall(r'"(?:\\.|[^"])*"|[^, ][^,]*', label)
    return value in [json.loads(m) if m[0] == '"' else m for m in members if m[0] != "("]


def value_of(name, row):
    if name in row:
        return row[name]
    if found := re.fullmatch(r"(\w+) \((\w+)\)", name):
        forms = {"year": "%Y", "month": "%B", "weekday": "%A", "hour": "%H"}
        return row[found[1]] and row[found[1]].strftime(forms[found[2]]).removeprefix("0")
    first, sign, *factor, second = name.strip("()").split()
    a, b = row[first], row[second]
    if a is None or b is None:
        return None
    return a / b if sign == "/" else a + float(f"{sign.replace('−', '-')}{(factor or [1])[0]}") * b


def lines_of(card, row):
    """Return the baseline's line, and the row's line of each term."""
    found = [card[:1]]
    for (term,), lines in card[1:].partition_by("term", as_dict=True).items():
        values = [value_of(name, row) for name in term.split(" × ")]
        labels = [label.split(" × ") for label in lines["bin"]]
        hits = [at for at, parts in enumerate(labels) if all(map(holds, parts, values))]
        hits = hits or [at for at, parts in enumerate(labels) if parts[0].startswith("(other")]
        found.append(lines[max(hits, key=lambda at: lines["bin"][at].count("special: "))])
    return pl.concat(found)


@cache
def loans():
    random, rows = np.random.default_rng(0), 900
    u, v = random.normal(size=(2, rows))
    job = random.choice(["a, b", "(other)", 'say "c"', "d"], rows)
    when = [datetime(2024, 1, 1) + timedelta(days) for days in random.random(rows) * 700]
    odds = (
        u
        + 4 * np.sign(u) * ((job == "d") - 0.25)
        - v
        + np.array([w.year - 2024.5 for w in when])
        - 1.5
    )
    y = np.where(random.logistic(size=rows) < odds, "bad", "good")
    return with_gaps(pl.DataFrame({"u": u, "v": v.round(1), "job": job, "when": when, "y": y}))


def check_by_hand(model, frame):
    card = model.scorecard(500, 20, 40)
    scores = np.array([lines_of(card, row)["points"].sum() for row in frame.iter_rows(named=True)])
    with quietly():
        expected = model.predict_proba(frame)[:, 0]
    np.testing.assert_allclose(
        1 / (1 + 20 * 2 ** ((scores - 500) / 40)), expected, atol=1e-9, rtol=0
    )


def test_points_give_the_probability():
    model = train(loans(), pairs=2)
    assert model.scorecard()["term"].str.contains("×").any()
    check_by_hand(model, pl.concat([loans()[:20], loans()[:3].with_columns(job=pl.lit("new"))]))


def test_special_values_groups_and_contrasts():
    random, rows = np.random.default_rng(0), 1500
    size, gain, code = np.exp(random.normal(size=rows)), *random.normal(size=(2, rows))
    shop = random.integers(0, 12, rows)
    odds = 2 * gain + (shop % 2) + 2 * (code > 1.3)
    columns = {
        "before": size,
        "after": size * np.exp(gain / 5),
        "code": np.where(code > 1.3, -999, code),
        "shop": np.array(list("abcdefghijkl"))[shop],
        "y": np.where(random.logistic(size=rows) + 2 < odds, "bad", "good"),
    }
    model = train(columns, special={"code": [-999]}, max_bins=8)
    card = model.scorecard()
    assert "special: -999" in card["bin"]
    assert card.filter(term="shop")["bin"].str.contains(", ").any()
    assert card["term"].str.contains("[/−]").any()
    check_by_hand(model, pl.DataFrame(columns)[:30])


def test_a_cross_names_all_its_values_on_the_card_and_in_a_reason():
    table = pd.DataFrame({"team": ["R&D", "R&D", "sales"] * 40, "site": [7.0, 12.0, 7.0] * 40})
    table["y"] = np.where(np.arange(120) % 6 == 0, "bad", "good")
    team = Levels("team", counts_missing=True)
    cross = Cross.of_sides([team, Values("site", np.zeros(0))])
    model = with_grids(table, "y", [(team,), (Bins("site", np.zeros(0)),), (cross,)])
    lines = model.scorecard().filter(term="team & site")
    assert dict(lines.select("bin", "rows").rows()) == {
        '"R&D" & 7': 40,
        '"R&D" & 12': 40,
        "sales & 7": 40,
        "(other)": 0,
    }
    facts = [reason.fact for reason in model.explain(table[:1]).reasons(3)[0]]
    assert "team & site = R&D, 7" in facts
    assert {r.name for r in model.explain(table[:1]).reasons(toward="bad")[0]} == {"team", "site"}


def test_values_on_the_printed_edges():
    model = train(loans(), pairs=0)
    card, rows = model.scorecard(), {}
    for name, read in (("u", float), ("when", datetime.fromisoformat)):
        labels = card.filter(pl.col("term") == name, pl.col("bin").str.starts_with("["))["bin"]
        edges = [read(label[1:].split(",")[0]) for label in labels[:6]]
        step = timedelta(milliseconds=1)  # any closer to an hour counts as that hour
        below = [np.nextafter(e, -9) if name == "u" else e - step for e in edges]
        rows[name] = pl.Series(((edges + below) * 12)[:12])
    check_by_hand(model, loans()[:12].with_columns(**rows))


def test_a_blank_that_was_not_learned_has_no_points():
    frame = loans().filter(pl.col("u").is_not_null())
    model = train(frame, pairs=2)
    line = model.scorecard().filter(pl.col("bin").str.contains("no score by hand"), term="u")
    assert line.select("rows", "evidence", "points").row(0) == (0, None, None)
    check_by_hand(model, frame[:10])


def test_with_one_term_to_a_column_such_a_blank_has_fixed_points():
    frame = loans().drop("when").drop_nulls()
    model = train(frame, pairs=0)
    assert model.scorecard()["points"].null_count() == 0
    check_by_hand(model, with_gaps(frame)[:40])


def test_columns_that_cancel_each_other_get_no_fixed_points():
    model = train(readings(4000), pairs=0)
    assert set(model.scorecard().filter(pl.col("points").is_null())["term"]) == {"before", "after"}
    with quietly():
        stated = model.predict_proba(blanked(readings(500, 1), "after"))[:, 1]
    assert np.abs(stated - 0.5).mean() < 0.1


def test_every_term_counts_every_row():
    frame = loans().select("job", "y")
    card = train(frame, classic=True).scorecard()
    assert card.group_by("term").agg(pl.sum("rows"))["rows"].to_list() == [900, 900]
    rest = card.filter(bin="(other or missing)")
    blank = frame.filter(pl.col("job").is_null())
    assert rest["event_rate"].item() == pytest.approx((blank["y"] == "bad").mean())


def test_three_classes_have_evidence_and_no_points():
    frame = loans().select(
        "u", "job", y=pl.when(pl.col("v") > 0.5).then(pl.lit("top")).otherwise("y")
    )
    model = train(frame, pairs=0)
    card = model.scorecard()
    assert "points" not in card.columns
    for row in frame[:5].iter_rows(named=True):
        sums = lines_of(card, row).select(f"evidence_{label}" for label in model.classes).sum()
        assert softmax(sums.row(0)) == pytest.approx(list(model.predict_one(row).values()))


@pytest.mark.parametrize(
    ("cells", "options", "reason"),
    [
        ([1.5, 2, 3, 5], {}, "does not cut 'x' into bins"),
        (list("pppq"), {"alpha": 0}, "alpha above 0"),
        (list("pppq"), {"columns": {"x": "text"}}, "words of 'x'"),
    ],
)
def test_models_that_have_none(cells, options, reason):
    with pytest.raises(PusuError, match=reason):
        train({"x": cells, "y": list("aabb")}, classic=True, **options).scorecard()


def test_the_remedy_for_texts_names_them_all_as_a_shell_takes_them():
    texts = {"call notes": list("pppq"), "title": list("rsrs")}
    model = train(texts | {"y": list("aabb")}, classic=True, columns=dict.fromkeys(texts, "text"))
    with pytest.raises(PusuError, match="--column 'call notes=ignore' --column title=ignore"):
        model.scorecard()


@pytest.mark.parametrize("scale", [{"pdo": 0}, {"base_odds": -1}, {"base_points": np.nan}])
def test_wrong_scale(scale):
    with pytest.raises(PusuError, match=f"{next(iter(scale))} must be a finite number"):
        telling_apart(["p", "q"]).scorecard(**scale)


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("labels", [("bad", "good"), (0, 1)])
def test_points_keep_their_direction_when_the_other_class_becomes_the_rarer(
    labels, classic, stored, tmp_path
):
    def loans(bad, good):
        debts = ["high"] * 4 * bad + ["low"] * (bad + 4 * good) + ["high"] * good
        return {"debt": debts, "y": [labels[0]] * 5 * bad + [labels[1]] * 5 * good}

    def high_debt_costs_points(model):
        points = dict(model.scorecard().select("bin", "points").rows())
        return points["high"] < points["low"]

    model = pusu.train(loans(40, 50), "y", classic=classic)
    for change in pusu.Model.forget, pusu.Model.update, pusu.Model.update:
        if stored:
            model.save(tmp_path / "model.pusu")
            model = pusu.load(tmp_path / "model.pusu")
        change(model, loans(20, 0) if change is pusu.Model.update else loans(0, 20))
        assert high_debt_costs_points(model)
