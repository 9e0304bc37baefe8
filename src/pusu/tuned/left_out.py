"""Each row's evidence with the row itself taken out of the counts: cross-validation for free.

Evidence here is float32, of shape (classes - 1, rows), and relative to the first class.
"""

from __future__ import annotations

import numpy as np

from pusu.core.stats import TokenCounts
from pusu.core.stats.runs import row_totals
from pusu.core.terms.weighted_words import GROUPS, count_evidence, damping, group_of, pseudo_counts
from pusu.core.text import Bag
from pusu.kernels.arrays import Array, Codes, Floats, sums_at
from pusu.tuned.examples import Examples
from pusu.tuned.views import View


def relative(evidence: Array) -> Array:
    return (evidence[1:] - evidence[0]).astype(np.float32, copy=False)


def cell_evidence(view: View, cells: Codes, examples: Examples) -> Array:
    size, classes = view.counts[0].shape[1] + 1, examples.classes
    cells = np.where(cells < 0, size - 1, cells)
    if examples.removed is not None or size * classes >= len(cells):
        removed = examples.outcomes * (1.0 if examples.removed is None else examples.removed)
        return _without(view, cells, removed, examples.totals)
    # There are fewer cases of a cell and a class than there are rows.
    removed = np.repeat(np.eye(classes), size, axis=1)
    cases = _without(view, np.tile(np.arange(size), classes), removed, examples.totals)
    return cases.take(examples.codes * size + cells, axis=1)


def _without(view: View, cells: Array, removed: Floats, totals: Floats) -> Array:
    removed = removed.astype(np.float32)
    shares = (totals.astype(np.float32)[:, None] - removed) / np.float32(totals.sum())
    counts = []
    for table in view.counts:
        padded = np.zeros((len(table), table.shape[1] + 1), np.float32)
        padded[:, :-1] = table
        counts.append(np.maximum(padded.take(cells, axis=1) - removed, 0))
    return relative(view.evidence(shares, *counts))


def token_evidence(stats: TokenCounts, unit: float, bag: Bag, examples: Examples) -> list[Array]:
    """For each group of tokens."""
    counts, pseudo = stats.counts_of(bag.keys) * unit, pseudo_counts(stats.totals)
    rows = bag.row_of_each
    codes, amounts = examples.codes[rows], bag.amounts.astype(np.float64)
    removed = amounts if examples.removed is None else amounts * examples.removed[rows]
    totals = row_totals(counts)[bag.ids] - removed
    # But for this row, a token that only just escaped pruning would have been pruned.
    amounts = amounts * (totals > (stats.floor * unit) + 1e-9)
    groups = group_of(bag.keys[bag.ids], totals + 1e-9)

    table = count_evidence(counts, pseudo)
    own = counts[bag.ids, codes]
    change = count_evidence(np.maximum(own - removed, 0), pseudo[codes]) - table[bag.ids, codes]
    changes = np.bincount(groups * bag.rows + rows, change * amounts, GROUPS * bag.rows)
    damped = damping(sums_at(rows, amounts, bag.rows))
    return [
        relative((bag.times(table, amounts * (groups == at)).T + examples.outcomes * own) * damped)
        for at, own in enumerate(changes.reshape(GROUPS, bag.rows))
    ]
