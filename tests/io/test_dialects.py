"""Random tables in random dialects come back cell for cell, however they are cut."""

import csv
import gzip
import io
import pickle
import random

import numpy as np
import pytest

from pusu.io import open_source
from pusu.io.cells import encode
from tests.io.reading import as_list, learn, notices, reread

PLAIN = ["a", "Bc", "12", "3.5", "NA", "007", "é", "中文", "😀", "x y", "\\", "'", "#", "=1", "x^"]
AWKWARD = [",", ";", "\t", "|", '"', '""', "\n", "\r\n", "\r", " ", "\x0c", "\u2028", "\ufeff"]


def random_file(seed):
    """Its bytes, names and rows, and the line on which each row begins."""
    chance = random.Random(seed)
    names = [f"name {at}" for at in range(chance.randint(2, 6))]
    awkward = chance.choice([0, 0.002, 0.3])

    def cell():
        pieces = (
            AWKWARD if chance.random() < awkward else PLAIN for _ in range(chance.randrange(3))
        )
        return "".join(map(chance.choice, pieces))

    rows = [[cell() for _ in names] for _ in range(chance.choice([1, 5, 60, 400]))]
    for row in rows:
        row[chance.randrange(len(row))] += "z"  # or the row could be a blank one
    ending = chance.choice(["\n", "\r\n", "\r"])
    style = {
        "delimiter": chance.choice(",;\t|"),
        "quoting": chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
    written = [b"A title" + ending.encode()] * chance.randrange(2)
    line, lines = len(written) + 1, []
    for row in [names, *rows]:
        out = io.StringIO()
        csv.writer(out, **style).writerow(row)
        blank = ending if chance.random() < 0.005 else ""
        written.append((out.getvalue()[:-2] + ending + blank).encode())
        lines.append(line)
        line += len(written[-1].splitlines())
    text = b"".join(written).decode().removesuffix(chance.choice(["", ending]))
    data = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-32"]))
    return gzip.compress(data) if chance.random() < 0.2 else data, names, rows, lines[1:]


def rows_and_lines(tables):
    rows, lines = [], []
    for table in tables:
        columns = [as_list(encode(table.cells(name))) for name in table.names]
        rows += [[cell or "" for cell in row] for row in zip(*columns, strict=True)]
        lines += [int(table.locate(row).split()[-1]) for row in range(table.rows)]
    return rows, lines


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_comes_back_whole_and_in_parts(seed, saved, monkeypatch):
    monkeypatch.setattr("pusu.io.files.decoding.BLOCK_BYTES", 1024)
    data, names, rows, lines = random_file(seed)
    with notices():
        source = open_source(saved(data), target=names[-1])
        parts = [pickle.loads(pickle.dumps(part)) for part in source.split(2 + seed % 5)]
        assert list(source.names) == names
        assert rows_and_lines(source.tables()) == (rows, lines)
        assert rows_and_lines(t for part in parts for t in part.tables()) == (rows, lines)
        sample = rows_and_lines(t[np.arange(0, t.rows, 9)] for t in source.tables())
        assert sample[0] == [rows[lines.index(line)] for line in sample[1]]


def test_points_after_training_on_decimal_commas_get_a_notice(saved):
    schema = learn(saved("x;y\n1,5;a\n2,25;b\n")).schema
    found = reread(saved("x,y\n1.5,a\n1.234,b\n"), schema)
    assert found.features["x"] == [1.5, 1.234]
    assert "--decimal . unlike those in training" in found.notices
