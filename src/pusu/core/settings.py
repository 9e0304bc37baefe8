"""What the user asked of a model, checked once."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from pusu.core.records import record
from pusu.core.schema import Label
from pusu.errors import DataError, DataTypeError
from pusu.kernels.arrays import Floats

_TUNED_OPTIONS = "pairs", "monotone", "special", "max_bins", "max_columns"
_CLASSIC_OPTIONS = "alpha", "prior_alpha", "ddof"
_DIRECTIONS = {1: 1, -1: -1, "up": 1, "down": -1, "auto": "auto"}


@record("settings")
class Settings:
    classic: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)  # kinds or distributions
    priors: tuple[tuple[Label, float], ...] | Literal["counted", "uniform", "ignored"] = "counted"
    pairs: int | Literal["auto"] = "auto"
    seed: int = 0
    alpha: float | Floats = 1.0  # or one for each column
    prior_alpha: float = 0.0
    ddof: float = 0.0
    group: str | None = None  # the column that says which rows are one customer's
    time: str | None = None  # the column that orders the rows
    event: Label | None = None
    monotone: Mapping[str, int | Literal["auto"]] = field(default_factory=dict)  # of the event
    special: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    max_bins: int | None = None
    max_columns: int | None = None

    def alpha_for(self, columns: Sequence[str], every_column: Sequence[str]) -> float | Floats:
        """Return the smoothing of these columns: one value, or an array with one for each."""
        if not isinstance(self.alpha, np.ndarray):
            return self.alpha
        if len(self.alpha) != len(every_column):
            raise DataError(
                "When alpha is an array, it should contains `n_features`. "
                f"Got {len(self.alpha)} elements instead of {len(every_column)}."
            )
        if columns is every_column:
            return self.alpha
        positions = {name: at for at, name in enumerate(every_column)}
        return self.alpha[[positions[name] for name in columns]]


def check_settings(classic: bool, options: Mapping[str, Any]) -> Settings:
    """Validate the parameters of `NaiveBayes` or `ClassicNB`, but for `priors` and `n_jobs`."""
    checks: dict[str, Callable[[Any], Any]] = {
        "columns": check_columns,
        "random_state": check_seed,
        "pairs": check_pairs,
        "group": _column_name,
        "time": _column_name,
        "event": lambda label: label,  # it can be checked only against the classes
        "monotone": check_monotone,
        "special": check_special,
        "max_bins": partial(check_limit, "max_bins", 2),
        "max_columns": partial(check_limit, "max_columns", 1),
        "alpha": check_alpha,
        "prior_alpha": partial(check_amount, "prior_alpha"),
        "ddof": partial(check_amount, "ddof"),
    }
    for name in options:
        if name not in checks:
            raise DataTypeError(f"there is no option {name!r}.")
        if classic and name in _TUNED_OPTIONS:
            raise DataTypeError(f"{name} is an option of the tuned model alone.")
        if not classic and name in _CLASSIC_OPTIONS:
            raise DataTypeError(
                f"{name} is an option of the classic model (--classic, or classic=True) alone."
            )
    checked = {name: checks[name](value) for name, value in options.items()}
    return Settings(bool(classic), seed=checked.pop("random_state", 0), **checked)


def _column_name(name: Any) -> str | None:
    return None if name is None else str(name)


def check_amount(name: str, value: Any) -> float:
    """Return the value as a float, if it is finite and not negative."""
    if not isinstance(value, Real):
        raise DataTypeError(f"The {name!r} parameter must be a number of 0 or more, not {value!r}.")
    if not 0 <= float(value) < math.inf:
        raise DataError(f"The {name!r} parameter must be a number of 0 or more, not {value!r}.")
    return float(value)


def check_alpha(alpha: Any) -> float | Floats:
    if isinstance(alpha, str) or np.ndim(alpha) == 0:
        return check_amount("alpha", alpha)
    alphas = np.array(alpha, np.float64)
    if alphas.ndim != 1 or not ((alphas >= 0) & (alphas < np.inf)).all():
        raise DataError("All values in alpha must be greater than 0, or 0, and one to a column.")
    return alphas


def check_pairs(pairs: Any) -> int | Literal["auto"]:
    if isinstance(pairs, str) and pairs == "auto":
        return "auto"
    if not isinstance(pairs, Integral) or isinstance(pairs, bool) or pairs < 0:
        raise DataError(f"pairs must be 'auto' or a whole number of 0 or more, not {pairs!r}.")
    return int(pairs)


def check_limit(name: str, least: int, limit: Any) -> int | None:
    if limit is None:
        return None
    if not isinstance(limit, Integral) or isinstance(limit, bool) or limit < least:
        raise DataError(f"{name} must be a whole number of {least} or more, not {limit!r}.")
    return int(limit)


def check_monotone(monotone: Any) -> dict[str, Any]:
    try:
        given = {} if monotone is None else monotone
        return {str(name): _DIRECTIONS[direction] for name, direction in given.items()}
    except (AttributeError, KeyError, TypeError):
        raise DataError(
            f"monotone must map columns to 1 (up), -1 (down) or 'auto', not {monotone!r}."
        ) from None


def check_special(special: Any) -> dict[str, tuple[float, ...]]:
    try:
        given = {} if special is None else special
        codes = {str(name): np.unique(np.array(v, np.float64)) for name, v in given.items()}
        if all(np.isfinite(values).all() for values in codes.values()):
            return {name: tuple(values.tolist()) for name, values in codes.items()}
    except (AttributeError, TypeError, ValueError):
        pass
    raise DataError(
        f"special must map columns to finite numbers, as in {{'score': [-999]}}, not {special!r}."
    )


def check_seed(random_state: Any) -> int:
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 1 << 63:
        raise DataError(f"random_state must be a whole number of 0 or more, not {random_state!r}.")
    return int(random_state)


def check_columns(columns: Any) -> dict[str, str]:
    if columns is None:
        return {}
    if not hasattr(columns, "items") or not all(isinstance(k, str) for k in columns.values()):
        raise DataTypeError(
            f"columns must map names to kinds, as in {{'zip': 'category'}}, not {columns!r}."
        )
    return {str(name): kind for name, kind in columns.items()}
