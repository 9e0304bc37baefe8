"""A kernel density: a small normal curve on each value, with Scott's bandwidth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from pusu.classic.distribution import DerivationStep, Estimates, Ordered, alpha_of, figure
from pusu.classic.gaussian import borrowing_notices, check_moments, fit_normals, normal_tails
from pusu.core.batch import Batch, Labels
from pusu.core.family import Variances
from pusu.core.grids import Bins
from pusu.core.marginals import Fence, Marginal, Ranges
from pusu.core.records import record
from pusu.core.schema import Label, Schema
from pusu.core.settings import Settings
from pusu.core.stats import Histogram
from pusu.core.terms import Curve
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, divide_or_zero, log_sum_exp

_KNOTS_PER_BANDWIDTH = 12  # or up to twice as many; the log density is then right to 0.001
_MOST_KNOTS = 2000  # for one class
_TAIL = 5 * 1.1 ** np.arange(1, 40)  # in bandwidths


def _snapped(values: Floats, spacing: Floats | float) -> Floats:
    """Round to multiples of a power of two, so that classes come to share their knots."""
    step = 2.0 ** np.floor(np.log2(spacing))
    return np.round(values / step) * step


def _knots(centres: Floats, bandwidth: float) -> Floats:
    """Return where to tabulate a log density: evenly over the values, and ever wider beyond."""
    low = centres[0]
    high = centres[-1]
    spacing = max(bandwidth / _KNOTS_PER_BANDWIDTH, (high - low) / _MOST_KNOTS)
    body = np.linspace(low - 5 * bandwidth, high + 5 * bandwidth, 3 * _MOST_KNOTS)
    distances = bandwidth * _TAIL
    below = _snapped(low - distances, distances / 10)
    above = _snapped(high + distances, distances / 10)
    return np.concatenate([_snapped(body, spacing), below, above])


def _log_density(knots: Floats, centres: Floats, shares: Floats, bandwidth: float) -> Floats:
    # Centres far closer together than the bandwidth act as one, at their mean.
    _, groups = np.unique(np.floor((centres - centres[0]) * 32 / bandwidth), return_inverse=True)
    weights = np.bincount(groups, shares)
    means = centres[0] + np.bincount(groups, shares * (centres - centres[0])) / weights
    heights = [
        log_sum_exp(np.log(weights) - 0.5 * ((knots[rows, None] - means) / bandwidth) ** 2)
        for rows in row_chunks(len(knots), (1 << 18) // len(means))
    ]
    return np.concatenate(heights)[:, 0] - np.log(bandwidth * np.sqrt(2 * np.pi))


@record("kernel_density")
class KernelDensity(Ordered):
    label: ClassVar[str] = "kernel"
    alone: ClassVar[bool] = True

    alpha: float | Floats

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        return cls(names, alpha_of(names, schema, settings))

    def summarize(self, batch: Batch, labels: Labels) -> Histogram:
        histogram = Histogram.of(batch.number(self.names[0]), labels)
        check_moments(histogram.moments, batch, self.names)
        return histogram

    def _bandwidths(self, stats: Histogram) -> Floats:
        rows = stats.moments.weight[:, 0]
        rows = np.maximum(np.where(rows > 0, rows, rows.sum()), 1)
        variance = fit_normals(stats.moments, ddof=1, alpha=self.alpha).variance
        return np.sqrt(variance[:, 0]) * rows**-0.2

    def _mixtures(self, stats: Histogram) -> list[tuple[Floats, Floats, float]]:
        """Return each class's centres, their shares, and its bandwidth."""
        counts = np.where(stats.counts.any(axis=0), stats.counts, stats.counts.sum(axis=1)[:, None])
        shares = divide_or_zero(counts, counts.sum(axis=0))
        return [
            (stats.centres[share > 0], share[share > 0], bandwidth)
            for share, bandwidth in zip(shares.T, self._bandwidths(stats), strict=True)
        ]

    def estimate(self, stats: Histogram) -> Curve:
        mixtures = self._mixtures(stats)
        if not all(bandwidth for _, _, bandwidth in mixtures):  # a constant column
            return Curve(self.names[0], np.array([0.0, 1.0]), np.zeros((2, len(mixtures))))
        knots = np.unique(np.concatenate([_knots(at, width) for at, _, width in mixtures]))
        heights = np.column_stack([_log_density(knots, *mixture) for mixture in mixtures])
        return Curve(self.names[0], knots, heights)

    def variances(self, stats: Histogram, term: Curve) -> Variances:
        """A density f rests on m = 2√π n h f rows, and its log has a variance of 1 / m.

        Where m is below 1, the fall of the log density since then is itself in doubt. The
        smoothing also biases it, by h² f'' / 2f, which is taken from a normal curve.
        """
        rows = np.maximum(stats.moments.weight[:, 0], 1)
        bandwidths = self._bandwidths(stats)
        if not bandwidths.all():  # a constant column says nothing
            return lambda batch: np.zeros((batch.rows, len(rows)))
        log_rows = term.heights + np.log(2 * np.sqrt(np.pi) * rows * bandwidths)
        at_knots = np.exp(-log_rows.clip(0)) + log_rows.clip(max=0) ** 2
        mean, variance, _ = fit_normals(stats.moments, ddof=1, alpha=self.alpha)
        z_squared = (term.knots[:, None] - mean.T) ** 2 / variance.T
        at_knots += (bandwidths**2 / variance.T * (z_squared - 1) / 2) ** 2
        curve = Curve(term.name, term.knots, at_knots)

        def of_rows(batch: Batch) -> Floats:
            # Past the knots the log density is straight, so its square is needed, and no line.
            variances = curve.evidence(batch, exact=True)[:, 0]
            values = batch.number(term.name)
            variances[(values < term.knots[0]) | (values > term.knots[-1])] = np.inf
            return variances

        return of_rows

    def marginals(self, stats: Histogram) -> Iterator[Marginal]:
        (name,) = self.names
        overall = stats.moments.overall()
        fence = Fence.of_moments(overall.mean[0], overall.variance()[0])
        axis = Bins(name, stats.centres[:-1] / 2 + stats.centres[1:] / 2)
        counts = np.zeros((axis.size, stats.counts.shape[1]))
        counts[: len(stats.counts)] = stats.counts
        yield Ranges(name, fence, axis, counts)

    def notices(self, stats: Histogram, classes: Sequence[Label]) -> list[str]:
        return borrowing_notices(fit_normals(stats.moments, 0).borrowed, self.names, classes)

    def working(self, stats: Histogram, part: int, value: float) -> list[DerivationStep]:
        return [
            DerivationStep(
                f"kernel density of {figure(rows)} values, bandwidth {figure(bandwidth)}"
            )
            for rows, bandwidth in zip(stats.counts.sum(0), self._bandwidths(stats), strict=True)
        ]

    def estimates(self, stats: Histogram, part: int) -> Estimates:
        return Estimates.of_parameters(rows=stats.counts.sum(0), bandwidth=self._bandwidths(stats))

    def count_between(self, stats: Histogram, low: float, high: float) -> Floats | None:
        inside = (low <= stats.centres) & (stats.centres <= high)
        return None if stats.dropped else stats.counts[inside].sum(axis=0)

    def tails(self, stats: Histogram, part: int, values: Floats) -> tuple[Floats, Floats]:
        # A matrix product rounds each row differently, and so would give one point a probability.
        by_class = [
            np.multiply(normal_tails(centres, np.array(width), values[:, None]), shares).sum(2)
            for centres, shares, width in self._mixtures(stats)
        ]
        below, above = np.stack(by_class, axis=2)
        return below, above

    def cuts(self, stats: Histogram, part: int) -> Floats:
        reach = 2 * self._bandwidths(stats).max()
        centres = stats.centres
        if not len(centres):
            return centres
        return np.unique(np.linspace(centres[0] - reach, centres[-1] + reach, 65))
