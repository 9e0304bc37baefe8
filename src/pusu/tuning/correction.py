"""A ridge-penalised logistic fit of what weighted counts cannot say, such as that two columns
matter only by their difference. Each fold is scored by a fit that has not seen it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.arrays import Floats, Matrix, starts_of
from pusu.kernels import NO_THRESHOLD, add_sparse, map_threads
from pusu.tuning.blocks import Block
from pusu.tuning.descent import descend
from pusu.tuning.examples import FOLDS, Examples
from pusu.tuning.newton import chances_and_loss

_STEPS = 30
_HEAD_START = 0.5  # of the counts' own scores; from all of them, little would be left to learn


def _times(matrix: Matrix, table: Floats) -> Floats:
    product = np.zeros((matrix.shape[0], table.shape[1]))
    add_sparse(matrix, np.ascontiguousarray(table), NO_THRESHOLD, product)
    return product


def _fit_without(
    fold: int, blocks: Sequence[Block], scores: Floats, examples: Examples
) -> list[Floats]:
    rows, classes = np.flatnonzero(~examples.in_fold(fold)), examples.classes
    codes, influence = examples.codes[rows], examples.influence[rows]
    outcomes, shares = examples.outcomes[:, rows], examples.log_shares[:, None]
    start = np.ascontiguousarray(shares + _HEAD_START * (scores[:, rows] - shares))
    priors = [block.prior(rows) for block in blocks]
    matrices = [block.matrix[rows] for block in blocks]
    transposed = [matrix.T.tocsr() for matrix in matrices]
    cuts = starts_of([1, *(prior.size for prior in priors)])  # first come the offsets

    def tables_at(point: Floats) -> list[Floats]:
        parts = np.split(point.reshape(-1, classes), cuts[1:-1])[1:]
        return [
            block.centred(prior.expand(part))
            for block, prior, part in zip(blocks, priors, parts, strict=True)
        ]

    def assess(point: Floats) -> tuple[float, Floats]:
        offsets, *parts = np.split(point.reshape(-1, classes), cuts[1:-1])
        total = start + offsets.T
        for matrix, prior, part in zip(matrices, priors, parts, strict=True):
            total += _times(matrix, prior.expand(part)).T
        chances, loss = chances_and_loss(total, codes, influence)
        errors = (chances - outcomes) * influence
        slopes = [
            prior.contract(_times(own, errors.T))
            for prior, own in zip(priors, transposed, strict=True)
        ]
        slope = np.concatenate([errors.sum(axis=1)[None], *slopes]).ravel()
        return loss + float(point @ point) / 2, slope + point

    return tables_at(descend(assess, int(cuts[-1]) * classes, _STEPS))


def fit_correction(
    blocks: Sequence[Block], scores: Floats, examples: Examples
) -> tuple[list[Floats], Floats]:
    """Each block's table, averaged over the folds, and the rows' scores: classes by rows."""
    folds = map_threads(lambda fold: _fit_without(fold, blocks, scores, examples), range(FOLDS))
    unseen = np.zeros(scores.shape)
    for fold, tables in enumerate(folds):
        rows = np.flatnonzero(examples.in_fold(fold))
        for block, table in zip(blocks, tables, strict=True):
            unseen[:, rows] += _times(block.matrix[rows], table).T
    return [np.mean(tables, axis=0) for tables in zip(*folds, strict=True)], unseen
