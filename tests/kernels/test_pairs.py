"""The kernels over pairs of token and class, against dense arithmetic and their twins."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

from pusu.core.text import Pairs
from pusu.kernels import Csr, loops, twins
from pusu.kernels.arrays import starts_of
from pusu.kernels.twins.pairs import FITS
from tests.kernels.twinning import needs_compiled

both = pytest.mark.parametrize("kernels", [loops, twins], ids=["in use", "twins"])


def sparse_table(rng, rows, columns):
    return rng.uniform(0.2, 1, (rows, columns)) * (rng.random((rows, columns)) < 0.4)


def as_matrix(dense):
    rows, ids = np.nonzero(dense)
    starts = starts_of(np.bincount(rows, minlength=len(dense)))
    return Csr(dense[rows, ids], ids.astype(np.int32), starts, dense.shape)


@both
@pytest.mark.parametrize("size", [0, 1, 2, 3000])
@pytest.mark.parametrize("spread", ["even", "packed", "skewed"])
def test_keys_are_found_however_they_are_spread(kernels, size, spread):
    rng = np.random.default_rng(0)
    keys = rng.integers(0, 2**64, 2 * size + 2, np.uint64)
    if spread == "packed":
        keys %= np.uint64(4 * size + 2)
    if spread == "skewed":
        keys >>= rng.integers(0, 64, len(keys), np.uint64)
    known = np.unique(keys[:size])
    asked = np.append(keys, np.array([0, 2**64 - 1], np.uint64))
    places = {key: at for at, key in enumerate(known.tolist())}
    assert kernels.find_keys(known, asked).tolist() == [places.get(k, -1) for k in asked.tolist()]


@both
@pytest.mark.parametrize("classes", [1, 2, 37])
def test_sparse_tables_give_what_dense_ones_do(kernels, classes):
    rng = np.random.default_rng(0)
    texts = sparse_table(rng, 50, 20)
    table = sparse_table(rng, 20, classes)
    matrix, pairs = as_matrix(texts), Pairs.of_dense(table)

    scores = np.ones((50, classes))
    kernels.add_pairs(matrix, pairs, scores)
    assert_allclose(scores, 1 + texts @ table)

    places = rng.integers(-1, 40, 60)
    taken = Pairs(*kernels.take_pairs([pairs, pairs.scaled(2.0)], places), classes)
    assert_array_equal(taken.dense(), np.vstack([table, 2 * table, np.zeros(classes)])[places])

    wanted = rng.integers(0, classes, (50, 3), np.int32)
    values = np.append(pairs.values, 0)[kernels.find_pairs(matrix, pairs, wanted)]
    assert_array_equal(values, table[matrix.indices[:, None], wanted[np.nonzero(texts)[0]]])

    codes, weights = wanted[:, 0].copy(), rng.uniform(1, 2, 50)
    order = np.argsort(codes[:40], kind="stable")
    *counts, occurrences = kernels.count_pairs(matrix, order, codes, weights)
    outcomes = np.eye(classes)[codes] * weights[:, None]
    assert_allclose(Pairs(*counts, classes).dense(), texts[:40].T @ outcomes[:40])
    assert_array_equal(occurrences, np.count_nonzero(texts[:40], axis=0))


def sparsemax(scores):
    """Project each row onto the simplex, by sorting."""
    ranked = -np.sort(-scores, axis=1)
    levels = (ranked.cumsum(axis=1) - 1) / np.arange(1, scores.shape[1] + 1)
    return np.maximum(scores - levels.max(axis=1, keepdims=True), 0)


@both
def test_the_residuals_minimise_their_objective(kernels):
    rng = np.random.default_rng(0)
    texts, codes = sparse_table(rng, 25, 6), rng.integers(0, 3, 25)
    variances, weights = sparse_table(rng, 6, 3) * 2, rng.uniform(0, 2, (25, FITS))
    outcomes, pairs = np.eye(3)[codes], Pairs.of_dense(variances)

    def objective(standard, fit):
        scores = texts @ (standard.reshape(6, 3) * np.sqrt(variances))
        shares = sparsemax(scores)
        losses = ((shares - outcomes) * scores - shares**2 / 2).sum(axis=1)
        return weights[:, fit] @ losses + standard @ standard / 2

    matrix = as_matrix(texts)
    rivals = ((codes[:, None] + np.arange(3)) % 3).astype(np.int32)
    residuals = kernels.fit_residuals(
        matrix,
        kernels.find_pairs(matrix, pairs, rivals),
        weights.astype(np.float32),
        np.concatenate([rng.permutation(25) for _ in range(30)]),
        np.repeat(np.append(pairs.values, 0).astype(np.float32)[:, None], FITS, axis=1),
    )
    for fit in 0, FITS - 1:
        best = minimize(objective, np.zeros(18), (fit,)).x.reshape(6, 3) * np.sqrt(variances)
        assert_allclose(pairs.holding(residuals[:-1, fit]).dense(), best, atol=1e-3)


@needs_compiled
def test_indices_that_point_outside_are_refused():
    matrix, pairs = as_matrix(np.ones((2, 3))), Pairs.of_dense(np.ones((3, 2)))
    far_starts = replace(pairs, starts=np.array([0, 99, 4, 6]))
    for texts, table in [
        (matrix._replace(indices=matrix.indices + 1), pairs),
        (matrix._replace(indptr=np.array([0, 9, 6])), pairs),
        (matrix, replace(pairs, classes=pairs.classes - 1)),
        (matrix, far_starts),
    ]:
        with pytest.raises(ValueError, match="do not fit"):
            loops.add_pairs(texts, table, np.zeros((2, 2)))
    for table, place in (pairs, 3), (far_starts, 0):
        with pytest.raises(ValueError, match="do not fit"):
            loops.take_pairs([table], np.array([place]))
