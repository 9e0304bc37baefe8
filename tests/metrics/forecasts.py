"""Seeded forecasts to score."""

import numpy as np


def draw(rows, classes, weighted=False, seed=0):
    """Labels, the calibrated probabilities that they were drawn from, and weights or None."""
    random = np.random.default_rng(seed)
    p = random.dirichlet(np.ones(classes), rows)
    y = (p.cumsum(axis=1)[:, :-1] < random.random((rows, 1))).sum(axis=1, dtype=np.int32)
    return y, p, random.exponential(size=rows) if weighted else None
