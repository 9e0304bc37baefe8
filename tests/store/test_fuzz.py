"""A model file with an edited field and mended checksums is refused on loading, or works."""

import json
import os
import random
import warnings
from contextlib import suppress

import pytest

import pusu
from pusu import PusuError
from pusu.errors import ModelFileError
from pusu.explain.description import describe
from tests.store.test_files import rewrite
from tests.store.test_released import FILES, RELEASED

EDITS = int(os.environ.get("PUSU_FUZZ_EDITS", 12))  # for each file
ODD_VALUES = None, True, 0, -1, 3, 0.5, 1e300, 10**12, "", "x", [], [0], ["x"], {"map": {}}


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def edit(members, rng):
    manifest = json.loads(members["manifest.json"])
    every = list(places(manifest["model"]))
    (node, key), (other, other_key) = rng.choice(every), rng.choice(every)
    if rng.random() < 0.15:
        del node[key]
    else:
        like = [place[key] for place, name in every if name == key]
        node[key] = json.loads(
            json.dumps(rng.choice(rng.choice([ODD_VALUES, like, [other[other_key]]])))
        )
    members["manifest.json"] = json.dumps(manifest).encode()


@pytest.mark.parametrize(
    ("tag", "field", "value"),
    [
        ("column", "missing_share", 3),
        ("mixture", "calibration_rounds", 10**12),
        ("mixture", "axes", []),
        ("text_profile", "blank", "by_length"),
        ("text_profile", "by_length", "blank"),
    ],
)
def test_a_flaw_that_only_some_rows_would_meet_is_refused_on_loading(tag, field, value, tmp_path):
    def spoil(members):
        manifest = json.loads(members["manifest.json"])
        records = (node for node, key in places(manifest) if key == "record" and node[key] == tag)
        fields = next(records)["fields"]
        fields[field] = fields[value] if isinstance(value, str) else value
        members["manifest.json"] = json.dumps(manifest).encode()

    name, path = "tuned-text" if tag == "text_profile" else "tuned", tmp_path / "m"
    path.write_bytes((RELEASED / "format-2" / f"{name}.pusu").read_bytes())
    rewrite(path, spoil, True)
    with pytest.raises(ModelFileError, match=r"do not fit each other|1,000 rounds"):
        pusu.load(path)


@pytest.mark.parametrize("source", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_edited_file_gives_a_result_or_a_clear_error(source, tmp_path):
    rows, path = json.loads(source.with_suffix(".json").read_text("utf-8"))["rows"], tmp_path / "m"
    refused = 0
    for seed in range(EDITS):
        path.write_bytes(source.read_bytes())
        rewrite(path, lambda members: edit(members, random.Random(seed)), True)  # noqa: B023
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                model = pusu.load(path)
            except ModelFileError:
                refused += 1
                continue
            for use in (
                lambda model: model.predict(rows),
                lambda model: model.explain(rows).reasons(),
                lambda model: describe(model._fitted),
                lambda model: model.to_sql("t", "sqlite"),
                lambda model: model.update(rows, model.classes[:1] * len(rows)).save(path),
                lambda model: model.monitor(rows),
            ):
                with suppress(PusuError):
                    use(model)
    assert refused
