import numpy as np
import pytest

from pusu.metrics.evaluation import Evaluator
from pusu.report.figures import share
from pusu.report.quality import Quality


def card_of(stated=lambda p: p, rows=3000, classes=2, spread=1.0):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(classes, spread), rows)
    codes = (rng.random(rows)[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    card, said = Evaluator(range(classes)), stated(truth)
    card.add(codes, said / said.sum(axis=1, keepdims=True))
    return card


@pytest.mark.parametrize(
    ("given", "tone", "phrase"),
    [
        ({}, "good", "can be taken at face value"),
        ({"classes": 10, "spread": 0.2}, "good", "can be taken at face value"),
        ({"stated": np.square}, "doubtful", "miscalibrated"),
        ({"stated": np.square, "classes": 10, "spread": 0.2}, "doubtful", "miscalibrated"),
        ({"stated": np.ones_like}, "bad", "no better than the base rate"),
        ({"stated": lambda p: 1 - p}, "bad", "worse than the base rate"),
        ({"spread": 15, "rows": 20_000}, "doubtful", "only slightly better"),
        ({"rows": 40, "spread": 0.5}, "doubtful", "too few rows"),
    ],
)
def test_the_headline_is_honest(given, tone, phrase):
    verdict = Quality.of(card_of(**given).result()).verdict
    assert phrase in verdict.headline
    assert verdict.tone == tone


def test_rows_that_were_left_out_are_told():
    card = card_of(rows=200)
    card.unlabelled, card.unknown["new"] = 1, 7
    verdict = Quality.of(card.result()).verdict
    assert verdict.tone == "doubtful"
    assert "3.4% of the rows" in verdict.headline
    unknown, unlabelled = verdict.cautions
    assert "7 rows" in unknown
    assert "'new'" in unknown
    assert "1 row with no label" in unlabelled


def test_a_model_that_is_never_wrong_is_suspect():
    verdict = Quality.of(card_of(spread=0.002).result()).verdict
    assert "gives the answer away" in verdict.cautions[0]


def test_a_share_is_never_rounded_to_certainty():
    shown = [share(value) for value in (0, 1e-9, 0.5, 0.99999, 1)]
    assert shown == ["0%", "under 0.1%", "50.0%", "over 99.9%", "100%"]
