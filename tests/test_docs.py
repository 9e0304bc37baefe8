"""The examples in the README, the manual and the docstrings all run."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from pusu.cli.group import pusu
from pusu.store.codec import RECORDS  # with every built-in record registered

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples" / "README.md"]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    known = set(RECORDS)
    yield
    for name in set(RECORDS) - known:
        del RECORDS[name]


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_run(page, folder):
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec", dont_inherit=True), names)
        for line in re.findall(r"^pusu (.*)", code, re.MULTILINE) if language == "sh" else ():
            done = CliRunner().invoke(pusu, shlex.split(line), catch_exceptions=False)
            assert done.exit_code == 0, done.output


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_estimators_docstrings():
    failed, tried = doctest.testmod(importlib.import_module("pusu.estimators.mixed"))
    assert (failed, tried > 0) == (0, True)
