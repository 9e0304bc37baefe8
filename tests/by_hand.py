"""A tuned model with every shape of term, built by hand so that no test depends on the search."""

from dataclasses import replace

import numpy as np
import pandas as pd

import pusu
from pusu.core.batch import Labels
from pusu.core.family import Summary
from pusu.core.grids import Bins, Contrast, Grid, GridLayout, Levels
from pusu.io import as_table
from pusu.preprocessing import read_batch
from pusu.training import Trained
from pusu.tuned.anchoring import AnchoredBins
from pusu.tuned.unknowns import Mixture
from tests.made_up import without_notices


def loans(rows=3000, seed=0):
    """Risk rises with debt / income, with a code of -999, and where three things meet."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.lognormal(3, 0.4, rows).round(1),
            "debt": rng.lognormal(2, 0.6, rows).round(1),
            "age": np.where(rng.random(rows) < 0.1, -999, rng.integers(20, 70, rows)),
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "owner": rng.choice(["owns", "rents"], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 360, rows), "D"),
        }
    )
    log_odds = 2 * np.log(table.debt / table.income) + 2 * (table.age == -999)
    log_odds += 3 * ((table.age > 45) & (table.owner == "rents") & (table.region < "p"))
    table.loc[rng.random(rows) < 0.05, ["age", "debt"]] = np.nan
    return table.assign(risk=np.where(rng.logistic(log_odds) > 0, "bad", "good"))


def with_grids(table, target, grids):
    with without_notices():
        fitted = pusu.train(table, target, pairs=0)._fitted
    classes = len(fitted.classes)
    layout = GridLayout(tuple(map(Grid, grids)))
    mixture = replace(Mixture.empty(classes), enough_gaps=0.0)  # blanks have points
    family = replace(AnchoredBins.unfitted(layout, classes, 1.0), mixture=mixture)
    codes = np.searchsorted(fitted.classes, table[target]).astype(np.int32)
    batch = read_batch(as_table(table), fitted.schema)
    summary = Summary.of([family], batch, Labels(codes, classes))

    # Each bin's evidence is its smoothed log likelihood ratio.
    (stats,) = summary.stats
    shares = summary.weights / summary.weights.sum()
    rates = (stats.counts + shares) / (stats.counts.sum(axis=1, keepdims=True) + 1)
    family = replace(family, layout=stats.layout, table=np.log(rates / shares), counts=stats.counts)
    return pusu.Model(Trained(fitted.estimated(families=(family,), summary=summary)))


def every_shape(table):
    ratio = Contrast("debt", np.arange(1, 10) / 10, other="income")
    age = Bins("age", np.arange(25.0, 70, 5), special=(-999.0,))
    region = Levels("region", ("east", "north", "south", "west"), groups=(0, 0, 1, 2))
    owner = Levels("owner", ("owns", "rents"))
    singles = [
        Bins("income", np.array([15.0, 25])),
        Bins("debt", np.array([5.0, 10])),
        Bins("day", np.arange(19753.0, 20084, 30)),  # no row is in the last bin
        *(ratio, age, region, owner),
    ]
    pair = replace(ratio, edges=np.array([0.3, 0.6])), owner
    triple = replace(age, edges=np.array([45.0])), region, owner
    return with_grids(table, "risk", [*((axis,) for axis in singles), pair, triple])
