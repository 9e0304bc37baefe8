"""Evidence by input column, and SHAP's plots of it."""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax

import pusu
from tests.by_hand import every_shape, loans
from tests.made_up import DISTRIBUTIONS, TEXT_COLUMNS, churn, every_kind, without_notices


@pytest.fixture(scope="module")
def shap():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of SHAP's own use of Matplotlib
        return pytest.importorskip("shap")


def model_and_rows(kind):
    if kind == "sparse":
        X = sparse.csr_array(np.random.default_rng(0).poisson(0.3, (300, 6)))
        return pusu.NaiveBayes().fit(X, X[:, [2]].toarray()[:, 0] > 0).model_, X
    classic = {"classic": True, "columns": DISTRIBUTIONS, "alpha": 0}
    options = classic if kind == "classic" else {"columns": TEXT_COLUMNS}
    table = every_kind(150).assign(customer_id=np.arange(150))
    return pusu.train(table, "label", **options), every_kind(40, 1)


@pytest.mark.parametrize("kind", ["tuned", "classic", "sparse"])
def test_each_input_column_has_one_term_and_they_add_up(kind):
    with without_notices():
        model, rows = model_and_rows(kind)
        explanation = model.explain(rows)
        terms = explanation.evidence.shape[1]
        by_column = explanation.by_column()
        expected = model.predict_proba(rows)
        assert by_column.names == list(model.columns)
        assert {r.name for row in by_column.reasons(5) for r in row} <= set(model.columns)
    assert by_column.evidence.shape == (len(expected), len(model.columns), len(model.classes))
    assert explanation.evidence.shape[1] == terms
    scores = by_column.baseline + by_column.evidence.sum(axis=1)
    assert_allclose(softmax(scores, axis=1), expected, rtol=0, atol=1e-9)
    if kind == "sparse":
        assert np.abs(np.diff(by_column.evidence)).sum(axis=0).argmax() == 2


def test_a_term_is_divided_evenly_between_its_columns():
    table = loans()
    explanation = every_shape(table).explain(table[:50])
    term = dict(zip(explanation.names, explanation.evidence.swapaxes(0, 1), strict=True))
    by_column = explanation.by_column()
    expected = term["debt"] + term["debt / income"] / 2 + term["(debt / income) × owner"] / 3
    assert_allclose(by_column.evidence[:, by_column.names.index("debt")], expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_shap_draws_a_waterfall_and_a_beeswarm(shap, classes):
    with without_notices():
        if classes == 2:
            rows = churn(400)[0]
            model = pusu.train(rows, "churn", pairs=0)
        else:
            model, rows = model_and_rows("tuned")
        values = model.explain(rows).to_shap()
        expected = model.predict_proba(rows)
    scores = values.base_values + values.values.sum(axis=1)
    if classes == 2:
        assert_allclose(expit(scores), expected[:, model.classes.index("yes")], atol=1e-9)
        cells = pd.DataFrame(values.data, columns=values.feature_names)
        assert cells["contract"].tolist() == rows["contract"].tolist()
        assert_allclose(cells["charges"].astype(float), rows["charges"])
    else:
        assert_allclose(softmax(scores, axis=1), expected, atol=1e-9)
        values = values[:, :, 1]

    strongest = values.feature_names[np.abs(values.values[0]).argmax()]
    for draw, drawn in (shap.plots.waterfall, values[0]), (shap.plots.beeswarm, values):
        draw(drawn, max_display=30, show=False)
        labels = [text.get_text() for ax in plt.gcf().axes for text in ax.get_yticklabels()]
        plt.close("all")
        assert any(label.endswith(strongest) for label in labels)


def test_without_shap_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    explanation = pusu.ClassicNB().fit([[0], [1], [4], [6]], list("aabb")).model_.explain([[2]])
    with pytest.raises(pusu.PusuError, match="pip install shap"):
        explanation.to_shap()
