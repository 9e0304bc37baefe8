import math
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from scipy import sparse

from pusu.errors import DataError, DataTypeError, PusuWarning
from pusu.io import Table, as_table
from pusu.preprocessing import RowReader, read_batch
from tests.io.customers import CLEAN, TARGET, frame
from tests.io.forms import clean
from tests.io.reading import features_of, learn, notices, reread

LIBRARIES = {
    "polars": frame,
    "lazy polars": lambda: frame().lazy(),
    "polars categorical": lambda: frame().cast({"plan": pl.Categorical}),
    "arrow": lambda: frame().to_arrow(),
    "arrow in chunks": lambda: pa.concat_tables([frame()[:7].to_arrow(), frame()[7:].to_arrow()]),
    "arrow batch": lambda: frame().to_arrow().to_batches()[0],
    "arrow stream": lambda: frame().to_arrow().to_reader(),
    "arrow dataset": lambda: pyarrow.dataset.dataset(frame().to_arrow()),
    "arrow dictionary of string views": lambda: (
        frame().cast({"plan": pl.Categorical}).to_arrow(compat_level=pl.CompatLevel.newest())
    ),
    "pandas": lambda: frame().to_pandas(),
    "pandas objects": lambda: frame().to_pandas().astype(object),
    "pandas nullable": lambda: frame().to_pandas().convert_dtypes(),
    "pandas on arrow": lambda: frame().to_pandas(use_pyarrow_extension_array=True),
    "pandas categorical": lambda: frame().to_pandas().astype({"plan": "category"}),
    "structured array": lambda: frame().to_pandas().to_records(index=False),
    "dict of lists": lambda: frame().to_dict(as_series=False),
    "list of dicts": lambda: frame().to_dicts(),
    "strings": lambda: pd.DataFrame(CLEAN),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return learn(clean(tmp_path_factory.mktemp("clean")), TARGET)


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_what_the_file_does(library, expected):
    found = learn(LIBRARIES[library](), TARGET)
    assert (found.features, found.labels) == (expected.features, expected.labels)
    table = as_table(LIBRARIES[library]())
    joined = Table.concat([table[:100], table[np.arange(100, table.rows)]])
    assert features_of([joined], expected.schema) == expected.features


def test_a_dictionary_keeps_its_gaps_and_joins_its_chunks():
    chunks = [pa.array(cells, pa.string_view()) for cells in (["a", None, "b"], ["c", "a"])]
    column = pa.chunked_array([chunk.dictionary_encode() for chunk in chunks])
    assert learn({"x": column}).features["x"] == ["a", None, "b", "c", "a"]


def test_a_dictionary_may_hold_a_null():
    chunks = [pa.array(cells).dictionary_encode("encode") for cells in (["a", None], ["b", "a"])]
    assert learn({"x": pa.chunked_array(chunks)}).features["x"] == ["a", None, "b", "a"]


@pytest.mark.parametrize("name", ["scanner", "read_all"])
def test_a_column_may_be_named_as_a_method_is(name):
    assert learn(duckdb.sql(f"SELECT 1.5::DOUBLE AS {name}")).features == {name: [1.5]}


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D", "h", "min", "s"])
def test_a_period_is_its_start_in_every_form(frequency, tmp_path):
    table = pd.DataFrame(
        {"x": pd.PeriodIndex(["2011-12-07 10:30", None, "1960-05"], freq=frequency)}
    )
    table.to_parquet(path := tmp_path / "periods.parquet")
    expected = learn({"x": table["x"].dt.to_timestamp()})
    for form in (table, path, pa.table(table), table.to_dict("records")):
        assert learn(form).features == expected.features
    assert RowReader(expected.schema)(table.iloc[0])["x"] == expected.features["x"][0]


def test_stored_periods_of_a_fiscal_year_are_refused():
    table = pd.DataFrame({"x": pd.period_range("2011", periods=2, freq="Q-MAR")})
    with pytest.raises(DataError, match=r"'Q-MAR'.*to_timestamp"):
        learn(pa.table(table))


def test_columns_are_matched_by_name(expected):
    shuffled = frame().select(reversed(frame().columns)).with_columns(extra=1)
    assert reread(shuffled, expected.schema).features == expected.features
    with pytest.raises(DataError, match=r"no column 'plan'\. Did you mean 'plans'"):
        reread(frame().rename({"plan": "plans"}), expected.schema)


def test_integer_labels_are_names():
    table = pd.DataFrame([[1.5, 2.5]])
    assert reread(table[[1, 0]], learn(table).schema).features == {"0": [1.5], "1": [2.5]}


@pytest.mark.parametrize(
    "make", [np.array, np.asfortranarray, np.ma.array, sparse.csr_array, sparse.dok_array, list]
)
def test_a_matrix_goes_by_position(make):
    found = learn(make([[1.0, 0.0], [2.0, 3.0]]))
    assert found.features == {"x0": [1, 2], "x1": [0, 3]}
    with pytest.raises(DataError, match="X has 3 features, but pusu is expecting 2"):
        reread(np.ones((1, 3)), found.schema)


def test_a_matrix_is_not_copied():
    matrix = np.ones((3, 2), np.float32)
    assert read_batch(as_table(matrix), learn(matrix).schema).block is matrix


def test_mixed_rows_are_read_by_column():
    assert learn([[1.5, "a"], [None, "b"]]).features == {"x0": [1.5, None], "x1": ["a", "b"]}


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series, pa.array])
def test_strings_alone_are_a_text(make):
    found = learn(make(["so good", "很好"]))
    assert found.features == {"text": ["so good", "很好"], "text (length)": [7, 2]}


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.ones(3), DataError, "Reshape your data"),
        (np.ones((2, 2, 2)), DataError, "got a 3D array"),
        (np.ones((2, 0)), DataError, r"0 feature\(s\)"),
        (np.ones((2, 2), complex), DataError, "Complex data"),
        ([[1, 2], [3]], DataError, "row 2 is"),
        ({"a": [1], "b": [1, 2]}, DataError, "of one length"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), DataError, "two columns are named 'a'"),
        (pa.table([[1], [2]], ["a", "a"]), DataError, "two columns are named 'a'"),
        ({"a": 1}, DataTypeError, "Put one row in a list"),
        ({"a": [1, [2]]}, DataTypeError, "row 2: column 'a' holds"),
        (5, DataTypeError, "expected a table"),
    ],
)
def test_what_is_no_table_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        learn(data)


