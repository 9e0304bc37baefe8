import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC

import pusu
from pusu.api import run_comparison
from pusu.core.settings import Settings
from pusu.errors import DataError
from pusu.evaluation.comparison import features, rows
from pusu.evaluation.comparison.baselines import BASELINES
from pusu.evaluation.comparison.calibrating import calibrator
from pusu.io import open_source
from pusu.kernels.progress import displaying
from pusu.training import LocalData, Request


def compare(table, **options):
    return run_comparison(table, "y", options)


def rows_of(table, **kinds):
    data = LocalData(source=open_source(table), target="y")
    return rows.draw_rows(data, Request(Settings(columns=kinds)))


def awkward():
    """Tiny, with every kind of column, gaps, huge numbers, and a class of one row."""
    rng = np.random.default_rng(0)
    return {
        "x": np.where(np.arange(14) % 5, rng.normal(size=14) * 1e30, np.nan),
        "shop": ["a", "b", None, "a", "b", "a", "c"] * 2,
        "day": np.datetime64("2024-01-01") + rng.integers(0, 400, 14),
        "note": ["很好 good", "太差 bad"] * 6 + ["", None],
        "y": ["p", "q"] * 6 + ["p", "rare"],
    }


def test_an_awkward_table_gives_every_result():
    stages = {}
    with displaying(stages.__setitem__):
        found = compare(awkward(), columns={"note": "text"})
    assert len(found.results) == 12
    for result in found.results:
        assert 0 <= result.scores.brier <= 2
        assert stages[result.baseline.name] == 1
    assert "'rare'" in found.cautions[-1]


def test_a_fold_may_hold_one_class():
    found = compare({"x": np.arange(10.0) ** 2, "y": ["a"] * 9 + ["b"]})
    assert "No classifier is clearly better than the base rate." in found.cautions


def test_pusu_scores_as_train_says_and_admits_a_loss():
    # Parity of three columns: no sum of columns and pairs can learn it, but a tree can.
    bits = np.random.default_rng(0).integers(0, 2, (3, 200))
    table = dict(zip("abc", bits, strict=True)) | {"y": bits.sum(axis=0) % 2}
    found = compare(table)
    validation = pusu.train(table, "y", validate=True).validation.to_dict()
    assert found.tuned.scores.brier == pytest.approx(validation["brier"])
    assert found.verdict.headline.startswith("pusu loses")
    assert "Decision tree" in [result.name for result in found.rivals("better")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": [1, 5, 3], "y": list("aba")}, "at least 10"),
        ({"x": [1, 5, 3] * 5, "y": ["a"] * 15}, "two classes or more"),
        ({"x": [1, 5, 3] * 302, "y": list(range(151)) * 6}, "at most 150"),
        ({"x": [1, 5, 3], "z": list("aba")}, "no column 'y'"),
    ],
)
def test_a_table_that_cannot_serve_is_refused(table, message):
    with pytest.raises(DataError, match=message):
        compare(table)


def test_boosting_does_not_stop_early_on_fewer_rows_than_classes():
    found = rows_of({"x": np.arange(1200) % 7, "y": np.arange(1200) % 150})
    boosting = BASELINES[-1].prepare(found, np.arange(1200)).args[0]()
    assert not boosting.early_stopping


def test_a_distribution_is_no_kind():
    with pytest.raises(DataError, match="the distribution 'gaussian'"):
        compare(awkward(), columns={"x": "gaussian"})


def test_features_learn_nothing_from_the_rows_that_judge():
    train, table = np.arange(10), awkward()
    changed = table | {
        "x": np.r_[table["x"][:10], 1e35, 2, 3, 4],
        "shop": table["shop"][:10] + ["c"] * 4,
    }
    for design in (features.for_linear, lambda *given: features.for_boosting(*given)[0]):
        first, second = (
            design(rows_of(given, note="text"), train)[train] for given in (table, changed)
        )
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_agrees_with_scikit_learn(method, classes):
    codes = np.arange(150) % classes
    x = np.random.default_rng(0).normal(size=(150, 2)) + codes[:, None]
    svm = LinearSVC().fit(x, codes)
    theirs = CalibratedClassifierCV(FrozenEstimator(svm), method=method).fit(x, codes)
    scores = svm.decision_function(x)
    scores = np.column_stack([-scores, scores]) if classes == 2 else scores
    ours = calibrator(method, scores, codes)(scores)
    np.testing.assert_allclose(ours, theirs.predict_proba(x), atol=1e-3)


def test_text_peers_get_characters_as_well_as_words():
    """No word occurs twice, so only an ending can tell the class."""
    names = [f"{stem}{'son' if stem % 2 else 'ini'}" for stem in range(100, 160)]
    found = rows_of({"name": names, "y": np.arange(60) % 2}, name="text")
    matrix = features.for_linear(found, np.arange(40))
    svm = LinearSVC().fit(matrix[:40], found.codes[:40])
    assert svm.score(matrix[40:], found.codes[40:]) == 1
