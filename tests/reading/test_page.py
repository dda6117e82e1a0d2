"""The HTML report, used in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
import scenarios
from test_exports import HOSTILE, totals

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --window-size=1200,900 --dump-dom"
)

# Appended to the page: uses it as a reader would, and leaves what it saw in an attribute.
VISIT = """
const seen = {}, all = (selector) => [...document.querySelectorAll(selector)];
for (const details of all("details")) details.open = true;

const table = document.querySelector("details table[data-section=kernels]");
const heading = [...table.tHead.rows[0].cells].find((cell) => cell.textContent === "total");
const column = (index) => [...table.tBodies[0].rows].map((row) => row.cells[index]);
const times = () => column(heading.cellIndex).map((cell) => Number(cell.dataset.value));
heading.click();
seen.falling = times();
heading.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
seen.rising = times();
seen.names = column(0).map((cell) => cell.textContent);

const svg = document.querySelector("svg"), box = svg.getBoundingClientRect();
const span = () => [Number(svg.dataset.from), Number(svg.dataset.to)];
seen.whole = span();
for (const [type, share] of [["pointerdown", 0.3], ["pointermove", 0.5], ["pointerup", 0.5]])
  svg.dispatchEvent(new PointerEvent(type, { clientX: box.left + share * box.width }));
seen.zoomed = span();
svg.dispatchEvent(new MouseEvent("dblclick"));
seen.restored = span();

seen.roots = {};
for (const button of all("button")) {
  button.click();
  const root = button.parentNode.nextSibling.firstChild, kind = button.dataset.kind;
  seen.roots[kind] = (seen.roots[kind] ?? 0) + Number(root.dataset.weight);
}
document.querySelector("button").click();
const width = () => all(".flame div").find((frame) => frame.title.startsWith("axpy"));
seen.widths = [width().style.width];
width().click();
seen.widths.push(width().style.width);

seen.findings = all("main > .findings li").map((item) => item.textContent);
seen.planted = all("#planted").length;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
document.documentElement.dataset.seen = JSON.stringify(seen);
"""


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_the_page_sorts_zooms_and_keeps_names_as_text(cuprof):
    job = cuprof.save([scenarios.everything(HOSTILE, rank=i, ranks=2) for i in range(2)])
    page = cuprof.folder / "page.html"
    page.write_text(cuprof.run("report", "-fhtml", job).stdout + f"<script>{VISIT}</script>")
    flags = [*FLAGS.split(), f"--user-data-dir={cuprof.folder / 'profile'}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    done = subprocess.run([CHROMIUM, *flags, page.as_uri()], capture_output=True, timeout=120)
    found = re.search(r'<html[^>]* data-seen="([^"]*)"', done.stdout.decode())
    assert found, done.stderr.decode()
    seen, report = json.loads(html.unescape(found[1])), cuprof.json(job)

    times = sorted(kernel["total_ns"] for kernel in report["processes"][0]["kernels"])
    assert (seen["rising"], seen["falling"]) == (times, times[::-1])
    assert 0.15 < (seen["zoomed"][1] - seen["zoomed"][0]) / seen["whole"][1] < 0.3
    assert seen["restored"] == seen["whole"]
    keys = {"bytes": "bytes", "count": "allocations", "migration": "migrated"}
    keys["gpu-time"] = "kernel_ns"
    assert seen["roots"] == {kind: totals(report)[key] for kind, key in keys.items()}
    assert seen["widths"][0] != seen["widths"][1] == "100%"
    assert "Out of memory" in seen["findings"][0]
    assert any(name.startswith("=2+3\"',;<b id=planted>") for name in seen["names"])
    assert not seen["planted"] and not seen["overflows"]


def test_the_page_refers_to_nothing_outside_it(cuprof):
    page = cuprof.run("report", "-fhtml", scenarios.everything()).stdout
    assert "default-src 'none'" in page
    assert not re.search(r"\b(src|href)=|url\(|@import", page)
