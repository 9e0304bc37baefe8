"""Small models for the tests of SQL."""

import numpy as np
import polars as pl

import pusu
from pusu.errors import quietly


def train(table, **options):
    with quietly():
        return pusu.train(pl.DataFrame(table), "y", **options)


def telling_apart(values, **options):
    """A model of one category `x`, whose values each give other probabilities."""
    rows = [(x, y) for at, x in enumerate(values) for y in ["a"] * (at + 1) + ["b"] * 3]
    columns = {"x": [x for x, _ in rows], "y": [y for _, y in rows]}
    return train(columns, **{"classic": True, "columns": {"x": "category"}, **options})


def with_gaps(frame, seed=0):
    """A tenth of every column but the target is NULL."""
    random = np.random.default_rng(seed)
    return frame.with_columns(
        frame[name].clone().scatter(np.flatnonzero(random.random(frame.height) < 0.1), None)
        for name in frame.columns
        if name != "y"
    )
