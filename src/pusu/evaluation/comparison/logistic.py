"""Logistic regression on any supported scikit-learn."""

from typing import Any

from sklearn.linear_model import LogisticRegression


def logistic_regression(ridge: float, **options: Any) -> Any:
    """scikit-learn 1.10 replaces C by its inverse, alpha."""
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(**({"alpha": ridge} if has_alpha else {"C": 1 / ridge}), **options)
