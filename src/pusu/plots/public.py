"""From a user's arguments to the code that draws."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.wording import counted, listed
from pusu.errors import DataError, DataTypeError
from pusu.explain.profiles import Profile, profiles_of
from pusu.explain.telling import telling_words
from pusu.io.names import find_name
from pusu.metrics import brier_decomposition
from pusu.metrics.arguments import read_forecasts
from pusu.metrics.curves import curve_of, pooled_ranking
from pusu.metrics.decisions import cost_vector
from pusu.metrics.evaluation import Evaluator, Pricing
from pusu.plots import columns, decisions, forecasts, heat, odds
from pusu.plots.style import WIDTH, height_of


def _axes(ax: Axes | None, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(1.25 * WIDTH, 1.25 * height), layout="tight")[1]


def _model(model: Any) -> Any:
    """Return the `Model` itself, or the one inside an estimator."""
    inner = getattr(model, "model_", model)
    if not isinstance(getattr(inner, "_fitted", None), Fitted):
        raise DataTypeError(
            f"model must be a pusu.Model or a fitted pusu estimator, not {type(model).__name__}."
        )
    return inner


def reliability(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the reliability curve, its band, and a histogram of `p` on a square-root scale.

    Parameters
    ----------
    y, p, labels, pos_label, sample_weight
        As for `pusu.metrics.brier_score`.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    read = read_forecasts(y, p, labels, pos_label, sample_weight)
    ranking = pooled_ranking(read)
    reach = forecasts.reach_of(ranking) if read.width == 2 or pos_label is not None else None
    return forecasts.draw_reliability(_axes(ax, 4), curve_of(read), ranking, pos_label, reach)


def decomposition(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the Brier score as uncertainty, less discrimination, plus miscalibration.

    Parameters
    ----------
    y, p, labels, pos_label, sample_weight
        As for `pusu.metrics.brier_score`.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    parts = brier_decomposition(y, p, labels, pos_label, sample_weight)
    return forecasts.draw_decomposition(_axes(ax, 2), parts)


def confusion(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    sample_weight: Any = None,
    *,
    costs: Mapping[Label, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw true against decided classes.

    Parameters
    ----------
    y, p, labels, sample_weight
        As for `pusu.metrics.brier_score`.
    costs : dict, optional
        Maps a class to the cost of getting one of its rows wrong, as a number. The rest cost 1.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    read = read_forecasts(y, p, labels, None, sample_weight)
    by_class = cost_vector(costs or {}, read.classes)
    evaluator = Evaluator(read.classes, pricing=Pricing(tuple(by_class)))
    row_costs = np.broadcast_to(by_class, read.probabilities.shape)
    evaluator.add(read.codes, read.probabilities, read.weights, costs=row_costs)
    return heat.draw_confusion(_axes(ax, 4), evaluator.result())


def cost(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    sample_weight: Any = None,
    *,
    costs: Mapping[Label, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw, for two classes, the cost per row at each threshold.

    Parameters
    ----------
    y, p, labels, sample_weight
        As for `pusu.metrics.brier_score`.
    costs : dict, optional
        Maps a class to the cost of getting one of its rows wrong, as a number. The rest cost 1.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    read = read_forecasts(y, p, labels, None, sample_weight)
    if read.width != 2:
        raise DataError(f"a threshold parts two classes, but there are {read.width:,}.")
    stakes = cost_vector(costs, read.classes)
    return decisions.draw_thresholds(_axes(ax, 3.3), pooled_ranking(read), stakes, read.classes[1])


def importance(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the terms that move a typical row's probability most, each by itself.

    Parameters
    ----------
    model : Model or fitted estimator
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    profiles = profiles_of(_model(model)._fitted)[: columns.MOST_BARS]
    return columns.draw_importance(_axes(ax, height_of(len(profiles))), profiles)


def _profile(fitted: Fitted, column: str | Sequence[str]) -> Profile:
    """Return the term of this name, or the strongest one that reads just these columns."""
    profiles = profiles_of(fitted)
    if isinstance(column, tuple | list):
        wanted = set(map(str, column))
        # An interaction comes before a ratio of the same columns, which has a name of its own.
        for profile in sorted(profiles, key=lambda profile: -len(profile.scales)):
            if wanted in ({*profile.features}, {scale.name for scale in profile.scales}):
                return profile
        raise DataError(
            f"the model has no pair, triple or ratio of {listed(column)}. "
            "`plots.importance(model)` shows the terms that it has."
        )
    by_name = {profile.name: profile for profile in profiles}
    if column in fitted.schema.names and column not in by_name:
        raise DataError(f"column {column!r} is ignored, or gives no evidence by itself.")
    return by_name[find_name(column, list(by_name), where="the model")]


def evidence(model: Any, column: str | Sequence[str], *, ax: Axes | None = None) -> Axes:
    """Draw what each value of a column does to the odds, beside its distribution in each class.

    A band, or a line on each bar, is the 90% range that the number of training rows leaves.
    A pair or a triple is drawn as a heat map, and a text column as its most telling words.

    Parameters
    ----------
    model : Model or fitted estimator
    column : str or tuple of str
        The name of a column or a term, such as ``"price / carat"``; or the columns of a pair, a
        triple or a ratio.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    fitted = _model(model)._fitted
    profile = _profile(fitted, column)
    if profile.kind == "words":
        words = telling_words(fitted).get(profile.name, [])
        return odds.draw_words(_axes(ax, 4.5), words, fitted.classes)
    height, draw, view = columns.chart_of(fitted, profile)
    return draw(_axes(ax, height), view)


def reasons(model: Any, row: Any, n: int = 8, *, ax: Axes | None = None) -> Axes:
    """Draw what moved one row toward or from its most probable class.

    Parameters
    ----------
    model : Model or fitted estimator
    row : table or dict
        One row. A key that a dict leaves out is missing.
    n : int
        The most terms or words to draw.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
    """
    model = _model(model)
    if isinstance(row, Mapping) and not any(map(np.ndim, row.values())):
        row = {name: [None] for name in model.columns} | {str(k): [v] for k, v in row.items()}
    explanation = model.explain(row)
    by_row = explanation.reasons(n)
    if len(by_row) != 1:
        raise DataError(f"reasons are drawn for one row, but got {counted(len(by_row), 'row')}.")
    (strongest,) = by_row
    best = model.classes[(explanation.baseline + explanation.evidence[0].sum(axis=0)).argmax()]
    return odds.draw_reasons(_axes(ax, height_of(1.3 * len(strongest))), strongest, best)
