"""The score and the decision by cost, in SQL."""

import numpy as np
import polars as pl
import pytest

from pusu import PusuError
from pusu.errors import quietly
from pusu.export import DIALECTS
from tests.export.models import telling_apart, train


def scored(engine, model, frame, **options):
    engine.fill(frame, "cases")
    names, rows = engine.run(model.to_sql("cases", engine.dialect, **options))
    return pl.DataFrame(rows, names, orient="row")


@pytest.mark.parametrize(("event", "sign"), [("a", -1), ("b", 1)])
def test_points_and_decisions(engine, event, sign):
    frame = pl.DataFrame({"x": list("pqrstuvw")})
    model, costs = telling_apart(frame["x"], event=event), {"b": 2.1}
    found = scored(engine, model, frame, costs=costs, points=True, base_points=500, pdo=40)
    a, b = model.predict_proba(frame).T
    np.testing.assert_allclose(found["points"], 500 + 40 * np.log2((a / b) ** sign / 50))
    decisions = model.predict(frame, costs).tolist()
    assert found["prediction"].to_list() == decisions != model.predict(frame).tolist()


def test_points_of_rows_that_are_certain_or_refused(engine):
    table = {"c": list("ppq"), "n": [1.0, 1, 1], "y": list("aab")}
    model = train(table, classic=True, alpha=0, columns={"n": "poisson"})
    frame = pl.DataFrame({"c": list("pqp"), "n": [1.0, 1, -1]})
    safe, doomed, refused = scored(engine, model, frame, points=True, costs={"a": 0})["points"]
    assert (safe > 1e100, doomed < -1e100, refused) == (True, True, None)


def test_the_query_of_a_small_model_is_short():
    cells = np.random.default_rng(0).normal(size=(3000, 10))
    frame = pl.DataFrame(cells).with_columns(y=cells.sum(axis=1) > 2)
    model = train(frame, pairs=0, max_bins=8, max_columns=8)
    with quietly():
        assert max(len(model.to_sql("t", name, points=True)) for name in DIALECTS) < 20_000


def test_points_need_two_classes():
    model = train({"x": list("pqr"), "y": list("abc")}, classic=True)
    with pytest.raises(PusuError, match="points need two classes, but the model has 3"):
        model.to_sql("t", "duckdb", points=True)
