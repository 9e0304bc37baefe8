"""Faults that span the package: memory with many classes, a doubled remark, and install advice."""

import re
import sys
import tracemalloc
from pathlib import Path

import numpy as np

import pusu
from tests.report.pages import report

ROOT = Path(__file__).parent.parent


def test_memory_grows_with_the_classes_and_not_with_their_square():
    def peak(classes):
        y = np.arange(2 * classes) % classes
        table = {"x": y + np.random.default_rng(0).normal(0, 0.3, len(y)), "y": y}
        tracemalloc.start()
        try:
            pusu.train(table, "y")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(3000) < 3 * peak(1500)


def test_the_report_prints_a_columns_remark_once(tmp_path):
    table = {"rate": [f"{at}%" for at in range(40)], "y": [0, 1] * 20}
    page = report(tmp_path, table, classic=True, judge=False)
    assert page.source.count("percentages, read as fractions") == 1


def test_no_advice_installs_pusu_by_its_name():
    """That name is not ours on PyPI."""
    paths = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("src/**/*.py")]
    advice = re.findall(r"pip install (\S+)", " ".join(path.read_text("utf-8") for path in paths))
    assert advice
    assert not [name for name in advice if name.lstrip("\"'").startswith("pusu")]


def test_the_wheels_tests_import_only_what_their_workflow_installs():
    workflow = dict(
        re.findall(r"CIBW_TEST_(\w+): (.*)", (ROOT / ".github/workflows/wheels.yml").read_text())
    )
    named = [ROOT / word for word in workflow["COMMAND"].split() if word.startswith("tests")]
    waiting = [ROOT / "tests/conftest.py"]
    waiting += [file for path in named for file in (path.glob("*.py") if path.is_dir() else [path])]
    imported = set()
    while waiting:
        modules = set(
            re.findall(r"(?m)^(?:from|import) ([\w.]+)", waiting.pop().read_text("utf-8"))
        )
        ours = (name for name in modules - imported if name.startswith("tests."))
        waiting += [ROOT / f"{name.replace('.', '/')}.py" for name in ours]
        imported |= modules
    installed = {"pusu", "tests", "numpy", "polars", "scipy", *workflow["REQUIRES"].split()}
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names <= installed
