"""One row at a time: from threads, and from forked workers."""

import copy
import multiprocessing
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pytest

import pusu
from pusu.errors import quietly

WORDS = ["win", "cash", "now", "see", "you", "at", "lunch", "免费", "今天"]


def make_rows(count, seed):
    random, rows = np.random.default_rng(seed), []
    for y in random.integers(0, 3, count).tolist():
        u = random.normal()
        row = {
            "u": u,
            "v": u * (y - 1) + random.normal() / 2,
            "visits": int(random.poisson(1 + y)),
            "colour": ["red", "green", "blue", "grey"][y + random.integers(2)],
            "member": bool(random.random() < (1 + y) / 4),
            "joined": datetime(2024, 1, 1) + timedelta(days=random.normal(200 * y, 150)),
            "note": " ".join(random.choice(WORDS[2 * y : 2 * y + 5], random.integers(1, 6))),
        }
        rows.append({key: own for key, own in row.items() if random.random() > 0.1} | {"y": y})
    return rows


ROWS = make_rows(60, 1)
ODD = [
    {},
    {"colour": "unseen", "note": "wholly new words"},
    {"colour": " RED ", "u": "1.5", "member": "true", "joined": "2024-05-01T10:00:00+02:00"},
    {"u": float("nan"), "v": None, "colour": "", "note": ""},
    {"u": 1e17, "visits": np.int64(3), "joined": datetime(2400, 1, 1)},
]


@pytest.fixture(scope="module", params=[False, True], ids=["tuned", "classic"])
def model(request):
    with quietly():
        return pusu.train(make_rows(800, 0), "y", classic=request.param, columns={"note": "text"})


def one_by_one(model, rows=ROWS):
    return [list(model.predict_one(row).values()) for row in rows]


def test_agrees_with_predict_proba(model):
    assert {"number", "category", "date", "text"} == set(model.columns.values())
    assert list(model.predict_one({})) == model.classes
    with quietly():
        expected = model.predict_proba(ROWS + ODD)
        singly = one_by_one(model, ROWS + ODD)
    np.testing.assert_allclose(singly, expected, rtol=0, atol=1e-12)


def test_pickles(model):
    other = pickle.loads(pickle.dumps(model))
    assert one_by_one(other) == one_by_one(model)
    with quietly():
        assert one_by_one(other.update(make_rows(50, 2))) != one_by_one(model)


@pytest.fixture
def _restless_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.usefixtures("_restless_threads")
def test_many_threads(model):
    cold = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(one_by_one, [cold] * 8)) == [one_by_one(model)] * 8


@pytest.mark.usefixtures("_restless_threads")
def test_during_update_every_answer_is_of_one_whole_model(model):
    live, row, done = copy.copy(model), ROWS[0], threading.Event()
    states = [live.predict_one(row)]

    def watch():
        seen = [live.predict_one(row)]
        while not done.wait(0.0005):
            seen.append(live.predict_one(row))
        return seen

    with ThreadPoolExecutor(2) as pool, quietly():
        watchers = [pool.submit(watch) for _ in range(2)]
        try:
            for label in (1, 3, 4):  # new classes change the shape of every table
                live.update([row | {"y": label} for row in make_rows(20, label)])
                states.append(live.predict_one(row))
        finally:
            done.set()
    assert len(states[-1]) == 5
    assert all(answer in states for watcher in watchers for answer in watcher.result())


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_after_a_fork(model):
    def serve():
        with quietly():
            return one_by_one(model), model.predict_proba(ROWS * 300).tolist()

    expected, context = serve(), multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(serve()))
    child.start()
    try:
        assert receiver.poll(60), "the child hangs"
        assert receiver.recv() == expected
    finally:
        child.kill()
        child.join()


FORKED_FRAMES = """
import os, signal, pandas as pd, polars as pl, pusu

table = pd.DataFrame({"x": [0.5, 1.5] * 20, "c": list("ab") * 20, "y": [0, 1] * 20})
model = pusu.train(table, "y", classic=True)

def in_a_child():
    if not (child := os.fork()):
        signal.alarm(30)
        try:
            print(len(model.predict_frame(table, reasons=2)), flush=True)
        except pusu.PusuError as error:
            print("spawn" in str(error), len(model.predict_proba(table)), flush=True)
        os._exit(0)
    os.waitpid(child, 0)

in_a_child()
pl.DataFrame({"a": [2, 1]}).lazy().sort("a").collect()  # the user's own code starts the threads
in_a_child()
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_frame_after_a_fork_is_built_or_refused_but_never_hangs():
    command = [sys.executable, "-c", FORKED_FRAMES]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout in ("40\nTrue 40\n", "40\n40\n"), done.stderr


@pytest.mark.parametrize("options", [{}, {"max_bins": 3}, {"classic": True}], ids=str)
def test_one_row_gets_the_notices_of_a_table_a_few_times(options):
    rng = np.random.default_rng(0)
    rows = {
        "age": rng.uniform(18, 90, 600),
        "income": rng.lognormal(10, 1.5, 600),
        "job": rng.choice(["office", "sales"], 600),
    }
    model = pusu.train(rows | {"y": rng.random(600) < rows["age"] / 100}, "y", **options)
    usual = {"age": 40.0, "income": 20_000.0, "job": "office"}
    # Warnings are errors here, so the long tail of training and a blank give none.
    model.predict_one(usual | {"income": float(rows["income"].max()), "job": " Sales"})
    model.predict_one({"age": 95})

    for slip, words in ({"age": 500}, "Far outside.*'age'"), ({"job": "pilot"}, "unseen.*'pilot'"):
        with pytest.warns(pusu.PusuWarning, match=words) as of_table:
            expected = model.predict_proba([usual | slip] * 20)[0]
        with pytest.warns(pusu.PusuWarning) as of_rows:
            answers = [model.predict_one(usual | slip) for _ in range(50)]
        told = str(of_table[0].message).replace("20 cells", "1 cell")
        assert [str(notice.message) for notice in of_rows] == [told] * 5
        with pytest.warns(pusu.PusuWarning, match=words):
            model.predict_frame([usual | slip])
        assert list(answers[-1].values()) == pytest.approx(expected)
