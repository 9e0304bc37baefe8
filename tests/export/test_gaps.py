"""A blank that training did not learn gets Python's answer, or none."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

from pusu import PusuWarning
from tests.export.engines import Onnx
from tests.export.models import train, with_gaps


@cache
def complete(classes):
    random, rows = np.random.default_rng(0), 800
    before, step, known = random.normal(size=(3, rows))
    colour = np.where(before + random.normal(size=rows) > 0, "red", "blue")
    day = [date(2025, 1, 1) + timedelta(int(days)) for days in random.integers(0, 500, rows)]
    y = np.digitize(step + known * np.where(colour == "red", 1, -1), [0, 1][: classes - 1])
    columns = {"before": before, "after": before + step / 4, "colour": colour, "day": day, "y": y}
    return pl.DataFrame(columns).with_columns(known=pl.Series(known).scatter(range(99), None))


@pytest.mark.parametrize(
    ("classes", "priors"), [(2, None), (3, {0: 0.1, 1: 0.2, 2: 0.7}), (3, {0: 0.5, 1: 0, 2: 0.5})]
)
def test_onnx_averages_over_the_blank(classes, priors):
    model = train(complete(classes), priors=priors)
    assert {"before", "after", "colour"} <= set(model._fitted.gaps)
    unseen = complete(classes)[:9].with_columns(colour=pl.lit("green"), after=None)
    frame = pl.concat([with_gaps(complete(classes)[:200]), unseen], how="vertical_relaxed")
    Onnx().check(model, frame)


def test_sql_gives_null_and_says_where(engine):
    model, frame = train(complete(2).drop("day")), with_gaps(complete(2).drop("day")[50:150])
    with pytest.warns(PusuWarning, match="a blank in 'before', 'after', 'colour' get NULL"):
        model.to_sql("t", engine.dialect)
    blank = pl.any_horizontal(pl.col("before", "after", "colour").is_null())
    assert np.isnan(engine.score(model, frame.filter(blank))[1]).all()
    engine.check(model, frame.filter(~blank))
