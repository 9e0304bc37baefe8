"""Every model file that a release has written must open, predict alike, and go on learning."""

import dataclasses
import json
import pickle
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import pusu
from pusu.store import FORMAT_VERSION
from pusu.store.codec import RECORDS, register_all_records

RELEASED = Path(__file__).parent / "released"
FILES = sorted(RELEASED.glob("*/*.pusu"))

pytestmark = pytest.mark.filterwarnings("ignore::pusu.PusuWarning")


def named(path):
    return f"{path.parent.name}-{path.stem}"


def opened(path):
    return pusu.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))


@pytest.mark.parametrize("path", FILES, ids=named)
def test_it_opens_whole(path):
    model, kept = opened(path)
    rows = kept["rows"]
    assert (model.classes, model.columns) == (kept["classes"], kept["columns"])
    assert_allclose(model.predict_proba(rows), kept["probabilities"], rtol=0, atol=1e-12)
    labels = model.classes[:1] * len(rows)
    model.update(rows, labels).forget(rows, labels)
    assert_allclose(model.predict_proba(rows), kept["probabilities"], rtol=0, atol=1e-5)


@pytest.mark.parametrize("path", FILES, ids=named)
def test_it_is_saved_again_and_explained(path, tmp_path):
    model, kept = opened(path)
    model.save(tmp_path / "again.pusu")
    explanation = pusu.load(tmp_path / "again.pusu").explain(kept["rows"])
    scores = explanation.baseline + explanation.evidence.sum(axis=1)
    assert_allclose(softmax(scores, axis=1), kept["probabilities"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*NB.pusu")), ids=named)
def test_it_is_exported(path):
    model, kept = opened(path)
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(kept["rows"]).to_sql("kept", database, index=False)
        found = pd.read_sql(model.to_sql("kept", "sqlite"), database).filter(regex="^p_")
    assert_allclose(found, kept["probabilities"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*/*.pickle")), ids=named)
def test_a_pickled_estimator_predicts_alike(path):
    clf, rows, probabilities = pickle.loads(path.read_bytes())
    assert_allclose(clf.predict_proba(rows), probabilities, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "constant", "value"),
    [
        ("classic", "classic.kernel._KNOTS_PER_BANDWIDTH", 2),
        ("classic", "classic.kernel._TAIL", np.array([5.0, 50.0])),
        ("tuned-text", "tuned.ceiling._ONE_ROW", 0.5),
    ],
)
def test_it_opens_in_a_release_that_would_estimate_other_terms(name, constant, value, monkeypatch):
    monkeypatch.setattr(f"pusu.{constant}", value)
    model, kept = opened(RELEASED / "format-2" / f"{name}.pusu")
    assert_allclose(model.predict_proba(kept["rows"]), kept["probabilities"], rtol=0, atol=1e-12)


def built_in_records():
    register_all_records()
    return {tag: cls for tag, cls in RECORDS.items() if cls.__module__.startswith("pusu.")}


def test_the_current_format_has_a_file_with_every_record():
    manifests = ""
    for path in RELEASED.glob(f"format-{FORMAT_VERSION}/*.pusu"):
        with zipfile.ZipFile(path) as archive:
            manifests += archive.read("manifest.json").decode()
    assert set(re.findall(r'"record": "(\w+)"', manifests)) == set(built_in_records())


def test_the_manual_has_every_record_with_its_fields():
    page = (RELEASED.parents[2] / "docs" / "model-file.md").read_text("utf-8")
    documented = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", page.split("## Records")[1], re.M))
    assert documented == {
        tag: ", ".join(field.name for field in dataclasses.fields(cls))
        for tag, cls in built_in_records().items()
    }
