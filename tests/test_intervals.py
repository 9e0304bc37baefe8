"""Intervals, against worlds whose true probabilities are known. benchmarks/ has many more."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from scipy import sparse
from scipy.special import expit, logit

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import DataError
from pusu.explain.profiles import tabulations_of
from pusu.naive_bayes import MultinomialNB

PLANS = np.array(["basic", "plus", "family", "legacy"])
SHARES = np.array([[0.49, 0.3, 0.2, 0.01], [0.2, 0.3, 0.49, 0.01]])  # of the plans, by class
both_models = pytest.mark.parametrize("classic", [False, True])


def customers(rows, seed):
    """Return a table that meets the classic model's assumptions, and the true P(True)."""
    random = np.random.default_rng(seed)
    left = random.random(rows) < 0.3
    plan = np.where(left, random.choice(4, rows, p=SHARES[1]), random.choice(4, rows, p=SHARES[0]))
    bill = random.normal(left * 1.0)
    truth = expit(logit(0.3) + np.log(SHARES[1] / SHARES[0])[plan] + bill - 0.5)
    return pl.DataFrame({"plan": PLANS[plan], "bill": bill, "left": left}), truth


NEW, TRUTH = customers(500, 0)


def widths(model, table=NEW, **options):
    low, high = model.predict_interval(table, **options)
    return (high - low)[:, 1]


@pytest.fixture(scope="module", params=[False, True], ids=["tuned", "classic"])
def model(request):
    return pusu.train(customers(3000, 1)[0], "left", classic=request.param)


@both_models
@pytest.mark.parametrize("rows", [300, 3000])
def test_nine_in_ten_hold_the_true_probability(classic, rows):
    covered = []
    for seed in range(1, 21):
        trained = pusu.train(customers(rows, seed)[0], "left", classic=classic)
        low, high = trained.predict_interval(NEW.filter(pl.col("plan") != "legacy"))
        truth = TRUTH[NEW["plan"] != "legacy"]
        covered.append((low[:, 1] <= truth) & (truth <= high[:, 1]))
    assert 0.85 <= np.mean(covered) <= 0.97


def test_it_holds_the_stated_probability_and_grows_with_the_level(model):
    low, high = model.predict_interval(NEW)
    stated = model.predict_proba(NEW)
    assert ((low < stated) & (stated < high)).all()
    np.testing.assert_allclose(low[:, 0], 1 - high[:, 1])
    assert (widths(model, level=0.99) > widths(model)).all()


def test_it_narrows_after_an_update(model):
    updated = copy.copy(model).update(customers(9000, 2)[0])
    assert widths(updated).mean() < 0.7 * widths(model).mean()


def test_it_is_wider_for_a_rare_category(model):
    common, rare = widths(model, pl.DataFrame({"plan": ["plus", "legacy"], "bill": 1.0}))
    assert rare > 2 * common


def test_a_tuned_model_is_least_sure_of_an_unseen_category():
    trained = pusu.train(customers(3000, 1)[0], "left")
    with pytest.warns(match="brand new"):
        common, unseen = widths(trained, pl.DataFrame({"plan": ["plus", "brand new"], "bill": 1.0}))
    assert unseen > 3 * common


def test_every_table_has_errors_for_its_bands(model):
    for table in tabulations_of(model._fitted):
        errors = table.errors()
        assert errors.shape == table.evidence.shape
        assert 0 < np.median(errors) < 0.3


def test_an_unknown_column_is_no_rare_value(model):
    rows = NEW.drop("plan")
    low, high = model.predict_interval(rows, without=["plan"])
    stated = model.predict_proba(rows, without=["plan"])
    assert ((low < stated) & (stated < high)).all()
    assert (high - low).mean() < widths(model).mean()


@both_models
def test_the_scale_of_survey_weights_does_not_matter(classic):
    table, _ = customers(1000, 1)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 1000)
    small, large = (
        pusu.train(table.with_columns(w=weights * scale), "left", weight="w", classic=classic)
        for scale in (1, 100)
    )
    assert widths(large).mean() == pytest.approx(widths(small).mean(), rel=0.15)


