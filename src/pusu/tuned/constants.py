"""Every constant of the tuned model's training. docs/method.md has what each is worth."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class TextConstants:
    """docs/details/text.md has what each of these is worth."""

    # Parts of words are tokens too where a column has fewer bytes than these, for each row or for
    # each class.
    short_text: int = 160
    little_text: int = 100_000
    # The pseudo-count of each token, in the average class.
    smoothing: float = 0.25
    # The counts from which a token is repeated, and so has residuals, and from which it is common.
    bands: tuple[float, float] = (1.5, 4.5)
    # The number of bins of a text's length.
    length_bins: int = 10

    # A residual's prior variance is this times its pair's contrast, to this power.
    variance: float = 1.5
    contrast_power: float = 1.75
    # How many classes compete for each text in fitting the residuals, with its own.
    rivals: int = 10
    # The number of steps that fitting the residuals takes for each text.
    passes: int = 4

    # The slope of the residuals on the counts' evidence is this times the ratio of their spreads.
    slope_gain: float = 1.2
    # The share of a change in a class's size bias that is undone. All of it would overshoot,
    # since a small class's evidence is also less sure.
    size_bias_share: float = 0.7
    # A token's residuals fade as this power of the share of its count that is not forgotten.
    fading_power: float = 3.0

    # A text's evidence fades out between these fractions of this quantile of the share of a
    # text's tokens that are known.
    unfamiliar_quantile: float = 0.05
    unfamiliar_fractions: tuple[float, float] = (0.5, 0.8)
    # The rows, for each class, that draw blank and unfamiliar texts towards saying nothing.
    prior_rows: float = 2.0


@dataclass(frozen=True)
class Constants:
    """None of these is stored in a model, and no prediction depends on one."""

    text: TextConstants = TextConstants()

    # Bins
    rows_per_bin: int = 16
    fewest_bins: int = 32
    most_bins: int = 256
    most_breaks: int = 12  # in one number
    break_margin: float = 6.0  # by which a jump's G statistic must pass that of the luckiest place
    special_rows: int = 10  # of a far-off value, for it to be a code such as -999
    pair_bins: int = 32  # on each axis
    triple_bins: int = 12
    shorter_stretch: float = 0.8  # of a longer one's error, for later dates to get its level

    # Evidence
    bandwidth: float = 0.7  # of a number, times rows ** (-1/5)
    interaction_bandwidth: float = 0.5  # times rows ** (-1 / (4 + axes))
    interaction_pseudo_count: float = 4.0

    # Weights
    least_ridge: float = 0.5
    caution: float = 1.5  # on MacKay's degrees of freedom, as left-out evidence is not independent
    doubt: float = 2.0  # degrees of freedom more, for a model that explains nothing
    own_weights: int = 150  # with more columns, all but the clearly useful share one weight

    # Residuals
    offset_scale: float = 0.5  # the share of the weighted evidence that the curved one starts from
    straight_deviation: float = 2.0  # the prior's, over that of the term's weighted evidence
    curved_deviation: float = 2.0
    least_variance: float = 0.1  # in log odds, which is added to that evidence's
    waves: int = 16  # cosines of a number
    folds: int = 4
    many_rows: int = 20_000  # from which two folds do, and interactions have half more bins
    tolerance: float = 2e-3  # a solver stops where a step gains less than this share of the loss
    final_tolerance: float = 1e-4  # the same, for the weights that the model keeps

    # Search
    rounds: int = 3
    screen_bins: int = 6  # of each number of a pair
    false_discovery_rate: float = 0.3
    least_gain: float = 0.003  # as a share of the log loss: each term costs time in every row
    least_nats: float = 2.0  # and this much more, since a few hard rows may meet in a bin by luck
    parents: int = 8  # the strongest pairs, from which triples grow
    cross_share: float = 0.5  # of a round's terms, at most
    least_correlation: float = 0.7  # of two numbers whose ratio and difference are tried
    most_contrasts: int = 12
    rows_per_interaction: int = 200  # of each class but one, with pairs="auto"
    fewest_interactions: int = 60
    most_interactions: int = 150

    # Unknown columns
    mixture_components: int = 64
    mixture_ranges: int = 16  # of a number
    mixture_rows: int = 3000
    mixture_rounds: int = 5
    mixture_label_weight: float = 5.0  # in columns, so that most components are of one class
    mixture_independent_axes: int = 28  # more count as so many, when rows are assigned

    # Learning on
    proof: float = 10.0  # by which a chi-square must pass twice that of chance, to be a signal
    growth: float = 1.25  # at which a model that still holds all its rows is trained anew
    enough_rows: int = 300  # for each column: a fit on fewer can be outgrown
    outgrown: float = 2.0  # times the rows of that fit
    surprise_allowance: float = 0.15  # of the log loss that each row is forgiven
    surprise_limit: float = 30.0  # in log loss, summed over the rows


_constants: ContextVar[Constants] = ContextVar("pusu_constants", default=Constants())  # noqa: B039


def constants() -> Constants:
    return _constants.get()


@contextmanager
def varied(**changes: Any) -> Iterator[None]:
    """Train with other constants, as a benchmark does to measure what one is worth."""
    token = _constants.set(replace(constants(), **changes))
    try:
        yield
    finally:
        _constants.reset(token)
