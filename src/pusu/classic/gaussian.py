"""The normal distribution."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pusu.classic.distribution import DerivationStep, Estimates, Ordered, alpha_at, alpha_of, figure
from pusu.core.batch import Batch, Labels
from pusu.core.family import Variances
from pusu.core.marginals import Fence, Marginal, Spread
from pusu.core.records import record
from pusu.core.schema import Label, Schema
from pusu.core.settings import Settings
from pusu.core.stats import Moments
from pusu.core.terms import Quadratic
from pusu.core.terms.quadratic import read_values
from pusu.kernels.arrays import Flags, Floats, divide_or_zero

_FLOOR = 1e-9  # of a column's variance: the least for a class in which it does not vary


class Normals(NamedTuple):
    """Classes by columns. The variance is zero only where a whole column is constant."""

    mean: Floats
    variance: Floats
    borrowed: Flags


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _smoothed_variance(moments: Moments, variance: Floats, alpha: float | Floats) -> Floats:
    """Return the variance of a constant class, had `alpha` more of its rows strayed by one step.

    The step is E[(x - mean)²] / |E[x - mean]| over the whole column, which is 1 in a column of 0
    and 1. A constant class is never taken to vary more than a class that does vary.
    """
    overall = moments.overall()
    spread = overall.variance()
    gap = np.abs(overall.mean - moments.mean)
    step = spread / gap + gap
    least = np.where((variance > 0) & (moments.weight > 0), variance, np.inf).min(axis=0)
    smoothed = step**2 * alpha / (moments.weight + alpha)
    return np.fmax(np.minimum(smoothed, np.where(least < np.inf, least, spread)), _FLOOR * spread)


def fit_normals(
    moments: Moments, ddof: float, alpha: float | Floats = 0.0, shared_floor: float | None = None
) -> Normals:
    """Estimate each class's mean and variance. `shared_floor` is added to every variance."""
    overall = moments.overall()
    spread = overall.variance()
    variance = moments.variance(ddof)
    # A class with one value has no variance of its own, and borrows the pooled one.
    lone = (moments.weight > 0) & (variance == 0) & (moments.weight <= max(ddof, 1))
    if shared_floor is None:
        freedom = np.where(lone, 0, moments.freedom(ddof))
        pooled = divide_or_zero((variance * freedom).sum(axis=0), freedom.sum(axis=0))
        variance = np.where(lone, np.where(pooled > 0, pooled, spread), variance)
    # A class that never holds a value is taken to be like the rest.
    mean = np.where(moments.weight > 0, moments.mean, overall.mean)
    variance = np.where(moments.weight > 0, variance, spread) + (shared_floor or 0)
    if not variance.all():
        variance = np.where(variance > 0, variance, _smoothed_variance(moments, variance, alpha))
    return Normals(mean, variance, lone & (spread > 0) & (shared_floor is None))


def check_moments(moments: Moments, batch: Batch, names: Sequence[str]) -> Moments:
    if not np.isfinite(moments.overall().squares).all():
        if np.isinf(batch.dense(names)).any():
            batch.refuse_infinity(names)
        rule = "its square is too large for a variance. Rescale the column."
        batch.refuse(names, lambda values: np.abs(values) == np.nanmax(np.abs(values)), rule)
    return moments


def borrowing_notices(borrowed: Flags, names: Sequence[str], classes: Sequence[Label]) -> list[str]:
    if not borrowed.any():
        return []
    code, part = np.argwhere(borrowed)[0]
    others = " So do other classes or columns." if borrowed.sum() > 1 else ""
    return [
        f"The class {classes[code]!r} has only one row with a value of {names[part]!r}, "
        f"so it borrows the pooled variance of the other classes.{others}"
    ]


