"""Passes over data: training, updating and merging."""

from pusu.classic.merging import merge_fitted
from pusu.training.data import Data, LocalData
from pusu.training.fitting import Trained, train_on
from pusu.training.preparing import Request
from pusu.training.reading import PredictionReader, Without
from pusu.training.recalibrating import recalibrate
from pusu.training.sample import Sample
from pusu.training.updating import forget, update

__all__ = [
    "Data",
    "LocalData",
    "PredictionReader",
    "Request",
    "Sample",
    "Trained",
    "Without",
    "forget",
    "merge_fitted",
    "recalibrate",
    "train_on",
    "update",
]
