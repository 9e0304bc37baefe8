"""No input is overwritten, no change goes unseen, and no process waits for ever."""

import multiprocessing
import os
import re
import runpy
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import pusu
from pusu.cli.group import pusu as command
from pusu.errors import DataError, FileError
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


@posix
def test_a_forked_child_does_not_hang_after_its_parents_own_use_of_polars(table):
    own_use = "import polars; pusu.load('m.pusu'); polars.read_csv('table.csv').sample(3)"
    code = FORKING.replace("print(in_a_child(), count(0))", own_use)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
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


AS_NOBODY = """
import os, sys, filelock
from pusu.errors import FileError
from pusu.io.atomic import locked

with locked(sys.argv[1] + ".other"):  # which imports all that locking needs
    os.setuid(65534)
try:
    with locked(sys.argv[1]):
        print("locked")
except FileError as error:
    print(error)
"""


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can be another user")
@pytest.mark.parametrize(("mode", "said"), [(0o666, "^locked"), (0o600, "another user left")])
def test_a_lock_that_another_user_left_in_a_sticky_folder(mode, said):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o1777)
        Path(name, ".m.pusu.lock").touch()
        Path(name, ".m.pusu.lock").chmod(mode)
        line = [sys.executable, "-c", AS_NOBODY, f"{name}/m.pusu"]
        assert re.search(said, subprocess.run(line, capture_output=True, text=True).stdout)


@pytest.mark.parametrize("refusals", [2, 1000])
def test_windows_waits_for_a_reader_to_close_the_file(refusals, saved, monkeypatch):
    path, replace, attempts = saved("old"), Path.replace, iter(range(refusals))

    def refusing(new, target):
        if next(attempts, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(new, target)

    monkeypatch.setattr("pusu.io.atomic.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("pusu.io.atomic._PATIENCE", 0.2 if refusals > 2 else 60)
    monkeypatch.setattr(Path, "replace", refusing)
    with suppress(FileError), atomic_write(path) as stream:
        stream.write(b"new")
    assert [file.read_text() for file in path.parent.iterdir()] == [
        "old" if refusals > 2 else "new"
    ]


@posix
def test_macos_flushes_the_drive_before_the_rename(saved, monkeypatch):
    path, flushed = saved("old"), []
    monkeypatch.setattr("pusu.io.atomic.sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda _, call: flushed.append((call, path.read_text())))
    with atomic_write(path) as stream:
        stream.write(b"new")
    assert flushed == [(51, "old"), (51, "new")]


def test_windows_leaves_a_question_mark_as_it_is(table, saved, monkeypatch):
    saved("", name="b")  # which ? would match, and is a class
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    line = "pusu train table.csv --target y --classic --missing ? -o m.pusu"
    monkeypatch.setattr("sys.argv", line.split())
    with pytest.raises(SystemExit):
        runpy.run_module("pusu", run_name="__main__")
    assert pusu.load("m.pusu").classes == ["a", "b"]
