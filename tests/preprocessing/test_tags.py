"""The kind `tags`: a cell is a set."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.preprocessing import MultiLabelBinarizer

import pusu

LONG = "Films that were adapted from a novel or a short story (etc.)."
TAGS = ["Science Fiction", "Science", "Fiction", "Sci-Fi", "C++", "C", "科幻片", LONG]
RANDOM = np.random.default_rng(0)
SETS = [RANDOM.permutation(TAGS)[: RANDOM.integers(1, 5)].tolist() for _ in range(300)]
LABELS = [int(RANDOM.random() < (0.95 if LONG in tags else 0.1)) for tags in SETS]
COLUMNS = {"genres": SETS, "liked": LABELS}


@pytest.fixture(scope="module")
def model():
    return pusu.train(COLUMNS, "liked")


def saved(folder, name, write):
    write(folder / name)
    return folder / name


def joined(separator):
    return pl.DataFrame(COLUMNS | {"genres": [separator.join(tags) for tags in SETS]})


FORMS = {
    "pandas": lambda _: pd.DataFrame(COLUMNS),
    "polars": lambda _: pl.DataFrame(COLUMNS),
    "arrow": lambda _: pa.table(COLUMNS),
    "arrays in pandas": lambda _: pa.table(COLUMNS).to_pandas(),
    "sets": lambda _: COLUMNS | {"genres": list(map(set, SETS))},
    "tuples": lambda _: COLUMNS | {"genres": list(map(tuple, SETS))},
    "commas": lambda _: joined(", "),
    "bars": lambda _: joined("|"),
    "semicolons": lambda folder: saved(folder, "a.csv", joined("; ").write_csv),
    "parquet": lambda folder: saved(folder, "a.parquet", pl.DataFrame(COLUMNS).write_parquet),
    "json": lambda folder: saved(folder, "a.jsonl", pl.DataFrame(COLUMNS).write_ndjson),
    "lists in csv": lambda folder: saved(
        folder, "a.csv", lambda path: pd.DataFrame(COLUMNS).to_csv(path, index=False)
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_is_recognised_and_scored_alike(form, model, tmp_path):
    table = form(tmp_path)
    assert pusu.train(table, "liked", classic=True).columns == {"genres": "tags"}
    assert model.predict_proba(table) == pytest.approx(model.predict_proba(COLUMNS))


@pytest.mark.parametrize(("kind", "peer"), [("tags", MultinomialNB), ("bernoulli", BernoulliNB)])
def test_the_classic_model_is_scikit_learns_on_a_column_for_each_tag(kind, peer):
    flags = MultiLabelBinarizer().fit_transform(SETS)
    model = pusu.train(COLUMNS, "liked", classic=True, columns={"genres": kind})
    expected = peer().fit(flags, LABELS).predict_proba(flags)
    assert model.predict_proba(COLUMNS) == pytest.approx(expected)


def test_order_case_and_repeats_do_not_matter(model, tmp_path):
    model.save(tmp_path / "a.pusu")
    cells = [["C", LONG], [LONG, "c", "C", None], f" {LONG.upper()} ;C;", json.dumps([LONG, "C"])]
    expected = model.predict_proba({"genres": cells[:1]})[0, 1]
    assert expected > 0.8
    for cell in cells:
        answer = pusu.load(tmp_path / "a.pusu").predict_one({"genres": cell})
        assert answer[1] == pytest.approx(expected)
    blanks = model.predict_proba({"genres": [[], None, ""]})[:, 1]
    assert blanks == pytest.approx([model.predict_one({})[1]] * 3)


def test_a_reason_names_a_whole_tag(model):
    ((reason,),) = model.explain({"genres": [["Sci-Fi", LONG]]}).reasons(1)
    assert (reason.name, reason.value) == ("genres", LONG)


def test_a_new_tag_is_learned_and_forgotten():
    model = pusu.train(COLUMNS, "liked")
    row = {"genres": ["Washington, D.C."]}
    before = model.predict_one(row)
    assert model.update([row] * 10, label=1).predict_one(row)[1] > before[1] + 0.2
    assert model.forget([row] * 10, label=1).predict_one(row) == pytest.approx(before)


def test_lists_of_numbers_are_tags_unless_they_are_measurements():
    table = {"items": [[1, 2], [2], [], [3]] * 5, "y": [0, 1] * 10}
    assert pusu.train(table, "y", classic=True).columns == {"items": "tags"}
    with pytest.raises(pusu.PusuError, match="row 1: column 'items' holds"):
        pusu.train(table | {"items": [[0.5, 0.25]] * 20}, "y")


@pytest.mark.parametrize(
    "values",
    [
        ["Yes, always", "Yes, often", "Yes, rarely", "No, never", "No, not yet", "Unsure"],
        [f"{town}, {land}" for town in ("Lyon", "Bern", "Oslo") for land in ("North", "South")],
        [f"Well, the parcel came on day {day}, and it was wet." for day in range(30)],
    ],
)
def test_categories_and_prose_with_commas_are_no_tags(values):
    table = {"x": values * 2, "y": [0, 1] * len(values)}
    assert pusu.train(table, "y", classic=True).columns["x"] in ("category", "text")
