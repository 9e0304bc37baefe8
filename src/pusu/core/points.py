"""The scale of a scorecard's points."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from pusu.core.wording import shown
from pusu.errors import DataError


@dataclass(frozen=True)
class PointScale:
    """Odds of `base_odds` to 1 against the event score `base_points`; `pdo` more doubles them.

    score = base_points + pdo * log2((1 - p) / p / base_odds), for an event of probability p.
    """

    base_points: float = 600
    base_odds: float = 50
    pdo: float = 20

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            least, rule = (-math.inf, "") if name == "base_points" else (0, " above 0")
            if not isinstance(value, Real) or not least < float(value) < math.inf:
                raise DataError(f"{name} must be a finite number{rule}, not {shown(value)}.")

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.base_points - self.pdo * math.log2(self.base_odds)

    def points(self, evidence: Any) -> Any:
        """Convert natural log odds in favour of the event to points."""
        return evidence * (-self.pdo / math.log(2))
