"""The command line: arguments, messages and exit status."""

from pusu.cli.group import main

__all__ = ["main"]