@pytest.mark.parametrize(
    "kind", ["gaussian", "lognormal", "poisson", "bernoulli", "multinomial", "text"]
)
def test_a_classic_margin_is_the_scatter_over_training_sets(kind):
    def draw(rows, seed):
        random = np.random.default_rng(seed)
        y = random.integers(3, size=rows)
        means = np.array([[1, 2, 1.5], [2, 1, 1], [1, 1, 2]])[y]
        x = random.poisson(means)
        if kind in ("gaussian", "lognormal"):
            x = random.normal(means) if kind == "gaussian" else random.lognormal(means)
        if kind == "text":
            return pd.DataFrame(
                {"a": ["ant " * a + "bee " * b + "cow " * c for a, b, c in x], "y": y}
            )
        return pd.DataFrame(x, columns=list("abc")).assign(y=y)

    rows = draw(20, 0)
    columns = dict.fromkeys(rows.columns[:-1], kind)
    models = [pusu.train(draw(400, s), "y", classic=True, columns=columns) for s in range(1, 41)]
    scatter = np.std([logit(model.predict_proba(rows)) for model in models], axis=0)
    low, high = models[0].predict_interval(rows, level=0.6827)
    assert np.median((logit(high) - logit(low)) / 2 / scatter) == pytest.approx(1, abs=0.2)


def test_a_sparse_matrix_gets_the_intervals_of_a_dense_one():
    random = np.random.default_rng(0)
    counts = random.poisson(1, (200, 5))
    fitted = MultinomialNB().fit(counts, random.integers(3, size=200)).model_
    np.testing.assert_allclose(
        fitted.predict_interval(sparse.csr_array(counts)), fitted.predict_interval(counts)
    )


def test_a_count_of_zero_proves_nothing_impossible():
    table = pl.DataFrame({"sky": ["sun", "sun", "rain", "sun"], "play": ["y", "y", "n", "n"]})
    low, high = pusu.train(table, "play", classic=True, alpha=0).predict_interval(table[2:3])
    assert (low.tolist(), high.tolist()) == ([[0, 0]], [[1, 1]])


def test_a_text_of_rare_words_is_less_sure_than_one_of_common_words():
    random = np.random.default_rng(0)
    spam = random.random(600) < 0.5
    leaning = spam ^ (random.random(600) < 0.2)
    texts = [f"{'cash' if lean else 'memo'} {random.choice(['now', 'today'])}" for lean in leaning]
    texts[:4] = ["zloty quiz"] * 4
    table = pl.DataFrame({"text": texts, "spam": spam})
    trained = pusu.train(table, "spam", columns={"text": "text"})
    low, high = trained.predict_interval(["cash now", "zloty quiz"])
    common, rare = (logit(high) - logit(low))[:, 1]
    assert rare > common > 0


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", float("nan")])
def test_a_level_must_be_a_share(model, level):
    with pytest.raises(DataError, match="between 0 and 1"):
        model.predict_interval(NEW, level)


def test_a_dask_frame_gives_dask_arrays(model):
    dd = pytest.importorskip("dask.dataframe")
    low, high = model.predict_interval(dd.from_pandas(NEW.to_pandas(), npartitions=2))
    np.testing.assert_allclose([low.compute(), high.compute()], model.predict_interval(NEW))


def test_the_command_adds_the_columns(model, tmp_path):
    model.save(tmp_path / "churn.pusu")
    NEW.write_csv(tmp_path / "new.csv")
    arguments = ["predict", str(tmp_path / "churn.pusu"), str(tmp_path / "new.csv"), "--interval"]
    low, high = model.predict_interval(NEW)

    answers = pl.read_csv(CliRunner().invoke(command, arguments).stdout_bytes)
    assert answers.columns[3:] == ["low_False", "high_False", "low_True", "high_True"]
    np.testing.assert_allclose(answers["high_True"], high[:, 1], atol=1e-5)

    answers = pl.read_csv(CliRunner().invoke(command, [*arguments, "--top", "1"]).stdout_bytes)
    np.testing.assert_allclose(answers["low_1"], low.max(axis=1), atol=1e-5)
