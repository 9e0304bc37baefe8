"""Photograph the top of a report, and draw the guide's plots: python docs/pictures/report.py

It needs Chromium, and the extra `test`.
"""

import contextlib
import re
import shutil
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import pusu

HERE = Path(__file__).resolve().parent


def photograph(page_path: Path, path: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 600})
        page.goto(page_path.resolve().as_uri())
        box = page.locator("#probabilities").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 24}
        page.screenshot(path=path, clip=clip, full_page=True)


def compress(source: str, path: Path) -> None:
    Image.open(source).convert("RGB").quantize(128).save(path, optimize=True)


def main() -> None:
    warnings.simplefilter("ignore", pusu.PusuWarning)
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(HERE.parents[1] / "examples", "examples")
        model = pusu.train("examples/loans.csv", "status", validate=True)
        model.validation.save_report("leaky.html")
        photograph(Path("leaky.html"), "report.png")
        compress("report.png", HERE.parent / "report.png")

        guide = (HERE.parent / "judging.md").read_text("utf-8")
        setup, plots = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
        exec(f"{setup}\ny, p = later['status'], model.predict_proba(later)\n{plots}", {})
        compress("loans.png", HERE / "plots.png")


if __name__ == "__main__":
    main()
