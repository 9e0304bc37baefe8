"""Passes over data: training, updating and merging."""

from pusu.classic.merging import merge_fitted
from pusu.training.data import Data, LocalData
from pusu.training.fitting import Request, Trained, train_on
from pusu.training.reading import Without, read_for_prediction
from pusu.training.sample import Sample
from pusu.training.updating import forget, update

__all__ = [
    "Data",
    "LocalData",
    "Request",
    "Sample",
    "Trained",
    "Without",
    "forget",
    "merge_fitted",
    "read_for_prediction",
    "train_on",
    "update",
]
