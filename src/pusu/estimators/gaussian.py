"""The stand-in for scikit-learn's GaussianNB."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.classic import Gaussian
from pusu.core.family import Family
from pusu.core.fitted.priors import check_priors, prior_shares
from pusu.core.schema import Label
from pusu.core.settings import Settings, check_amount
from pusu.estimators.base import Scorer
from pusu.estimators.drop_in import DropIn, frozen
from pusu.kernels.arrays import Array, Floats


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianNB(DropIn):
    """A normal distribution for each feature in each class. NaN is missing.

    Parameters
    ----------
    priors : array of shape (classes,), optional
        Each class's prior, in place of its share of the rows.
    var_smoothing : float, default=1e-9
        The share of the largest feature's variance that is added to every variance.

    Attributes
    ----------
    theta_, var_ : ndarray of shape (classes, features)
        Each feature's mean and variance in each class.
    epsilon_ : float
        The amount that was added to every variance.
    class_count_, class_prior_ : ndarray of shape (classes,)
        The weight of each class's rows, and its prior.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    model_ : pusu.Model
        The fitted model, to explain, merge, save or export.

    Examples
    --------
    >>> GaussianNB().fit([[0], [2], [4], [6]], ["a", "a", "b", "b"]).theta_.tolist()
    [[1.0], [5.0]]
    """

    _sklearn_name = "GaussianNB"
    _densifies = True

    priors: Any = None
    var_smoothing: float = 1e-9

    def _plan(self, names: Sequence[str], classes: Sequence[Label]) -> tuple[Family, Settings]:
        family = Gaussian(names, var_smoothing=check_amount("var_smoothing", self.var_smoothing))
        priors: Any = "counted" if self.priors is None else check_priors(self.priors, classes)
        return family, Settings(classic=True, priors=priors)

    def _score(self, X: Any, scorer: Scorer) -> Array:
        batch = self._batch(X)
        scores = scorer(self._fitted, batch)
        # As in scikit-learn, float32 in both the fit and the rows gives float32.
        is_single = self._single_precision and batch.matrix(batch.block_names).dtype == np.float32
        if not (is_single and scores.dtype.kind == "f"):
            return scores
        with np.errstate(over="ignore"):
            return scores.astype(np.float32)

    def _scoring_attributes(self) -> dict[str, Any]:
        mean, variance, _ = self._family.normals(self._stats)
        # A constant column cancels with any variance but 0.
        return {"theta_": mean, "var_": np.where(variance > 0, variance, 1.0)}

    def _as_given(self, values: Floats) -> Floats:
        return frozen(values.astype(np.float32) if self._single_precision else values)

    @property
    def theta_(self) -> Floats:
        """Each feature's mean in each class."""
        return self._as_given(self._stats.mean)

    @property
    def var_(self) -> Floats:
        """Each feature's variance in each class, with `epsilon_` added."""
        return self._as_given(self._stats.variance() + self.epsilon_)

    @property
    def epsilon_(self) -> float:
        """The amount that was added to every variance."""
        return np.float64(self._family.shared_floor(self._stats))

    @property
    def class_prior_(self) -> Floats:
        """Each class's prior."""
        fitted = self._fitted
        return self._as_given(prior_shares(fitted.settings, fitted.classes, fitted.summary.weights))
