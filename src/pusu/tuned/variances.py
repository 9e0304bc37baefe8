"""The variance of a tuned model's tables, from their counts. See docs/details/intervals.md.

For one bin and one class:

    variance = 1 / (information + 1 / spread)

`information` is the bin's smoothed count of the class, less the rows that other terms have already
decided. `spread` is the variance of the term's table, which is all that is known of a bin with no
rows. A number is first split into a straight line, which rests on all rows, and the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.grids import Bins, Grid
from pusu.core.sampling import MOST_ROWS
from pusu.kernels import loops
from pusu.kernels.arrays import Floats, divide_or_zero
from pusu.tuned.evidence import smoothed_counts
from pusu.tuned.unknowns import AveragingLookup

# These were chosen for the coverage in benchmarks/intervals.py.
_HIDDEN_SPREAD = 4.0  # times `resolution`: an effect so small that the fit may have dropped it
_HIDDEN_BEND = 0.4  # the same, for a number's departure from a line
_FEW_ROWS = 50.0  # of a class, at which the fit's shrinkage about doubles the variance
_BEND_EXCESS = 2.0  # a number's bends follow fewer rows than the kernel has
_AVERAGING_ERROR = 0.004  # the share of an unknown term's spread that the average over it errs by
_LOGISTIC_VARIANCE = np.pi**2 / 3


@dataclass(frozen=True)
class BinVariances:
    """Called with rows, it gives the variance of their scores, as rows by classes."""

    lookup: AveragingLookup
    table: Floats  # the layout's bins by classes
    if_unseen: Floats  # terms by classes: for a value that has no bin
    excess: Floats  # `table` less `if_unseen`, so that a row with no bin has 0
    of_offsets: Floats  # by class

    @classmethod
    def of(cls, lookup: AveragingLookup, unit: float) -> BinVariances:
        layout = lookup.layout
        terms = _terms(lookup, unit)
        table = np.vstack([*(term.variances() for term in terms), np.zeros(lookup.table.shape[1])])
        if_unseen = np.array([term.spread for term in terms])
        excess = table.copy()
        excess[:-1] -= if_unseen[layout.part_of_each]
        of_offsets = np.mean([term.resolution for term in terms], axis=0)
        return cls(lookup, table, if_unseen, excess, of_offsets)

    def __call__(self, batch: Batch) -> Floats:
        layout = self.lookup.layout
        bins = layout.fine_bins(batch)
        unknown_terms = self.lookup.hide_unknown(bins, batch.unknown)
        variances = np.tile(self.of_offsets + self.if_unseen.sum(axis=0), (batch.rows, 1))
        loops.add_crossed(bins, layout.crossing, layout.starts, self.excess, variances)
        if unknown_terms is not None:
            variances -= unknown_terms.T @ ((1 - _AVERAGING_ERROR) * self.if_unseen)
        return variances


class _Term(NamedTuple):
    grid: Grid
    log_odds: Floats  # bins by classes: of each class against the rest
    counts: Floats  # bins by classes
    totals: Floats  # by class, like the next two
    undecided: Floats  # the share of the rows that the other terms leave undecided
    undecided_for_slope: Floats  # the share that informs the slope of a line

    @property
    def bin_shares(self) -> Floats:
        rows = self.counts.sum(axis=1)
        return divide_or_zero(rows, rows.sum())

    @property
    def resolution(self) -> Floats:
        """The variance of an effect that rests on all rows."""
        return 1 / np.maximum(self.totals * self.undecided, 1)

    @property
    def spread(self) -> Floats:
        shares = self.bin_shares
        centred = self.log_odds - shares @ self.log_odds
        # Chance scatters a chi-square by the root of its bins, so more of them hide more.
        is_free = not (self.grid.is_interaction or isinstance(self.grid.axes[0], Bins))
        bins = np.count_nonzero(shares) if is_free else 1
        return shares @ centred**2 + _HIDDEN_SPREAD * np.sqrt(bins) * self.resolution

    def variances(self) -> Floats:
        counts = smoothed_counts(self.grid, self.counts.T).T
        # That a class is absent where its rows were due tells as much as half a row does.
        due = np.outer(counts.sum(axis=1), self.totals / self.totals.sum())
        absence = (np.minimum(due, 1) - counts).clip(0) / 2
        information = counts * self.undecided + absence
        variances = 1 / (information + 1 / self.spread)
        axis = self.grid.axes[0]
        if isinstance(axis, Bins) and axis.ranges > 2 and not self.grid.is_interaction:
            variances[: axis.ranges] = self._of_ranges(axis, information[: axis.ranges])
        rows = self.totals * (1 - self.totals / self.totals.sum())
        return variances * (1 + _FEW_ROWS / (rows + _FEW_ROWS / 2))

    def _of_ranges(self, axis: Bins, information: Floats) -> Floats:
        """Return the variance of a number's line, plus that of its bends and of its steps."""
        shares = self.bin_shares[: axis.ranges]
        shares = divide_or_zero(shares, shares.sum())
        log_odds = self.log_odds[: axis.ranges] - shares @ self.log_odds[: axis.ranges]

        def unexplained(line: Floats) -> Floats:
            slopes = (shares * line) @ log_odds
            return shares @ (log_odds - np.outer(line, slopes)) ** 2

        line = min(_lines(axis, shares), key=lambda line: unexplained(line).sum())
        of_slope = 1 / (self.totals * self.undecided_for_slope + 1 / self.spread)
        # The log odds are a difference of two scores, each of which carries half of a variance.
        bend = unexplained(line) / 2 + _HIDDEN_BEND * self.resolution
        variances = np.outer(line**2, of_slope) + 1 / (information / _BEND_EXCESS + 1 / bend)
        if not axis.discrete:
            # Within a range the true evidence rises by about a step, and in an open one by more.
            squared_steps = np.gradient(log_odds, axis=0) ** 2 / 2
            squared_steps[1:-1] /= 12
            variances += squared_steps
        return variances


