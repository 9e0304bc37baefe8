"""Columns as codes and as packed strings."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from pusu import kernels
from pusu.kernels import Strings
from tests.kernels.twinning import needs_compiled, run_both

ARROW_TYPES = {
    pa.string(): pa.binary(),
    pa.large_string(): pa.large_binary(),
    pa.string_view(): pa.binary_view(),
}
# Every size around the limits of inline views and digests, differing in any one place.
NEAR_ALIKE = ["a" * at + "b" + "a" * (size - at) for size in range(34) for at in range(size + 1)]
CELLS = [None, "", "\0", "a\0", "é", "今天天气很好", "😀" * 9, *NEAR_ALIKE]


def assert_read_as(column, cells):
    codes, distinct = kernels.encode_arrow(column)
    assert distinct == list(dict.fromkeys(cell for cell in cells if cell is not None))
    assert [[*distinct, None][code] for code in codes] == cells
    assert kernels.pack_arrow(column).tolist() == [cell or "" for cell in cells]
    run_both("encode_arrow", column)
    run_both("pack_arrow", column)


@pytest.fixture
def cells(random):
    return [CELLS[at] if at < len(CELLS) else None for at in random.integers(0, 700, 1500)]


@pytest.mark.parametrize("kind", ARROW_TYPES, ids=str)
def test_arrow_columns_whole_sliced_and_chunked(cells, kind):
    whole = pa.array(cells, kind)
    assert_read_as(pa.chunked_array([whole]), cells)
    assert_read_as(pa.chunked_array([whole[13:900]]), cells[13:900])
    chunks = [whole[701:], whole[5:5], pa.array(["x"], kind), whole[3:11]]
    assert_read_as(pa.chunked_array(chunks), [*cells[701:], "x", *cells[3:11]])


@pytest.mark.parametrize("kind", ARROW_TYPES, ids=str)
@pytest.mark.parametrize("chunks", [[], [[]], [[None, None]], [["", ""]]], ids=str)
def test_arrow_columns_with_nothing_in_them(chunks, kind):
    assert_read_as(pa.chunked_array(chunks, kind), [cell for chunk in chunks for cell in chunk])


def test_polars_columns_sliced_filtered_and_chunked(cells):
    whole = pl.Series(cells)
    for column in (whole[7:], whole.drop_nulls(), pl.concat([whole[9:], whole], rechunk=False)):
        assert_read_as(column, column.to_list())


def test_more_distinct_strings_than_the_first_table_holds():
    cells = [f"customer number {number % 2500}" for number in range(3000)]
    assert_read_as(pa.chunked_array([cells]), cells)


@pytest.mark.parametrize("kind", ARROW_TYPES, ids=str)
def test_invalid_utf8_is_replaced(kind):
    raw = pa.array([b"caf\xe9", None, b"long enough to be kept apart\xe4\xbb"], ARROW_TYPES[kind])
    cells = ["caf\ufffd", None, "long enough to be kept apart\ufffd"]
    assert_read_as(pa.chunked_array([raw.view(kind)]), cells)


@needs_compiled
@pytest.mark.parametrize("array", [pa.array([1]), pa.array(["a"]).dictionary_encode()])
def test_an_arrow_column_of_another_type_is_refused(array):
    with pytest.raises(TypeError, match="does not hold strings"):
        kernels.encode_arrow(pa.chunked_array([array]))


@needs_compiled
def test_objects_against_the_twins(cells):
    texts = [*cells, float("nan"), np.str_("numpy"), "lone \ud800"]
    run_both("pack_objects", texts)
    run_both("encode_objects", [*texts, *range(3000), 1.0, True, (1, 2), b"a", 2**70])
    run_both("pack_objects", [])
    run_both("encode_objects", [])


def test_objects_of_the_wrong_type_are_refused():
    with pytest.raises(TypeError):
        kernels.encode_objects([["a list"]])
    with pytest.raises(TypeError):
        kernels.pack_objects(["text", b"bytes"])


@pytest.mark.parametrize(
    "values",
    [
        np.array([], int),
        np.array([True, False, True]),
        np.array([127, -128, 5], np.int8),
        np.array([2**64 - 1, 2**64 - 2], np.uint64),
        np.array([2**31 - 1, 2**31 - 3]),
        np.array([-(2**31), 1 - 2**31]),
        np.array([*[0] * 5000, 2, 1]),
        np.array([2.5, np.nan, -np.inf, 2.5]),
    ],
)
def test_numbers_are_coded_in_sorted_order(values):
    codes, distinct = kernels.encode_numbers(values)
    present = values == values
    assert_array_equal(distinct, np.unique(values[present]), strict=True)
    assert_array_equal(distinct[codes[present]], values[present])
    assert (codes[~present] == -1).all()


@pytest.mark.parametrize("texts", [[], ["", "ab"], ["", "é", "", "今天😀", "x", ""]])
def test_characters_are_counted_not_bytes(texts):
    assert kernels.count_characters(Strings.of(texts)).tolist() == list(map(len, texts))


def test_packed_strings_are_indexed_as_a_list_is():
    texts = ["a", "", "今天", "bc"]
    for rows in (slice(1, 3), slice(2, None), slice(3, 1), slice(9, 12)):
        assert Strings.of(texts)[rows].tolist() == texts[rows]
    assert Strings.of(texts)[np.array([3, 0, 3])].tolist() == ["bc", "a", "bc"]
