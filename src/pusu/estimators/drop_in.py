"""What the stand-ins for scikit-learn's classes share: one family over a numeric matrix."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import sklearn.naive_bayes
from sklearn.utils.validation import check_array, validate_data

from pusu.core.batch import Batch, Coded, Labels
from pusu.core.family import Family, Summary
from pusu.core.fitted import Fitted
from pusu.core.schema import Column, Label, Positions, Schema
from pusu.core.settings import Settings
from pusu.errors import DataError, DataTypeError
from pusu.estimators.base import Classic, Scorer, check_declared, read_classes, read_labels
from pusu.kernels import as_csr
from pusu.kernels.arrays import Array, Floats, Matrix, is_sparse
from pusu.model import Model
from pusu.preprocessing import as_weights, check_labels
from pusu.training import Trained
from pusu.training.data import check_length


def frozen(values: Array) -> Array:
    """Return a read-only view, so that writing to a fitted attribute cannot seem to work."""
    view = values.view()
    view.flags.writeable = False
    return view


class DropIn(Classic):
    _sklearn_name: ClassVar[str]  # the name of scikit-learn's class
    _allows_nan: ClassVar[bool] = True
    _densifies: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._allows_nan
        return tags

    def _plan(self, names: Sequence[str], classes: Sequence[Label]) -> tuple[Family, Settings]:
        """Check the parameters, and return the family and the settings that they ask for."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._learn(X, y, sample_weight, None, None)

    def _partial_fit(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> None:
        if self.__sklearn_is_fitted__():
            if classes is not None:
                read_classes(classes, self._fitted.classes)  # they must be the same again
            self._learn(X, y, sample_weight, self._fitted.classes, self._fitted)
        elif classes is None:
            raise DataError("classes must be passed on the first call to partial_fit.")
        else:
            self._learn(X, y, sample_weight, read_classes(classes, None), None)

    def to_sklearn(self) -> Any:
        """Return a fitted copy as scikit-learn's class, for converters that insist on that.

        The copy gives the same probabilities for rows that scikit-learn accepts. Like any of
        scikit-learn's, it refuses NaN and unseen categories.

        Returns
        -------
        estimator
            Of the class with the same name in `sklearn.naive_bayes`.

        Raises
        ------
        DataError
            If scikit-learn would score this model wrongly: a class has no rows, or `alpha=0` has
            left a probability of 0 in `MultinomialNB` or `BernoulliNB`.
        """
        fitted = self._fitted
        if not self.class_count_.all():
            raise DataError(
                f"The class {fitted.classes[self.class_count_.argmin()]!r} has no rows, and "
                "scikit-learn may still predict it. Learn rows of it, or fit again without it."
            )
        copy = getattr(sklearn.naive_bayes, self._sklearn_name)()
        names = [name for name in dir(self) if name.endswith("_") and not name.startswith("_")]
        state = {name: getattr(self, name) for name in [*copy.get_params(), *names]}
        del state["model_"]
        vars(copy).update(deepcopy(state | self._scoring_attributes()))
        return copy

    def _scoring_attributes(self) -> dict[str, Any]:
        """Return the attributes that scikit-learn needs changed to score as this model does."""
        return {}

    def _learn(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        declared: tuple[Label, ...] | None,
        earlier: Fitted | None,
    ) -> None:
        coded, dtype, name = read_labels(y)
        matrix = self._matrix(X, reset=earlier is None)
        check_length(matrix.shape[0], "y", len(coded))
        classes, labels = _coded(coded, name, declared, as_weights(sample_weight, len(coded)))
        schema = self._schema(name) if earlier is None else earlier.schema
        family, settings = self._plan(schema.names, classes)
        summary = Summary.of([family], Batch.of_matrix(matrix, schema.names), labels)
        if earlier is not None:
            summary = earlier.summary.merge(summary)
            dtype = np.dtype(earlier.label_type)
        if not summary.weights.any():
            raise DataError("every weight is zero, but at least one must be above zero.")
        fitted = Fitted(schema, settings, classes, dtype.str, (family,), summary).estimated()
        if earlier is not None and earlier.summary.weights.all():
            fitted = replace(fitted, first_event=earlier.event)
        self.model_ = Model(Trained(fitted))
        if earlier is None:
            self._single_precision = matrix.dtype == np.float32

    def _schema(self, target: str | None) -> Schema:
        named = hasattr(self, "feature_names_in_")
        names = tuple(self.feature_names_in_) if named else Positions(self.n_features_in_)
        return Schema(names, {}, named, Column(target or "target", "category"))

    def _matrix(self, X: Any, reset: bool) -> Matrix:
        """Return X as a dense or CSR matrix. The kernels check its values as they read them."""
        # scikit-learn's validation would take longer than scoring a few rows.
        is_plain = _is_numeric_matrix(X) and "feature_names_in_" not in vars(self)
        try:
            if is_plain and (reset or X.shape[1] == self.n_features_in_):
                matrix = X
                if reset:
                    self.n_features_in_ = X.shape[1]
            else:
                options = {"accept_sparse": True, "ensure_all_finite": False}
                matrix = validate_data(self, X, reset=reset, **options)
                if matrix.dtype.kind not in "biuf":
                    matrix = check_array(matrix, dtype=np.float64, **options)
        except ValueError as error:
            raise DataError(str(error)) from error
        except TypeError as error:
            raise DataTypeError(str(error)) from error
        return as_csr(matrix, check_indices=self._densifies) if is_sparse(matrix) else matrix

    def _batch(self, X: Any) -> Batch:
        names = self._fitted.schema.names
        return Batch.of_matrix(self._matrix(X, reset=False), names)

    def _score(self, X: Any, scorer: Scorer) -> Array:
        return scorer(self._fitted, self._batch(X))

    @property
    def _stats(self) -> Any:
        return self._fitted.summary.stats[0]

    @property
    def _family(self) -> Any:
        return self._fitted.families[0]

    @property
    def _term(self) -> Any:
        return self._fitted.terms[0]

    @property
    def class_count_(self) -> Floats:
        """The weight of each class's rows."""
        return frozen(self._fitted.summary.weights)


def _is_numeric_matrix(X: Any) -> bool:
    if not (type(X) is np.ndarray or is_sparse(X)):
        return False
    return len(X.shape) == 2 and all(X.shape) and X.dtype.kind in "biuf"


def _coded(
    coded: Coded, name: str | None, declared: tuple[Label, ...] | None, weights: Floats | None
) -> tuple[tuple[Label, ...], Labels]:
    if coded.codes.min() < 0:
        raise DataError(f"Input y contains NaN or None, first in row {coded.codes.argmin() + 1}.")
    check_labels(coded.values, name)
    if declared is not None:
        check_declared(coded, declared)
    classes = declared or tuple(sorted(coded.values))
    return classes, Labels(coded.among(classes), len(classes), weights)
