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
from pusu.store.codec import RECORDS, register_all_records

ROOT = Path(__file__).parent.parent
READMES = [ROOT / "README.md", ROOT / "README.zh.md"]
PAGES = [*READMES, *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples" / "README.md"]
BLOCK = re.compile(r"^```(python|pycon|sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = {  # its arguments, and the output that is shown
    "sh": re.compile(r"^pusu (.*)()", re.MULTILINE),
    "console": re.compile(r"^\$ pusu (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE),
}
TUTORIALS = [ROOT / "docs" / "tutorial.md", ROOT / "docs" / "tutorial.zh.md"]
DECIMAL = re.compile(r"\d+\.\d+")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def has_examples_of_its_own(page):
    return ".zh" not in page.suffixes and BLOCK.search(page.read_text("utf-8"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    register_all_records()
    known = set(RECORDS)
    yield
    for name in set(RECORDS) - known:
        del RECORDS[name]


def run_examples(page):
    """Run a page's examples, and return the names that they define."""
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec", dont_inherit=True), names)
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs
        else:
            for line, shown in COMMAND[language].findall(code):
                check_command(line, shown)
    return names


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
@pytest.mark.parametrize("page", list(filter(has_examples_of_its_own, PAGES)), ids=name_of)
def test_the_examples_run(page, folder):
    run_examples(page)


def check_command(line, shown):
    """Run a command. If the page shows its output, it must match, with ... for any text."""
    command, _, piped = line.partition(" < ")
    stdin = Path(piped).read_bytes() if piped else None
    done = CliRunner().invoke(pusu, shlex.split(command), stdin, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not shown or doctest.OutputChecker().check_output(shown, done.stdout, flags), done.stdout


def examples_of(page):
    return [re.sub(r"  # .*", "", code) for _, code in BLOCK.findall(page.read_text("utf-8"))]


def test_the_chinese_pages_have_the_examples_of_the_english():
    english, chinese = map(examples_of, TUTORIALS)
    assert chinese == english
    english, chinese = map(examples_of, READMES)
    assert chinese == english[:2]


def test_the_readme_lists_every_page():
    """The site's menu is made from that list."""
    manual = READMES[0].read_text("utf-8").partition("\n## Manual\n")[2]
    assert [
        page for page in map(name_of, ROOT.glob("docs/*.md")) if f"({page})" not in manual
    ] == []


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_each_step_of_a_tutorial_quotes_figures_that_its_examples_print(page):
    # These are suppositions, or come from an earlier step.
    given = {"100.003", "99.998", "4.5", "0.667"}
    for step in page.read_text("utf-8").split("\n## ")[1:]:
        printed = DECIMAL.findall("".join(code for _, code in BLOCK.findall(step)))
        assert printed
        for quoted in set(DECIMAL.findall(BLOCK.sub("", step))) - given:
            digits = len(quoted.partition(".")[2])
            assert quoted in {f"{float(figure):.{digits}f}" for figure in printed}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_estimators_docstrings():
    failed, tried = doctest.testmod(importlib.import_module("pusu.estimators.mixed"))
    assert (failed, tried > 0) == (0, True)


@pytest.mark.filterwarnings("ignore::pusu.PusuWarning")
def test_the_applicant_who_is_scored_by_hand_has_the_points_of_the_card(folder):
    page = ROOT / "docs" / "scorecard.md"
    names = run_examples(page)
    written = re.findall(r"^\| (\S+) \| `.*` \| (−?\d+) \|$", page.read_text("utf-8"), re.MULTILINE)
    points = {term: int(figure.replace("−", "-")) for term, figure in written}
    assert points == pytest.approx({x["term"]: x["points"] for x in names["lines"]}, abs=3)
    score = sum(points.values())
    formula = f"(({score} − 600) / 20)) = {1 / (1 + 50 * 2 ** ((score - 600) / 20)):.2f}."
    assert formula in page.read_text("utf-8")
