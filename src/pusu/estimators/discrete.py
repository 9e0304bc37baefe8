"""The stand-ins for scikit-learn's classes over counts and categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from pusu.classic import Bernoulli, CodedCategorical, Complement, Multinomial
from pusu.core.family import Family
from pusu.core.fitted.priors import check_priors, prior_shares
from pusu.core.schema import Label
from pusu.core.settings import Settings, check_alpha, check_amount
from pusu.core.terms import Counting
from pusu.errors import DataError, DataTypeError, notify
from pusu.estimators.drop_in import DropIn, frozen
from pusu.kernels.arrays import Floats, Indices, log_or_minus_infinity

_LEAST_ALPHA = 1e-10


def _check_switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise DataTypeError(f"The {name!r} parameter must be True or False, not {value!r}.")
    return bool(value)


@dataclass(eq=False, repr=False, kw_only=True)
class Discrete(DropIn):
    _positive_only: ClassVar[bool] = True

    alpha: Any = 1.0
    force_alpha: bool = True
    fit_prior: bool = True
    class_prior: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.positive_only = self._positive_only
        return tags

    def _distribution(self, names: Sequence[str], alpha: float | Floats) -> Family:
        raise NotImplementedError

    def _settings(self, classes: Sequence[Label]) -> Settings:
        priors: Any = "counted" if _check_switch("fit_prior", self.fit_prior) else "uniform"
        if self.class_prior is not None:
            priors = check_priors(self.class_prior, classes, whole=False)
        return Settings(classic=True, priors=priors)

    def _plan(self, names: Sequence[str], classes: Sequence[Label]) -> tuple[Family, Settings]:
        alpha = Settings(alpha=check_alpha(self.alpha)).alpha_for(names, names)
        if not _check_switch("force_alpha", self.force_alpha) and np.min(alpha) < _LEAST_ALPHA:
            notify(
                f"alpha too small will result in numeric errors, setting alpha = "
                f"{_LEAST_ALPHA:.1e}. Use `force_alpha=True` to keep alpha unchanged."
            )
            alpha = check_alpha(np.maximum(alpha, _LEAST_ALPHA))
        return self._distribution(names, alpha), replace(self._settings(classes), alpha=alpha)

    @property
    def class_log_prior_(self) -> Floats:
        """The log of each class's prior."""
        fitted = self._fitted
        settings = fitted.settings
        if settings.priors == "ignored":  # it is still told what the prior would be
            settings = Discrete._settings(self, fitted.classes)
        shares = prior_shares(settings, fitted.classes, fitted.summary.weights)
        return frozen(log_or_minus_infinity(shares))


class Summed(Discrete):
    """The three classes whose statistics are sums by class."""

    def _scoring_attributes(self) -> dict[str, Any]:
        if self._term.veto is not None:
            raise DataError(
                "With alpha=0 this model has a probability of 0, which scikit-learn turns into "
                "NaN. Fit again with an alpha above 0, such as 1e-10."
            )
        return {}

    @property
    def feature_count_(self) -> Floats:
        """Each feature's weighted sum in each class."""
        return frozen(self._stats.sums)


@dataclass(eq=False, repr=False, kw_only=True)
class MultinomialNB(Summed):
    """Naive Bayes for counts, such as of words.

    Parameters
    ----------
    alpha : float or array of shape (features,), default=1.0
        Added to each count; 0 turns smoothing off.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that.
    fit_prior : bool, default=True
        If False, the prior is uniform.
    class_prior : array of shape (classes,), optional
        Each class's prior, in place of its share of the rows.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarray of shape (classes, features)
        Each feature's count in each class, and the log of its smoothed share there.
    class_count_, class_log_prior_ : ndarray of shape (classes,)
        The weight of each class's rows, and the log of its prior.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    model_ : pusu.Model
        The fitted model, to explain, merge, save or export.
    """

    _sklearn_name = "MultinomialNB"
    _allows_nan = False

    def _distribution(self, names: Sequence[str], alpha: float | Floats) -> Family:
        return Multinomial(names, Counting(self._sklearn_name, allows_missing=False), alpha)

    @property
    def feature_log_prob_(self) -> Floats:
        """The log of each feature's smoothed share of each class's counts."""
        term = self._term
        return frozen(self._family.log_shares(self._stats.sums) if term.veto else term.slope.values)


