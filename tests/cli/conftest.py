import pytest
from click.testing import CliRunner

from pusu.cli.group import pusu
from tests.made_up import churn


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in a folder that holds churn.csv, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    table = churn(400)[0]
    table.insert(0, "customerID", [f"C{row:05}" for row in range(len(table))])
    table.to_csv("churn.csv", index=False)

    def run(line, *more, status=0, stdin=None):
        done = CliRunner().invoke(pusu, [*line.split(), *more], stdin, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return run
