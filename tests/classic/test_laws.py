"""Laws that hold for every distribution. A new one needs only a column in `every_kind`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pusu
from pusu.classic import DISTRIBUTIONS as FAMILIES
from pusu.kernels.arrays import softmax
from tests.made_up import DISTRIBUTIONS, every_kind

pytestmark = pytest.mark.filterwarnings("ignore::pusu.PusuWarning")

TABLE, OTHERS = every_kind(120), every_kind(40, seed=1)
CASES = [[name] for name in DISTRIBUTIONS if not name.startswith("draws")]
CASES += [["draws_a", "draws_b"], list(DISTRIBUTIONS)]


@pytest.fixture(params=CASES, ids=lambda names: names[0] if len(names) < 3 else "all")
def names(request):
    return request.param


@pytest.fixture(params=[1.0, 0.0], ids=["smoothed", "unsmoothed"])
def train(request, names):
    def train(rows, **options):
        columns = {name: DISTRIBUTIONS[name] for name in names}
        rows = rows[[*names, "label", *filter(None, [options.get("weight")])]]
        return pusu.train(
            rows, "label", classic=True, columns=columns, alpha=request.param, **options
        )

    return train


def assert_alike(one, other):
    assert one.classes == other.classes
    assert_allclose(one.predict_proba(OTHERS), other.predict_proba(OTHERS), rtol=0, atol=1e-9)


def test_the_cases_cover_every_distribution():
    model = pusu.train(TABLE, "label", classic=True, columns=DISTRIBUTIONS)
    assert {type(family) for family in model._fitted.families} == set(FAMILIES)


def test_it_learns_something(train):
    found = train(TABLE).predict(TABLE)
    assert (found == TABLE["label"]).mean() > TABLE["label"].value_counts(normalize=True).max()


def test_parts_merge_in_any_order(train):
    ordered = TABLE.sort_values(["label", "categorical"])  # so parts lack classes and categories
    a, b, c = (train(ordered[start : start + 40]) for start in (0, 40, 80))
    whole = train(TABLE)
    assert_alike(pusu.merge(a, b, c), whole)
    assert_alike(pusu.merge(c, pusu.merge(b, a)), whole)


def test_batches_equal_the_whole(train):
    model = train(TABLE[:30])
    for rows in (slice(30, 31), slice(31, 32), slice(32, 80), slice(80, None)):
        model.update(TABLE[rows])
    assert_alike(model, train(TABLE))


def test_forgetting_undoes_learning(train):
    more = every_kind(50, seed=2).assign(label=lambda rows: rows["label"].replace("z", "new"))
    assert_alike(train(TABLE).update(more).forget(more), train(TABLE))


def test_weights_equal_repeats(train):
    times = np.random.default_rng(0).integers(0, 4, len(TABLE))
    repeated = TABLE.loc[TABLE.index.repeat(times)]
    assert_alike(train(TABLE.assign(times=times), weight="times"), train(repeated))


def test_a_row_of_gaps_gets_the_prior(train):
    shares = TABLE["label"].value_counts(normalize=True).sort_index()
    assert_allclose(list(train(TABLE).predict_one({}).values()), shares, rtol=1e-12)


def test_evidence_adds_up(train):
    model = train(TABLE)
    found = model.explain(OTHERS)
    assert not np.isnan(found.evidence).any()
    total = softmax(found.baseline + found.evidence.sum(axis=1))
    assert_allclose(total, model.predict_proba(OTHERS), rtol=0, atol=1e-9)


def test_one_row_agrees_with_the_batch(train):
    model = train(TABLE)
    rows = [list(model.predict_one(row).values()) for row in OTHERS.to_dict("records")]
    assert_allclose(rows, model.predict_proba(OTHERS), rtol=0, atol=1e-12)


def test_a_loaded_model_predicts_and_learns_alike(train, tmp_path):
    model = train(TABLE[:80])
    model.save(tmp_path / "model.pusu")
    loaded = pusu.load(tmp_path / "model.pusu")
    assert_array_equal(loaded.predict_proba(OTHERS), model.predict_proba(OTHERS))
    assert_alike(loaded.update(TABLE[80:]), train(TABLE))
