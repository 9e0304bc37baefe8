"""Estimating each class's share of rows that have no labels.

Two kinds of change look alike without labels. If other customers come and each one's risk is as
it was, a class's share is its mean probability. If only the mix of the classes changes and each
looks as it did (label shift), the mean probability moves too little, and the share is the mix
that best explains the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from pusu.kernels.arrays import Floats, divide_or_zero


@dataclass(frozen=True)
class ClassShares:
    """All arrays are by class."""

    labels: Sequence[str]
    then: Floats
    mean_probability: Floats
    if_label_shift: Floats
    intervals: Floats | None  # classes by ends, at 95%, spanning both estimates
    changed: int | None  # the class whose mean probability has most surely moved, beyond chance


def likeliest_shares(probabilities: Floats, rows: Floats, before: Floats) -> Floats:
    """Find the most likely mix of classes by EM (Saerens, Latinne and Decaestecker, 2002).

    One more row of the old shares keeps a model that tells little from giving all to one class.
    """
    ratios = probabilities / before
    shares = before
    for _ in range(1000):
        counts = shares * (rows / (ratios @ shares) @ ratios) + before
        last = shares
        shares = counts / counts.sum()
        if np.abs(shares - last).max() < 1e-6:
            break
    return shares


def matching_shares(
    equations: Sequence[tuple[Floats, Floats]], before: Floats, noise: float
) -> Floats:
    """Find the mix of the classes' statistics that is nearest to the new rows', by least squares.

    `noise` is the standard error of a standardised statistic.
    """
    from scipy.optimize import nnls

    classes = len(before)
    # The old shares settle what the columns leave open, as a prior of deviation 1 / classes.
    prior = np.eye(classes) * classes * noise
    sum_to_one = np.full((1, classes), 1e3)
    equations = [*equations, (prior, prior @ before), (sum_to_one, sum_to_one[:, 0])]
    by_class = np.vstack([by_class for by_class, _ in equations])
    shares, _ = nnls(by_class, np.concatenate([now for _, now in equations]))
    return shares / shares.sum() if shares.any() else before


def intervals_spanning_both(
    probabilities: Floats, rows: Floats, rows_then: float, before: Floats, if_label_shift: Floats
) -> Floats:
    """Return, as classes by ends, the span of the two estimates' 95% intervals.

    The model's probabilities have an error of their own, which is that of its training rows.
    """
    mean = np.average(probabilities, axis=0, weights=rows)
    mean_errors = np.sqrt((mean * (1 - mean)).clip(0) * (1 / rows.sum() + 1 / rows_then))

    # The likeliest mix has the inverse of its Fisher information, given that the shares sum to 1.
    ratios = probabilities / before
    gradients = ratios / (ratios @ if_label_shift)[:, None]
    inverse = np.linalg.inv((gradients.T * rows) @ gradients + np.diag(1 / before))
    variances = inverse.diagonal() - inverse.sum(axis=1) ** 2 / inverse.sum()
    mix_errors = np.sqrt(variances.clip(0) * (1 + rows.sum() / rows_then))

    z = ndtri(0.975)
    low = np.minimum(mean - z * mean_errors, if_label_shift - z * mix_errors)
    high = np.maximum(mean + z * mean_errors, if_label_shift + z * mix_errors)
    return np.column_stack([low, high]).clip(0, 1)


def changed_class(
    probabilities: Floats, rows: Floats, rows_then: float, before: Floats, level: float
) -> int | None:
    """Return the class whose mean probability has most surely left its share in training."""
    mean = np.average(probabilities, axis=0, weights=rows)
    variances = np.average((probabilities - mean) ** 2, axis=0, weights=rows)
    # A few rows may hold none of a rare class, and so understate its variance.
    variances += before * (1 - before) / np.maximum(rows.sum() * before, 1)
    errors = np.sqrt(variances * (1 / rows.sum() + 1 / rows_then))
    # Smoothing moves a model's own mean by a row or two, and no model is calibrated exactly.
    allowance = 2 / rows_then + 0.01 * before * (1 - before)
    z = divide_or_zero((np.abs(mean - before) - allowance).clip(0), errors)
    if len(before) == 2:  # one share tells the other
        surest = int(before.argmin())
        tests = 1
    else:
        surest = int(z.argmax())
        tests = len(before)
    return surest if 2 * ndtr(-z[surest]) * tests < level else None
