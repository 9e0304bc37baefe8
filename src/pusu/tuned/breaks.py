"""Finding where a number's evidence jumps, so that no bin or smoother runs across the jump."""

from __future__ import annotations

import numpy as np

from pusu.kernels.arrays import Floats, Indices

MOST_BREAKS = 12
_WINDOW = 0.2  # times rows ** 4/5: about the rows that the fine view averages over
_PROMINENCE = 2.0
_MARGIN = 6.0


def find_breaks(counts: Floats) -> list[int]:
    """Return the values before which the classes' shares jump, the strongest first.

    `counts` is sorted distinct values by classes. A jump is a difference between the rows just
    below and just above, by the G-test, that the differences a window away do not share, as they
    would on a slope. A single value that differs from both its neighbours has a jump at each side.
    """
    values, classes = counts.shape
    cumulative = np.zeros((classes, values + 1))
    np.cumsum(counts.T, axis=1, out=cumulative[:, 1:])
    ranks = cumulative.sum(axis=0)
    window, edges = _WINDOW * ranks[-1] ** 0.8, np.arange(values + 1)
    below = np.searchsorted(ranks, ranks - window, "right").clip(1) - 1
    above = np.searchsorted(ranks, ranks + window).clip(max=values)
    bar = 2 * np.log(values) + _MARGIN + 2 * (classes - 1)

    def between(starts: Indices, stops: Indices) -> Floats:
        return cumulative.take(stops, axis=1) - cumulative.take(starts, axis=1)

    breaks: list[int] = []
    jumps = _g_statistic(between(below, edges), between(edges, above))
    excess = jumps - _PROMINENCE * np.maximum(jumps[below], jumps[above])
    while len(breaks) < MOST_BREAKS // 2 and excess[edge := int(excess.argmax())] > bar:
        breaks.append(edge)
        excess[below[edge] : above[edge] + 1] = 0
    tied = np.flatnonzero((np.diff(ranks) >= 3) & (np.diff(ranks) < window))
    value = counts[tied].T
    left, right = between(below[tied], tied), between(tied + 1, above[tied + 1])
    spikes = np.minimum.reduce([_g_statistic(value, side) for side in (left, right, left + right)])
    for at in np.argsort(-spikes, kind="stable")[: np.count_nonzero(spikes > bar)]:
        breaks += [int(tied[at]), int(tied[at]) + 1]
    return list(dict.fromkeys(breaks))[:MOST_BREAKS]


def _g_statistic(one: Floats, other: Floats) -> Floats:
    """Return the G statistic for equal shares in two sets of counts, as classes by cases."""
    return 2 * (log_likelihood(one) + log_likelihood(other) - log_likelihood(one + other))


def log_likelihood(counts: Floats) -> Floats:
    """Return the log-likelihood of counts, classes by cases, under each case's own shares."""
    totals = counts.sum(axis=0)
    by_class = counts * np.log(np.maximum(counts, 1e-300))
    return by_class.sum(axis=0) - totals * np.log(totals + 1e-300)