def _lines(axis: Bins, shares: Floats) -> list[Floats]:
    """Return the ranges' middles and their normal scores, each with mean 0 and variance 1."""
    from scipy.special import ndtri

    edges = axis.edges / np.abs(axis.edges).max()  # so that no square overflows
    ends = np.pad(edges, 1, "reflect", reflect_type="odd")
    ranks = np.cumsum(shares) - shares / 2
    lines = []
    for positions in ((ends[:-1] + ends[1:]) / 2, ndtri(ranks.clip(1e-4, 1 - 1e-4))):
        centred = positions - shares @ positions
        lines.append(divide_or_zero(centred, np.sqrt(shares @ centred**2)))
    return lines


def _terms(lookup: AveragingLookup, unit: float) -> list[_Term]:
    layout = lookup.layout
    counts = lookup.stats.counts * unit
    totals = np.add.reduceat(counts, layout.starts)[:-1].max(axis=0)
    # The weights and offsets are fitted on a sample, however many rows are counted.
    totals = np.maximum(totals, 1e-9) * min(MOST_ROWS / totals.sum(), 1)
    shares = totals / totals.sum()
    log_odds = divide_or_zero(lookup.table - (lookup.table @ shares)[:, None], 1 - shares)

    spans = list(layout.spans.values())
    separations = np.array([_separation(log_odds[span], counts[span]) for span in spans])
    overall = separations.sum(axis=0)
    undecided = _undecided_share(overall - separations, shares)

    # The undecided rows all score about the same, so they say little of the score's own scale.
    # This is the score's variance among all rows over that among them. Each term bears its share.
    narrowing = (1 + overall * shares * (1 - shares)) * (1 + overall / _LOGISTIC_VARIANCE)
    narrowing = 1 + (narrowing - 1) * divide_or_zero(separations, overall)
    for_slopes = _undecided_share(overall, shares) / narrowing
    return [
        _Term(grid, log_odds[span], counts[span], totals, undecided[at], for_slopes[at])
        for at, (grid, span) in enumerate(zip(layout.grids, spans, strict=True))
    ]


def _separation(log_odds: Floats, counts: Floats) -> Floats:
    """Return by how much a term's log odds of each class are higher in its rows than in others."""
    others = counts.sum(axis=1, keepdims=True) - counts
    gaps = divide_or_zero(counts, counts.sum(axis=0)) - divide_or_zero(others, others.sum(axis=0))
    return (gaps * log_odds).sum(axis=0).clip(0)


def _undecided_share(separations: Floats, shares: Floats) -> Floats:
    """Return the mean of p (1 - p) over that of the base rate, for terms of such a `_separation`.

    Calibrated log odds that differ by J between the classes have a variance of J within each. If
    they are normal, the share is the mean of (1 - p) / (1 - base rate) in the class's own rows.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    separations = separations.clip(0)[..., None]
    shares = shares.clip(1e-9, 1 - 1e-9)[:, None]
    log_odds = np.log(shares / (1 - shares)) + separations / 2 + np.sqrt(separations) * nodes
    rest = np.exp(-np.logaddexp(0, log_odds))
    return rest / (1 - shares) @ (weights / weights.sum())
