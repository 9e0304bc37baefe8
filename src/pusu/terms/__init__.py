"""Scoring rules as plain data. They know no distribution by name."""

from pusu.terms.base import Term
from pusu.terms.counting import Counting
from pusu.terms.curve import Curve
from pusu.terms.linear import Linear
from pusu.terms.lookup import Lookup
from pusu.terms.quadratic import Quadratic
from pusu.terms.weighted_words import WeightedWords, WordCorrection
from pusu.terms.words import WordCounts, WordPresence, Words

__all__ = [
    "Counting",
    "Curve",
    "Linear",
    "Lookup",
    "Quadratic",
    "Term",
    "WeightedWords",
    "WordCorrection",
    "WordCounts",
    "WordPresence",
    "Words",
]
