"""A mail filter in use, side by side with bogofilter: its accuracy, its CPU time, and its start-up.

    python -m benchmarks.mail FOLDER [--start 2000] [--batch 50]

FOLDER holds ham/ and spam/, with a file for each mail. The files' names, across both, sort in the
order of arrival. docs/details/mail.md describes the corpus. bogofilter must be installed.

Each filter learns the first mails and keeps them on disk. Then, a batch at a time, it judges the
rest and learns them. Each runs in processes of its own, whose whole CPU time is counted.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

SURE = 0.99
START_UP_ROUNDS = 7


def in_order(folder: Path) -> list[Path]:
    return sorted([*folder.glob("ham/*"), *folder.glob("spam/*")], key=lambda path: path.name)


def batches(mails: list[Path], start: int, size: int) -> Iterator[list[Path]]:
    for first in range(start, len(mails), size):
        yield mails[first : first + size]


def run_pusu(mails: list[Path], start: int, size: int, scratch: Path) -> None:
    """Write the model of the first mails, and each later mail's probability of spam."""
    import pusu

    pusu.train(mails[:start], "kind").save(scratch / "mail.pusu")
    model = pusu.load(scratch / "mail.pusu")
    probabilities = []
    for batch in batches(mails, start, size):
        probabilities.append(model.predict_proba(batch)[:, model.classes.index("spam")])
        model.update(batch)
    np.save(scratch / "pusu.npy", np.concatenate(probabilities))


def run_bogofilter(mails: list[Path], start: int, size: int, scratch: Path) -> np.ndarray:
    command = ["bogofilter", "--no-config-file", "-d", scratch]

    def learn(batch: list[Path]) -> None:
        for label, flag in ("ham", "-n"), ("spam", "-s"):
            if chosen := [path for path in batch if path.parent.name == label]:
                subprocess.run([*command, flag, "-B", *chosen], check=True)

    learn(mails[:start])
    scores = []
    for batch in batches(mails, start, size):
        # Its exit status is its verdict.
        answer = subprocess.run([*command, "-TT", "-B", *batch], capture_output=True, text=True)
        by_file = dict(line.rsplit(" ", 1) for line in answer.stdout.splitlines())
        scores += [float(by_file[str(path)]) for path in batch]
        learn(batch)
    return np.array(scores)


def with_cpu_seconds(work: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result, and the CPU time of the processes that the work ran."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def print_scores(name: str, probabilities: np.ndarray, is_spam: np.ndarray, seconds: float) -> None:
    from sklearn.metrics import brier_score_loss, roc_auc_score

    brier = brier_score_loss(is_spam, probabilities)
    missed_area = 1 - roc_auc_score(is_spam, probabilities)
    sure = probabilities >= SURE
    print(
        f"{name:10}  Brier {brier:.4f}  1 - AUC {missed_area:.3%}  "
        f"good mails at 0.5: {np.sum(probabilities[~is_spam] >= 0.5)}  "
        f"at {SURE}: {np.sum(sure[~is_spam])}  "
        f"spam at {SURE}: {np.sum(sure[is_spam])} of {is_spam.sum()}  CPU {seconds:.1f} s"
    )


def print_start_up(mail: Path, model: Path) -> None:
    """Take the CPU time of each command for one mail, in turns with an import of NumPy."""
    copy = model.with_name("copy.pusu")
    commands = {
        "import numpy": ["-c", "import numpy"],
        "pusu filter": ["-m", "pusu", "filter", copy],
        "pusu predict": ["-m", "pusu", "predict", copy, "-"],
        "pusu update": ["-m", "pusu", "update", copy, "-", "--label", mail.parent.name],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(START_UP_ROUNDS):
        shutil.copy(model, copy)
        for name, arguments in commands.items():
            with mail.open("rb") as stream:
                line = [sys.executable, *arguments]
                run = partial(subprocess.run, line, stdin=stream, capture_output=True, check=True)
                seconds[name].append(with_cpu_seconds(run)[1])
    unit = statistics.median(seconds["import numpy"])
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"{name:12}  {median:.3f} s  {median / unit:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--start", type=int, default=2000, help="mails to train on")
    parser.add_argument("--batch", type=int, default=50, help="mails to judge before learning them")
    parser.add_argument("--run-pusu-in", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    mails = in_order(given.folder)
    if given.run_pusu_in:
        run_pusu(mails, given.start, given.batch, given.run_pusu_in)
        return

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # An installed package has its bytecode, so compile it once, outside what is timed.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        examples = Path(__file__).parent.parent / "examples" / "mailboxes"
        warm_up = "import pusu, sys; pusu.train(sys.argv[1:], 'kind').predict(sys.argv[1])"
        subprocess.run([sys.executable, "-c", warm_up, *examples.glob("*.mbox")], check=True)

        command = [sys.executable, "-m", "benchmarks.mail", *sys.argv[1:], "--run-pusu-in", scratch]
        _, our_seconds = with_cpu_seconds(lambda: subprocess.run(command, check=True))
        theirs, their_seconds = with_cpu_seconds(
            lambda: run_bogofilter(mails, given.start, given.batch, scratch)
        )
        is_spam = np.array([path.parent.name == "spam" for path in mails[given.start :]])
        print_scores("pusu", np.load(scratch / "pusu.npy"), is_spam, our_seconds)
        print_scores("bogofilter", theirs, is_spam, their_seconds)
        print(f"CPU time, over bogofilter's: {our_seconds / their_seconds:.2f}")
        print_start_up(mails[given.start], scratch / "mail.pusu")


if __name__ == "__main__":
    main()
