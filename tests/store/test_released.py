"""Every model file that a release has written must open, predict alike, and go on learning."""

import inspect
import json
import zipfile
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import pusu
from pusu.core.records import RECORDS
from pusu.store import FORMAT_VERSION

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


def test_the_current_format_has_a_file_with_every_record():
    manifests = ""
    for path in RELEASED.glob(f"format-{FORMAT_VERSION}/*.pusu"):
        with zipfile.ZipFile(path) as archive:
            manifests += archive.read("manifest.json").decode()
    concrete = {name for name, cls in RECORDS.items() if not inspect.isabstract(cls)}
    assert {name for name in concrete if f'"record": "{name}"' not in manifests} == set()
