"""The correction's parameters for a text's tokens."""

from __future__ import annotations

import numpy as np

from pusu.core.terms import WordCorrection
from pusu.core.terms.weighted_words import count_evidence, damping, pseudo_counts
from pusu.core.text import Bag
from pusu.kernels import sum_by_class
from pusu.kernels.arrays import Flags, Floats
from pusu.tuned.correction import Prior, sparse_rows
from pusu.tuned.examples import Examples
from pusu.tuned.tokens import SMOOTHING

_MOST_TOKEN_PARAMETERS = 600_000
_TOKEN_SPREAD = 3.2  # the prior's standard deviation, in log odds


class TokenBlock:
    """The correction's block for one text: a row of its table for each of the commonest tokens."""

    head_start = 0.25

    def __init__(self, bag: Bag, examples: Examples) -> None:
        self._examples = examples
        texts = np.bincount(bag.ids, minlength=len(bag.keys))
        common = np.flatnonzero(texts > 1)
        common = common[np.argsort(bag.keys[common])]
        commonest = np.argsort(-texts[common], kind="stable")
        common = common[np.sort(commonest[: _MOST_TOKEN_PARAMETERS // examples.classes])]
        self._keys = bag.keys[common]
        self._rarity = np.log((bag.rows + 1) / (texts[common] + 1)) + 1
        self._counts = sparse_rows(bag.amounts, bag.ids, bag.starts, len(bag.keys))[:, common]
        self.matrix = self._counts.copy()
        damped = damping(self._counts @ self._rarity**2)
        self.matrix.data *= np.repeat(damped, np.diff(self.matrix.indptr))

    def prior(self, training: Flags, width: int) -> Prior:
        """Return a prior that is wider for rare tokens, and for those that separate classes."""
        examples, scales = self._examples, []
        for rows in training.T:
            weights = examples.weights * rows
            counts = sum_by_class(self._counts, examples.codes, weights, examples.classes)[0]
            evidence = count_evidence(counts.T, pseudo_counts(counts.sum(axis=1), SMOOTHING))
            # A norm and not a mean over the classes, or marking one of many would count for little.
            contrast = evidence.std(axis=1) * np.sqrt(2 * examples.classes)
            scales.append(_TOKEN_SPREAD * self._rarity * np.sqrt(contrast))
        scale = np.repeat(np.transpose(scales), width, axis=1)
        return Prior(len(scale), lambda point: point * scale, lambda table: table * scale)

    def centred(self, table: Floats) -> Floats:
        return table

    def correction(self, table: Floats) -> WordCorrection:
        return WordCorrection(self._keys, self._rarity, table)
