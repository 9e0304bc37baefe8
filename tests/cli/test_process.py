"""What only a real process can show."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pusu
from pusu.kernels import COMPILED

PUSU = [sys.executable, "-m", "pusu"]
CLASSIC = "train churn.csv --target churn --classic"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def start(line):
    return subprocess.Popen([*PUSU, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def make_long(name, times):
    header, rows = Path("churn.csv").read_text().split("\n", 1)
    Path(name).write_text(f"{header}\n{rows * times}")


def test_the_version_names_the_kernels(run):
    assert ("compiled" if COMPILED else "NumPy") in run("--version").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import pusu; pusu.load('model.pusu').predict_one({'tenure': 3})"],
        ["-m", "pusu", "--help"],
        ["-m", "pusu", "predict", "model.pusu", "churn.csv", "--reasons", "1"],
    ],
    ids=["load", "help", "predict"],
)
def test_heavy_libraries_are_not_imported(run, arguments):
    run("train churn.csv --target churn --pairs 1")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "pusu" in imported
    assert not imported & {"sklearn", "pandas", "matplotlib", "scipy"}


def test_updates_at_one_moment_lose_nothing(run):
    run(CLASSIC)
    updates = [start("update model.pusu churn.csv") for _ in range(4)]
    assert [process.communicate()[1] for process in updates] == [b""] * 4
    assert pusu.load("model.pusu")._fitted.summary.rows == 5 * 400


@posix
def test_a_closed_pipe_ends_quietly(run):
    run(CLASSIC)
    make_long("long.csv", 50)
    with start("predict model.pusu long.csv") as process:
        assert process.stdout.readline() == b"prediction,p_no,p_yes\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interruption_leaves_no_partial_file(run, name):
    run(CLASSIC)
    make_long("long.csv", 500)
    before, number = set(Path().iterdir()), getattr(signal, name)
    with start("predict model.pusu long.csv --reasons 6 -o found.csv") as process:
        while set(Path().iterdir()) == before and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.communicate(), process.returncode) == ((b"", b""), 128 + number)
    assert set(Path().iterdir()) == before
