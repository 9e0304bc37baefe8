"""Headers, units, footers and quotes, and the layouts that a model remembers."""

import numpy as np
import pytest

import pusu
from pusu.errors import DataError
from pusu.io import ReadOptions, open_source
from tests.io.reading import learn, notices, reread

SIZES = [4.5 + at % 7 for at in range(40)]
TREES = ["oak", "elm"] * 20
ROWS = "".join(f"{SIZES[at]},{at % 3}.5,{TREES[at]}\n" for at in range(40))
TABLE = "size,depth,tree\n" + ROWS
QUOTES = ['"Signs" of rain: "birds fly low', "see you", 'he said no"', '"Fine"']
MESSAGES = "kind\tbody\n" + "".join(f"{'ab'[at % 2]}\t{QUOTES[at % 4]}\n" for at in range(40))


def assert_read(found, notice=""):
    assert next(iter(found.features.values())) == SIZES
    assert found.labels == TREES
    assert notice in found.notices if notice else not found.notices


def test_a_file_without_a_header(saved):
    assert "If there is no header, give --header-row 0" in learn(saved(ROWS)).notices
    with pytest.raises(DataError, match=r"two columns are named '1'.*--header-row 0"):
        learn(saved("1,1,oak\n" + ROWS))
    assert_read(learn(saved(ROWS), "column 3", header_row=0))


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,tree", "size,2020,oak", "a,b,elm"])
def test_a_header_of_numbers_or_of_a_class_is_not_doubted(header, saved):
    assert not learn(saved(f"{header}\n{ROWS}"), header.split(",")[-1]).notices


@pytest.mark.parametrize(
    "notes",
    [
        "1,2,3\n",
        "tree\n",
        "tree,,\n",
        "Target,tree\n",
        "Made by,the office,in May\nDraft\n",
        "a;b;c;d\n" * 60,
        "".join(f"说明{at}：仅供核对\n" for at in range(90)),
    ],
    ids=range(7),
)
def test_the_header_is_the_row_with_the_names(notes, saved):
    found = learn(saved(notes + TABLE), "tree")
    assert_read(found, "above the header")
    unlabelled = saved(notes + "depth,size\n1.5,4.5\n")
    assert reread(unlabelled, found.schema).features == {"size": [4.5], "depth": [1.5]}


def test_a_class_that_is_named_as_the_target_is_no_header(saved):
    rows = "".join(f"{at},{at % 5}.5,{['ham', 'spam'][at % 2]}\n" for at in range(9))
    assert len(learn(saved(",size,spam\n" + rows), "spam").labels) == 9
    with pytest.raises(DataError, match="no column 'spam'"):
        learn(saved("n,size,kind\n" + rows), "spam")


def test_a_name_that_is_ignored_may_be_there_twice(saved):
    path = saved("size,phone,Phone,tree\n" + ROWS.replace(".5,o", ",7,o").replace(".5,e", ",8,e"))
    model = pusu.train(path, "tree", classic=True, columns={"phone": "ignore"})
    assert model.columns == {"size": "number", "phone": "ignore"}
    assert len(model.predict(path)) == 40


def test_a_tab_after_a_cell_is_no_separator(saved):
    rows = "".join(f'{SIZES[at]}\t,"{at % 3}.5"\t,{TREES[at]}\t,\n' for at in range(40))
    assert_read(learn(saved("size,depth,tree\n" + rows), "tree"), "1 empty column")


@pytest.mark.parametrize("cell", ['="{}"', '"=""{}"""'])
def test_a_cell_written_as_a_formula_is_its_text(cell, saved):
    lines = [",".join(map(cell.format, line.split(","))) for line in TABLE.splitlines()]
    assert_read(learn(saved("\n".join(lines)), "tree"))


@pytest.mark.parametrize("mark", " \t,")
def test_row_names_as_r_writes_them(mark, saved):
    rows = "".join(f'"{at + 1}",{SIZES[at]},"{TREES[at]}"\n' for at in range(40))
    assert_read(learn(saved(f'"size","tree"\n{rows}'.replace(",", mark)), "tree"), "row names")


