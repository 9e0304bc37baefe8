"""Finding where a number's evidence jumps, so that no bin or smoother runs across the jump."""

from __future__ import annotations

import numpy as np

from pusu.kernels.arrays import Floats, Indices
from pusu.tuned.constants import constants


def find_breaks(counts: Floats) -> list[int]:
    """Return the values before which the classes' shares jump, the strongest first.

    `counts` is sorted distinct values by classes. A jump is a difference between the rows just
    below and just above, by the G-test, that the differences a window away do not share, as they
    would on a slope. A tied value that differs from both its neighbours has a jump at each side.
    """
    values, classes = counts.shape
    cumulative = np.zeros((classes, values + 1))
    np.cumsum(counts.T, axis=1, out=cumulative[:, 1:])
    ranks = cumulative.sum(axis=0)
    window = constants().bandwidth * ranks[-1] ** 0.8 / np.sqrt(12)  # one bandwidth, in rows
    below = np.searchsorted(ranks, ranks - window, "right").clip(1) - 1
    above = np.searchsorted(ranks, ranks + window).clip(max=values)

    def between(starts: Indices, stops: Indices) -> Floats:
        return cumulative.take(stops, axis=1) - cumulative.take(starts, axis=1)

    bar = 2 * np.log(values) + 2 * (classes - 1) + constants().break_margin
    most = constants().most_breaks
    edges = np.arange(values + 1)
    jumps = _g_statistic(between(below, edges), between(edges, above))
    excess = jumps - 2 * np.maximum(jumps[below], jumps[above])
    breaks: list[int] = []
    while len(breaks) < most // 2 and excess.max() > bar:
        edge = int(excess.argmax())
        breaks.append(edge)
        excess[below[edge] : above[edge] + 1] = 0

    tied = np.flatnonzero((np.diff(ranks) >= 3) & (np.diff(ranks) < window))
    left = between(below[tied], tied)
    right = between(tied + 1, above[tied + 1])
    spikes = np.min([_g_statistic(counts[tied].T, side) for side in (left, right, left + right)], 0)
    for at in np.argsort(-spikes, kind="stable")[: np.count_nonzero(spikes > bar)]:
        breaks += [int(tied[at]), int(tied[at]) + 1]
    return list(dict.fromkeys(breaks))[:most]


def _g_statistic(one: Floats, other: Floats) -> Floats:
    """Return the G statistic for equal shares in two sets of counts, as classes by cases."""
    return 2 * (log_likelihood(one) + log_likelihood(other) - log_likelihood(one + other))


def log_likelihood(counts: Floats) -> Floats:
    """Return the log-likelihood of counts, classes by cases, under each case's own shares."""
    totals = counts.sum(axis=0)
    by_class = counts * np.log(np.maximum(counts, 1e-300))
    return by_class.sum(axis=0) - totals * np.log(totals + 1e-300)
