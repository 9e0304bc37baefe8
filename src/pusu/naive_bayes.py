"""Stand-ins for the classes of `sklearn.naive_bayes`: change the import, and nothing else.

docs/scikit-learn.md lists where they differ. Each also has `model_`, a `pusu.Model`.
"""

from pusu.estimators.discrete import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB
from pusu.estimators.gaussian import GaussianNB

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
