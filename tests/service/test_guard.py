"""Who may ask, and when the service refuses to start."""

import socket
import sys

import pytest
from click.testing import CliRunner

from pusu.cli.group import pusu as command
from tests.service.serving import TOKEN, Client, churn_model, serving

LESSON = {"plan": "monthly", "churn": "yes"}
GUARDED = [
    ("POST", "/predict"),
    ("POST", "/learn"),
    ("POST", "/forget"),
    ("GET", "/openapi.json"),
    ("GET", "/page/form"),
    ("POST", "/page/case"),
]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    with serving(churn_model(classic=True), folder, learn=True, token=TOKEN) as client:
        yield client


@pytest.mark.parametrize("token", [None, "wrong", TOKEN + "x", "é"])
def test_the_routes_need_the_token(client, token):
    for method, path in GUARDED:
        assert Client(client.url, token).send(method, path).status == 401


def test_health_and_the_bare_page_need_no_token(client):
    stranger = Client(client.url)
    assert set(stranger.get("/health").content) == {"checksum", "rows"}
    page = stranger.get("/", {"Sec-Fetch-Site": "cross-site"})  # as by a link
    assert page.status == 200
    assert not any(secret in page.content for secret in ("churn", "tenure", "monthly", TOKEN))
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "127.0.0.1.other.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "["},
    ],
    ids=str,
)
def test_another_site_is_refused_even_with_the_token(client, headers):
    rows = client.get("/health").content["rows"]
    assert client.post("/learn", LESSON, headers).status == 403
    for method, path in [*GUARDED, ("GET", "/health"), ("OPTIONS", "/predict")]:
        reply = client.send(method, path, headers=headers)
        assert reply.status == 403
        assert "Access-Control-Allow-Origin" not in reply.headers
    assert client.get("/health").content["rows"] == rows


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_the_pages_own_requests_are_answered(client, host):
    assert client.post("/predict", LESSON, {"Host": host, "Origin": f"http://{host}"}).status == 200


def test_there_is_no_learning_unless_asked_for(tmp_path):
    with serving(churn_model(classic=True), tmp_path, token=TOKEN) as client:
        assert client.post("/learn", LESSON).status == 404
        assert client.post("/forget", LESSON).status == 404


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Run `pusu serve` with no way to listen. Return its output, and where it tried to."""
    churn_model(classic=True).save(tmp_path / "model.pusu")
    addresses = []

    def refuse(address, **_):
        addresses.append(address)
        raise OSError(98, "Address already in use")

    def start(*flags, token=None, name="model.pusu"):
        arguments = ["serve", str(tmp_path / name), *flags]
        done = CliRunner().invoke(command, arguments, env={"PUSU_TOKEN": token})
        assert done.exit_code == 1
        return done.output, addresses

    monkeypatch.setattr(socket, "create_server", refuse)
    return start


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(start):
    output, addresses = start()
    assert addresses == [("127.0.0.1", 8000)]
    assert "already in use. Try another --port" in output


@pytest.mark.parametrize("token", [None, "", " "])
@pytest.mark.parametrize("flag", ["--learn", "--host=0.0.0.0", "--host=::", "--host="])
def test_it_does_not_start_exposed_without_a_token(start, flag, token):
    output, addresses = start(flag, token=token)
    assert "PUSU_TOKEN" in output
    assert addresses == []


def test_a_token_allows_another_address(start):
    _, addresses = start("--host=0.0.0.0", "--port=9", token=TOKEN)
    assert addresses == [("0.0.0.0", 9)]


def test_it_does_not_start_without_a_model(start):
    output, addresses = start(name="absent.pusu")
    assert "there is no model file" in output
    assert addresses == []


def test_it_names_the_extra_that_it_needs(start, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[serve]"' in start()[0]
