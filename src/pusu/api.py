"""`train`, `compare`, `load` and `merge`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from pusu.core.schema import NO_TARGET
from pusu.core.settings import check_settings
from pusu.errors import DataError, DataTypeError, notify
from pusu.io import ReadOptions, is_dask_frame, open_source
from pusu.kernels import use_threads
from pusu.kernels.progress import interactive_bar
from pusu.model import Model
from pusu.training import Data, LocalData, Request, Trained, merge_fitted, train_on

if TYPE_CHECKING:
    from pusu.evaluation.comparison import Contest
    from pusu.report.results import Comparison


@interactive_bar()
def train(
    source: Any,
    target: str | None = None,
    *,
    classic: bool = False,
    weight: str | None = None,
    validate: bool = False,
    **options: Any,
) -> Model:
    """Train a model on a table.

    Parameters
    ----------
    source : path, glob, list of paths, data frame or Dask frame
        The rows.
    target : str
        The column of labels. A classic model may have none: its rows are then of one class, "all".
    classic : bool
        Train the textbook model in place of the tuned one.
    weight : str, optional
        The column of row weights.
    validate : bool
        Also judge the model on rows that it has not seen, as `pusu train` does. The result is
        `Model.validation`, and each of its warnings is also given as a notice.
    **options
        The parameters of `NaiveBayes` or, with `classic=True`, of `ClassicNB`; the reader's
        `encoding`, `separator`, `sheet`, `decimal`, `missing`, `date_order`, `keep_case`,
        `header_row` and `no_quotes`; and `scheduler`, the address of a Dask cluster.

    Returns
    -------
    Model
    """
    if validate and target is None:
        raise DataTypeError("validate=True needs a target: the column that holds the classes.")
    trained = run_training(source, target, classic, weight, options)
    n_jobs = options.get("n_jobs")
    if not validate:
        return Model(trained, n_jobs)
    from pusu.evaluation import validation

    with use_threads(n_jobs):
        fitted, answers = validation.validate(trained)
    if fitted.validation is None:
        notify("There are too few rows to validate the model on.")
    else:
        for caveat in fitted.validation.caveats:
            notify(caveat.message)
    return Model(trained._replace(fitted=fitted), n_jobs, answers)


@interactive_bar()
def compare(source: Any, target: str, **options: Any) -> Comparison:
    """Compare pusu with other classifiers on the same folds, as `pusu compare` does.

    Parameters
    ----------
    source : path, glob, list of paths, data frame or Dask frame
        The rows. A large table is sampled.
    target : str
        The column of labels.
    **options
        `columns`, `group`, `time`, `event`, `random_state`, `scheduler` and the reader's options,
        as for `train`.

    Returns
    -------
    Comparison
        With `to_dict()` and `save_report(path)`.
    """
    from pusu.report.results import Comparison

    contest = run_comparison(source, target, options)
    for caveat in contest.caveats:
        notify(caveat.message)
    return Comparison(contest)


def run_training(
    source: Any,
    target: str | None,
    classic: bool,
    weight: str | None,
    options: dict[str, Any],
) -> Trained:
    with _opened(source, target, classic, weight, options) as (data, request):
        return train_on(data, request)


def run_comparison(source: Any, target: str, options: dict[str, Any]) -> Contest:
    from pusu.evaluation.comparison import run_contest

    if options.get("priors") is not None:
        raise DataTypeError("a comparison takes no priors: it scores the rows as they are.")
    with _opened(source, target, False, None, options) as (data, request):
        return run_contest(data, request)


@contextmanager
def _opened(
    source: Any,
    target: str | None,
    classic: bool,
    weight: str | None,
    options: dict[str, Any],
) -> Iterator[tuple[Data, Request]]:
    """Check the options, and open the rows here or on a cluster."""
    if target is None and not classic:
        raise DataTypeError("target must name the column that holds the classes.")
    for role, name in ("target", target), ("weight", weight):
        if not isinstance(name, str | tuple) and isinstance(name, Sized):
            raise DataTypeError(
                f"{role} must be the name of a column, not a {type(name).__name__}. For values "
                "that are apart from the table, use pusu.NaiveBayes().fit(X, y, sample_weight)."
            )
    options = dict(options)
    names = [field.name for field in fields(ReadOptions)]
    reading = ReadOptions(**{name: options.pop(name) for name in names if name in options})
    n_jobs = options.pop("n_jobs", None)
    priors = options.pop("priors", None)
    scheduler = options.pop("scheduler", None)
    label_name = NO_TARGET if target is None else None
    request = Request(check_settings(classic, options), priors, label_name=label_name)
    shared: dict[str, Any] = {
        "target": None if target is None else str(target),
        "weight": None if weight is None else str(weight),
        "seed": request.settings.seed,
    }
    with use_threads(n_jobs):
        if scheduler is None and not is_dask_frame(source):
            ignored = [name for name, kind in request.settings.columns.items() if kind == "ignore"]
            yield LocalData(source=open_source(source, reading, target, ignored), **shared), request
            return
        from pusu.distributed import spread_data

        with spread_data(source, reading, scheduler, shared) as data:
            yield data, request


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. No code in it is ever run.

    Parameters
    ----------
    path : str or path
        A file that `Model.save` or `pusu train` wrote, in this release or an earlier one.

    Returns
    -------
    Model
    """
    from pusu.store import load_fitted

    return Model(Trained(load_fitted(path)))


def merge(*models: Model) -> Model:
    """Join classic models of parts of the data into the model of the whole.

    Parameters
    ----------
    *models : Model
        Classic models with the same target, columns and options. They do not change.

    Returns
    -------
    Model
    """
    if not models:
        raise DataError("merge needs at least one model.")
    if strangers := [model for model in models if not isinstance(model, Model)]:
        raise DataTypeError(
            f"merge takes models, not {type(strangers[0]).__name__}. Pass each by itself: an "
            "estimator's `model_`, or what `pusu.train` or `pusu.load` returns."
        )
    return Model(Trained(merge_fitted([model._fitted for model in models])))
