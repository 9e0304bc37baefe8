"""Tables whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit

import pusu
from pusu.errors import quietly


def loans(rows=1500, seed=0, intercept=-1.0, slope=1.2):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["score", "income", "age"])
    table["region"] = rng.choice(["north", "south"], rows)
    bad = rng.random(rows) < expit(intercept + slope * table["score"])
    return table.assign(y=np.where(bad, "bad", "good"))


def visits(customers=150, each=8, seed=0):
    """Each customer's loan again and again, with one column that changes."""
    table = loans(customers, seed)
    table = table.loc[table.index.repeat(each)]
    noise = np.random.default_rng(seed).normal(size=len(table))
    return table.assign(noise=noise, customer=1000 * seed + 7 * table.index).reset_index(drop=True)


def days(rows=3000, seed=0, shock=1.5, first=0):
    """Each of 40 days has a level, which says nothing of the next day's."""
    rng, table = np.random.default_rng(seed), loans(rows, seed + 1)
    day = rng.integers(0, 40, rows)
    bad = rng.random(rows) < expit(table["score"] - 1 + shock * rng.normal(size=40)[day])
    return table.assign(
        day=np.datetime64("2025-01-01") + first + day, y=np.where(bad, "bad", "good")
    )


def validated(table, **options):
    with quietly():
        return pusu.train(table, "y", validate=True, **options)


def warnings_of(table, **options):
    figures = validated(table, **options).validation.to_dict()
    return [(warning["kind"], warning["column"]) for warning in figures["warnings"]]
