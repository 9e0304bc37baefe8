"""The drop-ins against scikit-learn's classes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.naive_bayes
from scipy import sparse

import pusu.naive_bayes
from benchmarks.timing import Result, best_time, physical_limit, race, require, traced

COUNTERS = ("MultinomialNB", "ComplementNB", "BernoulliNB")


def dense(name: str, rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(rows) % classes)
    if name == "GaussianNB":
        X = rng.standard_normal((rows, columns))
        X[:, 0] += y / classes
        return X, y
    X = rng.integers(0, 10 if name == "CategoricalNB" else 4, (rows, columns))
    X[:, 0] = y % 4
    return (X if name == "CategoricalNB" else X.astype(np.float64)), y


def zipf_words(rows: int, columns: int, classes: int, words: int = 130) -> tuple[Any, np.ndarray]:
    """Some of a row's words repeat, which leaves about 100 cells."""
    rng = np.random.default_rng(0)
    shares = np.cumsum(1 / np.arange(1, columns + 1))
    drawn = rng.permutation(columns)[np.searchsorted(shares / shares[-1], rng.random(rows * words))]
    parts = (
        np.ones(rows * words),
        drawn.astype(np.int32),
        np.arange(rows + 1, dtype=np.int32) * words,
    )
    X = sparse.csr_array(parts, shape=(rows, columns))
    X.sum_duplicates()
    return X.copy(), rng.integers(0, classes, rows)


def _bytes(X: Any) -> int:
    return X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes


def contest(
    name: str,
    what: str,
    X: Any,
    y: np.ndarray,
    goals: tuple[float, float],
    later: Any = None,
    most_limits: float | None = None,
) -> Iterator[Result]:
    """Time `fit` on X, and then `predict_proba` on `later`, which is X by default."""
    later = X if later is None else later
    both = [getattr(home, name)() for home in (pusu.naive_bayes, sklearn.naive_bayes)]
    lean = not sparse.issparse(X) and goals[0] > 1
    fits = [partial(clf.fit, X, y) for clf in both]
    sizes = [traced(fit)[1] for fit in fits]
    limit, most = physical_limit(_bytes(X) + y.nbytes, 0), _bytes(X) / 10 if lean else None
    yield Result(f"{name} {what} fit", *race(*fits), goals[0], limit, *sizes, most)

    predictions = [partial(clf.predict_proba, later) for clf in both]
    (found, expected), sizes = zip(*map(traced, predictions), strict=True)
    # In float32 it is scikit-learn's own sums that drift.
    require(np.abs(found - expected).max() < (1e-2 if X.dtype == np.float32 else 1e-9), name)
    limit, most = physical_limit(_bytes(later), found.nbytes), most and most + found.nbytes
    times = race(*predictions)
    yield Result(f"{name} {what} predict_proba", *times, goals[1], limit, *sizes, most, most_limits)


def drop_ins() -> Iterator[Result]:
    yield from contest(
        "GaussianNB", "1M x 50, 2 classes", *dense("GaussianNB", 10**6, 50, 2), (20, 18)
    )
    for name, columns, goals in (
        ("GaussianNB", 50, (20, 18)),
        ("CategoricalNB", 30, (80, 18)),
        ("MultinomialNB", 50, (4, 4)),
        ("BernoulliNB", 50, (4, 4)),
    ):
        X, y = dense(name, 10**6, columns, 10)
        yield from contest(name, f"1M x {columns}, 10 classes", X, y, goals, most_limits=2.2)
    X, y = zipf_words(200_000, 100_000, 20)
    for name in COUNTERS:
        yield from contest(name, "CSR 200k x 100k, 20 classes", X, y, (7, 10))


def cliffs() -> Iterator[Result]:
    """Unusual layouts and shapes, on which pusu should never be the slower."""
    for name in ("GaussianNB", *COUNTERS, "CategoricalNB"):
        X, y = dense(name, 100_000, 50, 10)
        yield from contest(name, "Fortran order", np.asfortranarray(X), y, (1, 1))
        yield from contest(name, "float32", X.astype(np.float32), y, (1, 1))
        yield from contest(name, "strided view", X[::2, ::2], y[::2], (1, 1))
        X, y = dense(name, 150, 4, 3)
        yield from contest(name, "150 rows", X, y, (1, 1))
        yield list(contest(name, "one row", X, y, (1, 1), X[:1]))[1]
        yield from contest(name, "10,000 columns", *dense(name, 1000, 10_000, 5), (1, 1))
        yield from contest(name, "1,000 classes", *dense(name, 10_000, 30, 1000), (1, 1))
    X, y = zipf_words(30_000, 20_000, 10)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    for name in COUNTERS:
        yield from contest(name, "64-bit indices", X, y, (1, 1))


def scaling() -> Iterator[Result]:
    """The peer here is pusu itself, ten times over on a tenth of the rows."""
    for name in ("GaussianNB", "MultinomialNB", "CategoricalNB"):
        (X, y), clf = dense(name, 4_000_000, 30, 4), getattr(pusu.naive_bayes, name)()
        whole, tenth = (
            best_time(lambda n=n, X=X, y=y, clf=clf: clf.fit(X[:n], y[:n]).predict_proba(X[:n]), 1)
            for n in (len(y), len(y) // 10)
        )
        yield Result(f"{name} 4M rows against 10 x 400k", whole, 10 * tenth, 0.7)