def test_bare_decimal_commas_are_no_row_names(saved):
    with pytest.raises(DataError, match="line 2: the row has 3 cells"):
        learn(saved("size,tree\n1,5,oak\n2,5,elm\n"), "tree")


@pytest.mark.parametrize("note", ['"said \\"no, thanks\\" twice"', '"a \\"b\\""', '"5\\" tall"'])
def test_a_quote_after_a_backslash_is_named(note, saved):
    with pytest.raises(DataError, match=r"line 3: .*backslash"):
        learn(saved(f"note,tree\nfine,oak\n{note},elm\nfine,oak\n"), "tree")


def test_a_cell_may_begin_with_a_quotation(saved):
    found = learn(saved('note,tree\n"Best" of "all",oak\n"a,b",elm\n'), "tree", {"note": "text"})
    assert found.features["note"] == ['"Best" of "all"', "a,b"]


ANSWERS = [
    f"{['Yes', 'No'][at % 2]},{'Wok' * (at % 3 > 0)},{'Pan' * (at % 4 > 0)}" for at in range(30)
]


def test_a_survey_with_its_choices_in_a_second_row(saved):
    rows = "".join(f"{answers},{TREES[at]}\n" for at, answers in enumerate(ANSWERS))
    found = learn(saved(f"Cook?,Own?,,tree\nResponse,Wok,Pan,Response\n{rows}"), "tree")
    assert (list(found.features), found.labels) == (["Cook?", "Wok", "Pan"], TREES[:30])
    unlabelled = saved("Cook?,Own?,\nResponse,Wok,Pan\n" + "\n".join(ANSWERS))
    assert reread(unlabelled, found.schema).features == found.features


@pytest.mark.parametrize("target", ["Q3", "Which tree?"])
def test_a_survey_with_three_rows_of_header(target, saved):
    header = 'Q1,Q2,Q3\nHow big?,How deep?,Which tree?\n{"id":"a"},{"id":"b"},{"id":"c"}\n'
    found = learn(saved(header + ROWS), target)
    assert_read(found, "under the header")
    assert [*reread(saved(header + "4.5,1.5,oak"), found.schema).features.values()] == [
        [4.5],
        [1.5],
    ]


def test_lines_above_a_named_header_are_not_parsed(saved):
    assert_read(learn(saved('"Trees, by\n' + "a;b\n" * 300 + TABLE), "tree", header_row=302))
    with pytest.raises(DataError, match="nothing in row 99"):
        learn(saved(TABLE), header_row=99)


@pytest.mark.parametrize(
    "units",
    ["cm,m,", "cm,,", "float,float,str", "c,c,d\n,,class", "%,1/s,-", "-,-,", "---+---+---"],
)
def test_units_and_types_under_the_header_are_skipped(units, saved):
    assert_read(learn(saved(f"size,depth,tree\n{units}\n{ROWS}"), "tree"), "units or types")


@pytest.mark.parametrize(
    "row", ["ask,ask,oak", "ask,2,yew", "NA,?,yew", "<1,>9,yew", "4x,,yew", ",,yew"]
)
def test_an_odd_first_row_is_data(row, saved):
    assert len(learn(saved(f"size,depth,tree\n{row}\n{ROWS}"), "tree").labels) == 41


@pytest.mark.parametrize("size", ["one block", "many"])
@pytest.mark.parametrize("padding", [",,", ""])
def test_a_late_cell_under_an_unnamed_column(size, padding, saved, request):
    if size == "many":
        request.getfixturevalue("small_blocks")
    path = saved("kind,body,,\n" + f"ham,hello{padding}\n" * 900 + "spam,see you,later,\n")
    found = learn(path, kinds={"column 3": "category"})
    assert found.features["column 3"] == [None] * 900 + ["later"]
    assert "column 4" not in found.features
    assert reread(saved(f"kind,body,,\nham,hello{padding}\n"), found.schema).features["column 3"]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "footer",
    [
        "\n\nTotal lent: 40000\nTotal lost: 0\n",
        "Page 1 of 1",
        "```",
        "(40 rows)\n",
        "\nMade by the forestry office, 2026\n\n",
        ",,\nSource: a survey,,\n",
        "Total,280\n",
        "-----\n共40笔\n已收入:1笔,100元\n",
    ],
)
def test_a_footer_is_skipped(footer, saved):
    assert_read(learn(saved(TABLE + footer), "tree"), "below the table, beginning")
    assert len(learn(saved(TABLE + ROWS * 40 + footer), "tree").labels) == 1640


