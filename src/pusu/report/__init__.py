"""Self-contained HTML pages: on a model, and on a comparison of classifiers."""

from pusu.report.comparison import write_comparison
from pusu.report.model import write_report

__all__ = ["write_comparison", "write_report"]
