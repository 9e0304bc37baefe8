"""The report's plots, on Matplotlib axes.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes. Those that take
`y` and `p` serve any classifier, and `pusu.metrics.brier_score` describes their arguments.
"""

from pusu.plots.public import (
    confusion,
    cost,
    decomposition,
    evidence,
    importance,
    reasons,
    reliability,
)

__all__ = ["confusion", "cost", "decomposition", "evidence", "importance", "reasons", "reliability"]
