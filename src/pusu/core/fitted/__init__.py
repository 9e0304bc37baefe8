"""The fitted model, with its priors, its validation and its record of the training data."""

from pusu.core.fitted.model import Fitted, ModelSpec, Tuning

__all__ = ["Fitted", "ModelSpec", "Tuning"]
