import pytest
from numpy.testing import assert_allclose

import pusu
from pusu.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from tests.made_up import churn

TABLE = churn(200)[0]


def classic(table=TABLE, target="churn", **options):
    return pusu.train(table, target, classic=True, **options)


def test_the_order_of_columns_is_free():
    merged = pusu.merge(classic(TABLE[:90]), classic(TABLE[90:][TABLE.columns[::-1]]))
    assert_allclose(merged.predict_proba(TABLE), classic().predict_proba(TABLE))


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda: pusu.train(TABLE, "churn"), "a tuned model's bins"),
        (lambda: classic(alpha=2), "alpha differs: 1.0 and 2.0"),
        (lambda: classic(priors={"no": 0.5, "yes": 0.5}), "priors differs"),
        (lambda: classic(TABLE.drop(columns="colour")), "Not all of them have 'colour'"),
        (lambda: classic(target="colour"), "targets differ"),
        (lambda: classic(columns={"tenure": "kernel"}), "'tenure' is gaussian in one and kernel"),
        (lambda: classic(columns={"colour": "ignore"}), "'colour' was read as category in one"),
        (lambda: classic(TABLE.assign(churn=TABLE["churn"] == "yes")), "some labels are strings"),
        (lambda: "model.pusu", "merge takes models"),
    ],
)
def test_models_that_differ_are_refused_with_the_reason(other, reason):
    with pytest.raises(pusu.PusuError, match=reason):
        pusu.merge(classic(), other())


@pytest.mark.parametrize(
    "pair", [(GaussianNB(), MultinomialNB()), (BernoulliNB(), BernoulliNB(binarize=1))], ids=str
)
def test_drop_ins_that_differ_are_refused(pair):
    with pytest.raises(pusu.PusuError, match="differ"):
        pusu.merge(*(clf.fit([[0], [1], [2], [3]], [0, 0, 1, 1]).model_ for clf in pair))
