"""pusu's public calls, validation included, timed beside scikit-learn's.

    python -m benchmarks.speed [GROUP ...]

The ratio is the peer's time over pusu's. The limit is one read of the input and one write of the
output at this machine's memory speed. Memory is the peak that Python and NumPy allocate in a
call, or the peak resident size of a command. The large files take 5 GB of temporary space.
"""

import argparse
import warnings

import sklearn

import pusu
from benchmarks import arena, files, frames, matrices, service, texts
from benchmarks.timing import HEADER
from pusu.kernels import COMPILED, thread_count

GROUPS = {
    group.__name__: group
    for group in (
        matrices.drop_ins,
        matrices.cliffs,
        matrices.scaling,
        frames.tuned,
        arena.boosting,
        frames.one_row,
        frames.metrics,
        texts.bulk,
        texts.online,
        texts.one_text,
        service.serving,
        files.start_up,
        files.reasons,
        files.large_files,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    warnings.simplefilter("ignore", pusu.PusuWarning)
    kernels = "compiled" if COMPILED else "NumPy"
    print(f"pusu {pusu.__version__}, {kernels} kernels, {thread_count()} threads")
    print(f"scikit-learn {sklearn.__version__}")
    results = []
    for name in chosen:
        print(f"\n{name}{HEADER[len(name) :]}")
        for result in GROUPS[name]():
            print(result, flush=True)
            results.append(result)
    missed = [result for result in results if not result.met]
    print(f"\n{len(results) - len(missed)} of {len(results)} rows met their goals.")
    for result in missed:
        print(result)


if __name__ == "__main__":
    main()
