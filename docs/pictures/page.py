"""Photograph the page of `pusu serve`: python docs/pictures/page.py

It needs Chromium, and the extra `test`.
"""

import shutil
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import pusu
from pusu.service.running import Service

HERE = Path(__file__).parent
PENGUINS = HERE.parents[1] / "examples" / "penguins.csv"


def photograph(url: str, path: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 600})
        page.goto(url)
        page.get_by_label("island").select_option("Biscoe")
        page.get_by_label("body_mass_g", exact=True).fill("4300")
        page.get_by_text("body_mass_g = ").first.wait_for()
        page.screenshot(path=path, full_page=True)
    Image.open(path).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(
        path, optimize=True
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        model = f"{folder}/penguins.pusu"
        pusu.train(PENGUINS, "species", missing="NA", validate=True).save(model)
        service = Service(model, "127.0.0.1", 0, learn=False, token=None)
        thread = threading.Thread(target=service.run)
        thread.start()
        try:
            photograph(service.url, HERE / "page.png")
        finally:
            service.stop()
            thread.join()
