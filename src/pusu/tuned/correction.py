"""A ridge-penalised logistic fit of what weighted counts cannot say, such as that two columns
matter only by their difference. Each fold is scored by a fit that has not seen it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.kernels import NO_THRESHOLD, add_sparse, map_threads
from pusu.kernels.arrays import Floats, Indices, Matrix, starts_of
from pusu.tuned.blocks import Block
from pusu.tuned.descent import descend
from pusu.tuned.examples import FOLDS, Examples
from pusu.tuned.newton import chances_and_loss

_OPPOSITE = np.array([[-1], [1]]) / np.sqrt(2)
_HEAD_START = 0.5  # of the counts' own scores; from all of them, little would be left to learn
_MANY_ROWS = 20_000  # with so many, two folds and fewer steps do as well in a fifth of the time


def _times(matrix: Matrix, table: Floats) -> Floats:
    product = np.zeros((matrix.shape[0], table.shape[1]))
    add_sparse(matrix, np.ascontiguousarray(table), NO_THRESHOLD, product)
    return product


def _fit(
    rows: Indices, blocks: Sequence[Block], scores: Floats, examples: Examples, steps: int
) -> list[Floats]:
    codes, influence = examples.codes[rows], examples.influence[rows]
    outcomes, shares = examples.outcomes.take(rows, axis=1), examples.log_shares[:, None]
    start = shares + _HEAD_START * (scores.take(rows, axis=1) - shares)
    # Two classes differ in one way only, so one column of parameters serves both.
    width = examples.classes if examples.classes > 2 else 1
    priors = [block.prior(rows) for block in blocks]
    matrices = [block.matrix[rows] for block in blocks]
    transposed = [matrix.T.tocsr() for matrix in matrices]
    cuts = starts_of([1, *(prior.size for prior in priors)])  # first come the offsets

    def assess(point: Floats) -> tuple[float, Floats]:
        total, *parts = np.split(point.reshape(-1, width), cuts[1:-1])
        for matrix, prior, part in zip(matrices, priors, parts, strict=True):
            total = total + _times(matrix, prior.expand(part))
        own = total.T if width > 1 else _OPPOSITE * total.T
        chances, loss = chances_and_loss(start + own, codes, influence)
        errors = (chances - outcomes) * influence
        errors = errors if width > 1 else _OPPOSITE.T @ errors
        slopes = [p.contract(_times(m, errors.T)) for p, m in zip(priors, transposed, strict=True)]
        slope = np.concatenate([errors.sum(axis=1)[None], *slopes]).ravel()
        return loss + float(point @ point) / 2, slope + point

    found = descend(assess, int(cuts[-1]) * width, steps).reshape(-1, width)
    found = found if width > 1 else found * _OPPOSITE.T
    parts = zip(blocks, priors, np.split(found, cuts[1:-1])[1:], strict=True)
    return [block.centred(prior.expand(part)) for block, prior, part in parts]


def fit_correction(
    blocks: Sequence[Block], scores: Floats, examples: Examples
) -> tuple[list[Floats], Floats]:
    """Each block's table, averaged over the folds, and the rows' scores: classes by rows."""
    rows = len(examples.codes)
    folds, steps = (FOLDS, 30) if rows < _MANY_ROWS else (2, 18)
    fold_of = np.arange(rows) % folds
    others = [np.flatnonzero(fold_of != fold) for fold in range(folds)]
    fits = map_threads(lambda own: _fit(own, blocks, scores, examples, steps), others)
    unseen = np.zeros(scores.shape)
    for fold, tables in enumerate(fits):
        for block, table in zip(blocks, tables, strict=True):
            unseen[:, fold::folds] += _times(block.matrix, table)[fold::folds].T
    return [np.mean(tables, axis=0) for tables in zip(*fits, strict=True)], unseen
