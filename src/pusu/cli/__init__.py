"""The command line: arguments, messages and exit status."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    # Importing makes many objects and no garbage. To search them again and again, and once more
    # on the way out, would take a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from pusu.cli.group import run

    try:
        run()
    finally:
        gc.freeze()
