"""`to_sklearn` gives scikit-learn's class, which scores as the drop-in does."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
import sklearn.naive_bayes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from pusu import PusuError, naive_bayes


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    return rng.poisson(rng.uniform(0.3, 3, (3, 4))[y]).astype(float), np.array(list("abc"))[y]


def assert_scores_alike(clf, X):
    assert_allclose(clf.to_sklearn().predict_proba(X), clf.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("name", naive_bayes.__all__)
def test_the_copy_is_what_scikit_learn_would_have_fitted(name, counts):
    X, y = pd.DataFrame(counts[0], columns=list("wxyz")), counts[1]
    options = {"var_smoothing": 0.0} if name == "GaussianNB" else {"alpha": 0.5}
    clf = getattr(naive_bayes, name)(**options).fit(X, y)
    before = clf.predict_proba(X)
    copy, theirs = clf.to_sklearn(), getattr(sklearn.naive_bayes, name)(**options).fit(X, y)
    assert type(copy) is type(theirs)
    assert vars(copy).keys() == vars(theirs).keys()
    assert_array_equal(copy.predict(X), theirs.predict(X))
    assert_scores_alike(clf, X)

    copy.partial_fit(X[:10], y[:10]), theirs.partial_fit(X[:10], y[:10])
    assert_allclose(copy.predict_proba(X), theirs.predict_proba(X), atol=1e-12)
    assert_array_equal(clf.predict_proba(X), before)


@pytest.mark.parametrize("name", naive_bayes.__all__)
def test_skl2onnx_converts_the_copy(name, counts):
    X, y = counts
    clf = getattr(naive_bayes, name)().fit(X, y)
    typed = X.astype(np.int64 if name == "CategoricalNB" else np.float32)
    converted = skl2onnx.to_onnx(clf.to_sklearn(), typed, options={"zipmap": False})
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    labels, probabilities = session.run(None, {"X": typed})
    assert_array_equal(labels, clf.predict(X))
    assert_allclose(probabilities, clf.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("name", ["GaussianNB", "BernoulliNB", "CategoricalNB"])
def test_a_model_that_learnt_from_gaps(name, counts):
    X, y = counts
    holed = X.copy()
    holed[y == "a", 0] = holed[::4, 1] = np.nan
    assert_scores_alike(getattr(naive_bayes, name)().fit(holed, y), X.clip(0, 2))


def test_variances_of_zero(counts):
    X, y = counts
    X[:, 0], X[y == "a", 1] = 7, 1
    assert_scores_alike(naive_bayes.GaussianNB(var_smoothing=0).fit(X, y), X)


def test_a_threshold_that_was_set_after_the_fit_is_not_copied(counts):
    assert_scores_alike(naive_bayes.BernoulliNB().fit(*counts).set_params(binarize=2), counts[0])


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB"])
def test_a_probability_of_zero_is_refused_and_the_remedy_works(name):
    X, y = [[1, 0], [0, 1]], [0, 1]
    with pytest.raises(PusuError, match="alpha above 0"):
        getattr(naive_bayes, name)(alpha=0).fit(X, y).to_sklearn()
    assert_scores_alike(getattr(naive_bayes, name)(alpha=1e-10).fit(X, y), X)


def test_a_class_with_no_rows_is_refused(counts):
    clf = naive_bayes.ComplementNB().partial_fit(*counts, classes=list("abcd"))
    with pytest.raises(PusuError, match="'d' has no rows"):
        clf.to_sklearn()


def test_it_needs_a_fit():
    with pytest.raises(NotFittedError):
        naive_bayes.GaussianNB().to_sklearn()
