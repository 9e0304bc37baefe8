"""The ordinary forms that people save the clean table in, and the ambiguous or broken ones."""

import csv
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import xlsxwriter

from tests.io.customers import (
    CLEAN,
    NAMES,
    TARGET,
    frame,
    respelled,
    save,
    text,
    with_dates,
    with_gaps,
)


@dataclass(frozen=True)
class Form:
    write: Callable[[Path], Path | str | list[Path]]
    message: str | None  # a pattern for the notice or, in a broken form, for the error
    options: dict = field(default_factory=dict)

    @property
    def name(self):
        return self.write.__name__


FORMS: list[Form] = []
BROKEN: list[Form] = []


def form(message=None, **options):
    def add(write):
        FORMS.append(Form(write, message, options))
        return write

    return add


def broken(name, content, message, **options):
    def write(folder):
        return save(folder, content)

    write.__name__ = name
    BROKEN.append(Form(write, message, options))


@form()
def clean(folder):
    return save(folder, text(), name="clean.csv")


@form()
def semicolons(folder):
    return save(folder, text(separator=";"))


@form()
def tabs(folder):
    return save(folder, text(separator="\t"), name="table.tsv")


@form()
def bars(folder):
    return save(folder, text(separator="|"))


@form(separator="^")
def named_separator(folder):
    return save(folder, text(separator="^"))


@form()
def crlf(folder):
    return save(folder, text(ending="\r\n"))


@form()
def cr(folder):
    return save(folder, text(ending="\r"))


@form()
def no_last_line_break(folder):
    return save(folder, text().rstrip("\n"))


@form()
def sep_line(folder):
    return save(folder, "sep=;\n" + text(separator=";"))


@form()
def gzipped(folder):
    return save(folder, gzip.compress(text().encode()), name="table.csv.gz")


@form()
def all_quoted(folder):
    return save(folder, text(quoting=csv.QUOTE_ALL))


@form()
def bare_inch_mark(folder):
    return save(folder, text().replace('"15"" screen"', '15" screen'))


@form()
def utf8_with_bom(folder):
    return save(folder, text(), "utf-8-sig")


@form()
def utf16(folder):
    return save(folder, text(separator="\t", ending="\r\n"), "utf-16")


@form()
def utf16_without_bom(folder):
    return save(folder, text(), "utf-16-be")


@form("read as Windows-1252.*--encoding")
def windows_1252(folder):
    return save(folder, text(), "cp1252")


@form(encoding="mac-roman")
def named_encoding(folder):
    return save(folder, text(), "mac-roman")


@form("skipped 3 rows above the header, beginning 'Customers'")
def title_rows(folder):
    return save(folder, "Customers\nExported on Monday, at noon\n\n" + text())


@form("skipped 2 rows above the header")
def padded_title_rows(folder):
    padding = "," * (len(NAMES) - 1)
    return save(folder, f"Customers{padding}\n{padding}\n" + text())


@form("skipped 3 blank rows")
def blank_rows(folder):
    return save(folder, text([*CLEAN[:9], dict.fromkeys(NAMES, ""), *CLEAN[9:]]) + "\n  \n")


@form("skipped 1 repeat of the header")
def repeated_header(folder):
    return save(folder, text(CLEAN[:100]) + text(CLEAN[100:]))


@form("skipped 2 empty columns")
def empty_trailing_columns(folder):
    return save(folder, text(ending=",,\n"))


@form()
def decimal_commas(folder):
    def german(cell):
        return f"{float(cell):,}".translate(str.maketrans(",.", ".,"))

    return save(folder, text(respelled(income=german, rate=german, visits=german), ";"))


@form()
def thousands_commas(folder):
    return save(folder, text(respelled(income=lambda cell: f"{float(cell):,.2f}")))


@form()
def thousands_spaces(folder):
    return save(folder, text(respelled(income=lambda c: f"{float(c):,}".replace(",", " "))))


@form()
def percentages(folder):
    return save(folder, text(respelled(rate=lambda cell: f"{float(cell):.0%}")))


@form()
def dollars(folder):
    return save(folder, text(respelled(income="${}".format, age="${}".format)))


@form()
def spaces_around_values(folder):
    return save(folder, text(respelled(**dict.fromkeys(NAMES, " {} ".format))))


@form()
def markers_among_numbers(folder):
    markers = ["?", "NA", "N/A", "null", "-", "#N/A"]
    return save(folder, text(with_gaps(["age"], lambda at: markers[at % 6])))


@form(r"'NA' is read as no label \(6 rows\).*--missing")
def na_in_the_target(folder):
    return save(folder, text(with_gaps([TARGET], lambda _: "NA")))


@form("NA marks missing numbers here, so it is read as missing in 'plan' too.*--missing")
def na_as_r_writes(folder):
    return save(folder, text(with_gaps(["age", "plan"], lambda _: "NA")))


@form(missing=["-999", "unknown"])
def named_markers(folder):
    rows = with_gaps(["age", "plan"], lambda at: "-999" if at % 2 else "unknown")
    return save(folder, text(rows))


def _shouted(name):
    return [
        row | {name: row[name].upper() + " "} if row[name] and at % 9 == 0 else row
        for at, row in enumerate(CLEAN)
    ]


@form("spellings of one value alike, such as '[A-Z]+' as '[a-z]+' in 'plan'.*--keep-case")
def mixed_case(folder):
    return save(folder, text(_shouted("plan")))


