"""The ways in which naive Bayes libraries go wrong, each with its right value."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pusu import ClassicNB, NaiveBayes, PusuError, PusuWarning
from pusu.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from tests.made_up import without_notices

G, GY = np.array([[0.0], [2], [4], [6]]), [0, 0, 1, 1]  # the log odds of class 0 are 12 - 4x
DROP_INS = [GaussianNB, MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB]
gaussians = pytest.mark.parametrize("make", [GaussianNB, ClassicNB])
classics = pytest.mark.parametrize("make", [*DROP_INS, ClassicNB])
all_seven = pytest.mark.parametrize("make", [*DROP_INS, ClassicNB, NaiveBayes])
close = partial(assert_allclose, rtol=0, atol=1e-6)


def classic(distribution, columns=1, **options):
    return ClassicNB({f"x{at}": distribution for at in range(columns)}, **options)


def counts(rows=30):
    rng = np.random.default_rng(0)
    return rng.integers(0, 4, (rows, 3)).astype(float), rng.integers(0, 3, rows)


@pytest.mark.parametrize(
    "clf", [GaussianNB(), ClassicNB(), classic("kernel"), classic("lognormal"), NaiveBayes()]
)
def test_where_nothing_varies_the_answer_is_the_prior(clf):
    clf.fit([[7.0]] * 4, list("abbb"))
    close(clf.predict_proba([[7.0], [9.0]]), [[0.25, 0.75]] * 2)


@gaussians
def test_a_constant_column_cancels(make):
    clf = make().fit(np.column_stack([G, [5] * 4]), GY)
    close(clf.predict_proba([[4, 1e6]]), [[0.017986, 0.982014]])


def test_the_variance_floor_is_per_column():
    clf = ClassicNB().fit(np.column_stack([G / 1000, [0, 2e6, 0, 2e6]]), GY)
    close(clf.predict_proba([[0.001, 1e6]])[0, 0], 0.999665)


@pytest.mark.parametrize("clf", [GaussianNB(), ClassicNB(), classic("kernel")])
@pytest.mark.parametrize("far", [1e17, 1e160, 1.7e308])
def test_far_values(clf, far):
    clf.fit(G, GY)
    assert clf.predict_proba([[far], [-far]]).tolist() == [[0, 1], [1, 0]]
    assert clf.predict([[far], [-far]]).tolist() == [1, 0]
    assert not np.isnan(clf.predict_log_proba([[far]])).any()


@pytest.mark.parametrize("make", [MultinomialNB, ComplementNB, partial(classic, "poisson", 2)])
def test_huge_counts_still_give_probabilities(make):
    clf = make().fit([[90, 10], [80, 10], [10, 90], [10, 80]], GY)
    assert clf.predict_proba([[1e17, 0], [0, 1e160]]).tolist() == [[1, 0], [0, 1]]


def test_float32_keeps_its_variance():
    values = np.random.default_rng(0).normal(10_000, 1, (400_000, 2)).astype(np.float32)
    clf = GaussianNB().fit(values, np.zeros(len(values)))
    assert_allclose(clf.var_[0], values.astype(float).var(axis=0), rtol=1e-6)


def test_a_class_of_one_row_borrows_the_pooled_variance():
    with pytest.warns(PusuWarning, match="borrows the pooled variance"):
        clf = ClassicNB().fit([[0], [2], [4], [50]], list("aaab"))
    assert clf.predict([[49]]).tolist() == ["b"]
    assert clf.model_.likelihood("x0", 50)["b"] == pytest.approx((2 * np.pi * 8 / 3) ** -0.5)


@pytest.mark.parametrize("clf", [MultinomialNB(alpha=0), classic("multinomial", 2, alpha=0)])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_zero_times_log_zero_is_zero(clf, form):
    clf.fit(form([[2, 0], [1, 1]]), [0, 1])
    close(clf.predict_proba(form([[1, 0], [0, 1]])), [[2 / 3, 1 / 3], [0, 1]])


@pytest.mark.parametrize(
    "clf",
    [
        MultinomialNB(alpha=0),
        BernoulliNB(alpha=0),
        CategoricalNB(alpha=0),
        classic("categorical", 2, alpha=0),
        classic("poisson", 2, alpha=0),
    ],
)
def test_where_every_class_is_impossible_the_answer_is_the_prior(clf):
    clf.fit([[1, 0], [1, 0], [0, 1]], [0, 0, 1])
    for method, form in ((clf.predict_proba, np.array), (clf.predict_log_proba, np.log)):
        with pytest.warns(PusuWarning, match="Every class is impossible"):
            close(method([[1, 1]]), form([[2 / 3, 1 / 3]]))


def test_complement_without_smoothing():
    found = ComplementNB(alpha=0).fit([[2, 0], [1, 1]], [0, 1]).predict_proba([[1, 0], [0, 1]])
    close(found, [[2 / 3, 1 / 3], [0, 1]])


def test_alpha_for_each_feature():
    X, y, alpha = (
        np.array([[1, 0], [1, 1], [0, 0], [0, 1], [0, 1]]),
        [0, 0, 1, 1, 1],
        np.array([1, 3]),
    )
    expected = (np.array([[2, 1], [0, 2]]) + alpha) / (np.array([[2], [3]]) + 2 * alpha)
    bernoulli = BernoulliNB(alpha=alpha).fit(X, y)
    assert_allclose(np.exp(bernoulli.feature_log_prob_), expected)
    for clf in (CategoricalNB(alpha=alpha), classic("bernoulli", 2, alpha=alpha)):
        assert_allclose(clf.fit(X, y).predict_proba(X), bernoulli.predict_proba(X))


@classics
@pytest.mark.parametrize("size", [1, 7])
def test_batches_equal_one_fit(make, size):
    (X, y), clf = counts(), make()
    with without_notices():
        for start in range(0, len(X), size):
            clf.partial_fit(X[start : start + size], y[start : start + size], classes=[0, 1, 2])
    assert_allclose(clf.predict_proba(X), make().fit(X, y).predict_proba(X), rtol=0, atol=1e-12)


@all_seven
def test_an_undeclared_label_changes_nothing(make):
    X, y = counts()
    clf = make().partial_fit(X, y, classes=[0, 1, 2])
    before = clf.predict_proba(X)
    with pytest.raises(PusuError, match="do not exist in the initial classes"):
        clf.partial_fit(X, y + 1)
    assert_array_equal(clf.predict_proba(X), before)


@all_seven
def test_a_failed_fit_keeps_the_earlier_one(make):
    X, y = counts()
    clf = make().fit(X, y)
    before = clf.predict_proba(X)
    with pytest.raises(PusuError, match="infinity"):
        clf.fit(np.full((30, 5), np.inf), y)
    assert clf.n_features_in_ == 3
    assert_array_equal(clf.predict_proba(X), before)


@pytest.mark.parametrize("make", [ClassicNB, NaiveBayes])
def test_without_classes_a_new_one_is_added(make):
    X, y = counts()
    assert make().partial_fit(X, y).partial_fit(X, y + 1).classes_.tolist() == [0, 1, 2, 3]


@all_seven
def test_a_class_not_yet_seen_has_probability_zero(make):
    X, y = counts()
    found = make().partial_fit(X, y, classes=[0, 1, 2, 3]).predict_proba(X)
    assert not found[:, 3].any()
    assert_allclose(found[:, :3], make().fit(X, y).predict_proba(X))


def test_an_unseen_category_leaves_its_column_out():
    X, y = [[0, 0]] * 3 + [[2, 1]], [0, 0, 0, 1]
    with pytest.warns(PusuWarning, match="unseen in training"):
        close(classic("categorical", 2).fit(X, y).predict_proba([[3, 1]]), [[9 / 19, 10 / 19]])
    close(CategoricalNB().fit(X, y).predict_proba([[3, 1]]), [[9 / 19, 10 / 19]])


@pytest.mark.parametrize("make", [ClassicNB, NaiveBayes])
def test_categories_match_by_value_and_not_by_code(make):
    X, y = pd.DataFrame({"size": pd.Categorical(["s", "m", "l"] * 20)}), [0, 1, 1] * 20
    clf = make().fit(X, y)
    recoded = X.assign(size=X["size"].cat.set_categories(["xl", "s", "l", "m"]))
    assert_array_equal(clf.predict_proba(recoded), clf.predict_proba(X))


def test_fractional_codes_are_cut_with_a_warning():
    X, y = counts()
    with pytest.warns(PusuWarning, match="fractions"):
        clf = CategoricalNB().fit(X + 0.5, y)
    assert_array_equal(clf.predict_proba(X), CategoricalNB().fit(X, y).predict_proba(X))


@gaussians
def test_a_missing_cell_leaves_its_factor_out(make):
    clf = make().fit(np.column_stack([G, [1, 5, 2, 3]]), GY)
    close(clf.predict_proba([[2, np.nan]])[0, 0], 0.982014)


@pytest.mark.parametrize("make", [BernoulliNB, CategoricalNB])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_nan_is_missing_in_training_too(make, form):
    X, y = np.array([[1, 1], [np.nan, 0], [0, 0], [0, np.nan], [1, 0]]), [0, 0, 1, 1, 1]
    joint = np.exp(make().fit(form(X), y).predict_joint_log_proba(form([[1, np.nan]])))
    assert_allclose(joint, [[2 / 5 * 2 / 3, 3 / 5 * 2 / 5]])


def test_the_prior_counts_once_over_mixed_columns():
    X = pd.DataFrame({"number": [0.0, 2] * 3, "word": ["a", "b"] * 3})
    close(ClassicNB().fit(X, [0] * 4 + [1] * 2).predict_proba(X[:1]), [[2 / 3, 1 / 3]])


@gaussians
def test_weights_of_zero_and_tiny_weights(make):
    expected = make().fit(G, GY).predict_proba(G)
    assert_allclose(make().fit([*G, [1e9]], [*GY, 1], [1, 1, 1, 1, 0]).predict_proba(G), expected)
    assert_allclose(make().fit(G, GY, [1e-9] * 4).predict_proba(G), expected)


@all_seven
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_impossible_weights(make, weight):
    with pytest.raises(PusuError, match="row 2: sample_weight"):
        make().fit(G, GY, [1, weight, 1, 1])


@pytest.mark.parametrize(
    "make",
    [
        lambda shares: GaussianNB(priors=shares),
        lambda shares: MultinomialNB(class_prior=shares),
        lambda shares: BernoulliNB(class_prior=shares),
        lambda shares: CategoricalNB(class_prior=shares),
        lambda shares: ClassicNB(priors=dict(enumerate(shares))),
        lambda shares: NaiveBayes(priors=dict(enumerate(shares))),
    ],
)
def test_priors_are_checked(make):
    with pytest.raises(PusuError, match="non-negative"):
        make([-1, 2]).fit(G, GY)
    X = np.tile([[0], [1]], (10, 1))
    close(make([0.1] * 10).fit(X, np.arange(20) // 2).predict_proba(X[:1]), [[0.1] * 10])


def test_complement_warns_that_it_ignores_priors():
    with pytest.warns(PusuWarning, match="ignores class_prior"):
        ComplementNB(class_prior=[0.9, 0.1]).fit(G, GY)


@pytest.mark.parametrize(
    ("make", "value"),
    [(make, np.inf) for make in [*DROP_INS, ClassicNB, NaiveBayes, partial(classic, "kernel", 3)]]
    + [(make, -3) for make in [MultinomialNB, ComplementNB, CategoricalNB]]
    + [
        (partial(classic, name, 3), -3)
        for name in ["poisson", "multinomial", "bernoulli", "lognormal"]
    ]
    + [(MultinomialNB, np.nan)],
)
def test_an_impossible_value_is_named(make, value):
    X, y = counts()
    wrong = X + 1
    wrong[4, 1] = value
    with pytest.raises(PusuError, match="row 5: column 'x1' holds"):
        make().fit(wrong, y)
    with pytest.raises(ValueError, match="row 5: column 'x1' holds"):
        make().fit(X + 1, y).predict(wrong)


@all_seven
@pytest.mark.parametrize(
    "y",
    [
        pd.Series([True, True, False, False], dtype="boolean"),
        [2**53 + 1, 2**53 + 1, 2**53, 2**53],
        np.array([2**64 - 1] * 2 + [2**64 - 2] * 2, np.uint64),
        [" a", " a", "A", "A"],
        ["1", "1", "01", "01"],
    ],
)
def test_labels_keep_their_type_and_identity(make, y):
    given = sorted(set(pd.Series(y).tolist()))
    classes = make().fit(G, y).classes_.tolist()
    assert (classes, list(map(type, classes))) == (given, list(map(type, given)))


@all_seven
def test_one_class(make):
    assert make().fit(G, ["a"] * 4).predict_proba([[1]]).tolist() == [[1.0]]


@classics
def test_fit_makes_no_matrix_of_rows_by_classes(make):
    X, y = counts(20_000)[0], np.arange(20_000) % 1000
    tracemalloc.start()
    try:
        make().fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20_000 * 1000 / 2  # less than even a matrix of bytes


def test_weights_that_add_up_to_one_keep_each_class_its_variance():
    X = [[0], [2], [4], [10]]
    found = ClassicNB(ddof=1).fit(X, GY, [0.25] * 4).predict_proba(X)
    assert_allclose(found, ClassicNB().fit(X, GY).predict_proba(X))


@pytest.mark.parametrize("weight", [1e-170, 1e308])
def test_extreme_weights_are_refused(weight):
    with pytest.raises(PusuError, match="too extreme"):
        NaiveBayes().fit(G, GY, [weight] * 4)
