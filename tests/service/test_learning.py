"""Lessons, and a model file that changes under the service."""

import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

import pytest
from click.testing import CliRunner

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import quietly
from tests.service.serving import (
    TOKEN,
    Client,
    churn_model,
    customers,
    mail,
    mail_model,
    serving,
    text_model,
    wait_until,
)

ROW = {"plan": "monthly", "tenure": 3, "agent": "north", "joined": "2024-05-01"}
LESSON = ROW | {"churn": "no"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pusu"


@pytest.fixture
def client(tmp_path):
    with serving(churn_model(classic=True), tmp_path, learn=True, token=TOKEN) as client:
        yield client


def rows_of(path):
    return int(repr(pusu.load(path)).split()[-2].replace(",", ""))


def checksum_of(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("classic", [True, False])
def test_a_lesson_is_an_update_and_can_be_forgotten(tmp_path, path, classic):
    lessons = [LESSON, {"PLAN": "yearly", "Churn": "yes"}]
    with serving(churn_model(classic), tmp_path, learn=True, token=TOKEN) as client:
        before = client.post("/predict", ROW).content
        with quietly():
            expected = pusu.load(path).update([LESSON, {"plan": "yearly", "churn": "yes"}])

        receipt = client.post("/learn", lessons).content
        assert receipt == {"checksum": checksum_of(path), "rows": 402}
        after = client.post("/predict", ROW).content["p_no"]
        assert after > before["p_no"]
        assert after == pytest.approx(expected.predict_one(ROW)["no"])
        assert after == pytest.approx(pusu.load(path).predict_one(ROW)["no"])

        assert client.post("/forget", lessons).content["rows"] == 400
        assert client.post("/predict", ROW).content == pytest.approx(before)


def test_a_mail_is_taught_with_its_label_in_the_query(tmp_path):
    letter = mail("Offer", "cheap watches"), {"Content-Type": "message/rfc822"}
    with serving(mail_model(), tmp_path, learn=True, token=TOKEN) as client:
        before = client.post("/predict", *letter).content["p_spam"]
        assert client.post("/learn?label=spam", *letter).content["rows"] == 11
        assert client.post("/predict", *letter).content["p_spam"] > before


def test_a_bad_lesson_changes_nothing(client, path):
    before = client.get("/health").content
    for route, body, cause in [
        ("/learn", [LESSON, ROW], "row 2 has no label"),
        ("/learn", {"churn": "no"}, "none of the model's columns"),
        ("/learn", [LESSON, LESSON | {"tenure": [1]}], "'tenure'"),
        ("/learn", LESSON | {"churn": ["no"]}, "'churn'"),
        ("/learn", [], "no rows"),
        ("/learn?lable=no", ROW, "'lable'"),
        ("/learn?label=yes", LESSON, "two labels"),
        ("/forget", LESSON | {"churn": "maybe"}, "no such class"),
    ]:
        reply = client.post(route, body)
        assert (reply.status, cause in reply.content["error"]) == (422, True), reply.content
    assert client.get("/health").content == before == {"checksum": checksum_of(path), "rows": 400}


def test_a_lesson_tells_of_a_new_class_and_of_a_misspelt_key(client):
    notices = client.post("/learn", {"plan": "yearly", "tenrue": 3, "churn": "maybe"}).content
    assert "Did you mean 'tenure'?" in " ".join(notices["notices"])
    assert "the class 'maybe'" in " ".join(notices["notices"])


def test_eight_teachers_and_the_command_lose_nothing(client, path, tmp_path):
    (tmp_path / "more.csv").write_text("plan,tenure,agent,joined,churn\nyearly,9,south,,no\n")
    lessons = [LESSON, LESSON, LESSON | {"tenure": [1]}] * 16
    with ThreadPoolExecutor(8) as teachers:
        replies = teachers.map(lambda lesson: client.post("/learn", lesson).status, lessons)
        for _ in range(3):
            CliRunner().invoke(command, ["update", str(path), str(tmp_path / "more.csv")])
        assert list(replies) == [200, 200, 422] * 16
    assert rows_of(path) == 400 + 32 + 3


@pytest.fixture
def pause(monkeypatch):
    """Make `update` wait at a barrier twice, so that a test can act in between."""
    barrier = threading.Barrier(2, timeout=30)
    update = pusu.Model.update

    def paused(model, *arguments, **options):
        monkeypatch.setattr(pusu.Model, "update", update)
        barrier.wait()
        barrier.wait()
        return update(model, *arguments, **options)

    monkeypatch.setattr(pusu.Model, "update", paused)
    return barrier.wait


def test_answers_go_on_during_a_lesson(client, pause):
    before = client.post("/predict", ROW).content
    with ThreadPoolExecutor(1) as teacher:
        reply = teacher.submit(client.post, "/learn", LESSON)
        pause()
        assert client.post("/predict", ROW).content == before
        assert client.post("/predict?reasons=1", [ROW]).status == 200
        pause()
        assert reply.result().status == 200


def test_a_file_that_comes_during_a_lesson_is_not_written_over(client, path, pause):
    with quietly():
        retrained = pusu.train(customers(100), "churn", classic=True)
    with ThreadPoolExecutor(1) as teacher:
        reply = teacher.submit(client.post, "/learn", LESSON)
        pause()
        retrained.save(path)
        pause()
        assert reply.result().content["rows"] == rows_of(path) == 101


def test_a_lesson_that_cannot_be_saved_is_not_learned(client, path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = client.get("/health").content
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_disk)
        reply = client.post("/learn", LESSON)
    assert (reply.status, "No space left" in reply.content["error"]) == (503, True)
    assert client.get("/health").content == before
    assert client.post("/learn", LESSON).content["rows"] == rows_of(path) == 401


def test_a_lesson_that_cannot_take_the_lock_gets_503(client, path):
    path.with_name(".model.pusu.lock").mkdir()
    assert client.post("/learn", LESSON).status == 503


def test_a_damaged_file_is_refused_and_a_new_one_taken_up(client, path):
    before = client.post("/predict", ROW).content
    damaged = path.read_bytes()[:-100]
    path.write_bytes(damaged)
    wait_until(lambda: "notices" in client.get("/health").content)
    assert client.post("/predict", ROW).content == before
    assert client.post("/learn", LESSON).status == 503
    assert path.read_bytes() == damaged

    text_model().save(path)

    def answers_as_the_new_model():
        reply = client.post("/predict", ROW | {"text": "a free prize"})
        assert reply.status == 200
        return reply.content["prediction"] == "spam"

    wait_until(answers_as_the_new_model)
    assert client.get("/health").content == {"checksum": checksum_of(path), "rows": 20}


def test_every_lesson_that_got_200_survives_a_kill(path):
    churn_model(classic=True).save(path)
    arguments = [sys.executable, "-m", "pusu", "serve", path, "--port", "0", "--learn"]
    environment = os.environ | {"PUSU_TOKEN": TOKEN}
    statuses = []

    def teach(client):
        with suppress(OSError, HTTPException):
            while True:
                statuses.append(client.post("/learn", LESSON).status)

    with (
        subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment) as service,
        ThreadPoolExecutor(8) as teachers,
    ):
        try:
            client = Client(service.stdout.readline().split()[-1], TOKEN)
            for _ in range(8):
                teachers.submit(teach, client)
            wait_until(lambda: len(statuses) >= 30)
        finally:
            service.kill()
    assert set(statuses) == {200}
    assert 0 <= rows_of(path) - 400 - len(statuses) <= 8  # each teacher had one more in hand
