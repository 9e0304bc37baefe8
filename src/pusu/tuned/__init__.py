"""The tuned model: bins and pairs are planned on a sample, and weights fitted to all the counts."""

from pusu.tuned.planning import plan_families
from pusu.tuned.weighing import weigh

__all__ = ["plan_families", "weigh"]
