import struct
import sys
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlwt

from pusu.errors import DataError
from tests.io.reading import learn, reread

ROWS = [[at % 7 + 0.5, at % 3, "pq"[at % 2]] for at in range(20)]
TABLE, SIZES = [["x", "n", "y"], *ROWS], [row[0] for row in ROWS]
ABOUT = [["field", "meaning"], ["x", "a size"], ["y", "the class"]]


@pytest.fixture
def workbook(tmp_path):
    def write(cells=(), merged=(), **sheets):
        """`cells` are added to the last sheet, and its `merged` ranges merged."""
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        for place, value in dict(cells).items():
            sheet[place] = value
        for cells in merged:
            sheet.merge_cells(cells)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write


def test_the_sheet_with_the_columns_is_read(workbook):
    found = learn(workbook(About=ABOUT, Rows=TABLE), "y")
    assert found.features["x"] == SIZES
    renamed = workbook(About=ABOUT, New=[["x", "n"], [9, 1]])
    assert reread(renamed, found.schema).features["x"] == [9]


def test_the_sheet_of_training_is_preferred(workbook):
    path = workbook(Old=TABLE[:3], New=TABLE)
    schema = learn(path, "y", sheet=2).schema
    assert reread(path, schema).features["x"] == SIZES
    assert reread(path, schema, sheet="Old").features["x"] == SIZES[:2]


@pytest.mark.parametrize(
    ("rows", "options", "last"),
    [
        (ROWS, {"header_row": 0}, 20),
        ([[], [1, 2, 3], *TABLE], {"header_row": 3}, 23),
        ([TABLE[0], ["cm", "count"], *ROWS], {}, 22),
        ([*TABLE, [], ["Total size: 70"]], {}, 21),
    ],
    ids=["no header", "named header", "units", "footer"],
)
def test_a_sheet_is_laid_out_as_a_text_file_is(rows, options, last, workbook):
    assert next(iter(learn(workbook(Rows=rows), **options).features.values())) == SIZES
    with pytest.raises(DataError, match=f"row {last}: "):
        learn(workbook({f"B{last}": "1,234"}, Rows=rows), **options)


@pytest.mark.parametrize("error", ["#NAME?", "#SPILL!", "#CALC!", "#DIV/0!"])
def test_any_error_value_is_missing(error, workbook, monkeypatch):
    monkeypatch.setattr("openpyxl.cell.cell.ERROR_CODES", [error])
    path = workbook({"A2": error}, Rows=TABLE)
    with zipfile.ZipFile(path) as archive:
        assert b't="e"' in archive.read("xl/worksheets/sheet1.xml")
    assert learn(path, "y").features["x"] == [None, *SIZES[1:]]


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(workbook):
    path = workbook({"XFD20000": "stray"}, Good=TABLE, Bad=TABLE)
    with pytest.raises(DataError, match="past the limit of 20,000,000 cells"):
        learn(path, "y", sheet="Bad")
    assert learn(path, "y").features["x"] == SIZES


def test_a_far_cell_that_is_only_formatted_does_no_harm(workbook):
    book = openpyxl.load_workbook(path := workbook(Rows=TABLE))
    book.active["XFD20000"].number_format = "0.00"
    book.save(path)
    assert learn(path, "y").features["x"] == SIZES


def test_the_limit_on_cells(workbook, monkeypatch):
    monkeypatch.setattr("pusu.io.files.excel.MAX_SHEET_CELLS", 63)
    assert learn(workbook(Rows=TABLE)).features["x"] == SIZES
    with pytest.raises(DataError, match="past the limit of 63 cells"):
        learn(workbook(Rows=[*TABLE, ROWS[0]]))


def test_an_xls_workbook_is_read_as_an_xlsx_one_is(workbook, tmp_path):
    rows = [[*TABLE[0], "city", "day", "paid"]] + [
        [*row, ["北京", "Zürich", None][at % 3], date(2024, 3, at + 1), at % 4 == 0]
        for at, row in enumerate(ROWS)
    ]
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for name, lines in {"About": ABOUT, "Rows": rows}.items():
        sheet = book.add_sheet(name)
        for at, line in enumerate(lines):
            for column, value in enumerate(line):
                sheet.write(at, column, value, as_date if type(value) is date else xlwt.XFStyle())
    book.save(tmp_path / "a.xls")
    with zipfile.ZipFile(tmp_path / "a.xls", "a") as theme:  # as Excel embeds one
        theme.writestr("theme/theme1.xml", "")

    found = learn(tmp_path / "a.xls", "y")
    expected = learn(workbook(About=ABOUT, Rows=rows), "y")
    assert found.features["x"] == SIZES
    assert found.features["city"][2] is None
    assert found.kinds["day"] == "date"
    assert (found.features, found.labels) == (expected.features, expected.labels)


