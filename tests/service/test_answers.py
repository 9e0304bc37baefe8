"""`POST /predict` gives what `pusu predict --lines` gives, or the cause of a refusal."""

import json

import pytest
from click.testing import CliRunner

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import quietly
from pusu.io.mail.message import mail_row
from tests.service.serving import RARE, churn_model, mail, mail_model, serving

ROW = {"plan": "monthly", "tenure": 3, "agent": "north", "joined": "2024-05-01"}
MAIL = {"Content-Type": "message/rfc822"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="module")
def client(folder):
    with serving(churn_model(), folder) as client:
        yield client


def answer_of_lines(folder, row, flags):
    arguments = ["predict", str(folder / "model.pusu"), "--lines", *flags.split()]
    return json.loads(CliRunner().invoke(command, arguments, json.dumps(row)).stdout)


@pytest.mark.parametrize(
    ("row", "query", "flags"),
    [
        (ROW, "", ""),
        ({"plan": "yearly"}, "", ""),
        ({"PLAN ": " Monthly", "tenure": "12"}, "", ""),
        (ROW | {"plan": "weekly"}, "", ""),
        (ROW | {"id": 7}, "keep=id&reasons=2&top=1", "--keep id --reasons 2 --top 1"),
        (ROW, "reasons=1&toward=no", "--reasons 1 --toward no"),
        (ROW, "interval", "--interval"),
        (ROW, "interval=true&top=1", "--interval --top 1"),
        (ROW, "cost=no%3D9", "--cost no=9"),
        (ROW | {"worth": 0.01}, "cost=yes=worth", "--cost yes=worth"),
        (ROW, "without=tenure&without=plan", "--without tenure --without plan"),
    ],
)
def test_an_answer_is_that_of_lines(client, folder, row, query, flags):
    expected = answer_of_lines(folder, row, flags)
    answer = client.post(f"/predict?{query}", row).content
    assert list(answer) == list(expected)
    assert answer.pop("notices", None) == expected.pop("notices", None)
    assert answer == pytest.approx(expected, abs=1e-12)


def test_a_list_gives_a_list(client):
    rows = [ROW, {"Tenure": 50}, {"tenure": None, "plan": "yearly"}]
    answers = client.post("/predict", rows).content
    for row, answer in zip(rows, answers, strict=True):
        assert answer["p_yes"] == pytest.approx(churn_model().predict_one(row)["yes"])
    assert client.post("/predict", []).content == []


@pytest.mark.parametrize(
    ("row", "notice"),
    [
        ({"plan": "monthly", "tenrue": 3}, "Did you mean 'tenure'?"),
        ({"plan": "montly"}, "'montly'"),
        ({"tenure": "long"}, "'long'"),
        (ROW | {"tenure": 36_000}, "Far outside"),
    ],
)
def test_an_odd_row_is_answered_with_a_notice(client, row, notice):
    for _ in range(7):  # a library falls silent after a few, but each client must be told
        assert notice in client.post("/predict", row).content["notices"][0]
    assert notice in client.post("/predict", [ROW, row]).content[0]["notices"][0]


@pytest.mark.parametrize(
    ("query", "body", "status", "cause"),
    [
        ("", b"", 400, "not JSON"),
        ("", b"\xff{", 400, "not JSON"),
        pytest.param("", b"[" * 100_000, 400, "not JSON", id="deep"),
        ("", {}, 422, "none of the model's columns"),
        ("", {"churn": "yes"}, 422, "none of the model's columns"),
        ("", [ROW, {"colour": "red"}], 422, "row 2 has none"),
        ("", [ROW, 7], 422, "row 2 is 7"),
        ("", b'{"tenure": 1e999}', 422, "tenure"),
        ("", {"plan": {"a": 1}}, 422, "'plan'"),
        ("top=1", {"tenure": [1]}, 422, "'tenure' takes one value"),
        ("", [ROW, {"tenure": [1, 2]}], 422, "'tenure'"),
        ("reason=3", ROW, 422, "no option 'reason'"),
        ("reasons=many", ROW, 422, "reasons='many'"),
        ("top=1&top=2", ROW, 422, "twice"),
        ("cost=maybe=3", ROW, 422, "'maybe'"),
        ("cost=3", ROW, 422, "CLASS=C"),
        ("without=tenur", ROW, 422, "Did you mean 'tenure'?"),
        ("", [{"tenure": 1}] * 10_001, 413, "limit is 10,000"),
        ("reasons=100", [{"tenure": 1}] * 10_000, 413, "limit is 1,000,000"),
    ],
)
def test_a_bad_request_gets_its_cause(client, query, body, status, cause):
    reply = client.post(f"/predict?{query}", body)
    assert reply.status == status
    assert cause in reply.content["error"]


@pytest.mark.parametrize("value", ["\ud800", "\0", 10**400, True, -0.0, "9" * 5000, "", [], {}])
@pytest.mark.parametrize("query", ["", "reasons=3&keep=id"])
def test_no_value_is_a_fault_of_the_service(client, value, query):
    for name in [*ROW, "id"]:
        assert client.post(f"/predict?{query}", ROW | {name: value}).status in (200, 422)


def test_a_large_body_is_refused_before_it_is_sent(client):
    with client.connect() as connection:
        connection.putrequest("POST", "/predict")
        connection.putheader("Content-Length", str(10**10))
        connection.endheaders()
        assert connection.getresponse().status == 413


def test_a_large_body_of_no_stated_size_is_refused(client):
    assert client.send("POST", "/predict", iter([b" " * 2**20] * 11)).status == 413


def test_nested_keys_and_tags(tmp_path):
    rows = [{"user": {"age": 20.5}, "likes": ["tea", "jazz"], "kind": 0}] * 5
    rows += [{"user": {"age": 60.5}, "likes": ["golf"], "kind": 1}] * 5
    with quietly():
        model = pusu.train(rows, "kind", classic=True, columns={"likes": "tags"})
    with serving(model, tmp_path) as client:
        for row in ({"user": {"age": 60.5}}, {"likes": ["golf", "chess"]}):
            assert client.post("/predict", row).content["prediction"] == 1
            assert client.post("/predict", [row]).content[0]["prediction"] == 1


def test_a_mail_is_a_row(client, tmp_path):
    letter = mail("Hello", "免费大奖", "gb2312")
    with serving(mail_model(), tmp_path) as filter_client:
        answer = filter_client.post("/predict", letter, MAIL).content
        assert "message/rfc822" in filter_client.post("/predict", letter).content["error"]
        assert filter_client.post("/predict", b"", MAIL).status == 422
    assert answer["p_spam"] == pytest.approx(mail_model().predict_one(mail_row(letter))["spam"])
    assert answer["prediction"] == "spam"
    assert "not one of mail" in client.post("/predict", letter, MAIL).content["error"]


def test_the_schema_is_made_from_the_columns(client):
    from fastapi.openapi.models import OpenAPI

    document = client.get("/openapi.json").content
    OpenAPI.model_validate(document)
    assert set(document["paths"]) == {"/predict", "/health"}
    cells = document["components"]["schemas"]["Row"]["properties"]
    assert list(cells) == list(ROW)
    assert cells["tenure"]["anyOf"] == [{"type": "number"}, {"type": "null"}]
    assert "monthly" in cells["plan"]["examples"]
    assert RARE not in json.dumps(document)
