"""Made-up models, and a service on loopback with a client for it."""

import json
import threading
import time
from contextlib import closing, contextmanager
from datetime import date, timedelta
from functools import cache
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np

import pusu
from pusu.errors import quietly
from pusu.io.mail.message import KINDS, mail_row
from pusu.service.running import Service

TOKEN = "a-token-for-tests"
RARE = "ada.lovelace@example.org"
HOSTILE = "<img src=x onerror=document.title='run'>"


def customers(count=400, seed=0):
    """Return rows in which a monthly plan and a short tenure make leaving likely."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        plan = str(random.choice(["monthly", "yearly", HOSTILE]))
        tenure = int(random.integers(1, 60))
        log_odds = 2.5 * (plan == "monthly") - tenure / 20
        rows.append(
            {
                "plan": plan,
                "tenure": tenure if number % 10 else None,
                "agent": RARE if number < 2 else str(random.choice(["north", "south"])),
                "joined": date(2024, 1, 1) + timedelta(int(random.integers(700))),
                "churn": "yes" if random.logistic() < log_odds else "no",
            }
        )
    return rows


@cache
def churn_model(classic=False):
    with quietly():
        return pusu.train(customers(), "churn", classic=classic, validate=classic)


@cache
def text_model():
    texts = ["win a free prize", "免费 领取 大奖", "lunch by the window", "今天 一起 吃饭"] * 5
    table = {"text": texts, "kind": ["spam", "spam", "ham", "ham"] * 5}
    with quietly():
        return pusu.train(table, "kind", classic=True, columns={"text": "text"})


def mail(subject, body, charset="utf-8"):
    headers = (
        f"From: a@example.org\nSubject: {subject}\nContent-Type: text/plain; charset={charset}"
    )
    return f"{headers}\n\n{body}\n".encode(charset)


@cache
def mail_model():
    spam = mail_row(mail("Prize", "win a free prize 免费大奖")) | {"kind": "spam"}
    ham = mail_row(mail("Lunch", "lunch at noon 今天吃饭")) | {"kind": "ham"}
    with quietly():
        return pusu.train([spam, ham] * 5, "kind", classic=True, columns=KINDS)


class Reply(NamedTuple):
    status: int
    content: Any
    headers: Any


class Client:
    def __init__(self, url, token=None):
        self.url = url
        self.port = urlsplit(url).port
        self.token = token

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def send(self, method, path, body=None, headers=()):
        authorization = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        with self.connect() as connection:
            connection.request(method, path, body, authorization | dict(headers))
            response = connection.getresponse()
            content = response.read().decode()
        if response.headers["Content-Type"] == "application/json":
            content = json.loads(content)
        return Reply(response.status, content, response.headers)

    def get(self, path, headers=()):
        return self.send("GET", path, None, headers)

    def post(self, path, content, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content, default=str).encode()
        return self.send("POST", path, body, headers)


@contextmanager
def serving(model, folder, learn=False, token=None):
    """Save the model as `folder`/model.pusu, serve it, and yield a client that has the token."""
    model.save(folder / "model.pusu")
    service = Service(str(folder / "model.pusu"), "127.0.0.1", 0, learn, token)
    thread = threading.Thread(target=service.run)
    thread.start()
    try:
        yield Client(service.url, token)
    finally:
        service.stop()
        thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