def ods_members(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines, before = [], -1
    for at, (column, values) in rows.items():
        gap = f'<table:table-row table:number-rows-repeated="{at - before - 1}"></table:table-row>'
        indent = f'<table:table-cell table:number-columns-repeated="{column}"/>' * bool(column)
        cells = indent + "".join(map(cell.format, values))
        lines.append(gap * (at > before + 1) + f"<table:table-row>{cells}</table:table-row>")
        before = at
    return {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="S">{"".join(lines)}</table:table>',
    }


def xlsb_members(rows):
    def record(kind, data=b""):
        return bytes([kind, len(data)] if kind < 128 else [kind, 1, len(data)]) + data

    def string(value):
        return struct.pack("<I", len(str(value))) + str(value).encode("utf-16-le")

    sheet = record(0x81) + record(0x94, bytes(16)) + record(0x91)
    for at, (first, values) in rows.items():
        sheet += record(0, struct.pack("<I13x", at))
        for column, value in enumerate(values, first):
            sheet += record(6, struct.pack("<I4x", column) + string(value))
    links = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'
    main = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
    index = record(0x9C, bytes(8) + string("r") + string("S")) + record(0x90) + record(0x9D)
    return {
        "_rels/.rels": links.format(main, "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": links.format("", "worksheets/sheet1.bin"),
        "xl/workbook.bin": index + record(0x84),
        "xl/worksheets/sheet1.bin": sheet + record(0x92),
    }


@pytest.mark.parametrize("members", [ods_members, xlsb_members])
def test_a_far_cell_is_refused_in_other_workbooks_too(members, tmp_path, monkeypatch):
    def written(rows):
        with zipfile.ZipFile(tmp_path / "book", "w") as archive:
            for name, content in members(rows).items():
                archive.writestr(name, content)
        return tmp_path / "book"

    monkeypatch.setattr("pusu.io.files.excel.MAX_SHEET_CELLS", 1000)
    rows = {at: (0, row) for at, row in enumerate(TABLE)}
    far = (20_000, 16_000) if members is xlsb_members and sys.platform == "linux" else (99, 99)
    with pytest.raises(DataError, match=r"past the limit of 1,000 cells\. Delete any stray cell"):
        learn(written(rows | {far[0]: (far[1], ["stray"])}))
    assert learn(written(rows), "y").features["x"] == SIZES


@pytest.mark.parametrize("members", [ods_members, xlsb_members])
def test_blanks_that_may_be_merged_cells_are_told_of(members, tmp_path):
    def notices(rows):
        with zipfile.ZipFile(tmp_path / "book", "w") as archive:
            for name, content in members(rows).items():
                archive.writestr(name, content)
        return learn(tmp_path / "book", "y").notices

    rows = {at: (0, row) for at, row in enumerate(TABLE)}
    assert "merged" not in notices(rows)
    covered = {at: (1, TABLE[at][1:]) for at in (2, 3)}
    assert "blank cells in 'x' are read as missing. If they are merged" in notices(rows | covered)


def test_types_stay_with_their_columns_wherever_the_table_begins(workbook):
    rows = [
        [None, None, "long " * 99, None, size, "?" if at else 1e-12]
        for at, size in enumerate(SIZES)
    ]
    found = learn(
        workbook(Rows=[[None, None, "note " * 99, None, "x", "tiny"], *rows]),
        kinds={"tiny": "number"},
    )
    assert found.features["x"] == SIZES
    assert found.features["tiny"][:2] == [1e-12, None]


def test_a_cell_merged_down_is_the_value_of_each_row(workbook):
    rows = [[None, "shop", "y"], *([None, f"s{at // 5}", "pq"[at % 2]] for at in range(20))]
    found = learn(workbook(merged=[f"B{at}:B{at + 4}" for at in (2, 7, 12, 17)], Rows=rows), "y")
    assert found.features == {"shop": [f"s{at // 5}" for at in range(20)]}
    assert "4 merged cells" in found.notices


def test_a_merged_heading_gives_way_to_the_names_under_it(workbook):
    rows = [["Trees in May"], ["Measures", None, "y"], ["x", "n"], *ROWS]
    found = learn(workbook(merged=["A1:C1", "A2:B2", "C2:C3"], Rows=rows), "y")
    assert (found.features["x"], list(found.features)) == (SIZES, ["x", "n"])


def test_the_second_column_of_a_name_is_numbered(workbook):
    path = workbook(Rows=[["x", "x", "y"], *ROWS])
    found = learn(path, "y")
    assert found.features == {"x": SIZES, "x 2": [row[1] for row in ROWS]}
    assert "'x 2'" in found.notices
    assert reread(path, found.schema).features == found.features
    with pytest.raises(DataError, match="two columns are named 'x'"):
        reread(path, learn({"x": SIZES}).schema)
    with pytest.raises(DataError, match="two columns are named 'y'"):
        learn(workbook(Rows=[["x", "y", "y"], *ROWS]), "y")


def in_a_column(workbook, cells):
    return workbook(Rows=[["x", "y"], *([cell, "pq"[at % 2]] for at, cell in enumerate(cells))])


DAYS = [date(2023, 1, 1) + timedelta(17 * at) for at in range(30)]


def test_time_cells_are_times_of_day(workbook):
    assert learn(in_a_column(workbook, [time(18, 30), time(0)]), "y").features == {"x": [18.5, 0]}


def test_a_model_of_times_in_1899_goes_on_reading_them(workbook):
    """Models of format 2 took time cells for such dates."""
    trained = learn({"x": [datetime(1899, 12, 31, 18, 30)]})
    assert (
        reread(in_a_column(workbook, [time(18, 30)]), trained.schema).features == trained.features
    )


def test_dates_that_lost_their_format_are_dates(workbook):
    expected = learn({"x": DAYS})
    serials = [(day - date(1899, 12, 30)).days for day in DAYS]
    assert learn(in_a_column(workbook, DAYS[:9] + serials[9:]), "y").features == expected.features
    assert reread(in_a_column(workbook, serials), expected.schema).features == expected.features
    assert learn(in_a_column(workbook, DAYS[:1] + serials[1:]), "y").kinds == {"x": "number"}


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_a_spreadsheet_half_swapped_are_swapped_back(form, workbook):
    cells = [f"{d:{form}}" if d.day > 12 else date(d.year, d.day, d.month) for d in DAYS]
    found = learn(in_a_column(workbook, cells), "y")
    assert found.features == learn({"x": DAYS}).features
    assert "in 'x', the dates after the 12th are text" in found.notices
    some_typed = [f"{day:{form}}" if at % 2 else day for at, day in enumerate(DAYS)]
    assert learn(in_a_column(workbook, some_typed), "y").features == found.features
