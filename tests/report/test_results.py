import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pusu
from pusu.cli.group import pusu as command
from tests.evaluation.simulated import loans, validated
from tests.report.pages import SCRIPT, Page


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        done = CliRunner().invoke(command, line.split(), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    return run


def test_the_commands_print_what_python_returns(run):
    loans(300).to_csv("old.csv", index=False)
    loans(300, 1).to_csv("new.csv", index=False)
    model = pusu.train("old.csv", "y", validate=True)
    assert json.loads(run("train old.csv --target y --json").stdout) == model.validation.to_dict()
    printed = run("evaluate model.pusu new.csv --by region --event good --cost bad=3 --json").stdout
    evaluation = model.evaluate("new.csv", by="region", event="good", costs={"bad": 3})
    assert json.loads(printed) == evaluation.to_dict()
    printed = run("evaluate model.pusu new.csv --by region").stdout
    for phrase in ("chance gives", "Calibration slope", "Deciles of bad", "north"):
        assert phrase in printed
    assert "each class against the rest" not in printed  # of two, both are the Brier score
    answers = run("predict model.pusu new.csv --max-error 0.2").stdout.splitlines()[1:]
    expected = model.predict("new.csv", max_error=0.2).tolist()
    assert [line.split(",")[0] or None for line in answers] == expected
    assert None in expected


def test_out_of_fold_answers_and_the_most_doubtful_label(run, tmp_path):
    table = loans(400, slope=6)
    table.loc[3, "y"] = None
    wrong = table["score"].idxmin()
    table.loc[wrong, "y"] = "bad"
    table.to_csv("t.csv", index=False)
    done = run("train t.csv --target y --classic --predictions p.csv --report r.html --json")
    answers = pd.read_csv("p.csv")
    assert answers["row"].tolist() == [row for row in range(1, 401) if row != 4]
    assert answers["label"].tolist() == table["y"].dropna().tolist()
    brier = ((answers["p_bad"] - (answers["label"] == "bad")) ** 2).mean()
    assert brier == pytest.approx(json.loads(done.stdout)["brier"])
    assert f"Predicted t.csv, line {wrong + 2}" in Page(tmp_path / "r.html").text


def test_a_warning_reaches_the_terminal_the_page_and_a_notebook_as_text(run, tmp_path):
    table = loans(200)
    table[SCRIPT] = table["y"] + "!"
    table.to_csv("t.csv", index=False)
    done = run("train t.csv --target y --classic")
    assert "may not hold on new rows" in done.stdout
    assert f"Warning: '{SCRIPT}' may give the answer away" in done.stderr
    validation = pusu.load("model.pusu").validation
    validation.save_report(tmp_path / "r.html")
    (tmp_path / "n.html").write_text(validation._repr_html_(), encoding="utf-8")
    for page in (Page(tmp_path / "r.html"), Page(tmp_path / "n.html")):
        assert f"'{SCRIPT}' may give the answer away" in page.text
        assert "<script" not in page.source


def test_a_rare_events_report_leads_with_rates_and_ranking(tmp_path):
    model = validated(loans(4000, intercept=-4.5), classic=True)
    evaluation = model.evaluate(loans(4000, 1, intercept=-4.5), costs={"bad": 19}, by="region")
    evaluation.save_report(tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert page.sections[:4] == ["verdict", "ranking", "probabilities", "segments"]
    assert "Accuracy" not in page.text
    assert "A mistake costs 19 on a row of bad, 1 on a row of good." in page.text
    assert {"Threshold 5%", "Decide bad above this probability"} <= set(page.labels)
    assert "The axes and the bars are on a square-root scale" in page.text


def test_a_tiny_table_gets_a_pointer_to_the_textbook_model(run):
    pd.DataFrame({"x": np.arange(14) % 3, "y": list("ab") * 7}).to_csv("t.csv", index=False)
    assert "use --classic" in run("train t.csv --target y").stderr
    assert "use --classic" not in run("train t.csv --target y --classic").stderr


def test_predictions_that_cannot_be_made_are_told_of(run):
    pd.DataFrame({"x": [1.5], "y": ["a"]}).to_csv("t.csv", index=False)
    assert "p.csv is not written" in run("train t.csv --target y --predictions p.csv").stderr


def test_a_total_that_is_a_density_is_called_one(run):
    loans(60).to_csv("t.csv", index=False)
    run("train t.csv --target y --classic")
    assert "P(x) is one too" in run("explain model.pusu --set score=0.5 --steps").stdout
    assert "density" not in run("explain model.pusu --set region=north --steps").stdout


def test_a_rare_event_has_no_decisions_at_one_half_and_only_true_doubts(run, tmp_path):
    table = loans(3000, intercept=-7, slope=3)
    validated(table, classic=True).validation.save_report(tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert "Decision curve" in page.text
    assert "Confusion matrix" not in page.text
    assert "labels" not in page.sections
    wrong = table["score"].nsmallest(2).index
    table.loc[wrong, "y"] = "bad"
    table.to_csv("t.csv", index=False)
    run("train t.csv --target y --classic --report r.html")
    doubted = Page(tmp_path / "r.html").text.split("most doubtful")[1].split("Which columns")[0]
    assert set(re.findall(r"line (\d+)", doubted)) == {str(row + 2) for row in wrong}
    assert "Confusion matrix" not in run("evaluate model.pusu t.csv").stdout


def test_the_terminal_gives_the_scores_before_the_words(run):
    topics = np.arange(90) % 3
    texts = [f"a few words about topic{topic} number {row}" for row, topic in enumerate(topics)]
    pd.DataFrame({"text": texts, "y": topics}).to_csv("t.csv", index=False)
    printed = run("train t.csv --target y --classic").stdout
    assert printed.index("Brier score") < printed.index("most telling words")
