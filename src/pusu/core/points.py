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
            is_finite = isinstance(value, Real) and math.isfinite(value)
            if name == "base_points":
                if not is_finite:
                    raise DataError(f"{name} must be a finite number, not {shown(value)}.")
            elif not (is_finite and value > 0):
                raise DataError(f"{name} must be a finite number above 0, not {shown(value)}.")

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.base_points - self.pdo * math.log2(self.base_odds)

    def points(self, evidence: Any) -> Any:
        """Convert natural log odds in favour of the event to points."""
        return evidence * (-self.pdo / math.log(2))
