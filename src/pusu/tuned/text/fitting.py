"""One text column in a fit: its columns of left-out evidence, and the family for their weights."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.learner import LEFT_OUT_FOLDS
from pusu.core.text import Bag, Pairs, units_of
from pusu.kernels import loops, row_chunks
from pusu.kernels.arrays import Array, Codes, Floats, Indices, divide_or_zero, softmax, sums_at
from pusu.tuned.constants import constants
from pusu.tuned.examples import Examples
from pusu.tuned.text.counted import CountedText, LeftOutCounts
from pusu.tuned.text.family import SizeBias, WeightedTokens
from pusu.tuned.text.residuals import fit_residuals, rivals_of
from pusu.tuned.text.term import (
    TOKEN_KINDS,
    Residuals,
    TextProfile,
    count_evidence,
    damping,
    familiarity,
)

# The column of each kind of token in each band: it is either rare or common.
_GROUPS = 2 * np.arange(TOKEN_KINDS)[:, None] + np.array([0, 0, 1])
_LENGTH = 2 * TOKEN_KINDS
_RESIDUALS = _LENGTH + 1
TEXT_COLUMNS = _RESIDUALS + 1

_SCORES_AT_ONCE = 1 << 20  # texts times classes
_MOST_ROUNDS = 30  # of iterative proportional fitting
_SETTLED = 1e-3  # in log odds


class TextFit:
    """What a text gives to the fit of the weights, and what it makes of them.

    Parameters
    ----------
    text : CountedText
    bag : Bag
        The texts of the whole sample.
    everyone : Examples
        All the rows of the sample, on which the residuals are fitted.
    examples : Examples
        Those of them on which the weights are fitted.

    Attributes
    ----------
    evidence : array of shape (TEXT_COLUMNS, classes - 1, examples)
        The left-out evidence, less that for the first class. Each column needs a weight.
    """

    def __init__(self, text: CountedText, bag: Bag, everyone: Examples, examples: Examples) -> None:
        self.name = text.family.source.name
        self._text = text
        self._examples = examples
        self.evidence = np.empty(
            (TEXT_COLUMNS, examples.classes - 1, len(examples.rows)), np.float32
        )
        by_row = np.empty(bag.rows, np.int64)
        by_row[everyone.rows] = np.arange(len(everyone.rows))
        places = by_row[examples.rows]  # of the examples among everyone

        left_out = LeftOutCounts(text, bag)
        rivals, known = self._add_counts(left_out, everyone, places)
        self._residuals = fit_residuals(left_out, everyone, rivals, known)
        self.evidence[_RESIDUALS] = _relative(self._residuals.out_of_fold(places))

        self._filled = bag.filled[examples.rows]
        self._known_shares = divide_or_zero(known[places], bag.sizes[examples.rows])
        self._edges, self._by_length, by_example = _length_evidence(bag, examples)
        self.evidence[_LENGTH] = _relative(by_example)
        self.evidence[..., ~self._filled] = self._mean_evidence()[..., None]

    def _add_counts(
        self, left_out: LeftOutCounts, everyone: Examples, places: Indices
    ) -> tuple[Codes, Floats]:
        """Fill in the counts' columns. Return everyone's rivals and amounts of known tokens."""
        rivals = []
        known = []
        for some in row_chunks(len(everyone.rows), _SCORES_AT_ONCE // everyone.classes + 1):
            scores = left_out.of(everyone, some, _GROUPS)
            rivals.append(rivals_of(scores.evidence.sum(axis=0), everyone.codes[some]))
            known.append(scores.known)
            among = np.flatnonzero((places >= some.start) & (places < some.stop))
            for group, evidence in enumerate(scores.evidence):
                self.evidence[group][:, among] = _relative(evidence[places[among] - some.start])
        return np.concatenate(rivals, dtype=np.int32), np.concatenate(known)

    def _mean_evidence(self) -> Array:
        """Return the texts' mean evidence, with the classes weighted alike. A blank gets that.

        The offsets make up for that mean, so a blank with no evidence would distort them.
        """
        codes = self._examples.codes
        weights = self._examples.weights * self._filled
        shares = divide_or_zero(weights, sums_at(codes, weights, self._examples.classes)[codes])
        return self.evidence @ divide_or_zero(shares, shares.sum()).astype(np.float32)

    def family(self, weights: Floats, others: Floats) -> WeightedTokens:
        """Return the family for the columns' fitted `weights`.

        `others` is the examples' scores without this text, as classes by rows.
        """
        # A group that had no token in the sample may get some from an update.
        by_group = weights[:_LENGTH].copy()
        tested = self.evidence[:_LENGTH].any(axis=(1, 2))
        by_group[~tested] = by_group[tested].sum() / max(tested.sum(), 1)

        slopes, residuals = self._anchored(weights[_RESIDUALS])
        counts = self._text.counts
        return replace(
            self._text.family,
            weights=by_group[_GROUPS] + slopes,
            lengths=divide_or_zero(counts.totals, counts.documents),
            residuals=residuals,
            size_bias=_size_bias(self._text, by_group[_GROUPS] + slopes),
            profile=self._profile(weights[_LENGTH], others),
        )

    def _anchored(self, weight: float) -> tuple[Floats, Residuals]:
        """Split the weighted residuals into slope * the counts' evidence, and a remainder.

        That changes no score. But the counts' part follows whatever is learned or forgotten later.
        The slopes are kinds of token by bands. Each goes by the ratio of the two spreads between
        classes: least squares would give a new class too little.
        """
        family = self._text.family
        words = self._text.counts.vocabulary
        words = words.keeping((words.totals * family.unit >= family.bands[0]) & (weight > 0))
        counts = words.counts.scaled(family.unit)
        keys = self._residuals.bag.keys
        order = np.argsort(keys)
        places = np.append(order, -1)[loops.find_keys(keys[order], words.keys)]
        evidence, fitted = count_evidence(counts, self._text.pseudo).aligned(
            self._residuals.on_all.take(places).scaled(weight)
        )

        totals = counts.token_sums()
        bands = np.searchsorted(family.bands, totals, "right")
        cells = np.ravel_multi_index((units_of(words.keys), bands), _GROUPS.shape)
        uses = (totals - 1) * (places >= 0)  # how often the token is known to a left-out text
        of_residuals = sums_at(cells, uses * _spread(fitted), _GROUPS.size)
        of_counts = sums_at(cells, uses * _spread(evidence), _GROUPS.size)
        slopes = constants().text.slope_gain * np.sqrt(divide_or_zero(of_residuals, of_counts))
        remainder = fitted.values - evidence.scaled(slopes[cells]).values
        # They were fitted in single precision, and so take half the room in a file.
        table = fitted.holding(remainder.astype(np.float32).astype(np.float64))
        residuals = Residuals(words.keys, table, words.totals, np.ones(table.width, bool))
        return slopes.reshape(_GROUPS.shape), residuals

    def _profile(self, length_weight: float, others: Floats) -> TextProfile:
        """Return what a text's length says, and what a blank or an unfamiliar text does."""
        examples = self._examples
        shares = self._known_shares[self._filled]
        low = np.quantile(shares, constants().text.unfamiliar_quantile) if len(shares) else 0.0
        bounds = low * np.array(constants().text.unfamiliar_fractions) + [0, 1e-9]
        is_unfamiliar = self._filled * (1 - familiarity(self._known_shares, bounds))

        weights = examples.balanced_weights
        prior = weights * (constants().text.prior_rows * examples.classes / weights.sum())
        neutral = _calibrating_shift(others.T, prior, examples)
        unfamiliar = _calibrating_shift(others.T, prior + weights * is_unfamiliar, examples)
        blank = _calibrating_shift(others.T, prior + weights * ~self._filled, examples)
        # Each table sums to 0 over the classes, so that the 0 of a later class is their mean.
        by_length = length_weight * (self._by_length - self._by_length.mean(axis=1, keepdims=True))
        return TextProfile(
            self._edges, by_length, neutral, bounds, unfamiliar - neutral, blank - neutral
        )


