"""Tables that are larger than the sample."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pusu
from pusu.api import run_training
from pusu.core.sampling import MOST_ROWS
from pusu.evaluation.validation import validate
from pusu.io import open_source
from pusu.metrics import brier_score
from pusu.training import LocalData, Sample
from tests.made_up import churn

TABLE = churn(60_000)[0]
LATER, CHANCE = churn(5000, seed=1)


def sample_of(table, batch, size=500):
    rows, sample = (
        next(LocalData(source=open_source(table), target="churn").chunks(None, "")),
        Sample(size=size),
    )
    for start in range(0, len(rows), batch):
        sample = sample.add(rows[start : start + batch])
        assert sum(map(len, sample.pieces)) < 3 * size
    return sample.settled()


def test_the_sample_is_even_and_does_not_depend_on_batches():
    table = TABLE[:20_000].sort_values("tenure")
    whole, batched = sample_of(table, 20_000), sample_of(table, 700)
    assert sorted(whole.rows.keys) == sorted(batched.rows.keys)
    assert whole.label_counts == batched.label_counts
    assert np.median(batched.rows.table.cells("tenure").values) == pytest.approx(
        table["tenure"].median(), rel=0.1
    )


def test_a_rare_class_reaches_the_sample():
    table = TABLE[:20_000].copy()
    table.loc[[5, 9000, 19_000], "churn"] = "rare"
    labels = sample_of(table, 700).rows.labels
    assert labels.counts()[labels.values.index("rare")] == 3


def test_a_sorted_file_gives_as_good_a_model_with_honest_figures(tmp_path):
    TABLE.sort_values(["churn", "tenure"]).to_parquet(
        tmp_path / "sorted.parquet", index=False, row_group_size=7000
    )
    trained = run_training(tmp_path / "sorted.parquet", "churn", False, None, {})
    assert len(trained.sample.rows) == MOST_ROWS
    assert trained.fitted.summary.rows == len(TABLE)
    assert np.abs(pusu.Model(trained).predict_proba(LATER)[:, 1] - CHANCE).mean() < 0.025

    validation = validate(trained)[0].validation
    found, method = validation, validation.method
    assert method == f"{found.rows:,} held-out rows"
    assert trained.holdout_model.summary.rows + found.rows == len(TABLE)
    assert found.brier == pytest.approx(brier_score(LATER["churn"], CHANCE), abs=0.01)


@pytest.mark.parametrize("classic", [False, True])
def test_a_large_update_of_a_small_model_counts_each_row_once(classic):
    model = pusu.train(TABLE[:150], "churn", classic=classic).update(TABLE[150:])
    assert (
        model._fitted.summary.weights.tolist()
        == TABLE["churn"].value_counts().sort_index().tolist()
    )
    if classic:
        whole = pusu.train(TABLE, "churn", classic=True)
        assert_allclose(model.predict_proba(LATER), whole.predict_proba(LATER), atol=1e-9)
    else:
        assert np.abs(model.predict_proba(LATER)[:, 1] - CHANCE).mean() < 0.025


def test_cross_validated_figures_do_not_flatter():
    rng = np.random.default_rng(0)
    noise = {"code": [f"c{n}" for n in rng.integers(0, 150, 400)], "y": rng.integers(0, 2, 400)}
    trained = run_training(noise, "y", True, None, {})
    assert brier_score(noise["y"], pusu.Model(trained).predict_proba(noise)) < 0.2
    assert validate(trained)[0].validation.brier > 0.25
