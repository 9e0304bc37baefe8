"""A cost that names a column follows each row's amount."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from tests.export.models import train


@cache
def claims(classes):
    random = np.random.default_rng(0)
    risk = random.normal(size=300)
    y = np.digitize(risk + random.normal(size=300), [1, 2][: classes - 1])
    frame = pl.DataFrame({"risk": risk, "size": random.lognormal(1, 1, 300), "y": y})
    return train(frame, classic=True), frame.with_columns(amount=pl.int_range(300) % 40)


@pytest.mark.parametrize(("classes", "column"), [(2, "amount"), (2, "size"), (3, "amount")])
def test_the_decision_and_its_gain(engine, classes, column):
    model, frame = claims(classes)
    engine.fill(frame, "claims")
    names, rows = engine.run(model.to_sql("claims", engine.dialect, costs={0: 2, 1: column}))
    answers = pl.DataFrame(rows, schema=names, orient="row")
    stakes = model.predict_proba(frame)
    stakes[:, 0] *= 2
    stakes[:, 1] *= frame[column].to_numpy()
    assert answers["prediction"].to_list() == stakes.argmax(axis=1).tolist()
    gain = stakes[:, 1] - np.delete(stakes, 1, axis=1).max(axis=1)
    np.testing.assert_allclose(answers["expected_gain"], gain, rtol=0, atol=1e-9)


def test_a_blank_or_negative_amount_gets_no_answer(engine):
    model, frame = claims(2)
    engine.fill(frame[:4].with_columns(amount=pl.Series([None, -1.0, np.inf, 0.0])), "claims")
    names, rows = engine.run(model.to_sql("claims", engine.dialect, costs={1: "amount"}))
    assert [row[names.index("prediction")] for row in rows] == [None, None, None, 0]
    assert [row[-1] is None for row in rows] == [True, True, True, False]
