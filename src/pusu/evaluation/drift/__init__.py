"""Whether new rows are like those of training, judged without their labels."""

from pusu.evaluation.drift.findings import DriftFindings
from pusu.evaluation.drift.monitoring import monitor

__all__ = ["DriftFindings", "monitor"]
