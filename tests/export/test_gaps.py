"""A blank that training did not learn gets Python's answer."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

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


@cache
def trained(classes, priors):
    return train(complete(classes), priors=priors and dict(enumerate(priors)))


@pytest.mark.parametrize(
    ("classes", "priors"), [(2, None), (3, (0.1, 0.2, 0.7)), (3, (0, 0.5, 0.5))]
)
def test_the_export_averages_over_the_blank(runtime, classes, priors):
    model = trained(classes, priors)
    assert {"before", "after", "colour"} <= set(model._fitted.gaps)
    unseen = complete(classes)[:9].with_columns(colour=pl.lit("green"), after=None)
    nothing = complete(classes).clear(1)
    parts = [with_gaps(complete(classes)[:200]), unseen, nothing]
    runtime.check(model, pl.concat(parts, how="vertical_relaxed"))


def test_a_model_of_one_column_has_no_mixture_to_ask(runtime):
    frame = complete(2).select("known", "y").drop_nulls()
    runtime.check(train(frame), with_gaps(frame[:50]))
