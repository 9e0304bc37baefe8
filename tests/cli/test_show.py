"""`pusu show --column`, and a model with no target."""

import json
from pathlib import Path

import pytest

import pusu
from tests.textbooks import TENNIS


@pytest.fixture
def tennis(run):
    TENNIS.to_csv("tennis.csv", index=False)
    run("train tennis.csv --target play --classic --alpha 0")


@pytest.fixture
def weights(run):
    Path("weights.csv").write_text("weight\n97.5\n98\n100.5\n102\n104.5\n")


def test_a_table_of_conditional_probabilities(run, tennis):
    lines = [line.split() for line in run("show model.pusu --column outlook").stdout.splitlines()]
    assert ["sunny", "3/5", "=", "0.6", "2/9", "=", "0.2222"] in lines
    found = json.loads(run("show model.pusu --column outlook --json").stdout)
    assert found["likelihood"]["no"] == pytest.approx({"overcast": 0, "rain": 0.4, "sunny": 0.6})


def test_a_long_table_says_what_it_leaves_out(run):
    table = {"city": [f"c{at}" for at in range(50)] * 4, "y": list(range(10)) * 20}
    pusu.train(table, "y", classic=True, columns={"city": "category"}).save("model.pusu")
    printed = run("show model.pusu --column city").stdout
    assert "and 10 more values" in printed
    assert "and 2 more classes" in printed


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("show model.pusu --between 1 2", 2, "needs --column"),
        ("show model.pusu --column outlok", 1, "Did you mean 'outlook'"),
        ("show model.pusu --column outlook --between 1 2", 1, "no distribution over numbers"),
        ("train tennis.csv", 2, "Missing option '--target'"),
        ("train tennis.csv --classic --report r.html", 2, "Missing option '--target'"),
    ],
)
def test_refusals(run, tennis, line, status, message):
    assert message in run(line, status=status).stderr


def test_the_plain_count_stands_beside_the_integral(run, weights):
    assert "With no --target" in run("train weights.csv --classic --column weight=kernel").stderr
    assert "3/5 = 0.6" in run("show model.pusu --column weight --between 98 102").stdout
    found = json.loads(run("show model.pusu --column weight --between -inf 98 --json").stdout)
    assert (found["count"], found["rows"]) == ({"all": 2}, {"all": 5})
    assert found["likelihood"] == pusu.load("model.pusu").likelihood("weight", between=(-1e9, 98))


def test_a_gaussian_says_how_to_get_the_count(run, weights):
    run("train weights.csv --classic")
    done = run("show model.pusu --column weight --between 98 102 --json")
    assert json.loads(done.stdout)["count"] is None
    assert "--column weight=kernel" in done.stderr


def test_a_model_with_no_target_goes_on_learning(run, weights):
    run("train weights.csv --classic")
    assert "now has 10" in run("update model.pusu weights.csv").stdout
    model = pusu.load("model.pusu").forget("weights.csv").update({"weight": [106.5]})
    assert model.likelihood("weight")["all"]["mean"] == pytest.approx(101.5)


def test_a_column_called_target_is_an_ordinary_one():
    model = pusu.train({"target": [1.0, 3.0]}, classic=True).update({"target": [5.0]})
    assert model.likelihood("target")["all"]["mean"] == pytest.approx(3)


def test_a_tuned_model_needs_a_target():
    with pytest.raises(pusu.PusuError, match="target must name"):
        pusu.train(TENNIS)


def test_a_model_with_no_target_gets_no_perfect_score(run, weights):
    run("train weights.csv --classic")
    assert "nothing to judge" in run("evaluate model.pusu weights.csv", status=1).stderr
    with pytest.raises(pusu.PusuError, match="needs a target"):
        pusu.train("weights.csv", classic=True, validate=True)
