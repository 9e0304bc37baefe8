"""`train`, `load` and `merge`."""

from __future__ import annotations

import os
from dataclasses import fields
from typing import Any

from pusu.core.settings import check_settings
from pusu.errors import DataError, DataTypeError
from pusu.io import ReadOptions, is_dask_frame, open_source
from pusu.kernels import use_threads
from pusu.model import Model
from pusu.training import Data, LocalData, Progress, Request, Trained, merge_fitted, train_on


def train(
    source: Any, target: str, *, classic: bool = False, weight: str | None = None, **options: Any
) -> Model:
    """Train on a path, a glob, a list of paths, a data frame or a Dask frame.

    `target` and `weight` name columns. The options are the parameters of `NaiveBayes` or, with
    `classic=True`, of `ClassicNB`; the reader's `encoding`, `separator`, `sheet`, `decimal`,
    `missing`, `date_order`, `keep_case`, `header_row` and `no_quotes`; and `scheduler`, the address
    of a Dask cluster.
    """
    return Model(run_training(source, target, classic, weight, options), options.get("n_jobs"))


def run_training(
    source: Any,
    target: str,
    classic: bool,
    weight: str | None,
    options: dict[str, Any],
    progress: Progress | None = None,
) -> Trained:
    if target is None:
        raise DataTypeError("target must name the column that holds the classes.")
    options = dict(options)
    names = [field.name for field in fields(ReadOptions)]
    reading = ReadOptions(**{name: options.pop(name) for name in names if name in options})
    n_jobs, priors, scheduler = (options.pop(n, None) for n in ("n_jobs", "priors", "scheduler"))
    request = Request(check_settings(classic, options), priors)
    shared: dict[str, Any] = {
        "target": str(target),
        "weight": None if weight is None else str(weight),
        "seed": request.settings.seed,
        "progress": progress,
    }
    with use_threads(n_jobs):
        if scheduler is None and not is_dask_frame(source):
            data: Data = LocalData(source=open_source(source, reading, target), **shared)
            return train_on(data, request)
        from pusu.distributed import spread_data

        with spread_data(source, reading, scheduler, shared) as data:
            return train_on(data, request)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file. No code in it is ever run."""
    from pusu.store import load_fitted

    return Model(Trained(load_fitted(path)))


def merge(*models: Model) -> Model:
    """Classic models that were trained on parts of the data, as one trained on the whole."""
    if not models:
        raise DataError("merge needs at least one model.")
    if strangers := [model for model in models if not isinstance(model, Model)]:
        raise DataTypeError(
            f"merge takes models, not {type(strangers[0]).__name__}. Pass each by itself: an "
            "estimator's `model_`, or what `pusu.train` or `pusu.load` returns."
        )
    return Model(Trained(merge_fitted([model._fitted for model in models])))
