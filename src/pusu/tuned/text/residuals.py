"""Fitting a residual for each pair of a repeated token and a class that it occurs in.

Counts cannot say that some words always come together, or that a word matters only against one
class. The residuals r minimise

    Σ_i weight_i loss(y_i, Σ_t amount_it r_t / sqrt(known_i + 1)) + Σ_tk r_tk² / (2 variance_tk)

where the loss is sparsemax's (Martins and Astudillo, 2016), over the text's own class and its
strongest rivals. That loss is 0 for a text that is told apart by a margin, which then costs no
work. The fit is made on all texts, and beside it without each fold, so that every text has a
score from residuals that have not seen it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pusu.core.batch import Labels
from pusu.core.stats.tokens import count_bag
from pusu.core.text import Bag, Pairs
from pusu.kernels import loops
from pusu.kernels.arrays import Array, Codes, Floats, Indices, scramble, sums_at
from pusu.kernels.twins.pairs import FITS
from pusu.tuned.constants import constants
from pusu.tuned.examples import Examples
from pusu.tuned.text.counted import CountedText, LeftOutCounts
from pusu.tuned.text.term import damping

_FOLDS = FITS - 1  # the last fit has them all


@dataclass(frozen=True)
class ResidualFit:
    bag: Bag  # the examples' repeated tokens, with their amounts damped
    folds: Codes  # of each example
    pairs: Pairs  # of the bag's tokens
    values: Array  # pairs by fits

    @property
    def on_all(self) -> Pairs:
        return self._table(_FOLDS)

    def _table(self, fit: int) -> Pairs:
        return self.pairs.holding(self.values[:, fit].astype(np.float64))

    def out_of_fold(self, rows: Indices) -> Floats:
        """Return some examples' scores, as rows by classes."""
        scores = np.empty((len(rows), self.pairs.width))
        for fold in range(_FOLDS):
            some = np.flatnonzero(self.folds[rows] == fold)
            scores[some] = self.bag.with_rows(rows[some]).times_pairs(self._table(fold))
        return scores


def fit_residuals(
    left_out: LeftOutCounts, examples: Examples, rivals: Codes, known: Floats
) -> ResidualFit:
    """Fit the residuals on the examples' texts, given their rivals and amounts of known tokens."""
    text = left_out.text
    repeated = left_out.totals >= text.family.bands[0]
    bag = left_out.bag.keeping(repeated).with_rows(examples.rows)
    pairs, _ = count_bag(bag, Labels(examples.codes, examples.classes))
    places = loops.find_pairs(bag.matrix(), pairs, rivals)  # occurrences by rivals

    # The examples are sorted by class, so every seventh makes a stratified fold.
    folds = np.arange(bag.rows) if examples.folds is None else examples.folds
    folds = (folds % _FOLDS).astype(np.int32)
    weights = examples.balanced_weights[:, None] * (folds[:, None] != np.arange(FITS))

    # A fit's prior is made from its own rows, or it would know the labels of its fold.
    rows = bag.row_of_each
    cells = places[:, 0] * np.int64(FITS) + folds[rows]
    in_fold = sums_at(cells, bag.amounts * examples.weights[rows], len(pairs.values) * FITS)
    in_fold = in_fold.reshape(-1, FITS).astype(np.float32)
    counts = in_fold.sum(axis=1, keepdims=True) - in_fold
    variances = _variances(text, pairs, counts)

    bag = replace(bag, amounts=bag.amounts * damping(known)[rows])
    passes = constants().text.passes
    hashes = scramble(np.arange(passes * bag.rows, dtype=np.uint64))
    visits = np.argsort(hashes.reshape(passes, -1)).ravel()  # each pass in another order
    values = loops.fit_residuals(
        bag.matrix(), places, weights.astype(np.float32), visits, variances
    )
    return ResidualFit(bag, folds, pairs, values[:-1])


def rivals_of(scores: Floats, codes: Codes) -> Array:
    """Return each text's own class, and then those of its highest `scores`."""
    width = min(constants().text.rivals, scores.shape[1])
    ranks = -scores
    ranks[np.arange(len(codes)), codes] = -np.inf
    return np.argpartition(ranks, [0, width - 1], axis=1)[:, :width]


def _variances(text: CountedText, pairs: Pairs, counts: Array) -> Array:
    """Return the prior variances, from each fit's own `counts`. Both are pairs by fits.

    A residual may move as far as its evidence stands out from that for the other classes. One
    more pair, which never moves, stands for those that do not occur.
    """
    variances = np.zeros((len(counts) + 1, FITS), np.float32)
    if not len(counts):
        return variances
    pairs = pairs.take(np.flatnonzero(pairs.sizes))
    totals = np.add.reduceat(counts, pairs.starts[:-1])

    # contrast = |evidence for the class - mean evidence for the others|
    evidence = np.log1p(counts / text.pseudo.astype(np.float32)[pairs.classes, None])
    sums = pairs.by_pair(np.add.reduceat(evidence, pairs.starts[:-1]))
    contrast = np.abs(evidence - (sums - evidence) / (pairs.width - 1))

    has_residual = (counts > 0) & pairs.by_pair(totals >= text.family.bands[0])
    method = constants().text
    variances[:-1] = has_residual * method.variance * contrast**method.contrast_power
    return variances
