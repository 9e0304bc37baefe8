import io
import json
import re
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rich.cells import cell_len

import pusu
from pusu.metrics import brier_score
from tests.made_up import messages, without_notices
from tests.textbooks import EXAMPLES, MELONS, TENNIS

CLASSIC = "train churn.csv --target churn --classic"


def read(text):
    return pl.read_csv(io.StringIO(text)).to_pandas()


def test_train_predict_evaluate_and_show(run):
    trained = run("train churn.csv --target churn")
    assert re.search(r"customerID +ignored +an ID", trained.stdout)
    assert re.search(r"Brier score +0\.1\d+ +0\.2\d+", trained.stdout)
    assert "5-fold cross-validation" in trained.stdout
    assert "Ignored as an ID" in trained.stderr

    with without_notices():
        expected = pusu.train("churn.csv", "churn").predict_proba("churn.csv")
    found = read(run("predict model.pusu churn.csv --keep customerID").stdout)
    assert list(found) == ["customerID", "prediction", "p_no", "p_yes"]
    assert_array_equal(found[["p_no", "p_yes"]], expected)

    figures = json.loads(run("evaluate model.pusu churn.csv --json").stdout)
    assert figures["brier"] == pytest.approx(
        brier_score(pd.read_csv("churn.csv")["churn"], expected)
    )
    assert run("show model.pusu").stdout.strip() in trained.stdout
    assert json.loads(run("show model.pusu --json").stdout)["columns"]["contract"] == "category"


def test_json_has_the_promised_figures(run):
    figures = json.loads(run(f"{CLASSIC} --json").stdout)
    assert (figures["rows"], figures["classes"]) == (400, ["no", "yes"])
    assert 0 < figures["brier"] < figures["log_loss"]
    assert figures["accuracy"] > figures["base_accuracy"]


def test_standard_input_and_parquet(run):
    run("train - --target churn --classic", stdin=Path("churn.csv").read_bytes())
    run("predict model.pusu churn.csv -o found.parquet")
    assert_array_equal(
        pd.read_parquet("found.parquet"), read(run("predict model.pusu churn.csv").stdout)
    )


def test_costs_reasons_and_priors(run):
    run(f"{CLASSIC} --prior yes=0.2")
    assert pusu.load("model.pusu").predict_one({}) == pytest.approx({"no": 0.8, "yes": 0.2})
    done = run("predict model.pusu churn.csv --cost yes=4 --reasons 2")
    found = read(done.stdout)
    assert ((found["prediction"] == "yes") == (found["p_yes"] > 0.2)).all()
    assert found["reason_2"].str.fullmatch(r"\w+ = .+: odds x [\d.e,+-]+").all()
    assert re.search("above 0.2. The expected cost is", done.stderr)
    assert "Expected cost" in run("evaluate model.pusu churn.csv --cost yes=4").stdout


