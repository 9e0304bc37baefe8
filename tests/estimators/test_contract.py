"""scikit-learn's rules for an estimator."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    estimator_checks_generator,
)

from pusu import ClassicNB, NaiveBayes, PusuError, naive_bayes
from tests.made_up import churn

DROP_INS = [getattr(naive_bayes, name)() for name in naive_bayes.__all__]


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pair
        for clf in (NaiveBayes(), ClassicNB(), *DROP_INS)
        for pair in estimator_checks_generator(clf)
    ],
    ids=lambda part: getattr(part, "func", type(part)).__name__,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("estimator", DROP_INS, ids=str)
def test_drop_ins_treat_names_as_scikit_learn_does(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_a_search_over_a_pipeline():
    table, _ = churn(600)
    X, y = table.drop(columns="churn"), table["churn"]
    pipeline = make_pipeline(FunctionTransformer(), NaiveBayes())
    grid = {"naivebayes__pairs": [0, "auto"]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3).fit(X, y)
    assert search.best_params_ == {"naivebayes__pairs": "auto"}
    best = search.best_estimator_[-1]
    assert (best.model_.target, list(best.feature_names_in_)) == ("churn", list(X))
    for copy in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, y)):
        assert_array_equal(copy.predict_proba(X), best.predict_proba(X))


@pytest.mark.parametrize("estimator", DROP_INS, ids=str)
def test_calibration_uses_the_probabilities(estimator):
    X = np.random.default_rng(0).integers(0, 3, (90, 4))
    assert not hasattr(estimator, "decision_function")
    assert CalibratedClassifierCV(estimator).fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.7


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (NaiveBayes(pairs=-1), "pairs must be"),
        (NaiveBayes(n_jobs=0), "n_jobs"),
        (NaiveBayes(random_state="a"), "random_state"),
        (NaiveBayes(columns=["x0"]), "columns must map"),
        (NaiveBayes(columns={"x0": "poisson"}), "only the classic model"),
        (NaiveBayes(columns={"x9": "number"}), "no column 'x9'"),
        (NaiveBayes(priors={0: 1}), "no share for the class 1"),
        (NaiveBayes(priors={0: 0.5, 7: 0.5}), "priors name 7"),
        (ClassicNB(priors={0: 0.5, 1: 0.6}), "should be 1"),
        (ClassicNB(columns={"x0": "normal"}), "cannot be 'normal'"),
        (ClassicNB(alpha=-1), "alpha"),
        (ClassicNB(alpha=[1, 2, 3]), "Got 3 elements instead of 1"),
        (ClassicNB(ddof="one"), "ddof"),
        (naive_bayes.GaussianNB(var_smoothing=-1), "var_smoothing"),
        (naive_bayes.MultinomialNB(fit_prior="no"), "fit_prior"),
        (naive_bayes.BernoulliNB(binarize=None), "needs 0 or 1"),
        (naive_bayes.CategoricalNB(min_categories=0), "min_categories"),
    ],
    ids=str,
)
def test_a_wrong_parameter_is_named(estimator, message):
    with pytest.raises(PusuError, match=message) as caught:
        estimator.fit([[0], [2], [4], [6]], [0, 0, 1, 1])
    assert isinstance(caught.value, ValueError)


def test_a_subclass_may_add_a_parameter():
    class Smoothed(ClassicNB):
        def __init__(self, strength=1):
            super().__init__(alpha=strength)
            self.strength = strength

    found = Smoothed(2).fit([["a"], ["b"]], [0, 1]).predict_proba([["a"]])
    assert found[0, 0] == pytest.approx(3 / 5)