def comparable(row):
    return {n: None if isinstance(v, float) and math.isnan(v) else v for n, v in row.items()}


@pytest.mark.parametrize(
    "rows", [CLEAN, frame().to_dicts(), frame().to_pandas().to_dict("records")]
)
def test_rows_are_read_as_batches_are(rows, expected):
    found = [comparable(row) for row in map(RowReader(expected.schema), rows)]
    assert {name: [row[name] for row in found] for name in found[0]} == expected.features


@pytest.mark.parametrize(
    "cell",
    [
        *[None, math.nan, pd.NA, pd.NaT, "", " ", "NA", "word", " é ", b"bytes", "1,5", "$4", "7%"],
        *[True, 3, 3.0, 10**30, np.int8(3), np.float64(0.1), Decimal("2.50"), "25/01/2026"],
        *[date(2026, 1, 5), datetime(2026, 1, 5, 13, tzinfo=UTC), np.datetime64("2026-01-05")],
    ],
    ids=repr,
)
def test_an_odd_cell_is_read_alike_in_a_row_and_a_batch(cell):
    sample = {"number": [1.5], "category": ["a"], "text": ["a"], "date": ["2026-01-01 10:00"]}
    schema = learn(sample, kinds={kind: kind for kind in sample}).schema
    row = dict.fromkeys(sample, cell)
    with notices():
        found = comparable(RowReader(schema)(row))
    assert {name: [value] for name, value in found.items()} == reread([row], schema).features


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"request": 1, "in_come": 5}, "'in_come'.*Did you mean 'income'"),
        ({"xyz": 1}, "'xyz'.*'age'"),
    ],
)
def test_a_misspelt_key_gets_one_notice(row, message, expected):
    with pytest.warns(PusuWarning, match=message) as caught:
        RowReader(expected.schema)(row)
    assert len(caught) == 1


def test_keys_that_cost_no_column_get_no_notice(expected):
    with notices() as said:
        RowReader(expected.schema)(CLEAN[0] | {"request": 1})
        RowReader(expected.schema)({"age": 40, TARGET: "yes"})
    assert said == []


def test_ever_new_keys_get_few_different_notices(expected):
    read = RowReader(expected.schema)
    with notices() as said:
        for at in range(300):
            read({f"{at}" * 1000: 1})
    assert len(said) == 300
    assert len("".join(set(said))) < 30_000


def test_a_row_may_leave_out_keys_and_misspell_their_case(expected):
    row = comparable(RowReader(expected.schema)({"AGE": 40}))
    assert {name: value for name, value in row.items() if value is not None} == {"age": 40}
    with pytest.warns(PusuWarning, match="a cell of 'age' without a number"):
        RowReader(expected.schema)({"age": "old"})
    with pytest.raises(DataTypeError, match="a row must be a dict"):
        RowReader(expected.schema)([40])