def _relative(scores: Floats) -> Floats:
    """Turn rows by classes into classes by rows, less the first class, which is dropped."""
    return (scores[:, 1:] - scores[:, :1]).T


def _spread(table: Pairs) -> Floats:
    """Return each token's variance over all the classes."""
    means = table.token_sums() / table.width
    squares = table.holding(table.values**2).token_sums() / table.width
    return np.maximum(squares - means**2, 0)


def _size_bias(text: CountedText, weights: Floats) -> SizeBias:
    """Describe the average text by its tokens' left-out counts, in steps of a factor of √2."""
    unit = text.family.unit
    words = text.counts.vocabulary
    totals = words.totals * unit
    known = totals >= text.family.bands[0]
    occurrences = totals[known]
    others = occurrences - 1
    bands = np.searchsorted(text.family.bands, others, "right")
    token_weights = weights[units_of(words.keys[known]), bands]

    half_octaves = np.round(2 * np.log2(others))
    _, steps = np.unique(half_octaves, return_inverse=True)
    mean_counts = np.bincount(steps, occurrences * others) / np.bincount(steps, occurrences)
    texts = max(text.counts.documents.sum() * unit, 1)
    in_a_text = sums_at(steps, occurrences * token_weights, len(mean_counts)) / texts
    bias = SizeBias(
        rates=mean_counts / max(totals.sum(), 1),
        weights=constants().text.size_bias_share * in_a_text * damping(occurrences.sum() / texts),
        at_fit=np.zeros(len(text.pseudo)),
    )
    at_fit = bias.expected(text.counts.totals * unit, text.pseudo)
    return replace(bias, at_fit=at_fit - at_fit.mean())


def _length_evidence(bag: Bag, examples: Examples) -> tuple[Floats, Floats, Floats]:
    """Return the edges of bins of length, their evidence, and each example's without its fold."""
    lengths = bag.lengths[examples.rows].astype(np.float64)
    filled = bag.filled[examples.rows]
    step = filled.sum() // constants().text.length_bins + 1
    edges = np.unique(np.sort(lengths[filled])[step::step])
    bins = np.searchsorted(edges, lengths, "right")
    folds = np.arange(len(bins)) % LEFT_OUT_FOLDS if examples.folds is None else examples.folds
    counts = np.zeros((LEFT_OUT_FOLDS, len(edges) + 1, examples.classes))
    np.add.at(counts, (folds, bins, examples.codes), examples.weights * filled)

    def log_rates(counts: Floats) -> Floats:
        smoothed = counts + np.exp(examples.log_shares)
        return np.log(smoothed / smoothed.sum(axis=-2, keepdims=True))

    whole = counts.sum(axis=0)
    return edges, log_rates(whole), log_rates(whole - counts)[folds, bins]


def _calibrating_shift(scores: Floats, weights: Floats, examples: Examples) -> Floats:
    """Return what to add to the scores so that each class is predicted as often as it occurs."""
    observed = sums_at(examples.codes, weights, examples.classes)
    shift = np.zeros(examples.classes)
    for _ in range(_MOST_ROUNDS):
        ratios = divide_or_zero(observed, weights @ softmax(scores + shift))
        step = np.log(np.where(ratios > 0, ratios, 1))
        shift += step
        if np.abs(step).max() < _SETTLED:
            break
    return shift - shift.mean()
