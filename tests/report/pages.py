"""Tables to report on, and a reader of the pages."""

from html.parser import HTMLParser

import numpy as np

from pusu.api import run_training
from pusu.errors import quietly
from pusu.evaluation.validation import validate
from pusu.report.model import write_report

SCRIPT = "<script>alert(1)</script>"


def customers(rows=300):
    """A number, a category, a pair that matters only together, a text and an ID."""
    rng = np.random.default_rng(0)
    age, plan = rng.normal(40, 10, rows), rng.choice(["basic", "plus"], rows)
    area, sex = rng.choice(["north", "south"], rows), rng.choice(["f", "m"], rows)
    odds = (age - 40) / 8 + (plan == "basic") + 4 * ((area == "north") == (sex == "f")) - 2.5
    left = rng.random(rows) < 1 / (1 + np.exp(-odds))
    moods = np.where(rng.random(rows) < 0.25 + 0.5 * left, "awful", "lovely")
    filler = rng.choice(["the", "shop", "was", "on", "my", "way", "home", "today"], (rows, 7))
    return {
        "id": [f"C{row:05}" for row in range(rows)],
        "age": np.where(rng.random(rows) < 0.05, np.nan, age),
        "plan": plan,
        "area": area,
        "sex": sex,
        "note": [" ".join([mood, *words]) for mood, words in zip(moods, filler, strict=True)],
        "churn": np.where(left, "left", "stayed"),
    }


def hostile(rows=60):
    codes = np.arange(rows) % 3
    return {
        SCRIPT: np.array(["$x$", "[bold]", '" id="a" url(#b)'])[codes],
        "\x1b[31m$\\nosuch$": np.array(["\x07bell", "a\u202eb", "</svg>&amp;"])[codes],
        "含糖率": codes + np.random.default_rng(0).random(rows),
        "W" * 5000: np.array(["长" * 40, "M" * 40, "{{ 7 * 7 }}"])[codes],
        "<i>y</i>": np.array(["_leading", "$a^$", "<b>是</b>"])[codes],
    }


def report(folder, table, classic=False, judge=True, **options):
    """The target is the last column."""
    with quietly():
        trained = run_training(table, list(table)[-1], classic, None, options)
        fitted, answers = validate(trained) if judge else (trained.fitted, None)
    path = folder / "report.html"
    write_report(path, fitted, fitted.validation, "data.csv", answers=answers)
    return Page(path)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.source = path, path.read_text(encoding="utf-8")
        self.tags, self.labels, self._words = [], [], []
        self.feed(self.source)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag == "text":
            self.labels.append(data)
        elif self.lasttag != "style":
            self._words.append(data)

    @property
    def sections(self):
        return [attrs["id"] for tag, attrs in self.tags if tag == "section"]
