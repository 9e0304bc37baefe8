import numpy as np
import pytest
from numpy.testing import assert_allclose

from pusu import ClassicNB
from pusu.naive_bayes import BernoulliNB, MultinomialNB
from tests.textbooks import EXAMPLES


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_published_values(example):
    table = example.table
    clf = ClassicNB(**example.settings).fit(table.iloc[:, :-1], table[example.target])
    joint = dict(
        zip(clf.classes_, np.exp(clf.predict_joint_log_proba([example.row])[0]), strict=True)
    )
    assert {label: joint[label] for label in example.joint} == pytest.approx(
        example.joint, rel=4e-6
    )
    found = clf.model_.predict_one(example.row)
    assert {label: found[label] for label in example.posterior} == pytest.approx(
        example.posterior, abs=1e-7
    )


@pytest.mark.parametrize(
    ("clf", "joint"),
    [
        (MultinomialNB(), [8 / 59049, 81 / 268912]),
        (BernoulliNB(), [16 / 729, 81 / 15625]),
        (ClassicNB({f"x{at}": "multinomial" for at in range(6)}), [8 / 59049, 81 / 268912]),
        (ClassicNB({f"x{at}": "bernoulli" for at in range(6)}), [16 / 729, 81 / 15625]),
    ],
)
def test_the_china_example_as_word_counts(clf, joint):
    counts = [[2, 1, 0, 0, 0, 0], [2, 0, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 1]]
    clf.fit(counts, ["yes", "yes", "yes", "no"])
    assert_allclose(np.exp(clf.predict_joint_log_proba([[3, 0, 0, 0, 1, 1]])), [joint])
