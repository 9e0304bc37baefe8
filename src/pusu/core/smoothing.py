"""Counts as probabilities, by additive smoothing."""

from typing import Any

import numpy as np

from pusu.kernels.arrays import Floats


@np.errstate(divide="ignore", invalid="ignore")
def log_smoothed(counts: Any, alpha: Any, totals: Any, outcomes: Any) -> Floats:
    """log((counts + alpha) / totals), where `totals` has every outcome's alpha in it already.

    With no rows and no smoothing, each outcome is as likely as another, as for any small alpha.
    """
    logs = np.add(counts, alpha, dtype=np.float64)
    np.log(logs, out=logs)
    logs -= np.log(totals)
    return logs if np.all(totals) else np.where(totals > 0, logs, -np.log(np.maximum(outcomes, 1)))