def test_labels_that_cannot_be_scored_are_counted(run):
    run(CLASSIC)
    table = pd.read_csv("churn.csv")
    table.loc[:2, "churn"], table.loc[3, "churn"] = "maybe", None
    table.to_csv("later.csv", index=False)
    done = run("evaluate model.pusu later.csv --json")
    figures = json.loads(done.stdout)
    assert (figures["rows"], figures["unknown"], figures["unlabelled"]) == (396, {"maybe": 3}, 1)
    assert "3 rows with a label that the model has never seen" in done.stderr


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_published_values(run, example):
    example.table.to_csv("table.csv", index=False)
    settings = dict(example.settings)
    flags = [f"--column={name}={kind}" for name, kind in settings.pop("columns", {}).items()]
    flags += [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    run(f"train table.csv --target {example.target} --classic", *flags)
    cells = [f"--set={name}={value}" for name, value in example.row.items() if value]
    found = json.loads(run("explain model.pusu --steps --json", *cells).stdout)
    printed = run("explain model.pusu --steps", *cells).stdout
    for label, joint in example.joint.items():
        assert found["joint"][str(label)] == pytest.approx(joint, rel=4e-6)
        assert f"{found['joint'][str(label)]:.7g}" in printed
    for label, posterior in example.posterior.items():
        assert found["probabilities"][str(label)] == pytest.approx(posterior, abs=1e-7)
        assert f"{posterior:.7g}"[:8] in printed


def test_steps_say_where_smoothing_helped_and_what_was_left_out(run):
    TENNIS.to_csv("tennis.csv", index=False)
    run("train tennis.csv --target play --classic")
    printed = run("explain model.pusu --steps --set outlook=overcast --set wind=gale").stdout
    assert re.search(
        r"overcast \| no\) +\(0 \+ 1\)/\(5 \+ 3\) += +0.125 +smoothing saved a zero", printed
    )
    assert "wind = gale is left out: not seen in training" in printed
    assert "humidity = (missing) is left out" in printed
    assert "MAP class: yes" in printed


def test_steps_line_up_with_chinese_names_and_survive_underflow(run):
    MELONS.to_csv("melons.csv", index=False)
    run("train melons.csv --target 好瓜 --classic")
    printed = run("explain model.pusu --steps --set 密度=30 --set 色泽=青绿").stdout
    lines = printed.split("Class 是\n")[1].split("\n\n")[0].splitlines()
    assert len({cell_len(line[: line.rindex("=")]) for line in lines}) == 1
    assert re.search(r"P\(是 \| x\) += [\d.]+e-\d{4,} / [\d.]+e-\d{4,} += [\d.]+e-\d+", printed)


def test_text_from_end_to_end(run):
    pd.DataFrame(dict(zip(["message", "kind"], messages(300), strict=True))).to_csv(
        "sms.csv", index=False
    )
    assert re.search(r"spam: .*prize", run("train sms.csv --target kind").stdout)
    assert re.search(
        'message has ".*prize"', run("explain model.pusu --set", "message=free prize").stdout
    )
    assert "message by its words" in run("explain model.pusu sms.csv --row 2 --steps").stdout


def test_update_forget_and_merge(run):
    table = pd.read_csv("churn.csv", dtype=str)
    table[:250].to_csv("a.csv", index=False)
    table[250:].to_csv("b.csv", index=False)
    for name in ("a", "b", "churn"):
        run(f"train {name}.csv --target churn --classic -o {name}.pusu")
    run("merge a.pusu b.pusu -o merged.pusu")
    assert "Learned 150 rows" in run("update a.pusu b.csv -o updated.pusu").stdout
    run("update updated.pusu b.csv --forget -o forgot.pusu")
    for one, other in [("merged", "churn"), ("updated", "churn"), ("forgot", "a")]:
        assert_allclose(*(pusu.load(f"{name}.pusu").predict_proba(table) for name in (one, other)))
    assert not list(Path().glob(".*"))


def test_export(run):
    run(CLASSIC)
    expected = pusu.load("model.pusu").to_sql("people", "sqlite")
    assert run("export model.pusu --sql sqlite --table people").stdout == expected + "\n"


def test_the_users_text_stays_plain(run):
    nasty = ["\x1b[31mred", "[bold]b[/bold]", "line\nbreak"]
    pd.DataFrame({"\x1b]0;title\x07": nasty * 9, "y": sorted(nasty * 9)}).to_csv(
        "t.csv", index=False
    )
    for line in [
        "train t.csv --target y --classic",
        "evaluate model.pusu t.csv",
        "explain model.pusu t.csv --row 1 --steps",
    ]:
        printed = run(line).output
        assert "[bold]b[/bold]" in printed
        assert r"\x1b[31mred" in printed
        assert not re.search("[\x07\x1b]|line\n", printed)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("train churn.csv --target Chrun", 1, "Did you mean 'churn'"),
        ("train churn.csv --target tenure", 1, "continuous"),
        ("train none.csv --target churn", 1, "none.csv"),
        ("train churn.csv --target churn -o churn.csv", 1, "reads or writes that file"),
        ("train chur?.csv --target churn -o churn.csv", 1, "reads or writes that file"),
        ("train churn.csv --target churn -o -", 2, "Name a file"),
        ("train churn.csv --target churn --column tenure=big", 2, "cannot be 'big'"),
        ("train churn.csv --target churn -o nowhere/m.pusu", 1, "folder does not exist"),
        ("train churn.csv --target churn --prior maybe=0.5", 1, "classes are 'no', 'yes'"),
        ("train churn.csv --target churn --alpha 2", 2, "--classic"),
        ("train churn.csv --target churn --column tenure", 2, "NAME=KIND"),
        ("train churn.csv --target churn --decimal x", 2, "decimal must be"),
        ("train churn.csv", 2, "--target"),
        ("predict churn.csv model.pusu", 1, "not a pusu model"),
        ("predict model.pusu churn.csv --keep nobody", 1, "no column 'nobody'"),
        ("predict model.pusu churn.csv --cost yes=-1", 1, "cost of 'yes'"),
        ("predict model.pusu churn.csv --cost yes=much", 1, "no column 'much'"),
        ("predict model.pusu churn.csv --cost yes=", 2, "CLASS=C"),
        ("predict model.pusu churn.csv -o found.docx", 1, "cannot tell the format"),
        ("explain model.pusu churn.csv --row 401", 1, "has 400 rows"),
        ("explain model.pusu --set tenur=3", 1, "Did you mean 'tenure'"),
        ("explain model.pusu", 2, "either DATA with --row"),
        ("export model.pusu --sql oracle --table t", 2, "oracle"),
    ],
)
def test_a_mistake_gets_a_message(run, line, status, message):
    run(CLASSIC)
    done = run(line, status=status)
    assert message in done.stderr
    assert not done.stdout


def test_merge_reads_labels_as_training_on_both_files_would(run):
    Path("a.csv").write_text("x,y\n" + "1,Yes\n2,Yes\n5,1\n6,1\n" * 2)
    Path("b.csv").write_text("x,y\n1,yes\n3,yes\n5,no\n7,no\n")
    Path("c.csv").write_text("x,y\n1,1\n3,1\n5,2\n7,2\n")
    for name in "abc":
        run(f"train {name}.csv --target y --classic -o {name}.pusu")
    run("merge a.pusu b.pusu c.pusu -o merged.pusu")
    run("train a.csv b.csv c.csv --target y --classic")
    merged, whole = pusu.load("merged.pusu"), pusu.load("model.pusu")
    assert merged.classes == whole.classes == ["1", "2", "Yes", "no"]
    assert merged.predict_one({"x": 4}) == pytest.approx(whole.predict_one({"x": 4}))
    assert "the class 'no'" in run("update a.pusu b.csv").stderr
    assert "not words" in run("update c.pusu b.csv", status=1).stderr
