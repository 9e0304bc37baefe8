"""Whole commands on files, each in a process of its own. POSIX only."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

import pusu
from benchmarks.frames import NUMBERS, mixed_table
from benchmarks.timing import Result, physical_limit, race, require

ROWS, GIGABYTE = 5_000_000, 1e9
PUSU = ["-m", "pusu"]
PEER = """
import sys, pandas
from benchmarks.frames import MixedPeer
table = (pandas.read_csv if sys.argv[1].endswith("csv") else pandas.read_parquet)(sys.argv[1])
MixedPeer().fit(table, table["label"])
"""
# A child starts out with its parent's peak memory, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def run(*arguments: object) -> tuple[float, int]:
    """Seconds, and peak resident bytes, mapped pages included."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    seconds, peak = subprocess.check_output(command, text=True).split()
    return float(seconds), int(peak)


def write_table(folder: Path, rows: int) -> tuple[Path, Path]:
    for at in range(rows // 500_000):
        table, y = mixed_table(500_000, seed=at)
        part = pl.from_pandas(table.assign(label=y)).with_columns(pl.col(NUMBERS).round(4))
        part.write_parquet(folder / f"part-{at:03}.parquet")
    parts, csv, parquet = (
        pl.scan_parquet(folder / "part-*"),
        folder / "all.csv",
        folder / "all.parquet",
    )
    parts.sink_csv(csv)
    parts.sink_parquet(parquet)
    return csv, parquet


def large_files() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, (csv, parquet) = folder / "model.pusu", write_table(folder, ROWS)
        train = [*PUSU, "train", "--target", "label", "-o", model]
        for path, goal in ((parquet, 6), (csv, 4)):
            first, (peer, peer_size) = run(*train, path), run("-c", PEER, path)
            ours, size = min(first, run(*train, path))
            stored = path.stat().st_size
            label = f"pusu train, 5M x 20, {stored / 1e6:.0f} MB {path.suffix}"
            yield Result(
                label, ours, peer, goal, physical_limit(stored, 0), size, peer_size, GIGABYTE
            )
        predict = [*PUSU, "predict", model, "-o", folder / "found.csv"]
        predicting = run(*predict, csv)
        require(pl.scan_csv(folder / "found.csv").select(pl.len()).collect().item() == ROWS, "rows")
        long = folder / "long.csv"
        pl.concat([pl.scan_parquet(parquet)] * 4).sink_csv(long)
        # The peer here is pusu itself, four times over on a quarter of the rows.
        for command, (once, peak) in ((train, (ours, size)), (predict, predicting)):
            seconds, grown = run(*command, long)
            label = f"pusu {command[2]}, 20M rows against 4 x 5M"
            yield Result(
                label, seconds, 4 * once, 0.8, None, grown, peak, min(1.2 * peak, GIGABYTE)
            )


@contextmanager
def _predicting(rows: int) -> Iterator[list[object]]:
    """Yield the arguments of `pusu predict`, with a model and a CSV file of so many rows."""
    with tempfile.TemporaryDirectory() as name:
        model, data = Path(name) / "model.pusu", Path(name) / "rows.csv"
        table, y = mixed_table(rows)
        pl.from_pandas(table.round(4).assign(label=y)).write_csv(data)
        pusu.train(data, "label").save(model)
        yield [*PUSU, "predict", model, data]


def _race_commands(*commands: list[object]) -> tuple[float, float]:
    start = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    return race(*(partial(start, [sys.executable, *command]) for command in commands))


def start_up() -> Iterator[Result]:
    with _predicting(1000) as predict:
        times = _race_commands(predict, ["-c", "import sklearn.naive_bayes"])
    yield Result("pusu predict, against importing sklearn.naive_bayes", *times, 2)


def reasons() -> Iterator[Result]:
    """The peer here is pusu itself, without reasons."""
    with _predicting(1_000_000) as predict:
        times = _race_commands([*predict, "--reasons", "3"], predict)
    yield Result("pusu predict --reasons 3, 1M x 20, against none", *times, 1 / 2.5)
