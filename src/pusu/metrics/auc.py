"""The area under the ROC curve, with its interval."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pusu.core.fitted.assessment import Interval
from pusu.kernels.arrays import Floats
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.ranking import Ranking


class Auc(NamedTuple):
    value: float
    influence: Floats  # of each row: the AUC varies as the mean of these does

    @classmethod
    def of(cls, forecasts: Forecasts, rankings: Iterable[Ranking]) -> Auc | None:
        """Return the mean AUC of the events, each weighted by its rate. None for one class."""
        total = 0.0
        rates = 0.0
        influence = np.zeros(len(forecasts.codes))
        in_an_event = np.zeros(len(forecasts.codes))
        for (stated, happened), ranking in zip(forecasts.events(), rankings, strict=True):
            area = ranking.auc()
            if area is None:
                continue
            rate = forecasts.mean(happened)
            deviations = ranking.placements(stated, happened) - area
            influence += np.where(happened, deviations + area, deviations * rate / (1 - rate))
            in_an_event += happened
            total += rate * area
            rates += rate
        if not rates:
            return None
        value = min(total / rates, 1.0)
        return cls(value, (influence - value * in_an_event) / rates)

    def interval(self, forecasts: Forecasts) -> Interval:
        """Return the 95% interval. It is taken in log odds, and so stays between 0 and 1."""
        from scipy.special import expit, logit

        if not 1e-12 < self.value < 1 - 1e-12:
            # No row shows any variation. With an AUC of a, each of n independent pairs is in
            # order with probability a ** n.
            shares = forecasts.class_weights() / forecasts.class_weights().sum()
            pairs = max(forecasts.independent_units * (1 - shares.max()), 1)
            least = float(0.025 ** (1 / pairs))
            return (least, 1.0) if self.value > 0.5 else (0.0, 1 - least)
        margin = forecasts.margin(self.influence) / (self.value * (1 - self.value))
        return float(expit(logit(self.value) - margin)), float(expit(logit(self.value) + margin))
