"""pusu on tables of TabArena: its errors, and its time to fit beside LightGBM's.

    python -m benchmarks.arena DIR [--peers ERRORS.csv]

Each file in DIR is Parquet, with the label in `target` and the test rows flagged in `is_test`. The
error is 1 - AUC for two classes, and the log loss for more. `make bench` times the same tables if
PUSU_ARENA names their folder, and otherwise simulated ones of their sizes.
"""

import argparse
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss, roc_auc_score

import pusu
from benchmarks.timing import Result, race

# Rows, numbers, categories and classes.
SIZES = [
    (700, 8, 12, 2),
    (3000, 20, 15, 3),
    (8000, 10, 12, 2),
    (30_000, 7, 7, 2),
    (100_000, 10, 0, 2),
]


def tables_in(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield each table's name, training rows and test rows."""
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        is_test = table.pop("is_test").to_numpy(bool)
        yield path.stem, table[~is_test], table[is_test]


def simulated(rows: int, numbers: int, categories: int, classes: int) -> pd.DataFrame:
    """Return a table whose classes follow its columns, and the products of a few."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, numbers))
    codes = rng.integers(0, 8, (rows, categories))
    effects = np.hstack([values, values[:, :3] * values[:, 3:6], codes % 2])
    scores = effects @ rng.normal(0, 0.4, (effects.shape[1], classes))
    table = pd.DataFrame(values).add_prefix("x")
    for at, column in enumerate(codes.T):
        table[f"c{at}"] = np.array(list("abcdefgh"))[column]
    return table.assign(target=(scores + rng.gumbel(size=scores.shape)).argmax(axis=1))


def fit_times(train: pd.DataFrame) -> tuple[float, float]:
    """Return pusu's time and LightGBM's. That gets its categories ready-made, and plain names."""
    y = train["target"]
    X = train.drop(columns="target")
    words = X.select_dtypes(exclude=["number", "bool"])
    ready = X.astype(dict.fromkeys(words, "category")).set_axis(range(X.shape[1]), axis=1)
    return race(
        lambda: pusu.NaiveBayes().fit(X, y), lambda: LGBMClassifier(verbose=-1).fit(ready, y)
    )


def boosting() -> Iterator[Result]:
    if folder := os.environ.get("PUSU_ARENA"):
        tables = [train for _, train, _ in tables_in(Path(folder))]
        name = f"{len(tables)} tables of TabArena"
    else:
        tables = [simulated(*size) for size in SIZES]
        name = f"{len(tables)} simulated tables"
    ours, theirs = geometric_mean(np.array([fit_times(table) for table in tables]))
    yield Result(f"fit, {name}, against LightGBM", ours, theirs, goal=1 / 1.5)


def geometric_mean(values: np.ndarray) -> np.ndarray:
    return np.exp(np.log(values).mean(axis=0))


def error_on(train: pd.DataFrame, test: pd.DataFrame) -> float:
    model = pusu.NaiveBayes().fit(train.drop(columns="target"), train["target"])
    stated = model.predict_proba(test.drop(columns="target"))
    if len(model.classes_) == 2:
        return 1 - roc_auc_score(test["target"], stated[:, 1])
    return log_loss(test["target"], stated, labels=model.classes_)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", type=Path, help="errors by name and peer")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    errors = {}
    time_ratios = []
    for name, train, test in tables_in(arguments.folder):
        errors[name] = error_on(train, test)
        ours, theirs = fit_times(train)
        time_ratios.append(ours / theirs)
        print(f"{name:40} {errors[name]:.4f}  {ours:5.2f} s; LightGBM {theirs:5.2f} s", flush=True)
    print(f"\nTime over LightGBM's: {geometric_mean(np.array(time_ratios)):.2f}")
    if arguments.peers:
        for peer, theirs in pd.read_csv(arguments.peers, index_col=0).items():
            ratios = (pd.Series(errors) / theirs).dropna()
            mean = geometric_mean(ratios.to_numpy())
            print(f"Against {peer:16} {mean:.3f}; worse on {(ratios > 1).sum()} of {len(ratios)}")


if __name__ == "__main__":
    main()
