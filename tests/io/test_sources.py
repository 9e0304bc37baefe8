import io
import os
import pickle
import tempfile
import threading

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from pusu.core import limits
from pusu.errors import DataError, FileError, MissingFileError
from pusu.io import ReadOptions, Table, as_table, open_source
from pusu.kernels.progress import displaying
from tests.io import forms
from tests.io.customers import ROWS, TARGET, frame, text
from tests.io.reading import features_of, learn, raw_cells, reread


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, columns in sheets.items():
            sheet = book.add_worksheet(name)
            for at, (header, cells) in enumerate(columns.items()):
                sheet.write_column(0, at, [header, *cells])
    return path


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("parts", [1, 3, 40])
@pytest.mark.parametrize(
    "write",
    [forms.clean, forms.utf16, forms.parquet, forms.excel, forms.glob, lambda _: frame()],
)
def test_parts_hold_every_row_once(write, parts, tmp_path):
    data = write(tmp_path)
    whole, split = learn(data, TARGET), open_source(data).split(parts)
    tables = [table for part in split for table in part.tables(whole.schema)]
    assert features_of(tables, whole.schema) == whole.features
    assert len(split) <= parts
    assert len(split) > 1 or parts == 1 or write is forms.excel


@pytest.mark.usefixtures("small_blocks")
def test_progress_rises_to_one(tmp_path):
    shares = []
    with displaying(lambda _, share: shares.append(share)):
        tables = list(open_source(forms.several_files(tmp_path)).tables(stage="Reading"))
    assert sum(table.rows for table in tables) == ROWS
    assert shares == sorted(shares)
    assert shares[0] < 0.5 < shares[-1] == 1


@pytest.mark.usefixtures("small_blocks")
def test_a_reading_left_halfway_leaves_no_thread(tmp_path):
    tables = open_source(forms.clean(tmp_path)).tables()
    next(tables)
    tables.close()
    assert not [thread for thread in threading.enumerate() if "reader" in thread.name]


@pytest.mark.parametrize("rows", [[0], [1, 0], [-1, 2, 2], list(range(30)), []])
def test_a_sample_holds_the_rows_that_were_asked_for(rows, saved):
    cells = ["plain", "\ufeffmarked", "two\nlines", "x^2", *map(str, range(40)), "last"]
    path = saved("a,b,c\n" + "".join(f'"{c}",1,2\n' if "\n" in c else f"{c},1,2\n" for c in cells))
    table = next(open_source(path).tables())
    assert raw_cells(table[np.array(rows)], "a") == [cells[row] for row in rows]
    assert raw_cells(pickle.loads(pickle.dumps(table)), "a") == cells


def test_a_table_keeps_the_options_it_was_read_with(saved):
    table = next(open_source(saved("x,y\n-999,a\n3,b\n"), ReadOptions(missing=-999)).tables())
    assert learn(table).features["x"] == [None, 3]


def test_only_the_needed_columns_are_read(tmp_path):
    path = forms.customer_ids(tmp_path)
    schema, source = learn(path, TARGET).schema, open_source(path)
    assert "customer" not in next(source.tables(schema)).names
    kept = next(source.tables(schema, keep=["Customer", "visits"]))
    assert (raw_cells(kept, "customer")[0], raw_cells(kept, "visits")[-1]) == ("C-0", "2.6")


@pytest.mark.parametrize("write", [forms.clean, forms.gzipped, forms.parquet, forms.json_lines])
def test_standard_input_can_be_read_twice(write, tmp_path, monkeypatch):
    path, spool = write(tmp_path), tmp_path / "spool"
    spool.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spool))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert learn("-", TARGET).features == learn(path, TARGET).features
    assert not list(spool.iterdir())


def test_a_late_fraction_is_kept(saved):
    source = open_source(saved("visits,day\n" + "1,a\n2,b\n" * 100_000 + "2.6,a\n"))
    schema = learn(next(source.tables())[:1000]).schema
    assert reread(source, schema).features["visits"][-2:] == [2, 2.6]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("row", "message"),
    [(b"1,2,3", "the row has 3"), (b'1,"a', "a quote"), (b"1,\xff", "the text is not valid UTF-8")],
)
def test_a_late_fault_has_its_line(row, message, saved):
    with pytest.raises(DataError, match=f"line 4002: {message}"):
        learn(saved(b"x,y\n" + '1,"é\né"\n'.encode() * 2000 + row + b"\n1,a\n"), encoding="utf-8")


@pytest.mark.parametrize("inch", ["x", '5"'], ids=["regular", "irregular"])
def test_rows_between_stray_quotes_are_announced(inch, saved):
    found = learn(saved(f'size,maker,shop\n4,{inch},a\n1,",a\n2,acme,b\n3,",c\n'))
    assert "a quoted cell on line 3 runs over lines that look like whole rows" in found.notices


