"""What MkDocs needs beyond mkdocs.yml, so that the pages can stay plain Markdown."""

import html
import logging
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from pygments.formatters import HtmlFormatter

import pusu

log = logging.getLogger("mkdocs.hooks")  # its warnings fail the build

ROOT = Path(__file__).resolve().parents[1]
LINK = re.compile(r"\[([^\]]*)\]\(([^):#]+)[#)]")
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)

# The pages of the API reference, each with the objects whose docstrings it shows.
API = {
    "Functions": ["pusu.train", "pusu.load", "pusu.merge", "pusu.compare"],
    "Model": ["pusu.Model"],
    "Estimators": ["pusu.NaiveBayes", "pusu.ClassicNB"],
    "Drop-ins": [f"pusu.naive_bayes.{name}" for name in pusu.naive_bayes.__all__],
    "Results": [
        "pusu.explain.Explanation",
        "pusu.explain.Reason",
        "pusu.report.results.Evaluation",
        "pusu.report.results.Drift",
        "pusu.report.results.Comparison",
    ],
    "Metrics": [f"pusu.metrics.{name}" for name in pusu.metrics.__all__],
    "Plots": [f"pusu.plots.{name}" for name in pusu.plots.__all__],
    "Errors": ["pusu.PusuError", "pusu.PusuWarning"],
}


def on_config(config: MkDocsConfig) -> None:
    """Make the menu from the README's tables of pages, so that there is one list of them."""
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual\n")[2]
    config.nav = [{"pusu": "README.md"}]
    for table in re.findall(r"(?:^\|.*\n)+", manual, re.MULTILINE):
        heading = table.split("|")[1].strip()
        config.nav.append({heading: [{title: path} for title, path in LINK.findall(table)]})
    details = sorted(ROOT.glob("docs/details/*.md"))
    config.nav.append({"In detail": [path.relative_to(ROOT).as_posix() for path in details]})
    config.nav.append({"API": [_api_path(title) for title in API]})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Lay the site out as the repository is, so that every relative link holds in both."""
    site = Files([file for file in files if file.src_dir != config.docs_dir])  # the theme's
    sources = [ROOT / "README.md", ROOT / "docs" / "site.css", *ROOT.glob("docs/**/*.md")]
    for path in sorted(_linked_files(sources)):
        name = path.relative_to(ROOT).as_posix()
        site.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    for title, names in API.items():
        content = "\n\n".join([f"# {title}", *(f"::: {name}" for name in names)])
        site.append(File.generated(config, _api_path(title), content=content))
    colours = HtmlFormatter().get_style_defs(".highlight")
    site.append(File.generated(config, "pygments.css", content=colours))
    return site


def on_page_content(content: str, **_: object) -> str:
    """Turn formulas into MathML, which browsers draw with no script and no download."""

    def mathml(formula: re.Match[str]) -> str:
        tag, tex = formula.groups()
        display = "block" if tag == "div" else "inline"
        drawn = convert(html.unescape(tex), display=display)
        for command in re.findall(r"\\[a-zA-Z]+", drawn):  # the converter leaves these as they are
            log.warning("The formula %s has the unknown command %s.", tex.strip(), command)
        # In TeX a norm's bars do not grow with the rest of their line.
        return drawn.replace("<mo>&#x02016;", '<mo stretchy="false">&#x02016;')

    return FORMULA.sub(mathml, content)


def _api_path(title: str) -> str:
    return f"api/{title.lower()}.md"


def _linked_files(sources: list[Path]) -> set[Path]:
    """Return these files, and every file that their links lead to."""
    files: set[Path] = set()
    waiting = list(sources)
    while waiting:
        path = waiting.pop().resolve()
        if path in files or not path.is_file():
            continue
        files.add(path)
        if path.suffix == ".md":
            waiting += [path.parent / link for _, link in LINK.findall(path.read_text("utf-8"))]
    return files
