"""The tuned model. `fitting` has its steps in order, and docs/method.md their mathematics."""

from pusu.tuned.learner import TunedLearner

__all__ = ["TunedLearner"]
