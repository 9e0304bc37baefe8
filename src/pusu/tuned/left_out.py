"""Each example's evidence with its row, or its whole fold, taken out of the counts.

That is cross-validation at the cost of a subtraction. Evidence here is float32, of shape
(classes - 1, rows), and relative to the first class.
"""

from __future__ import annotations

import numpy as np

from pusu.kernels.arrays import Array, Codes, Floats, divide_or_zero
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.examples import Examples
from pusu.tuned.views import View, smoothed_counts


def relative(evidence: Array) -> Array:
    """Return each class's evidence less that of the first class, which is dropped."""
    return (evidence[1:] - evidence[0]).astype(np.float32, copy=False)


def bin_evidence(
    term: CountedGrid, view: View, unit: float, bins: Codes, examples: Examples
) -> Array:
    """Return a view's left-out evidence. `bins` is one past the last for a row that has none."""
    grid, classes, size = term.grid, examples.classes, term.grid.size + 1
    kernels = view.kernels(grid, term.counts)
    if term.fold_counts is not None:
        assert examples.folds is not None
        counts = np.maximum(term.counts[:, None] - term.fold_counts, 0) * unit
        shares = divide_or_zero(counts.sum(axis=2), counts.sum(axis=(0, 2))).astype(np.float32)
        shares[:, ~shares.any(axis=0)] = 1  # a fold that holds every row gets no evidence
        places = examples.folds * size + bins
        tables = [_padded(table) for table in smoothed_counts(grid, counts, kernels)]
        taken = (table.reshape(classes, -1).take(places, axis=1) for table in tables)
        return relative(view.evidence(shares.take(examples.folds, axis=1), *taken))
    tables = [_padded(table) for table in smoothed_counts(grid, term.counts * unit, kernels)]

    def without(bins: Array, removed: Floats) -> Array:
        taken = removed.astype(np.float32)
        shares = (examples.totals.astype(np.float32)[:, None] - taken) / float(
            examples.totals.sum()
        )
        rest = (np.maximum(table.take(bins, axis=1) - taken, 0) for table in tables)
        return relative(view.evidence(shares, *rest))

    if examples.removed is not None or size * classes >= len(bins):
        each = 1.0 if examples.removed is None else examples.removed
        return without(bins, examples.outcomes * each)
    # There are fewer cases of a bin and a class than there are rows.
    cases = without(np.tile(np.arange(size), classes), np.repeat(np.eye(classes), size, axis=1))
    return cases.take(examples.codes * size + bins, axis=1)


def _padded(table: Floats) -> Array:
    """Return the table with one more bin, which is empty."""
    padded = np.zeros((*table.shape[:-1], table.shape[-1] + 1), np.float32)
    padded[..., :-1] = table
    return padded
