"""What all seven estimators share. Each is a dataclass whose fields are its parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from pusu.core.batch import Batch, Coded
from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.kernels.arrays import Array, Floats
from pusu.model import Model
from pusu.preprocessing import as_labels, check_labels

Scorer = Callable[[Fitted, Batch], Array]


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    model_: Model
    n_features_in_: int

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.model_._fitted

    @property
    def classes_(self) -> Array:
        """The sorted labels. Probabilities come in this order."""
        return self._fitted.labels

    def _score(self, X: Any, scorer: Scorer) -> Array:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        raise NotImplementedError

    def _partial_fit(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows, in place of any that were learnt before.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, features)
            The rows. `NaiveBayes` and `ClassicNB` take columns of any kind in a pandas, Polars,
            Arrow or Dask frame, or a list of texts.
        y : array of shape (rows,)
            The labels. `NaiveBayes` and `ClassicNB` leave out a row that has none, with a notice.
        sample_weight : array of shape (rows,), optional
            How many times each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        with self._all_or_nothing():
            self._fit(X, y, sample_weight)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add these rows to those already learnt, in bounded memory.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array of shape (classes,), optional
            Every label that may occur. The classes of `pusu.naive_bayes` need it in the first
            call. Without it, `NaiveBayes` and `ClassicNB` take a new label for a new class.

        Returns
        -------
        self
            The fitted estimator.
        """
        with self._all_or_nothing():
            self._partial_fit(X, y, classes, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, features)
            Rows of the kind that `fit` was given.

        Returns
        -------
        ndarray of shape (rows,)
            Labels from `classes_`.
        """
        return self.classes_[self._score(X, Fitted.most_probable)]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability for each row.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, features)
            Rows of the kind that `fit` was given.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return self._score(X, Fitted.probabilities)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the log of each class's probability, exact even where that underflows.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, features)
            Rows of the kind that `fit` was given.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return self._score(X, Fitted.log_probabilities)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the estimator's attributes back if the block fails."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise


class Classic(Estimator):
    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Return the log of each class's prior times its likelihood.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (rows, features)
            Rows of the kind that `fit` was given.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes_`.
        """
        return self._score(X, Fitted.log_joint)


def read_labels(y: Any) -> tuple[Coded, np.dtype[Any], str | None]:
    labels = as_labels(y)
    if len(getattr(y, "shape", ())) == 2 or (isinstance(y, list) and y and np.ndim(y[0])):
        column_or_1d(np.zeros((1, 1)), warn=True)  # for scikit-learn's own warning
    return labels


def read_classes(classes: Any, earlier: Sequence[Label] | None) -> tuple[Label, ...]:
    declared = as_labels(list(classes) if isinstance(classes, set) else classes)[0].values
    check_labels(declared, "classes")
    if earlier is not None and sorted(declared) != list(earlier):
        raise DataError(
            f"`classes={classes!r}` is not the same as on last call to partial_fit, "
            f"was: {list(earlier)!r}"
        )
    return tuple(sorted(declared))


def check_declared(labels: Coded, classes: Sequence[Label]) -> None:
    known = set(classes)
    if strangers := [label for label in labels.values if label not in known]:
        raise DataError(
            f"The target label(s) {listed(strangers)} in y do not exist in the initial classes "
            f"{listed(classes, 20)}."
        )
