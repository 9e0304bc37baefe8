"""Ridge-penalised logistic fits of what weighted counts cannot say, such as that two columns
matter only by their difference. Each fold is scored by a fit that has not seen it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from pusu.kernels import NO_THRESHOLD, add_sparse, loops, map_threads, row_chunks
from pusu.kernels.arrays import Array, Flags, Floats, Indices, Matrix, starts_of
from pusu.tuned.examples import FOLDS, Examples
from pusu.tuned.solvers import lbfgs

_OPPOSITE = np.array([[-1, 1]]) / np.sqrt(2)
_STEPS = 22
_MANY_ROWS = 20_000  # with so many, two folds do as well as four, and more steps pay


class Prior(NamedTuple):
    """A Gaussian prior, as a linear map from standard normal parameters to a table.

    Parameters and tables have a column for each fold and each class.
    """

    size: int  # rows of parameters
    expand: Callable[[Floats], Floats]  # parameters to the table
    contract: Callable[[Floats], Floats]  # its transpose


class Block(Protocol):
    """A sparse matrix of rows by bins or tokens, and a linear map from parameters to a table of
    those by classes. The map carries the prior."""

    matrix: Matrix
    head_start: float  # of the counts' scores; from all of them, little would be left to learn

    def prior(self, training: Flags, width: int) -> Prior:
        """Return the prior of each fold, from the labels of the rows that it flags alone."""

    def centred(self, table: Floats) -> Floats:
        """Return the same rule, but for what it adds to every row."""


def sparse_rows(values: Array, columns: Array, starts: Indices, width: int) -> Matrix:
    """Return a CSR matrix in the types that the kernels read in place."""
    parts = np.asarray(values, np.float64), np.asarray(columns, np.int32), starts.astype(np.int32)
    return csr_array(parts, shape=(len(starts) - 1, width))


class Correction(NamedTuple):
    """One regression's result."""

    tables: dict[Block, Floats]  # averaged over the folds
    out_of_fold: Floats  # scores, as classes by rows


def fit_corrections(
    regressions: Sequence[Sequence[Block]], scores: Floats, examples: Examples
) -> list[Correction]:
    """Fit a regression over each list of blocks. The counts' `scores` are classes by rows."""
    rows = np.arange(len(examples.codes))
    folds, steps = (FOLDS, _STEPS) if len(rows) < _MANY_ROWS else (2, 2 * _STEPS)
    fold_of = (rows if examples.folds is None else examples.folds) % folds
    training = fold_of[:, None] != np.arange(folds)
    # Two classes need one column of parameters, so folds that overlap share one pass.
    together = row_chunks(folds, folds if examples.classes == 2 and folds > 2 else 1)

    def fit(task: tuple[Sequence[Block], slice]) -> dict[Block, Floats]:
        blocks, some = task
        head_start = min(block.head_start for block in blocks)
        start = examples.log_shares + head_start * (scores.T - examples.log_shares)
        tables = _fit(training[:, some], blocks, start, examples, steps)
        return dict(zip(blocks, tables, strict=True))

    fits = map_threads(fit, list(product(regressions, together)))

    def gathered(blocks: Sequence[Block]) -> Correction:
        tables, out_of_fold = {}, np.zeros(scores.T.shape)
        for block in blocks:
            by_fold = np.concatenate([found[block] for found in fits if block in found])
            for fold, table in enumerate(by_fold):
                scored = np.flatnonzero(fold_of == fold)
                out_of_fold[scored] += _times(block.matrix[scored], block.centred(table))
            tables[block] = by_fold.mean(axis=0)
        return Correction(tables, out_of_fold.T)

    return list(map(gathered, regressions))


def _times(matrix: Matrix, table: Floats) -> Floats:
    scores = np.zeros((matrix.shape[0], table.shape[1]))
    add_sparse(matrix, np.ascontiguousarray(table), NO_THRESHOLD, scores)
    return scores


def _fit(
    training: Flags, blocks: Sequence[Block], start: Floats, examples: Examples, steps: int
) -> list[Floats]:
    """Fit some folds at once. `training` is rows by folds; a table is folds by bins by classes."""
    folds, classes = training.shape[1], examples.classes
    width, rows = classes if classes > 2 else 1, np.flatnonzero(training.any(axis=1))
    weights = (examples.balanced_weights[:, None] * training)[rows].reshape(-1, 1)
    start, codes = np.repeat(start[rows], folds, axis=0), np.repeat(examples.codes[rows], folds)
    true_classes = np.arange(len(codes)) * classes + codes
    priors = [block.prior(training, width) for block in blocks]
    matrices = [
        block.matrix if len(rows) == len(training) else block.matrix[rows] for block in blocks
    ]
    transposed = [matrix.T.tocsr() for matrix in matrices]
    cuts = starts_of([1, *(prior.size for prior in priors)])  # first come the offsets

    def by_class(values: Floats) -> Floats:
        return values.reshape(-1, classes) if width > 1 else values.reshape(-1, 1) @ _OPPOSITE

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        total, *parts = np.split(point.reshape(-1, folds * width), cuts[1:-1])
        for matrix, prior, part in zip(matrices, priors, parts, strict=True):
            total = total + _times(matrix, prior.expand(part))
        errors = start + by_class(total)
        loops.softmax(errors)
        loss = -weights[:, 0] @ np.log(errors.take(true_classes) + 1e-300)
        errors.reshape(-1)[true_classes] -= 1
        errors = ((errors if width > 1 else errors @ _OPPOSITE.T) * weights).reshape(len(rows), -1)
        gradients = [p.contract(_times(m, errors)) for p, m in zip(priors, transposed, strict=True)]
        gradient = np.concatenate([np.einsum("ij->j", errors)[None], *gradients]).ravel()
        return float(loss + point @ point / 2), gradient + point

    point = lbfgs(loss_and_gradient, int(cuts[-1]) * folds * width, steps)
    parts = np.split(point.reshape(-1, folds * width), cuts[1:-1])[1:]
    return [
        by_class(prior.expand(part)).reshape(-1, folds, classes).swapaxes(0, 1)
        for prior, part in zip(priors, parts, strict=True)
    ]
