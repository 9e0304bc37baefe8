"""How often `monitor` raises an alarm on simulated rows that have not changed.

Usage: python benchmarks/drift.py [MODELS]

Each case trains MODELS models on tables of its kind, and monitors 20 new tables with each.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

import pusu

SAMPLES = 20


def labelled(rng: Generator, logits: np.ndarray, **columns: object) -> pd.DataFrame:
    return pd.DataFrame({**columns, "y": rng.random(len(logits)) < expit(logits)})


def mixed(rng: Generator, rows: int) -> pd.DataFrame:
    x = rng.normal(size=rows)
    return labelled(
        rng,
        x - 1,
        x=x,
        amount=rng.lognormal(8, 1, rows),
        visits=rng.poisson(1.5, rows),
        ratio=np.where(rng.random(rows) < 0.1, np.nan, rng.beta(2, 5, rows)),
        job=rng.choice(list("abcde"), rows, p=[0.5, 0.3, 0.15, 0.04, 0.01]),
    )


def categories(rng: Generator, rows: int) -> pd.DataFrame:
    x = rng.normal(size=rows)
    codes = {
        "of_30": rng.integers(0, 30, rows),
        "of_100": rng.integers(0, 100, rows),
        "of_1000": rng.integers(0, 1000, rows),
        "zipf": rng.zipf(1.3, rows),
    }
    return labelled(rng, x, x=x, **{name: [f"v{c}" for c in codes[name]] for name in codes})


def customers(rng: Generator, count: int) -> pd.DataFrame:
    """Customers have 1 to about 40 rows, and some columns are the same in all of them."""
    who = np.repeat(np.arange(count), rng.geometric(1 / 8, count))
    age, habit, risk = rng.normal(size=(3, count))[:, who]
    x = rng.normal(size=len(who))
    return labelled(
        rng,
        age + risk + x,
        customer=rng.integers(0, 10**9, count)[who],
        age=age,
        spending=habit + rng.normal(size=len(who)),
        x=x,
        plan=rng.choice(list("abc"), count, p=[0.7, 0.25, 0.05])[who],
        town=np.array([f"t{code}" for code in rng.integers(0, 300, count)])[who],
    )


def survey(rng: Generator, rows: int) -> pd.DataFrame:
    table = mixed(rng, rows)
    return table.assign(w=rng.integers(5, 25, rows) * np.where(table["x"] > 0.5, 4, 1))


CATEGORIES = {"columns": dict.fromkeys(["of_30", "of_100", "of_1000", "zipf"], "category")}
GROUPS = {"group": "customer"}

# A name, the kind of table, its size in training and later, the options, and a column to drop.
UNCHANGED = [
    ("few categories", mixed, 3000, 1000, {}, None),
    ("20 new rows", mixed, 3000, 20, {}, None),
    ("60 training rows", mixed, 60, 2000, {}, None),
    ("60 training rows, classic", mixed, 60, 2000, {"classic": True}, None),
    ("many categories", categories, 5000, 2000, CATEGORIES, None),
    ("many categories, 300 training rows", categories, 300, 2000, CATEGORIES, None),
    ("many categories, 100 new rows", categories, 5000, 100, CATEGORIES, None),
    ("500 groups, 50 new", customers, 500, 50, GROUPS, None),
    ("40 groups, 500 new", customers, 40, 500, GROUPS, None),
    ("500 groups, 50 new that are not named", customers, 500, 50, GROUPS, "customer"),
    ("survey weights", survey, 1000, 500, {"weight": "w"}, None),
    ("survey weights, in training alone", survey, 1000, 500, {"weight": "w"}, "w"),
]


def main(models: int) -> None:
    warnings.simplefilter("ignore", pusu.PusuWarning)
    print("| Unchanged rows | Runs | A column is named | Any alarm |\n|---|---|---|---|")
    for seed, (name, make, trained, later, options, dropped) in enumerate(UNCHANGED):
        rng = np.random.default_rng(seed)
        named = []
        alarms = []
        for _ in range(models):
            model = pusu.train(make(rng, trained), "y", **options)
            for _ in range(SAMPLES):
                drift = model.monitor(make(rng, later).drop(columns=dropped or []))
                named.append(any(column["drifted"] for column in drift.to_dict()["columns"]))
                alarms.append("No column has drifted." not in repr(drift))
        print(f"| {name} | {len(named)} | {np.mean(named):.1%} | {np.mean(alarms):.1%} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 25)
