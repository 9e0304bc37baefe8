"""A correction of a tuned model's probabilities, and how it fades as the model learns on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core.records import record
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, take_or_zero

_CHANCE = 10.0  # a chi-square of the classes' counts that is no sign of a change in their shares


@record("recalibration")
class Recalibration:
    """score = log prior + prior_shift + offsets + slope × evidence

    `prior_shift` takes the classes' shares to those of the recent rows. Like the user's priors, it
    is applied after the average over unknown columns. All arrays are by class.
    """

    slope: float
    offsets: Floats
    prior_shift: Floats
    variances: Floats  # that its own error adds to a class's log odds against the rest
    weights: Floats  # of the rows that the model had counted by then

    @classmethod
    def none(cls, weights: Floats) -> Recalibration:
        zeros = np.zeros(len(weights))
        return cls(1.0, zeros, zeros, zeros, weights)

    def faded(self, weights: Floats, priors_are_counted: bool) -> Recalibration:
        """Return what is left to correct, now that the classes have these `weights`.

        Rows that are learned later need no correction, so it shrinks with the old rows' share.
        Priors that were given do not follow the counts, so their shift stays.
        """
        left = min(float(self.weights.sum() / weights.sum()), 1.0)
        prior_shift = self.prior_shift
        if priors_are_counted:
            left = min(left, 1 - self._progress(weights))
            prior_shift = left * prior_shift
        return Recalibration(
            slope=1 + left * (self.slope - 1),
            offsets=left * self.offsets,
            prior_shift=prior_shift,
            variances=left**2 * self.variances,
            weights=weights,
        )

    def _progress(self, weights: Floats) -> float:
        """Return the part of the way to the recent shares that the counted shares have come.

        It shows where old rows were forgotten as new ones came, which the total weight does not.
        """
        then = self.weights / self.weights.sum()
        recent = then * np.exp(self.prior_shift)
        way = recent / recent.sum() - then
        come = weights / weights.sum() - then
        direction = divide_or_zero(way, then)
        progress = (come @ direction) / (way @ direction + _CHANCE / self.weights.sum())
        return float(np.clip(progress, 0, 1))

    def take_classes(self, sources: Indices) -> Recalibration:
        by_class = "offsets", "prior_shift", "variances", "weights"
        taken: dict[str, Any] = {
            name: take_or_zero(getattr(self, name), sources, 0) for name in by_class
        }
        if not taken["weights"].any():  # every class that it spoke of is forgotten
            return Recalibration.none(np.ones(len(sources)))
        return replace(self, **taken)
