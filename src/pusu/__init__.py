"""pusu (朴素, "naive"): naive Bayes whose probabilities you can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pusu.errors import PusuError, PusuWarning

if TYPE_CHECKING:
    from pusu import metrics, naive_bayes, plots
    from pusu.api import compare, load, merge, train
    from pusu.estimators.mixed import ClassicNB, NaiveBayes
    from pusu.model import Model

__version__ = "0.3.0"
__all__ = [
    "ClassicNB",
    "Model",
    "NaiveBayes",
    "PusuError",
    "PusuWarning",
    "compare",
    "load",
    "merge",
    "metrics",
    "naive_bayes",
    "plots",
    "train",
]

# Resolved on first use: importing scikit-learn takes longer than most predictions.
_HOMES = {
    "ClassicNB": "pusu.estimators.mixed",
    "NaiveBayes": "pusu.estimators.mixed",
    "Model": "pusu.model",
    "compare": "pusu.api",
    "load": "pusu.api",
    "merge": "pusu.api",
    "train": "pusu.api",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'pusu' has no attribute {name!r}")
    return (
        getattr(import_module(_HOMES[name]), name)
        if name in _HOMES
        else import_module(f"pusu.{name}")
    )


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
