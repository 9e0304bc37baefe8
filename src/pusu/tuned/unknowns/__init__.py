"""Predicting for a row with unknown columns, by averaging over what they might be.

A `Mixture` is what the columns say about each other, `components` derives each term's mean and
variance from it, and `AveragingLookup` is the term that scores with those. `formulas` describes
the same to exporters.
"""

from pusu.tuned.unknowns.mixture import Mixture
from pusu.tuned.unknowns.term import AveragingLookup

__all__ = ["AveragingLookup", "Mixture"]
