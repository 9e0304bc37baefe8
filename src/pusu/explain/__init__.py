"""Why a model says what it says: for rows, and as a whole."""

from pusu.explain.explanation import Explanation
from pusu.explain.reasons import Reason

__all__ = ["Explanation", "Reason"]
