"""The estimators that take a table or text as it is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

import numpy as np

from pusu.core.schema import Label
from pusu.core.settings import check_settings
from pusu.estimators.base import (
    Classic,
    Estimator,
    Scorer,
    check_declared,
    read_classes,
    read_labels,
)
from pusu.explain.profiles import column_importances
from pusu.io import as_table, is_dask_frame
from pusu.kernels import use_threads
from pusu.kernels.arrays import Array, Floats
from pusu.kernels.progress import interactive_bar
from pusu.model import Model, source_of
from pusu.preprocessing import as_weights
from pusu.training import LocalData, Request, train_on, update


def _column_names(X: Any) -> Any:
    """Return a frame's names of columns, or None for any other table."""
    # Arrow's `columns` are its data. In pandas, `column_names` could only be a column so named.
    if hasattr(X, "column_names") and not hasattr(X, "iloc"):
        return X.column_names
    return getattr(X, "columns", None)


class Mixed(Estimator):
    _classic: ClassVar[bool]
    priors: Any
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the terms' importance. They sum to 1, unless all are 0."""
        return column_importances(self._fitted)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._start(X, y, sample_weight, None)

    def _partial_fit(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> None:
        declared = getattr(self, "_declared", None)
        if classes is not None:
            declared = read_classes(classes, declared)
        if self.__sklearn_is_fitted__():
            self.model_._learn(update, self._data(X, y, sample_weight, declared)[0])
        else:
            named = tuple(self.priors) if isinstance(self.priors, Mapping) else ()
            self._start(X, y, sample_weight, declared, declared or named)
        self._declared = declared

    def _data(
        self, X: Any, y: Any, sample_weight: Any, declared: tuple[Label, ...] | None, seed: int = 0
    ) -> tuple[LocalData, np.dtype[Any], str | None]:
        source = source_of(X if is_dask_frame(X) else as_table(X))
        labels, dtype, name = read_labels(y)
        if declared is not None:
            check_declared(labels, declared)
        weights = as_weights(sample_weight, len(labels))
        data = LocalData(source=source, target=None, labels=labels, weights=weights, seed=seed)
        return data, dtype, name

    def _start(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        declared: tuple[Label, ...] | None,
        classes: tuple[Label, ...] = (),
    ) -> None:
        parameters = fields(ClassicNB if self._classic else NaiveBayes)
        options = {parameter.name: getattr(self, parameter.name) for parameter in parameters}
        del options["priors"], options["n_jobs"]
        settings = check_settings(self._classic, options)
        data, dtype, name = self._data(X, y, sample_weight, declared, settings.seed)
        with use_threads(self.n_jobs), interactive_bar():
            trained = train_on(data, Request(settings, self.priors, classes, name, dtype.str))
        self.model_ = Model(trained, self.n_jobs)
        self._declared = declared
        self.n_features_in_ = len(data.source.names)
        self.__dict__.pop("feature_names_in_", None)
        names = _column_names(X)
        if names is not None and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(list(names), object)

    def _score(self, X: Any, scorer: Scorer) -> Array:
        fitted = self._fitted
        return Model(self.model_._state, self.n_jobs)._score(fitted, as_table(X), scorer)


@dataclass(eq=False, repr=False)
class NaiveBayes(Mixed):
    """Naive Bayes with weighted evidence and pairs, whose probabilities are calibrated.

    Parameters
    ----------
    columns : dict, optional
        Maps a column to its kind: number, category, text, tags, date or ignore. The rest are
        inferred.
    pairs : "auto" or int
        The most pairs, triples and ratios of columns; 0 keeps one term to a column.
    priors : dict, optional
        Each class's share where the model will be used, if that differs from training.
    n_jobs : int, optional
        Threads. By default, the cores that the process may use. Results do not depend on it.
    random_state : int
        Seeds the sample on which a large table is tuned.
    group : str, optional
        The column whose equal values mark one customer's rows. It is no predictor.
    time : str, optional
        The column of dates or numbers that orders the rows.
    event : label, optional
        Of two classes, the one that matters. By default, the rarer.
    monotone : dict, optional
        Maps a number to 1, -1 or "auto": the event's probability never falls (1), or never rises
        (-1), with it. For two classes only.
    special : dict, optional
        Maps a number to its codes, such as [-999], each of which gets a bin outside the order.
    max_bins : int, optional
        The most bins, or groups of categories, in a column, besides missing and special values.
    max_columns : int, optional
        The most columns to use. The others are ignored, and prediction does not need them.

    Attributes
    ----------
    model_ : pusu.Model
        The fitted model, to explain, update, save or export.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of how far the terms move a typical row's probability.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> texts = ["win a free prize", "free prize now", "lunch at noon", "see you at lunch"] * 5
    >>> clf = NaiveBayes().fit(texts, ["spam", "spam", "ham", "ham"] * 5)
    >>> clf.predict(["a free prize"]).tolist()
    ['spam']
    """

    _classic = False

    columns: Mapping[Any, str] | None = None
    pairs: int | str = "auto"
    priors: Mapping[Label, float] | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    _: KW_ONLY
    group: Any = None
    time: Any = None
    event: Label | None = None
    monotone: Mapping[Any, int | str] | None = None
    special: Mapping[Any, Sequence[float]] | None = None
    max_bins: int | None = None
    max_columns: int | None = None


@dataclass(eq=False, repr=False)
class ClassicNB(Mixed, Classic):
    """Textbook naive Bayes over mixed columns: no weights and no pairs.

    Parameters
    ----------
    columns : dict, optional
        Maps a column to a kind, or to a distribution: gaussian, lognormal, kernel, poisson,
        categorical, bernoulli or multinomial. By default numbers are gaussian, categories
        categorical, and text and sparse matrices multinomial.
    alpha : float, or one for each column
        Added to each count; 0 turns smoothing off.
    prior_alpha : float
        Added to each class's count in the prior.
    ddof : int
        Taken from the number of rows in a variance; most textbooks use 1.
    priors : dict, optional
        Each class's share, in place of the counted one.
    n_jobs : int, optional
        Threads. By default, the cores that the process may use.

    Attributes
    ----------
    model_, feature_importances_, classes_, n_features_in_, feature_names_in_
        As for `NaiveBayes`.

    Examples
    --------
    >>> clf = ClassicNB().fit([[0], [2], [4], [6]], ["a", "a", "b", "b"])
    >>> clf.predict_proba([[2]]).round(6).tolist()
    [[0.982014, 0.017986]]
    """

    _classic = True

    columns: Mapping[Any, str] | None = None
    alpha: Any = 1.0
    prior_alpha: float = 0.0
    ddof: int = 0
    priors: Mapping[Label, float] | None = None
    n_jobs: int | None = None
