"""The evidence of a text's counts, with the text itself or its whole fold left out of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pusu.core.stats import TokenCounts
from pusu.core.text import Bag, Pairs, units_of
from pusu.kernels import loops
from pusu.kernels.arrays import Array, Codes, Floats, divide_or_zero, sums_at
from pusu.tuned.examples import Examples
from pusu.tuned.text.family import WeightedTokens
from pusu.tuned.text.term import count_evidence, damping, pseudo_counts

_NOTHING = 1e-9  # what subtracting fractional weights may leave of a count


class LeftOut(NamedTuple):
    evidence: Floats  # groups by rows by classes
    known: Floats  # each row's amount of known tokens


@dataclass(frozen=True)
class CountedText:
    """A text column's counts, over all rows and, where whole folds are left out, over each."""

    family: WeightedTokens
    counts: TokenCounts
    fold_counts: Sequence[TokenCounts]

    @property
    def pseudo(self) -> Floats:
        return pseudo_counts(self.counts.totals, self.family.smoothing)


class LeftOutCounts:
    """Scores the texts of a bag by counts that lack them."""

    def __init__(self, text: CountedText, bag: Bag) -> None:
        self.text = text
        self.bag = bag
        self.counts = text.counts.pairs_of(bag.keys).scaled(text.family.unit)
        self.totals = self.counts.token_sums()

    def of(self, examples: Examples, some: slice, groups: Array) -> LeftOut:
        """Return the damped evidence of each group of tokens, for some of the examples.

        `groups` gives the group of each kind of token in each band.
        """
        rows = examples.rows[some]
        codes = examples.codes[some]
        if examples.folds is None:
            removed = np.ones(len(rows)) if examples.removed is None else examples.removed[some]
            return self._without(self.bag.with_rows(rows), self.counts, codes, removed, groups)

        evidence = np.empty((groups.max() + 1, len(rows), examples.classes))
        known = np.empty(len(rows))
        for fold, fold_counts in enumerate(self.text.fold_counts):
            members = np.flatnonzero(examples.folds[some] == fold)
            texts = self.bag.with_rows(rows[members])
            used = texts.used
            texts = texts.renumbered(used)
            own = fold_counts.pairs_of(texts.keys).scaled(self.text.family.unit)
            counts, own = self.counts.take(np.flatnonzero(used)).aligned(own)
            rest = counts.holding(np.maximum(counts.values - own.values, 0))
            evidence[:, members], known[members] = self._without(
                texts, rest, codes[members], np.zeros(len(members)), groups
            )
        return LeftOut(evidence, known)

    def _without(
        self, bag: Bag, counts: Pairs, codes: Codes, removed: Floats, groups: Array
    ) -> LeftOut:
        """Score each row with `removed` times its tokens taken out of the bag's `counts`."""
        family = self.text.family
        pseudo = self.text.pseudo
        table = count_evidence(counts, pseudo)
        group_count = int(groups.max()) + 1

        # Each array here has an entry for each occurrence of a token in a row.
        rows = bag.row_of_each
        taken = bag.amounts * removed[rows]
        totals = counts.token_sums()[bag.ids] - taken
        # But for this row, a token that only just escaped pruning would have been pruned.
        is_known = totals > self.text.counts.floor * family.unit + _NOTHING
        bands = sum(totals >= least for least in family.bands)
        owners = groups[units_of(bag.keys)[bag.ids], bands] * bag.rows + rows
        owners[~is_known] = -1
        sums = bag.regrouped(owners, group_count * bag.rows).times_pairs(table)

        # Leaving a row out changes the evidence for its own class alone.
        if removed.any():
            pairs = loops.find_pairs(bag.matrix(), counts, codes[:, None])[:, 0]
            rest = np.maximum(np.append(counts.values, 0)[pairs] - taken, 0)
            rest *= divide_or_zero(1.0, pseudo)[codes][rows]
            change = (np.log1p(rest) - np.append(table.values, 0)[pairs]) * bag.amounts
            changes = sums_at(owners + 1, change, len(sums) + 1)[1:]
            sums[np.arange(len(sums)), np.tile(codes, group_count)] += changes

        known = sums_at(rows, bag.amounts * is_known, bag.rows)
        evidence = sums.reshape(group_count, bag.rows, counts.width) * damping(known)[:, None]
        return LeftOut(evidence, known)