@pytest.mark.parametrize("joint", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_joined_files_lose_their_second_header(joint, ending, saved):
    one = f"size,label{ending}3,a{ending}"
    assert learn(saved(one + joint + one), "label").labels == ["a", "a"]


@pytest.mark.parametrize("header", ["x,y", "1000,2000"])
def test_a_row_like_a_terse_header_is_data(header, saved):
    assert (
        next(open_source(saved(f"{header}\n{header}\n"), target=header.split(",")[1]).tables()).rows
        == 1
    )


@pytest.mark.parametrize("totals", ["Total,11,2", "合计：,11,", ",,\nGrand Total,11,2\n"])
def test_a_row_of_totals_is_skipped(totals, saved):
    found = learn(saved(f"shop,sales,open\na,3,1\nb,4,1\nc,4,0\n{totals}\n"), "open")
    assert (found.features["sales"], found.labels) == ([3, 4, 4], [1, 1, 0])
    assert "skipped 1 row below the table" in found.notices


@pytest.mark.parametrize("rows", ["Shell,3,no\nTotal,4,yes", "Total,3,0\nTotal,4,1"])
def test_a_firm_called_total_is_data(rows, saved):
    assert learn(saved(f"firm,sales,open\n{rows}\n"), "open").features["sales"] == [3, 4]


def test_a_title_of_two_cells_is_no_header(saved):
    assert open_source(saved("a,b,c\n1,2,3\n")).names == ("a", "b", "c")
    assert learn(saved("Report,May\nage,plan,y\n3,a,b\n9,a,c\n"), "y").features["age"] == [3, 9]


def test_spaces_after_separators_are_no_part_of_a_text(saved):
    for content, notes in [
        ('n, note\n4, all is well\n5, "yes, quite"\n', ["all is well", "yes, quite"]),
        ('Title\nn,note\n4, indented\n5,"yes, "\n', [" indented", "yes, "]),
    ]:
        assert learn(saved(content), kinds={"note": "text"}).features["note"] == notes


def test_one_column_is_not_cut_at_its_commas(saved):
    assert learn(saved("size\n1,5\n2,25\n")).features["size"] == [1.5, 2.25]


def test_numbers_beside_text_in_a_sheet_stay_exact(tmp_path):
    columns = {
        "tiny": [1.5e-12, 2.123456789012, "?", 5],
        "typed": [1.234, 2.345, "1,5", "2,5"],
        "code": ["01067", 10115, "01067", 10115],
        "gaps": [0.5, "NA", 2, 2],
        "empty": [],
    }
    assert learn(workbook(tmp_path / "a.xlsx", data=columns)).features == {
        "tiny": [1.5e-12, 2.123456789012, None, 5],
        "typed": [1.234, 2.345, 1.5, 2.5],
        "code": ["01067", "10115", "01067", "10115"],
        "gaps": [0.5, None, 2, 2],
    }


def test_the_choice_of_a_sheet(tmp_path):
    sheets = {"cover": {"Export": ["May"]}, "one": {"a": [1], "b": [2]}, "two": {"c": [3]}}
    path = workbook(tmp_path / "a.xlsx", **sheets)
    found = learn(path)
    assert found.features == {"a": [1], "b": [2]}
    assert "read the sheet 'one'" in found.notices
    assert learn(path, sheet="Two").features == learn(path, sheet=3).features == {"c": [3]}
    with pytest.raises(DataError, match=r"no sheet 'four'\. Its sheets are 'cover', 'one', 'two'"):
        learn(path, sheet="four")


def test_labels_in_json_lines_are_read_as_in_any_text_file(saved):
    lines = [f'{{"x": 5, "y": "{label}"}}\n' for label in ("yes", "yes", "Yes ", "NA", "no")]
    assert learn(saved("".join(lines)), "y").labels == ["yes", "yes", "yes", None, "no"]


def test_files_must_share_their_columns(saved):
    first = saved("a,b\n1,2\n", name="1.csv")
    assert "ignored 'c'" in learn([first, saved("b,a,c\n1,2,3\n")]).notices
    with pytest.raises(DataError, match=r"table\.csv has no column 'b'"):
        learn([first, saved("a,c\n1,2\n")])


def test_rows_keep_their_places_when_sampled_and_joined(saved):
    paths = [saved("a,b\n1,x\n2,y\n", name=name) for name in ("1.csv", "2.csv")]
    joined = Table.concat(table[np.array([1])] for table in open_source(paths).tables())
    assert [joined.locate(row) for row in (0, 1)] == [f"{path}, line 3" for path in paths]


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(MissingFileError, match="there is no such file"):
        open_source(tmp_path / "absent.csv")
    with pytest.raises(MissingFileError, match="no file matches"):
        open_source(os.fspath(tmp_path / "*.csv"))
    with pytest.raises(FileError, match="is a folder"):
        open_source(tmp_path)


@pytest.mark.parametrize("option", vars(ReadOptions()))
def test_a_bad_option_is_named(option):
    with pytest.raises(DataError, match=option):
        ReadOptions(**{option: {"sheet": 0, "missing": [None]}.get(option, "base64")})


def test_too_many_columns_are_refused(saved):
    names = [f"c{at}" for at in range(limits.MAX_COLUMNS + 1)]
    with pytest.raises(DataError, match="20,001 columns, but the limit is 20,000"):
        learn(saved(",".join(names) + "\n"))
    with pytest.raises(DataError, match="the limit is 20,000"):
        as_table({name: [1] for name in names})


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("cell", ["x" * 20_000, '"' + "x\n" * 10_000 + '"'], ids=["bare", "quoted"])
def test_too_long_a_cell_is_refused(cell, saved, monkeypatch):
    for module in ("decoding", "delimited"):
        monkeypatch.setattr(f"pusu.io.files.{module}.MAX_CELL_BYTES", 5000)
    with pytest.raises(DataError, match="longer than the limit"):
        learn(saved(text() + cell + "\n"))


def test_too_large_a_workbook_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.xlsx"
    pl.DataFrame({"a": [1] * 2000}).write_excel(path)
    monkeypatch.setattr("pusu.io.files.excel.MAX_WORKBOOK_BYTES", 2 * path.stat().st_size)
    with pytest.raises(DataError, match="the limit for a workbook"):
        learn(path)