def normal_tails(mean: Floats, deviation: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return P(x <= value) and P(x > value). With no deviation, x is always the mean."""
    from scipy.special import ndtr

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        away = np.nan_to_num((values - mean) / deviation, nan=np.inf)
    return ndtr(away), ndtr(-away)


@record("gaussian")
class Gaussian(Ordered):
    label: ClassVar[str] = "gaussian"
    dense: ClassVar[bool] = True
    log: ClassVar[bool] = False

    ddof: float = 0.0
    var_smoothing: float | None = None  # scikit-learn's floor, a share of the widest variance
    alpha: float | Floats = field(default=0.0, compare=False)  # merging compares the settings'

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        return cls(names, settings.ddof, alpha=alpha_of(names, schema, settings))

    def summarize(self, batch: Batch, labels: Labels) -> Moments:
        moments = Moments.of(read_values(batch, self.names, self.log), labels)
        return check_moments(moments, batch, self.names)

    def shared_floor(self, stats: Moments) -> float | None:
        if self.var_smoothing is None:
            return None
        return self.var_smoothing * float(stats.overall().variance().max())

    def normals(self, stats: Moments) -> Normals:
        return fit_normals(stats, self.ddof, self.alpha, self.shared_floor(stats))

    def estimate(self, stats: Moments) -> Quadratic:
        mean, variance, _ = self.normals(stats)
        # A constant column tells no class from another, so its factor is 1.
        offset = -0.5 * np.log(np.where(variance > 0, 2 * np.pi * variance, 1))
        scale = divide_or_zero(np.sqrt(0.5), np.sqrt(variance))
        return Quadratic(self.names, mean, scale, offset, self.log)

    def variances(self, stats: Moments, term: Quadratic) -> Variances:
        """The mean adds z² / n, and the variance (z² - 1)² / 2n, which is (z⁴ + 1) / 2n in all."""
        per_row = (term.scale > 0) / (2 * np.maximum(stats.weight, 1))

        def of_rows(batch: Batch) -> Floats:
            values = np.array(read_values(batch, self.names, self.log).T, np.float64, order="C")
            is_blank = np.isnan(values)
            has_blanks = is_blank.any()
            variances = per_row @ ~is_blank if has_blanks else per_row.sum(axis=1, keepdims=True)
            variances = variances * np.ones(batch.rows)
            powers = np.empty_like(values)
            for at, (mean, scale) in enumerate(zip(term.mean, term.scale, strict=True)):
                np.subtract(values, mean[:, None], out=powers)
                powers *= scale[:, None]  # z / √2
                if has_blanks:
                    powers[is_blank] = 0
                powers *= powers
                variances[at] += np.einsum("c,cr,cr->r", 4 * per_row[at], powers, powers)
            return variances.T

        return of_rows

    def marginals(self, stats: Moments) -> Iterator[Marginal]:
        overall = stats.overall()
        transform = np.log if self.log else np.asarray
        for part, variance in enumerate(overall.variance().tolist()):
            fence = Fence.of_moments(overall.mean[part], variance, self.log)
            present = stats.weight[:, part]
            yield Spread(self.names[part], fence, present, stats.mean[:, part], variance, transform)

    def notices(self, stats: Moments, classes: Sequence[Label]) -> list[str]:
        if self.var_smoothing is not None:
            return []
        return borrowing_notices(self.normals(stats).borrowed, self.names, classes)

    def _normal(self, stats: Moments, part: int) -> tuple[Floats, Floats]:
        """Return each class's mean and standard deviation in one column."""
        family = self
        if self.var_smoothing is None:  # then no other column matters
            family = replace(self, alpha=alpha_at(self.alpha, part))
            stats = stats.take_columns(np.array([part]))
            part = 0
        mean, variance, _ = family.normals(stats)
        return mean[:, part], np.sqrt(variance[:, part])

    def working(self, stats: Moments, part: int, value: float) -> list[DerivationStep]:
        name = "lognormal density, log mean" if self.log else "normal density, mean"
        return [
            DerivationStep(
                f"{name} {figure(mean)}, sd {figure(deviation)}" if deviation else "constant"
            )
            for mean, deviation in zip(*self._normal(stats, part), strict=True)
        ]

    def estimates(self, stats: Moments, part: int) -> Estimates:
        names = ("log_mean", "log_sd") if self.log else ("mean", "sd")
        return Estimates(names, np.array(self._normal(stats, part)))

    def tails(self, stats: Moments, part: int, values: Floats) -> tuple[Floats, Floats]:
        return normal_tails(*self._normal(stats, part), values[:, None])

    def cuts(self, stats: Moments, part: int) -> Floats:
        mean, deviation = self._normal(stats, part)
        return np.unique(np.linspace(min(mean - 3 * deviation), max(mean + 3 * deviation), 65))
