import numpy as np
import pytest

from pusu.core.assessment import Assessment
from pusu.core.wording import share
from pusu.evaluation.findings import Findings
from pusu.metrics.evaluation import Evaluator


def verdict_on(evaluator):
    return Findings(Assessment(evaluator.result(), "simulated rows")).verdict


def evaluator_of(stated=lambda p: p, rows=3000, classes=2, spread=1.0):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(classes, spread), rows)
    codes = (rng.random(rows)[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    evaluator, said = Evaluator(range(classes)), stated(truth)
    evaluator.add(codes, said / said.sum(axis=1, keepdims=True))
    return evaluator


@pytest.mark.parametrize(
    ("given", "tone", "phrase"),
    [
        ({}, "good", "can be taken at face value"),
        ({"classes": 10, "spread": 0.2}, "good", "can be taken at face value"),
        ({"stated": np.square}, "doubtful", "miscalibrated"),
        ({"stated": np.square, "classes": 10, "spread": 0.2}, "doubtful", "miscalibrated"),
        ({"stated": np.ones_like}, "bad", "no better than the base rate"),
        ({"stated": lambda p: 1 - p}, "bad", "worse than the base rate"),
        ({"spread": 15, "rows": 20_000}, "good", "a small but real edge"),
        ({"rows": 40, "spread": 0.5}, "doubtful", "too few rows"),
    ],
)
def test_the_headline_is_honest(given, tone, phrase):
    verdict = verdict_on(evaluator_of(**given))
    assert phrase in verdict.headline
    assert verdict.tone == tone


def test_rows_that_were_left_out_are_told():
    evaluator = evaluator_of(rows=200)
    evaluator.unlabelled, evaluator.unknown["new"] = 1, 7
    verdict = verdict_on(evaluator)
    assert verdict.tone == "doubtful"
    assert "3.4% of the rows" in verdict.headline
    unknown, unlabelled = verdict.cautions
    assert "7 rows" in unknown
    assert "'new'" in unknown
    assert "1 row with no label" in unlabelled


def test_a_model_that_is_never_wrong_is_suspect():
    verdict = verdict_on(evaluator_of(spread=0.002))
    assert "almost never wrong" in verdict.cautions[0]


def test_a_share_is_never_rounded_to_certainty():
    shown = [share(value) for value in (0, 1e-9, 0.5, 0.99999, 1)]
    assert shown == ["0%", "under 0.1%", "50.0%", "over 99.9%", "100%"]
