import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import pusu
from tests.by_hand import every_shape, loans
from tests.made_up import messages


@pytest.fixture
def model(run):
    table = loans()
    table[:200].to_csv("loans.csv", index=False)
    model = every_shape(table)
    model.save("model.pusu")
    return model


def answers(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("options", ["--cost bad=5", "--cost bad=5 --toward bad"])
def test_predict_and_explain_give_the_same_reasons_for_a_decline(run, model, options):
    written = run(f"predict model.pusu loans.csv --reasons 3 {options}").stdout
    found = pd.read_csv(io.StringIO(written))
    declined = found.query("prediction == 'bad' and p_bad < 0.5")[:4]
    assert len(declined) == 4
    for row, answer in declined.iterrows():
        line = f"explain model.pusu loans.csv --row {row + 1} {options}"
        explained = json.loads(run(line, "--json").stdout)
        assert explained["prediction"] == "bad"
        assert "the odds of bad, strongest first" in run(line).stdout
        for rank, reason in enumerate(explained["reasons"][:3], 1):
            assert answer[f"reason_{rank}_column"] == reason["name"]
            assert answer[f"reason_{rank}_odds"] == pytest.approx(reason["odds"])


def test_the_file_has_the_columns_of_predict_frame(run, model):
    run("predict model.pusu loans.csv --keep owner --top 1 --reasons 2 -o found.parquet")
    frame = model.predict_frame("loans.csv", keep=["owner"], top=1, reasons=2)
    pd.testing.assert_frame_equal(pd.read_parquet("found.parquet"), frame.to_pandas())


def test_lines_of_json_go_on_after_a_bad_one(run, model):
    row = {"income": 20, "debt": 15.5, "owner": "rents"}
    lines = [json.dumps(row | {"ID": 7}), "not JSON", '{"debt": [1]}', "", json.dumps(row)]
    done = run("predict model.pusu --lines --keep id", stdin="\n".join(lines), status=1)
    found = answers(done)
    assert [bool(answer["prediction"]) for answer in found] == [True, False, False, False, True]
    assert (found[0]["id"], found[0]["p_bad"]) == (7, pytest.approx(model.predict_one(row)["bad"]))
    assert "3 of the lines got no prediction. The first is line 2: 'not JSON'" in done.stderr


@pytest.mark.parametrize(
    ("line", "notice"),
    [
        (b'{"dept": 1}', "Did you mean 'debt'"),
        (b'{"debt": "lots"}', "first 'lots', at line 2"),
        (b'{"region": "s\xfcd"}', "Try --encoding"),
    ],
)
def test_a_doubtful_line_carries_its_notice(run, model, line, notice):
    done = run("predict model.pusu --lines", stdin=b'{"debt": 1}\n' + line)
    sound, doubtful = answers(done)
    assert "notices" not in sound
    assert notice in doubtful["notices"][0]
    assert notice in done.stderr


def test_a_replacement_character_is_valid_text(run, model):
    done = run("predict model.pusu --lines", stdin='{"debt": 1, "id": "\ufffd"}'.encode())
    assert "not valid" not in done.output


def test_toward_must_be_a_class(run, model):
    done = run("explain model.pusu loans.csv --row 1 --toward worse", status=1)
    assert "toward is 'worse', but the classes are 'bad', 'good'" in done.stderr


@pytest.mark.parametrize("line", ["loans.csv --lines", "--lines -o found.csv", ""])
def test_lines_take_the_place_of_files(run, model, line):
    assert "--lines" in run(f"predict model.pusu {line}", status=2).stderr


def test_a_line_of_text_is_answered_before_the_next_is_sent(run):
    model = pusu.NaiveBayes().fit(*messages(300)).model_
    model.save("model.pusu")
    command = [sys.executable, "-m", "pusu", "predict", "model.pusu", "--lines"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text in ["free prize, 免费中奖", '{"a": "see you"}', "", "at\rlunch"]:
            process.stdin.write(text.encode() + b"\r\n")
            process.stdin.flush()
            answer = json.loads(process.stdout.readline())
            assert answer["p_spam"] == pytest.approx(model.predict_proba([text])[0, 1])
    assert process.returncode == 0
