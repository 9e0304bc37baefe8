"""Following the advice of an error or a notice gives a model that reads the column as meant."""

import re
import shlex

import pytest
from click.testing import CliRunner

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import DataError

NAMES = [f"{a}{b}{c}son" for a in "BDFG" for b in "aeiou" for c in "lmn"]
AGES = [*(str(18 + n * 7 % 32) for n in range(96)), *["not known"] * 24]
TENTHS = [f"{n}.5" for n in range(20)]
VALUE = r"""(?:'[^']*'|[^ ]*[^ .,;]|[.,])"""


def train(saved, name, cells, labels, *options, separator="\t"):
    """Return the messages, and the model or None."""
    rows = [(cell, labels[at % len(labels)]) for at, cell in enumerate(cells)]
    path = saved("".join(f"{x}{separator}{y}\n" for x, y in [(name, "y"), *rows]))
    model = path.with_suffix(".pusu")
    line = ["train", str(path), "--target", "y", "--classic", "-o", str(model), *options]
    done = CliRunner().invoke(command, line, catch_exceptions=False)
    return " ".join(done.stderr.split()), None if done.exit_code else pusu.load(model)


def advised(message, option):
    """The option as the message spells it, split as a shell would."""
    found = re.findall(rf"{option} {VALUE}" if option != "--keep-case" else option, message)
    assert found, message
    return shlex.split(" ".join(dict.fromkeys(found)))


@pytest.mark.parametrize(
    ("name", "cells", "option", "kind"),
    [
        ("last name", NAMES, "--column", "text"),
        ("zip", ["01067", "10115"] * 9, "--column", "number"),
        ("x", [f"{n * 7 % 150:03}" for n in range(300)], "--column", "category"),
        ("store_id", ["11", "12", "15"] * 9, "--column", "number"),
        ("id", [*range(100), *range(60)], "--column", "category"),
        ("n", [*range(100), *range(60)], "--column", "ignore"),
        ("age", AGES, "--column", "category"),
        ("age", AGES, "--missing", "number"),
        ("ratio", ["inf", "-inf", *TENTHS], "--missing", "number"),
        ("x", ["1,234", "2,345"] * 9, "--decimal", "number"),
        ("x", ["01/02/2026", "03/04/2026"] * 9, "--date-order", "date"),
        ("x", ["Yes", "yes", "no"] * 9, "--keep-case", "category"),
    ],
)
def test_advice_on_a_column(name, cells, option, kind, saved):
    message, _ = train(saved, name, cells, "ab")
    again, model = train(saved, name, cells, "ab", *advised(message, option))
    assert model is not None, again
    assert model.columns == {name: kind}
    assert option not in again


@pytest.mark.parametrize(
    ("labels", "option", "classes"),
    [
        (["1.1", "1.10"], "--keep-case", ["1.1", "1.10"]),
        (["No", "no", "yes"], "--keep-case", ["No", "no", "yes"]),
        (["EU", "NA", "US"], "--missing", ["EU", "NA", "US"]),
        (["-", *"01" * 40], "--missing", [0, 1]),
    ],
)
def test_advice_on_labels(labels, option, classes, saved):
    message, model = train(saved, "x", TENTHS * 4, labels)
    assert model.classes != classes
    assert train(saved, "x", TENTHS * 4, labels, *advised(message, option))[1].classes == classes


def test_advice_on_points_between_semicolons(saved):
    cells = ["1.234", "2.345", "3.456", "4.567"] * 3
    message, _ = train(saved, "x", cells, "ab", separator=";")
    _, model = train(saved, "x", cells, "ab", *advised(message, "--decimal"), separator=";")
    assert model.likelihood("x", between=(1000, 1e6))["a"] > 0.5


def test_spellings_that_no_option_parts_are_told_to_be_renamed(saved):
    cells = ["1.1", "1.10", "beta", "rc"] * 9
    message, _ = train(saved, "x", cells, "ab")
    assert "a letter before it" in message
    assert "--keep-case" not in message
    _, model = train(saved, "x", [cell.replace("1.10", "v1.10") for cell in cells], "ab")
    assert model.likelihood("x", "1.1") != model.likelihood("x", "v1.10")


@pytest.mark.parametrize(
    ("trained", "cell", "plain", "option"),
    [
        (["1000", "2000", "1200", "2500"], "1,234", "1234", {"decimal": "."}),
        (["2026-02-01", "2026-01-02"] * 2, "01/02/2026", "2026-02-01", {"date_order": "dmy"}),
    ],
)
def test_advice_on_an_ambiguous_cell_in_prediction(trained, cell, plain, option):
    table = {"x": trained, "y": list("abab")}
    model = pusu.train(table, "y", classic=True)
    with pytest.raises(DataError, match=f"{next(iter(option))}= in Python's train"):
        model.predict_one({"x": cell})
    told = pusu.train(table, "y", classic=True, **option)
    assert told.predict_one({"x": cell}) == model.predict_one({"x": plain})
