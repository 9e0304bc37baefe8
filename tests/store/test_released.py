"""Every model file that a release has written must open, predict alike, and go on learning."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import pusu

RELEASED = Path(__file__).parent / "released"
FILES = sorted(RELEASED.glob("*/*.pusu"))


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_opens_whole(path):
    model, kept = pusu.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    rows = kept["rows"]
    assert (model.classes, model.columns) == (kept["classes"], kept["columns"])
    assert_allclose(model.predict_proba(rows), kept["probabilities"], rtol=0, atol=1e-12)
    labels = model.classes[:1] * len(rows)
    model.update(rows, labels).forget(rows, labels)
    assert_allclose(model.predict_proba(rows), kept["probabilities"], rtol=0, atol=1e-5)
