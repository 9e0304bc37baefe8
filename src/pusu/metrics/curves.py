"""The reliability curve, and the band in which a calibrated forecast's curve would lie."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.core.sampling import are_repeats
from pusu.core.schema import Label
from pusu.kernels.arrays import Flags, Floats
from pusu.metrics.arguments import read_forecasts
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.ranking import Ranking, isotonic

_MOST_POINTS = 1000
_DRAWS = 400
_MOST_TRIALS = 1e15  # a binomial draw needs its count to fit an integer


@dataclass(frozen=True, eq=False)
class Reliability:
    """A reliability curve, as `reliability` returns it.

    Attributes
    ----------
    stated, observed : ndarray of shape (points,)
        The stated probability, and how often the event happened there.
    low, high : ndarray of shape (points,)
        The band that holds 90% of a calibrated forecast's curves at each point.
    """

    stated: Floats
    observed: Floats
    low: Floats
    high: Floats


def reliability(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
) -> Reliability:
    """Return how often the event happened, against the probability that was stated.

    `observed` is the isotonic regression of the outcomes on the forecasts, at each distinct
    forecast. Past 1,000 of those, neighbours are averaged into at most 1,000 points.

    `low` and `high` hold 90% of the curves at each point when outcomes are drawn, with a fixed
    seed, from the stated probabilities. Whole weights count as repeated rows; other weights count
    by their effective number of rows, (Σw)² / Σw².

    With more than two classes, every probability of every row is one forecast, and all share one
    curve, whose band treats them as independent. `pos_label` gives the curve of that class alone.

    Parameters
    ----------
    y, p, labels, pos_label, sample_weight
        As for `brier_score`.

    Returns
    -------
    Reliability

    References
    ----------
    Dimitriadis, Gneiting and Jordan 2021, Stable reliability diagrams for probabilistic
    classifiers.

    Examples
    --------
    >>> curve = reliability([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
    >>> curve.stated.tolist(), curve.observed.tolist()
    ([0.2, 0.4, 0.6, 0.8], [0.0, 0.5, 0.5, 1.0])
    """
    return curve_of(read_forecasts(y, p, labels, pos_label, sample_weight))


def curve_of(forecasts: Forecasts) -> Reliability:
    stated, happened, weights = _one_event(forecasts)
    ranking = Ranking.of(stated, happened, weights)
    if weights is None or are_repeats(weights):
        return curve_of_ranking(ranking)
    starts = ranking.bin_starts(_MOST_POINTS)
    points = np.searchsorted(ranking.stated[starts], stated, side="right") - 1
    shares = weights / ranking.binned(starts).weight[points]
    return curve_of_ranking(ranking, 1 / np.bincount(points, np.square(shares)))


def curve_of_ranking(ranking: Ranking, trials: Floats | None = None) -> Reliability:
    """Return the curve. `trials` is each point's effective rows, where that is not its weight."""
    starts = ranking.bin_starts(_MOST_POINTS)
    stated, weight, _ = ranking.binned(starts)
    observed = ranking._replace(stated=ranking.recalibrated()).binned(starts).stated
    return Reliability(
        stated, observed, *_band(stated, weight, weight if trials is None else trials)
    )


def pooled_ranking(forecasts: Forecasts) -> Ranking:
    """Rank the forecasts of the one event, or of all classes together."""
    return Ranking.of(*_one_event(forecasts))


def _one_event(forecasts: Forecasts) -> tuple[Floats, Flags, Floats | None]:
    weights = forecasts.weights
    width = forecasts.width
    if forecasts.positive is not None:
        return *forecasts.against_rest(forecasts.positive), weights
    if width <= 2:
        return *forecasts.against_rest(width - 1), weights
    happened = forecasts.codes[:, None] == np.arange(width)
    repeated = None if weights is None else np.repeat(weights, width)
    return forecasts.probabilities.ravel(), happened.ravel(), repeated


def _band(stated: Floats, weight: Floats, trials: Floats) -> tuple[Floats, Floats]:
    counts = np.clip(np.rint(trials), 1, _MOST_TRIALS).astype(np.int64)
    draws = np.random.default_rng(0).binomial(counts, stated, (_DRAWS, len(stated))) / counts
    low, high = np.quantile([isotonic(rates, weight) for rates in draws], [0.05, 0.95], axis=0)
    return low, high
