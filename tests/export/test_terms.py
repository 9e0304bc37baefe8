"""Every kind of term scores in SQL and ONNX as it does in Python."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from pusu import naive_bayes
from pusu.core.grids import Bins
from pusu.errors import quietly
from pusu.export import DIALECTS
from pusu.export.sql.dialect import chain
from tests.export.models import train, with_gaps

FAR = [1e17, -1e17, 1e9, 1e150, 1e200, -1.7e308, 1e307, 1e-300, -1e-200, 5e-324, 0.0]


@cache
def mixed():
    random, rows = np.random.default_rng(0), 1500
    u, v, colour = random.normal(size=rows), random.normal(size=rows), random.integers(0, 3, rows)
    y = (u * v > 0) * 1 + ((colour == 1) == (u > 0.5)) * (random.random(rows) < 0.9)
    frame = {
        "u": u,
        "v": v.round(2),
        "tiny": (u + y) * 1e-30,
        "size": np.exp(random.normal(y / 2)),
        "visits": random.poisson(1 + y),
        "colour": np.array(["red", "green", "blue"])[colour],
        "member": random.random(rows) < (1 + y) / 4,
        "y": np.array(["low", "mid", "top"])[y],
    }
    return with_gaps(pl.DataFrame(frame))


@cache
def tuned():
    return train(mixed())


def test_tuned_with_pairs(runtime):
    assert any("×" in part for term in tuned()._fitted.terms for part in term.parts)
    odd = mixed().head(50).with_columns(colour=pl.lit("unseen"), u=pl.lit(float("nan")))
    runtime.check(tuned(), pl.concat([mixed().head(300), odd]))


def test_values_on_and_beside_every_edge(runtime):
    axes = [
        axis for axis in tuned()._fitted.terms[0].layout.axes.values() if isinstance(axis, Bins)
    ]
    columns = {
        axis.feature: np.resize(
            [np.nextafter(axis.edges, -np.inf), axis.edges, np.nextafter(axis.edges, np.inf)], 1500
        )
        for axis in axes
    }
    assert {"u", "v", "tiny"} <= set(columns)
    runtime.check(tuned(), mixed().with_columns(**columns))


@pytest.mark.parametrize(
    "columns",
    [{}, {"u": "kernel", "size": "lognormal", "visits": "poisson", "member": "bernoulli"}],
)
def test_classic(runtime, columns):
    runtime.check(train(mixed(), classic=True, columns=columns), mixed().head(300))


@pytest.mark.parametrize("kind", ["number", "gaussian", "kernel", "lognormal", "poisson"])
def test_far_values(runtime, kind):
    model = train(mixed()["size", "colour", "y"], classic=kind != "number", columns={"size": kind})
    far = [x for x in FAR if x > 0 or kind not in ("lognormal", "poisson")]
    runtime.check(model, pl.DataFrame({"size": far, "colour": "red"}))


def test_far_values_keep_the_digits_of_other_columns(runtime):
    columns = {"x": [0.0, 2, 0, 2, 1, 1.5], "c": list("pppqqq"), "y": list("aabbcc")}
    model = train(columns, classic=True, columns={"x": "gaussian"})
    assert model.predict_one({"x": 1e17, "c": "p"})["a"] == pytest.approx(0.6)
    runtime.check(model, pl.DataFrame({"x": FAR, "c": "p"}))


def test_constant_and_minute_columns(runtime):
    table = {"x": [3.0] * 4, "z": [0.0, 1e-150, 3e-150, 7e-150], "y": list("aabb")}
    model = train(table, classic=True, columns={"x": "gaussian", "z": "gaussian"})
    runtime.check(model, pl.DataFrame({"x": FAR, "z": np.resize([2e-150, 5e-324, 1, 1e17], 11)}))


def test_narrow_class_far_from_zero(runtime):
    x = 1.7e9 + np.array([0, 1e-3, 2e-3, -500, 100, 900])
    model = train({"x": x, "y": list("aaabbb")}, classic=True, columns={"x": "gaussian"})
    runtime.check(model, pl.DataFrame({"x": 1.7e9 + np.linspace(-0.01, 0.01, 101)}))


def test_zero_counts_and_every_class_ruled_out(runtime):
    model = train({"c": list("ppq"), "d": list("rrs"), "y": list("aab")}, classic=True, alpha=0)
    runtime.check(model, pl.DataFrame({"c": ["p", "q", "p", None], "d": ["r", "s", "s", "s"]}))


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB", "CategoricalNB", "ComplementNB"])
def test_drop_ins(runtime, name, alpha):
    alpha = alpha or 0.5 * (name == "ComplementNB")
    counts = np.array([[2, 0, 1], [1, 0, 0], [0, 3, 1], [0, 1, 2], [1, 1, 0]])
    with quietly():
        model = getattr(naive_bayes, name)(alpha=alpha).fit(counts, [1, 1, 2, 2, 3]).model_
    cases = np.random.default_rng(0).choice([0, 0, 1, 2, 2.5, 9, 1e-320], (100, 3))
    frame = pl.DataFrame(cases, ["x0", "x1", "x2"])
    runtime.check(model, with_gaps(frame) if name in ("BernoulliNB", "CategoricalNB") else frame)


def test_class_with_no_rows(runtime):
    with quietly():
        fitted = naive_bayes.GaussianNB().partial_fit([[0], [1], [3], [5]], [0, 0, 2, 2], [0, 1, 2])
    runtime.check(fitted.model_, pl.DataFrame({"x0": [None, 2.0, *FAR]}))


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize("labels", [[True, False, True], [1.0, 2.0, 1.0], ["only"] * 3])
def test_no_usable_column(engine, classic, labels):
    model = train({"x": [1, 2, 3], "y": labels}, classic=classic, columns={"x": "ignore"})
    engine.check(model, pl.DataFrame({"x": [1, None]}))


def test_rows_that_python_refuses_get_null(runtime):
    model = train(mixed(), classic=True, columns={"size": "lognormal", "visits": "poisson"})
    frame = (
        mixed()
        .head(4)
        .with_columns(
            u=pl.Series([np.inf, 0, 0, 0]),
            size=pl.Series([1.0, 0, 1, 1]),
            visits=pl.Series([1, 1, -1, 1]),
        )
    )
    labels, found = runtime.score(model, frame)
    assert [label is None for label in labels] == [True, True, True, False]
    assert np.isnan(found[:3]).all()


def test_many_classes(runtime):
    y = np.arange(600) % 150
    frame = pl.DataFrame({"x": np.random.default_rng(0).normal(y), "y": y})
    runtime.check(train(frame, classic=True), frame.head(20))


def test_many_columns(runtime):
    counts = np.random.default_rng(0).poisson(1, (6, 140))
    model = naive_bayes.MultinomialNB(alpha=30).fit(counts, [0, 1] * 3).model_
    runtime.check(model, pl.DataFrame(counts, list(model.columns)))


def test_more_operands_than_an_expression_may_be_deep(engine):
    operands = [str(number) for number in range(3000)]
    sql = f"SELECT {chain('+', operands)}, {DIALECTS[engine.dialect].greatest(operands)}"
    assert engine.run(sql)[1] == [(sum(range(3000)), 2999)]
