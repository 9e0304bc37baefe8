"""The tuned model on a frame of numbers and strings, one row at a time, and the metrics."""

from collections.abc import Iterator
from functools import partial
from timeit import timeit
from typing import Self

import numpy as np
import onnxruntime
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.isotonic import IsotonicRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import pusu
from benchmarks.timing import Call, Result, physical_limit, race, require, traced
from pusu.kernels.arrays import softmax
from pusu.metrics import brier_decomposition, brier_score

NUMBERS, STRINGS = [f"n{at}" for at in range(10)], [f"s{at}" for at in range(10)]


def mixed_table(rows: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """With correlated columns and interactions, so that tuning has all its work to do."""
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal((10, rows)) + 0.7 * rng.standard_normal(rows)
    codes = [rng.integers(0, 4 + 5 * at, rows) for at in range(10)]
    log_odds = np.linspace(-0.6, 0.8, 10) @ numbers + 0.5 * numbers[0] * numbers[1]
    log_odds += sum(np.sin(code * 2.0) / 2 for code in codes) + np.cos(codes[0] * 2.0) * numbers[2]
    values = pd.Series([f"value_{at}" for at in range(50)]).array
    columns = dict(zip(NUMBERS + STRINGS, [*numbers, *map(values.take, codes)], strict=True))
    return pd.DataFrame(columns), (rng.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int)


class MixedPeer:
    """OrdinalEncoder with GaussianNB and CategoricalNB, the prior counted once."""

    def fit(self, table: pd.DataFrame, y: np.ndarray) -> Self:
        self.numbers = GaussianNB().fit(table[NUMBERS], y)
        self.strings = make_pipeline(OrdinalEncoder(), CategoricalNB()).fit(table[STRINGS], y)
        return self

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        joint = self.strings[1].predict_joint_log_proba(self.strings[0].transform(table[STRINGS]))
        joint += self.numbers.predict_joint_log_proba(table[NUMBERS])
        return softmax(joint - np.log(self.numbers.class_prior_))


def tuned() -> Iterator[Result]:
    (table, y), ours, peer = mixed_table(10**6), pusu.NaiveBayes(), MixedPeer()
    name, size = "NaiveBayes pandas 1M x (10 + 10)", int(table.memory_usage(deep=True).sum())
    fits = [partial(clf.fit, table, y) for clf in (ours, peer)]
    sizes = [traced(fit)[1] for fit in fits]
    yield Result(f"{name} fit", *race(*fits), 4, physical_limit(size, 0), *sizes)
    predictions = [partial(clf.predict_proba, table) for clf in (ours, peer)]
    (found, theirs), sizes = zip(*map(traced, predictions), strict=True)
    require(brier_score(y, found) < brier_score(y, theirs), "the tuned model should score better")
    limit = physical_limit(size, found.nbytes)
    yield Result(f"{name} predict_proba", *race(*predictions), 25, limit, *sizes)


def _race_in_a_loop(ours: Call, peer: Call) -> tuple[float, float]:
    """Time pusu over many calls, since reading the clock would be a good part of one."""
    looped, peer_time = race(partial(timeit, ours, number=100), peer)
    return looped / 100, peer_time


def one_row() -> Iterator[Result]:
    """pusu is given a dict. Each peer is given the row in the form that it reads fastest."""
    table, y = mixed_table(30_000)
    columns = make_column_transformer((OrdinalEncoder(), STRINGS), remainder="passthrough")
    pipeline, frame = make_pipeline(columns, GaussianNB()).fit(table, y), table[:1]
    (row,) = frame.to_dict("records")
    for make, goal in ((pusu.ClassicNB, 100), (pusu.NaiveBayes, 1000)):
        model = make().fit(table, y).model_
        ours = partial(model.predict_one, row)
        expected = list(ours().values())
        require(np.abs(model.predict_proba(frame)[0] - expected).max() < 1e-12, "predict_one")
        times = _race_in_a_loop(ours, partial(pipeline.predict_proba, frame))
        yield Result(f"{make.__name__} predict_one, 20 columns", *times, goal)

    with_a_blank = partial(model.predict_one, row | {"n0": None})
    averaged = model.predict_proba(frame.assign(n0=np.nan))[0]
    require(np.abs(averaged - list(with_a_blank().values())).max() < 1e-12, "a blank")
    blank, whole = race(*(partial(timeit, call, number=100) for call in (with_a_blank, ours)))
    name = "NaiveBayes predict_one with a blank, against a whole row"
    yield Result(name, blank / 100, whole / 100, 1 / 8)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString(), options)
    inputs = {part.name: frame[part.name].to_numpy() for part in session.get_inputs()}
    exported = partial(session.run, ["probabilities"], inputs)
    require(np.abs(exported()[0] - expected).max() < 1e-6, "ONNX Runtime")
    times = _race_in_a_loop(ours, exported)
    yield Result("NaiveBayes predict_one, against its ONNX in ONNX Runtime", *times, 1)

    coded = columns.transform(table)
    booster = LGBMClassifier(verbose=-1).fit(coded, y, categorical_feature=list(range(10))).booster_
    times = _race_in_a_loop(ours, partial(booster.predict, coded[:1].copy(), num_threads=1))
    yield Result("NaiveBayes predict_one, against LightGBM's 100 trees", *times, 1)


def metrics() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    stated = rng.random(10**6)
    y = (rng.random(len(stated)) < stated**2).astype(int)
    parts, recalibrated = (
        brier_decomposition(y, stated),
        IsotonicRegression().fit_transform(stated, y),
    )
    require(abs(parts.score - parts.miscalibration - brier_score(y, recalibrated)) < 1e-9, "CORP")
    times = race(
        lambda: brier_decomposition(y, stated), lambda: IsotonicRegression().fit(stated, y)
    )
    yield Result(
        "brier_decomposition of 1M, against IsotonicRegression",
        *times,
        1,
        physical_limit(16 * len(y), 0),
    )