@pytest.mark.parametrize("end", ["4.5,1", "4.5", "Total 9\n" + ROWS, "\nA note\n" + ROWS])
def test_a_broken_row_is_no_footer(end, saved):
    with pytest.raises(DataError, match=r"line 4[23]: the row has"):
        learn(saved(TABLE + end), "tree")


def test_bare_quotes(saved):
    with pytest.raises(DataError, match=r"line 2: .*--no-quotes"):
        learn(saved(MESSAGES))
    found = learn(saved(MESSAGES), kinds={"body": "text"}, no_quotes=True)
    assert found.features["body"] == QUOTES * 10


@pytest.mark.parametrize("line", ["{:<8}{:<6}{}", "{:>6} {:>6} {:>4} ", '{}  {}\t"{}"', "{} {} {}"])
def test_a_run_of_spaces_is_one_separator(line, saved):
    path = saved("".join(line.format(*row.split(",")) + "\n" for row in TABLE.splitlines()))
    assert_read(learn(path, "tree", separator="space"))


def test_two_spaces_may_still_hold_an_empty_cell(saved):
    found = learn(saved("a b c\n1  3\n 5 6\n7 8 9\n"), separator="space")
    assert found.features == {"a": [1, None, 7], "b": [None, 5, 8], "c": [3, 6, 9]}


@pytest.mark.usefixtures("small_blocks")
def test_an_unclosed_quote_is_named_however_long_the_file(saved):
    with pytest.raises(DataError, match="line 42: a quote"):
        learn(saved(TABLE + '1,2,"oak\n' + '1,"",elm\n' * 20_000))


def trained(path, target, folder, **options):
    with notices():
        pusu.train(path, target, classic=True, **options).save(folder / "m.pusu")
    return pusu.load(folder / "m.pusu")


def assert_predicts_alike(model, path, other):
    expected = model.predict_proba(other)
    assert np.ptp(expected[:, 0]) > 0
    np.testing.assert_array_equal(model.predict_proba(path), expected)


@pytest.mark.parametrize(
    ("content", "row", "header"),
    [(ROWS, 0, "column 1,column 2,column 3"), ("1,2,3\n" + TABLE, 2, "size,depth,tree")],
    ids=["none", "second"],
)
def test_the_header_row_is_remembered_for_files_that_need_it(content, row, header, saved, tmp_path):
    model = trained(saved(content), header.split(",")[-1], tmp_path, header_row=row)
    assert_predicts_alike(model, saved(content), saved(f"{header}\n{ROWS}", name="plain.csv"))
    assert len(model.update(saved(content)).predict(saved(content))) == 40


def test_bare_quotes_are_remembered_for_files_that_need_it(saved, tmp_path):
    model = trained(saved(MESSAGES), "kind", tmp_path, no_quotes=True)
    assert_predicts_alike(model, saved(MESSAGES), {"body": QUOTES * 10})
    quoted = saved("n,body\n" + "1,see you\n" * 300 + '2,"""Fine"""\n3,"well, no"\n')
    with notices():
        assert_predicts_alike(model, quoted, {"body": ["see you"] * 300 + ['"Fine"', "well, no"]})


def test_the_separator_is_remembered_for_files_that_need_it(saved, tmp_path):
    path = saved(TABLE.replace(",", "^"))
    model = trained(path, "tree", tmp_path, separator="^")
    assert_predicts_alike(model, path, saved(TABLE, name="plain.csv"))


def test_an_option_overrides_what_is_remembered(saved, tmp_path):
    model = trained(saved(ROWS), "column 3", tmp_path, header_row=0)
    with pytest.raises(DataError, match="no columns 'column 1'"):
        model.predict(open_source(saved(ROWS), ReadOptions(header_row=1)))
