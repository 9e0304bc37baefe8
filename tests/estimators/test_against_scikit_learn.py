"""The drop-ins against scikit-learn's classes, and against its own tests."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn.naive_bayes
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pusu
from pusu import naive_bayes
from tests.made_up import without_notices

LAYOUTS = [
    np.array,
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    np.ndarray.tolist,
]
SPARSE = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array]


def draw_case(name, rng):
    rows, width, classes = rng.integers(12, 80), rng.integers(2, 9), rng.integers(2, 6)
    y = rng.permutation(np.arange(rows) % classes)
    shares = rng.dirichlet(np.ones(classes)) if rng.random() < 0.3 else None
    if name == "GaussianNB":
        X = rng.normal(y[:, None], rng.uniform(0.5, 3, width)) + rng.choice([0, 100])
        return X, y, {"priors": shares, "var_smoothing": 10.0 ** rng.integers(-12, 0)}
    X = rng.poisson(rng.uniform(0.3, 3, (classes, width))[y]).astype(rng.choice(["i8", "f8", "u2"]))
    options = {
        "alpha": rng.uniform(0.01, 3),
        "fit_prior": rng.random() < 0.7,
        "class_prior": shares,
    }
    if name in ("MultinomialNB", "ComplementNB") and rng.random() < 0.3:
        options["alpha"] = rng.uniform(0.01, 3, width)
    extra = {
        "ComplementNB": {"norm": rng.random() < 0.5},
        "BernoulliNB": {"binarize": rng.choice([0, 1, 1.5])},
        "CategoricalNB": {"min_categories": [None, 6, rng.integers(1, 9, width)][rng.integers(3)]},
    }
    return X, y, options | extra.get(name, {})


@pytest.mark.parametrize("name", naive_bayes.__all__)
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32 - 1))
def test_they_agree(name, seed):
    rng = np.random.default_rng(seed)
    X, y, options = draw_case(name, rng)
    y = np.array(list("edcba"))[y] if rng.random() < 0.5 else y
    weights = rng.uniform(0.1, 4, len(y)) if rng.random() < 0.5 else None
    if weights is not None and name == "GaussianNB":
        options["var_smoothing"] = 0.0  # scikit-learn's floor ignores the weights
    form = [*LAYOUTS, *SPARSE][rng.integers(7)]
    theirs = getattr(sklearn.naive_bayes, name)(**options).fit(X, y, weights)
    with without_notices():
        ours = getattr(naive_bayes, name)(**options).fit(form(X), y, weights)

    assert ours.get_params().keys() == theirs.get_params().keys()
    assert ours.classes_.dtype == theirs.classes_.dtype
    assert_array_equal(ours.classes_, theirs.classes_)
    for attribute in {key for key in vars(theirs) if key.endswith("_")} - {"classes_"}:
        found, expected = getattr(ours, attribute), getattr(theirs, attribute)
        if isinstance(expected, list):
            found, expected = np.hstack(found), np.hstack(expected)
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12, err_msg=attribute, strict=True)
    for method in ("predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        found, expected = getattr(ours, method)(form(X)), getattr(theirs, method)(X)
        assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=method)
    best = theirs.predict_proba(X)[
        np.arange(len(y)), ours.classes_.searchsorted(ours.predict(form(X)))
    ]
    assert_allclose(best, theirs.predict_proba(X).max(axis=1), atol=1e-9)


@pytest.mark.parametrize("name", naive_bayes.__all__)
def test_many_chunks_agree_and_so_does_the_model(name, tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 90_000)
    X = rng.poisson(rng.uniform(0.5, 2, (3, 50))[y]).astype(float)
    X[-1, 0] = 40  # a code far past those of the first rows
    make = getattr(naive_bayes, name)
    expected = getattr(sklearn.naive_bayes, name)().fit(X, y).predict_proba(X)
    assert_allclose(make().fit(X, y).predict_proba(X), expected, atol=1e-9)
    halves = [make().fit(X[rows], y[rows]).model_ for rows in (y == 1, y != 1)]
    pusu.merge(*halves).save(tmp_path / "model.pusu")
    model = pusu.load(tmp_path / "model.pusu")
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)
    row = {f"x{at}": value for at, value in enumerate(X[0])}
    assert_allclose(list(model.predict_one(row).values()), expected[0], atol=1e-9)


@pytest.mark.parametrize("name", naive_bayes.__all__)
@pytest.mark.parametrize("index", [-1, 3, 2**31 - 1])
def test_a_malformed_sparse_matrix_is_refused(name, index):
    X, y = sparse.csr_array(np.arange(12.0).reshape(4, 3)), [0, 0, 1, 1]
    clf = getattr(naive_bayes, name)().fit(X, y)
    X.indices[5] = index
    for call in (lambda: clf.predict(X), lambda: clf.fit(X, y)):
        with pytest.raises(pusu.PusuError, match="malformed"):
            call()


def test_fitted_attributes_cannot_seem_to_be_changed():
    clf = naive_bayes.GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1])
    with pytest.raises(ValueError, match="read-only"):
        clf.theta_[0] = 1
    with pytest.raises(AttributeError):
        clf.class_prior_ = [0.9, 0.1]


EXCUSED = {
    "test_gnb_check_update_with_no_data": "calls a private method",
    "test_alpha_vector": "calls a private method",
    "test_check_alpha": "calls a private method",
    "test_discretenb_provide_prior[": "needs the classes that a failed fit left behind",
    "test_gnb_array_api_compliance": "the array API",
}
if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
    EXCUSED["test_predict_joint_proba"] = "there it asks for scikit-learn's own rounding near zero"


def test_scikit_learns_own_tests_pass_with_our_classes(tmp_path):
    (tmp_path / "stand_in.py").write_text(
        "import sklearn.naive_bayes, pusu.naive_bayes as ours\n"
        "for name in ours.__all__: setattr(sklearn.naive_bayes, name, getattr(ours, name))\n"
    )
    (tmp_path / "pytest.ini").touch()
    theirs = Path(sklearn.naive_bayes.__file__).parent / "tests" / "test_naive_bayes.py"
    command = ["-m", "pytest", "-p", "stand_in", "-p", "no:cacheprovider", "-c", "pytest.ini", "-q"]
    chosen = " and ".join(f"not {name}" for name in EXCUSED)
    done = subprocess.run(
        [sys.executable, *command, "-k", chosen, str(theirs)],
        cwd=tmp_path,
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTEST")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
