"""What blank columns cost, against a model that is trained without them.

    python benchmarks/gaps.py FILE...

Each file is as for quality.py. At most 6,000 of its complete rows are split 70 to 30. Then 20%,
50% and 80% of the test rows' columns are blanked, in five random ways each. The calibration error
is half the sum, over tenths of the stated probability, of |stated - observed|, per row. Last, a
million rows with a tenth of their cells blank are timed against the same rows whole.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import pusu


def scores(probabilities: np.ndarray, outcomes: np.ndarray) -> tuple[float, float]:
    """Return the Brier score and the calibration error."""
    errors, tenths = probabilities - outcomes, np.minimum(probabilities * 10, 9).astype(int)
    by_tenth = np.bincount(tenths.ravel(), errors.ravel())
    return (errors**2).sum() / len(errors), np.abs(by_tenth).sum() / 2 / len(errors)


def slowdown(model: pusu.Model, rows: pl.DataFrame, rng: np.random.Generator) -> float:
    whole = rows.sample(1_000_000, with_replacement=True, seed=0).rechunk()
    gappy = whole.with_columns(
        column.clone().scatter(np.flatnonzero(rng.random(len(whole)) < 0.1), None)
        for column in whole
    )

    def seconds(table: pl.DataFrame) -> float:
        start = time.process_time()
        model.predict_proba(table)
        return time.process_time() - start

    return min(seconds(gappy), seconds(gappy)) / min(seconds(whole), seconds(whole))


def measure(path: Path) -> list[float]:
    table = pl.read_csv(path, infer_schema_length=None).drop_nulls()
    table = table.sample(min(len(table), 6000), shuffle=True, seed=1)
    target, cut, rng = table.columns[-1], int(0.7 * len(table)), np.random.default_rng(1)
    train, test = table[:cut], table[cut:]
    model, found = pusu.train(train, target), []
    outcomes = test[target].to_numpy()[:, None] == np.array(model.classes)
    columns = [name for name, kind in model.columns.items() if kind != "ignore"]
    for share in np.repeat([0.2, 0.5, 0.8], 5):
        count = min(max(round(share * len(columns)), 1), len(columns) - 1)
        gone = rng.choice(columns, count, replace=False).tolist()
        blanked = test.with_columns(pl.lit(None, test[name].dtype).alias(name) for name in gone)
        retrained = pusu.train(train.drop(gone), target).predict_proba(test)
        found.append(scores(model.predict_proba(blanked), outcomes) + scores(retrained, outcomes))
    brier, error, retrained_brier, retrained_error = np.mean(found, axis=0)
    return [
        brier / retrained_brier,
        error,
        retrained_error,
        slowdown(model, test.drop(target), rng),
    ]


def show(name: str, figures: list[float]) -> None:
    print(f"{name:12}" + "".join(f"{figure:12.3f}" for figure in figures), flush=True)


def main() -> None:
    warnings.simplefilter("ignore", pusu.PusuWarning)
    print(f"{'':12}{'Brier ratio':>12}{'calibration':>12}{'retrained':>12}{'time ratio':>12}")
    found = []
    for path in map(Path, sys.argv[1:]):
        found.append(measure(path))
        show(path.stem, found[-1])
    show("mean", np.mean(found, axis=0).tolist())


if __name__ == "__main__":
    main()