@dataclass(eq=False, repr=False, kw_only=True)
class ComplementNB(Summed):
    """Naive Bayes for counts with uneven classes: a class is scored by how badly the others fit.

    Parameters
    ----------
    alpha : float or array of shape (features,), default=1.0
        Added to each count; 0 turns smoothing off.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that.
    fit_prior : bool, default=True
        If False, `class_log_prior_` is uniform. Predictions do not change.
    class_prior : array of shape (classes,), optional
        Ignored, with a warning: the method uses no prior.
    norm : bool, default=False
        Whether each class's weights are scaled to sum to 1.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarray of shape (classes, features)
        Each feature's count in each class, and its weight for that class.
    feature_all_ : ndarray of shape (features,)
        Each feature's count in all classes.
    class_count_, class_log_prior_ : ndarray of shape (classes,)
        The weight of each class's rows, and the log of its prior.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    model_ : pusu.Model
        The fitted model, to explain, merge, save or export.
    """

    _sklearn_name = "ComplementNB"
    _allows_nan = False

    norm: bool = False

    def _settings(self, classes: Sequence[Label]) -> Settings:
        settings = super()._settings(classes)
        if self.class_prior is not None:
            notify("ComplementNB ignores class_prior: the method uses no prior.")
        return replace(settings, priors="ignored")

    def _distribution(self, names: Sequence[str], alpha: float | Floats) -> Family:
        counting = Counting(self._sklearn_name, allows_missing=False)
        return Complement(names, counting, alpha, _check_switch("norm", self.norm))

    @property
    def feature_all_(self) -> Floats:
        """Each feature's count in all classes."""
        return frozen(self._stats.sums.sum(axis=0))

    @property
    def feature_log_prob_(self) -> Floats:
        """Each feature's weight for each class."""
        return frozen(self._term.slope.values)


@dataclass(eq=False, repr=False, kw_only=True)
class BernoulliNB(Summed):
    """Naive Bayes for features that are present or absent. NaN is missing.

    Parameters
    ----------
    alpha : float or array of shape (features,), default=1.0
        Added to each count; 0 turns smoothing off.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that.
    binarize : float or None, default=0.0
        A value above it is present. With None, the values must be from 0 to 1 already.
    fit_prior : bool, default=True
        If False, the prior is uniform.
    class_prior : array of shape (classes,), optional
        Each class's prior, in place of its share of the rows.

    Attributes
    ----------
    feature_count_, feature_log_prob_ : ndarray of shape (classes, features)
        How often each feature is present in each class, and the log of that probability.
    class_count_, class_log_prior_ : ndarray of shape (classes,)
        The weight of each class's rows, and the log of its prior.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    model_ : pusu.Model
        The fitted model, to explain, merge, save or export.
    """

    _sklearn_name = "BernoulliNB"
    _positive_only = False

    binarize: float | None = 0.0

    def _distribution(self, names: Sequence[str], alpha: float | Floats) -> Family:
        threshold = None if self.binarize is None else check_amount("binarize", self.binarize)
        counting = Counting(self._sklearn_name, threshold, allows_negative=threshold is not None)
        return Bernoulli(names, counting, alpha)

    def _scoring_attributes(self) -> dict[str, Any]:
        # `binarize` may have been set anew since the fit.
        return super()._scoring_attributes() | {"binarize": self._family.counting.threshold}

    @property
    def feature_log_prob_(self) -> Floats:
        """The log of the probability that each feature is present in each class."""
        return frozen(self._family.log_share(self._stats, self._stats.sums))


@dataclass(eq=False, repr=False, kw_only=True)
class CategoricalNB(Discrete):
    """Naive Bayes for categories that are numbered from 0. NaN or an unseen code is left out.

    Parameters
    ----------
    alpha : float or array of shape (features,), default=1.0
        Added to each count; 0 turns smoothing off.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that.
    fit_prior : bool, default=True
        If False, the prior is uniform.
    class_prior : array of shape (classes,), optional
        Each class's prior, in place of its share of the rows.
    min_categories : int or array of shape (features,), optional
        The fewest categories that each feature is taken to have.

    Attributes
    ----------
    category_count_, feature_log_prob_ : list of ndarray of shape (classes, categories)
        For each feature, its categories' counts in each class, and their log probabilities.
    n_categories_ : ndarray of shape (features,)
        How many categories each feature has.
    class_count_, class_log_prior_ : ndarray of shape (classes,)
        The weight of each class's rows, and the log of its prior.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    model_ : pusu.Model
        The fitted model, to explain, merge, save or export.
    """

    _sklearn_name = "CategoricalNB"
    _densifies = True

    min_categories: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def _distribution(self, names: Sequence[str], alpha: float | Floats) -> Family:
        least = np.array(0 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu":
            raise DataError(
                f"'min_categories' should have integral type. Got {least.dtype} instead."
            )
        if least.shape not in ((), (1,), (len(names),)):
            raise DataError(
                f"'min_categories' should have shape ({len(names)},) when an array-like is "
                f"provided. Got {least.shape} instead."
            )
        if self.min_categories is not None and not least.shape and least < 1:
            raise DataError(f"The 'min_categories' parameter must be 1 or more, not {least}.")
        return CodedCategorical(names, alpha, np.full(len(names), least, np.int64))

    def _by_feature(self, table: Floats) -> list[Floats]:
        return [frozen(part.T) for part in np.split(table[:-1], self._term.layout.starts[1:-1])]

    @property
    def n_categories_(self) -> Indices:
        """How many categories each feature has."""
        return frozen(self._family.layout_of(self._stats).sizes)

    @property
    def category_count_(self) -> list[Floats]:
        """For each feature, each category's count in each class."""
        return self._by_feature(self._stats.on(self._family.layout_of(self._stats)))

    @property
    def feature_log_prob_(self) -> list[Floats]:
        """For each feature, the log of each category's probability in each class."""
        return self._by_feature(self._term.table)
