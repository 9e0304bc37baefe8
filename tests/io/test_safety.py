"""No input is overwritten, no change goes unseen, and no process waits for ever."""

import multiprocessing
import os
import stat
import subprocess
import sys

import pytest
from click.testing import CliRunner

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import DataError
from pusu.io import open_source
from pusu.io.atomic import atomic_write, locked

TABLE = "x,y\n" + "1,a\n2,b\n3,a\n" * 5
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, owners and modes")


@pytest.fixture
def table(saved, tmp_path, monkeypatch):
    """The file table.csv, beside m.pusu, in the current folder, which is also the home."""
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    pusu.train(saved(TABLE), "y", classic=True).save("m.pusu")
    return saved(TABLE)


@pytest.mark.parametrize("data", ["~/table.csv", "~/*.csv", "link.csv", "."])
def test_an_input_is_not_overwritten_under_another_name(data, table):
    os.link(table, "link.csv")
    done = CliRunner().invoke(command, ["predict", "m.pusu", data, "-o", "table.csv"])
    assert "reads or writes that file already" in done.output
    assert table.read_text() == TABLE


def test_redirected_standard_input_is_not_overwritten(table):
    line = [sys.executable, "-m", "pusu", "predict", "m.pusu", "-", "-o", "table.csv"]
    with table.open() as stream:
        done = subprocess.run(line, stdin=stream, capture_output=True, text=True)
    assert "reads or writes that file already" in done.stderr
    assert table.read_text() == TABLE


def test_a_model_replaces_only_a_model_or_an_empty_file(table, saved):
    done = CliRunner().invoke(command, ["train", "-", "--target", "y", "-o", "table.csv"], TABLE)
    assert "it exists, and is not a model" in done.output
    assert table.read_text() == TABLE
    model, empty = pusu.load("m.pusu"), saved("", name="empty")
    for path in (empty, empty, saved(TABLE, name="other.pusu")):
        model.save(path)
        assert pusu.load(path).classes == ["a", "b"]


@pytest.mark.parametrize("during", [False, True])
def test_a_file_that_changes_between_two_passes_is_refused(during, table):
    source = open_source(table)
    list(source.tables())
    second = source.tables()
    if during:
        next(second)
    table.write_text(TABLE.replace("a", "c"))
    os.utime(table, ns=(0, table.stat().st_mtime_ns + 10**9))  # clocks can be coarse
    with pytest.raises(DataError, match=r"table\.csv changed between two passes"):
        list(second)


FORKING = """
import multiprocessing, pusu

def count(_):
    return len(pusu.load("m.pusu").predict("table.csv"))

def in_a_child():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(count, [0]).get(60)

print(in_a_child(), count(0))
in_a_child()
"""


@posix
def test_a_forked_child_reads_unless_its_parent_has(table):
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert done.stdout == "15 15\n"
    assert 'get_context("spawn")' in done.stderr.splitlines()[-1]


def test_a_spawned_child_reads_although_its_parent_has(table):
    model = pusu.load("m.pusu")
    expected = model.predict("table.csv")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert list(pool.apply_async(model.predict, ["table.csv"]).get(60)) == list(expected)


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(table):
    os.chown(table, 1234, 5678)
    with atomic_write(table) as stream:
        stream.write(b"new")
    assert (table.read_text(), table.stat().st_uid, table.stat().st_gid) == ("new", 1234, 5678)


@posix
def test_any_user_may_open_the_lock(tmp_path):
    with locked(tmp_path / "m.pusu"):
        (lock,) = tmp_path.iterdir()
        assert stat.S_IMODE(lock.stat().st_mode) == 0o666
