"""Scoring rules as plain data. They know no distribution by name."""

from pusu.core.terms.base import Term
from pusu.core.terms.counting import Counting
from pusu.core.terms.curve import Curve
from pusu.core.terms.description import Tabulation, TokenTable
from pusu.core.terms.linear import Linear
from pusu.core.terms.lookup import Lookup
from pusu.core.terms.quadratic import Quadratic
from pusu.core.terms.words import WordCounts, WordPresence, Words

__all__ = [
    "Counting",
    "Curve",
    "Linear",
    "Lookup",
    "Quadratic",
    "Tabulation",
    "Term",
    "TokenTable",
    "WordCounts",
    "WordPresence",
    "Words",
]