@form("In the target 'churn', spellings of one class are read alike.*--keep-case")
def mixed_case_in_the_target(folder):
    return save(folder, text(_shouted(TARGET)))


@form()
def header_in_capitals(folder):
    return save(folder, text([{f"{n.upper()} ": cell for n, cell in r.items()} for r in CLEAN]))


@form("Ignored as an ID.*'column 1'.*--column")
def row_numbers(folder):
    return save(folder, text([{"": at, **row} for at, row in enumerate(CLEAN)]))


@form("Ignored as an ID.*'customer'.*--column")
def customer_ids(folder):
    rows = [{"customer": f"C-{at * 7919 % 10007}", **row} for at, row in enumerate(CLEAN)]
    return save(folder, text(rows))


@form()
def day_first(folder):
    return save(folder, text(with_dates("{:%d/%m/%Y}")))


@form()
def month_first(folder):
    return save(folder, text(with_dates("{0.month}/{0.day}/{0:%y}")))


@form()
def chinese_dates(folder):
    return save(folder, text(with_dates("{0.year}年{0.month}月{0.day}日")))


@form(r"2 cells of 'age' without a number \(first 'ask', at .*table.csv, line \d+\)")
def words_among_numbers(folder):
    return save(folder, text(with_gaps(["age"], lambda at: "ask" if at < 30 else "")))


@form()
def categories_as_floats(folder):
    return save(folder, text(respelled(floor=lambda c: f"{c}.0" if c.isdigit() else c)))


@form()
def truth_in_capitals(folder):
    return save(folder, text(respelled(active=str.upper)))


@form()
def parquet(folder):
    frame().write_parquet(folder / "table.parquet")
    return folder / "table.parquet"


@form()
def excel(folder):
    frame().write_excel(folder / "table.xlsx")
    return folder / "table.xlsx"


@form("skipped 2 rows above the header", sheet="Data")
def excel_with_a_title_on_its_second_sheet(folder):
    with xlsxwriter.Workbook(folder / "table.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["About", "this export"])
        book.add_worksheet("Data").write(0, 0, "Customers")
        frame().write_excel(book, "Data", position="A3")
    return folder / "table.xlsx"


@form()
def json_lines(folder):
    rows = [{n: cell for n, cell in row.items() if cell is not None} for row in frame().to_dicts()]
    lines = [json.dumps(row, default=str) for row in rows]
    return save(folder, "\n".join(lines), name="table.jsonl")


@form()
def several_files(folder):
    backwards = [dict(reversed(row.items())) for row in CLEAN[100:200]]
    frame()[200:].write_parquet(folder / "c.parquet")
    return [
        save(folder, text(CLEAN[:100]), name="a.csv"),
        save(folder, text(backwards, ";"), name="b.csv"),
        folder / "c.parquet",
    ]


@form()
def glob(folder):
    for part in range(12):
        save(folder, text(CLEAN[25 * part : 25 * part + 25]), name=f"part-{part}.csv")
    return str(folder / "part-*.csv")


SOUND = f"age,plan,{TARGET}\n30,basic,yes\n41,pro,no\n"
broken("unclosed_quote", SOUND + '5,"pro,no\n6,pro,no\n', "line 4: a quote")
broken("quote_closed_rows_later", SOUND + '5,"pro,no\n6,"pro",no\n', "line 4: a quote")
broken("too_many_cells", SOUND + "5,pro,plus,no\n", "line 4: the row has 4 cells, but .* 3")
broken("too_few_cells", SOUND + "5,no\n", "line 4: the row has 2 cells, but .* 3")
broken("cells_that_even_out", SOUND + "5,no\n6,a,b,no\n", "line 4: the row has 2 cells")
broken("two_of_one_name", SOUND.replace("plan", "age"), "line 1: two columns are named 'age'")
broken("names_alike", SOUND.replace("plan", "Age"), "line 1: .*have one name.*--keep-case")
broken("empty_file", "", "is empty")
broken("only_blank_lines", "\n \n", "is empty")
broken("only_a_header", f"age,{TARGET}\n", "has a header, but no rows")
broken("no_such_target", SOUND.replace(TARGET, "churned"), "no column 'churn'. Did .* 'churned'")
broken("continuous_target", text([row | {TARGET: row["rate"]} for row in CLEAN]), "continuous")
broken("day_or_month", text(with_dates("{:%m/05/%Y}")), "line 2: .*'joined'.*--date-order")
broken("comma_in_doubt", f'size,{TARGET}\n"1,234",a\n"2,500",b\n', "line 2: .*'1,234'.*--decimal")
broken(
    "many_words_among_numbers",
    text(with_gaps(["age"], lambda _: "ask")),
    r"line \d+: column 'age' holds 'ask'.* 18 cells .*--missing 'ask'",
)
broken("wrong_encoding", SOUND.encode() + b"5,\xe9,no\n", "line 4: .*--encoding", encoding="utf-8")
broken("binary", bytes(range(256)), "binary data")
broken("unfinished_gzip", gzip.compress(text().encode())[:-99], "unfinished gzip")
broken("unfinished_parquet", b"PAR1\x15\x04", "cannot be read as Parquet")
broken("unfinished_workbook", b"PK\x03\x04\x14", "cannot be read as an Excel workbook")
broken("unfinished_json", '{"age": 1, "churn": "a"}\n{"age": 2,', "line 2: .* not a JSON object")
