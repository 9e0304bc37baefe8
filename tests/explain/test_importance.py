import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel

import pusu
from pusu.explain.profiles import column_importances, profiles_of
from tests.by_hand import every_shape, loans
from tests.made_up import messages, without_notices

pytestmark = pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
ESTIMATORS = pytest.mark.parametrize("make", [pusu.NaiveBayes, pusu.ClassicNB])


def test_a_terms_importance_is_divided_between_its_columns():
    with without_notices():
        fitted = every_shape(loans())._fitted
    term = {profile.name: profile.importance for profile in profiles_of(fitted)}
    debt = term["debt"] + term["debt / income"] / 2 + term["(debt / income) × owner"] / 3
    found = dict(zip(fitted.schema.names, column_importances(fitted), strict=True))
    assert found["debt"] == pytest.approx(debt / sum(term.values()))


@ESTIMATORS
def test_there_is_one_for_each_input_column(make):
    texts, y = messages(600)
    X = loans(600)[["day", "region"]].assign(id=[f"C{row:04}" for row in range(600)], text=texts)
    day, region, ignored, text = make().fit(X, y).feature_importances_
    assert (ignored, day + region + text) == (0, pytest.approx(1))
    assert text > 0.6


@ESTIMATORS
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scikit_learn_selects_the_telling_columns(make, form):
    y = np.arange(1000) % 2
    X = np.random.default_rng(0).poisson(1 + np.outer(y, [0, 3, 0, 0, 0, 0]))
    X[:, 4] *= 1 - y
    selector = SelectFromModel(make(), max_features=2, threshold=-np.inf).fit(form(X), y)
    assert selector.get_support(indices=True).tolist() == [1, 4]


@ESTIMATORS
def test_it_needs_a_fit(make):
    with pytest.raises(NotFittedError):
        _ = make().feature_importances_
