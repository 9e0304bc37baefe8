"""Following the advice of a reader's error or notice gives the whole table."""

import re
import shlex

import pandas as pd
import pytest
from scipy.io import arff
from sklearn.datasets import load_svmlight_file

import pusu
from pusu.errors import PusuError
from tests.io.reading import learn

ROWS = "".join(f"{at % 7}.5,{at % 3}.5,{'pq'[at % 2]}\n" for at in range(20))
TABLE = "a,b,y\n" + ROWS
FASTTEXT = "__label__p see you\n__label__q win now\n" * 10


def said(data, target=None, **options):
    try:
        return learn(data, target, **options).notices
    except PusuError as error:
        return str(error)


@pytest.mark.parametrize(
    ("content", "target", "advice", "options"),
    [
        (ROWS, None, "--header-row 0", {"header_row": 0}),
        ("1,1,p\n" + ROWS[10:], None, "--header-row 0", {"header_row": 0}),
        ("Trees,in,May\n" + TABLE, None, "--header-row", {"header_row": 2}),
        (TABLE.replace("0.5,0.5,p", "ask,ask,r"), "y", "--header-row 1", {"header_row": 1}),
        (TABLE.replace("q", '"q', 1), "y", "--no-quotes", {"no_quotes": True}),
        (TABLE.replace(",q", ',"', 2), "y", "--no-quotes", {"no_quotes": True}),
        (TABLE.replace(",", "^"), "y", "--separator", {"separator": "^"}),
        (TABLE.replace("a,b", "ab,AB"), "y", "--keep-case", {"keep_case": True}),
        (TABLE.replace("q", "ż").encode("cp1250"), "y", "--encoding", {"encoding": "cp1250"}),
    ],
    ids=range(9),
)
def test_the_option_that_is_named(content, target, advice, options, saved):
    path = saved(content)
    assert advice in said(path, target)
    found = learn(path, target, **options)
    assert {len(cells) for cells in found.features.values()} == {20}
    assert advice not in found.notices


def test_the_pattern_for_a_folder_of_tables(saved, tmp_path):
    saved(TABLE)
    pattern = re.search(r"as in ('.*')", said(tmp_path))[1]
    assert len(learn(shlex.split(pattern)[0], "y").labels) == 20


def test_tabs_for_fasttext(saved):
    assert "a tab after each label, and give --header-row 0 --no-quotes" in said(saved(FASTTEXT))
    path = saved(re.sub(r"(__label__.) ", r"\1\t", FASTTEXT))
    assert len(learn(path, "column 1", header_row=0, no_quotes=True).labels) == 20


def test_scikit_learn_for_libsvm(saved):
    path = saved("+1 1:2 3:2\n-1 2:1 3:1\n" * 10)
    assert "load_svmlight_file" in said(path)
    matrix, y = load_svmlight_file(path)
    assert pusu.NaiveBayes().fit(matrix, y).predict(matrix).tolist() == y.tolist()


def test_scipy_for_arff(saved):
    head = "@relation t\n@attribute a real\n@attribute b real\n@attribute y {p,q}\n@data\n"
    assert "scipy.io.arff" in said(path := saved(head + ROWS))
    assert len(learn(pd.DataFrame(arff.loadarff(path)[0]), "y").labels) == 20
