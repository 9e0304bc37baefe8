import html
import json
import re
import shutil
import subprocess

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
FLAGS = """--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync
--disable-background-networking --disable-component-update --allow-file-access-from-files"""

# The report allows no script, so a page around it does the measuring, at a phone's width.
PROBE = """<!DOCTYPE html><body>{frames}<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({{contentWindow: page}}) => {{
    const all = selector => [...page.document.querySelectorAll(selector)];
    const root = page.document.documentElement, box = node => node.getBoundingClientRect();
    return {{
      overflow: root.scrollWidth - root.clientWidth,
      loaded: page.performance.getEntriesByType("resource").map(entry => entry.name),
      scripts: all("script").length,
      styled: page.getComputedStyle(all(".grid")[0]).display,
      charts: all("svg").map(svg => Math.min(box(svg).width, svg.getBBox().width)),
      cut: all("svg text").filter(text => box(text).left < box(text.ownerSVGElement).left - 4
        || box(text).right > box(text.ownerSVGElement).right + 4).map(text => text.textContent),
    }};
  }}));
</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_pages_render_alone_and_fit_a_phone(churn_page, hostile_page, tmp_path):
    pages = churn_page, hostile_page
    frames = "".join(f'<iframe width="380" src="{page.path.as_uri()}"></iframe>' for page in pages)
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE.format(frames=frames))
    command = [CHROMIUM, *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [*command, probe.as_uri()], capture_output=True, encoding="utf-8", check=True, timeout=120
    ).stdout
    measured = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1]))
    for page, seen in zip(pages, measured, strict=True):
        charts = seen.pop("charts")
        assert seen == {"overflow": 0, "loaded": [], "scripts": 0, "styled": "grid", "cut": []}
        assert len(charts) == page.source.count("<svg ")
        assert min(charts) > 200
