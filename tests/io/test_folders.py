"""Folders of texts and of Parquet files, and formats that are only named."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import pusu
from pusu.errors import DataError, FileError
from pusu.io import open_source
from tests.io.reading import learn, raw_cells, reread

FRAME = pd.DataFrame({"x": np.arange(24) % 5 + 0.5, "y": [0, 1] * 12})
TEXTS = {"ham/1.txt": 'see you,\n"at lunch', "ham/2.txt": "café at noon", "spam/1": "win a prize"}


def write_texts(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode("cp1252"))
    return folder


@pytest.mark.filterwarnings("ignore::pusu.errors.PusuWarning")
def test_a_folder_of_texts_for_each_class(tmp_path):
    write_texts(tmp_path, TEXTS | {"README": "about", "ham/.DS_Store": "\0"})
    found = learn(tmp_path, "kind", kinds={"text": "text"})
    assert found.features["text"] == list(TEXTS.values())
    assert found.labels == ["ham", "ham", "spam"]
    assert "2.txt: not UTF-8" in found.notices
    model = pusu.train(tmp_path, "kind", classic=True, columns={"text": "text"})
    assert model.update(tmp_path).predict(tmp_path).tolist() == found.labels


def test_folders_of_folders_are_not_taken_for_classes(tmp_path):
    write_texts(tmp_path, {f"{part}/{n}": t for n, t in TEXTS.items() for part in ("old", "new")})
    with pytest.raises(FileError, match="a folder of texts for each class"):
        learn(tmp_path, "kind")


@pytest.mark.parametrize("pattern", ["", "*/*/*.parquet"])
def test_partitioned_parquet_keeps_its_columns(pattern, tmp_path):
    regions = ["a/b", "eu", "us", None] * 6
    FRAME.assign(region=regions).to_parquet(tmp_path, partition_cols=["region", "y"])
    (tmp_path / "_SUCCESS").touch()
    found = learn(str(tmp_path / pattern), "y")
    rows = zip(found.features["x"], found.labels, found.features["region"], strict=True)
    assert sorted(rows, key=str) == sorted(zip(FRAME.x, FRAME.y, regions, strict=True), key=str)


def test_a_saved_index_is_left_out(tmp_path):
    dd.from_pandas(FRAME, 2).to_parquet(tmp_path / "dask")
    FRAME.set_axis(np.arange(24) % 4).to_parquet(tmp_path / "pandas.parquet")
    for name in ("dask", "pandas.parquet"):
        found = learn(tmp_path / name, "y")
        assert (found.kinds, found.notices) == ({"x": "number"}, "")


def test_a_named_index_is_read_only_when_asked_for(tmp_path):
    FRAME.assign(z=1).set_index("x").to_parquet(path := tmp_path / "a.parquet")
    assert "left out the saved index 'x'" in learn(path, "y").notices
    assert reread(path, learn(FRAME, "y").schema).features["x"] == FRAME.x.tolist()
    schema = learn(path, "y").schema
    assert raw_cells(next(open_source(path).tables(schema, keep=["x"])), "x")[1] == 1.5


def zipped():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "x,y\n1,a\n")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ARFF", "% trees\n\n@RELATION t\n@attribute a numeric\n@data\n1\n"),
        ("libsvm", "+1 1:0.5 3:2\n-1 2:1e-3 3:1\n"),
        ("fastText", "__label__spam win, now\n__label__ham see you\n"),
        ("HTML", "<html><table><tr><td>1</td></tr></table></html>"),
        ("zip archive", zipped()),
    ],
    ids=lambda value: value[:4],
)
def test_another_format_is_named(name, content, saved):
    with pytest.raises(DataError, match=name):
        learn(saved(content))


def to_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        FRAME.to_sql("rows", connection)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.dta", FRAME.to_stata, "is a Stata file.*read_stata"),
        ("a", FRAME.to_stata, "binary data.*Stata"),
        ("a.db", to_sqlite, "is an SQLite file"),
        ("a.csv.xz", FRAME.to_csv, "packed with xz"),
        ("a.pusu", lambda path: pusu.train(FRAME, "y", classic=True).save(path), "is a model"),
        *(
            ("a.json", lambda path, orient=orient: FRAME.to_json(path, orient=orient), "lines=True")
            for orient in ("columns", "index", "records", "split", "table", "values")
        ),
    ],
)
def test_what_other_programs_save_is_named(name, write, message, tmp_path):
    write(tmp_path / name)
    with pytest.raises(DataError, match=message):
        learn(tmp_path / name, "y")


def test_feather_is_read(tmp_path):
    FRAME.to_feather(tmp_path / "a")
    assert learn(tmp_path / "a", "y").features == {"x": FRAME.x.tolist()}


def test_a_delta_table_is_refused(tmp_path):
    FRAME.to_parquet(tmp_path / "part-0.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(FileError, match="is a Delta table"):
        learn(tmp_path, "y")


def test_nested_objects_are_columns(saved):
    rows = [{"tree": {"size": x, "site": {"wet": x > 2}}, "y": x > 1} for x in FRAME.x]
    path = saved("\n".join(map(json.dumps, rows)))
    model = pusu.train(path, "y", classic=True)
    assert model.columns == {"tree.size": "number", "tree.site.wet": "category"}
    expected = model.predict_proba(path)
    np.testing.assert_array_equal(model.predict_proba(rows), expected)
    np.testing.assert_allclose(list(model.predict_one(rows[1]).values()), expected[1])
