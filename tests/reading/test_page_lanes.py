"""A timeline's lanes in a browser: what a pixel draws, and what pointing at it says.

The runs are simulated, but for REAL.
"""

import math
import random
import re

import pytest
import scenarios
from browser import Keys
from exchanging import late_on_host, lockstep
from page_text import Page
from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS, US, S, Trace
from test_keep import keep
from test_page import REAL, RUN, STEP, extent, write_page
from test_page_content import uneven_steps
from test_page_details import IS_UNCOVERED

pytestmark = pytest.mark.slow

RANKS = "[data-shows=ranks]"
UNITS = {"B": 1, "KiB": 1 << 10, "MiB": MIB, "GiB": 1 << 30, "ns": 1, "us": US, "ms": MS, "s": S}
QUANTITY = rf"(-?[\d.]+) ({'|'.join(UNITS)})\b"

# For each lane of a timeline and each place, or each pixel: the readout under the pointer, and the
# kinds whose colours the canvas has there, from the top down. The last five rows are the tick's.
READ_PIXELS = """
const [timeline, places] = [seen(arguments[0])[0], arguments[1]];
const plot = timeline.querySelector(".plot"), kinds = new Map();
const probe = new OffscreenCanvas(1, 1).getContext("2d");
for (const { dataset: { kind } } of timeline.querySelectorAll(".legend span")) {
  probe.fillStyle = getComputedStyle(plot).getPropertyValue(`--${kind}`);
  kinds.set(parseInt(probe.fillStyle.slice(1), 16), kind);
}
const told = (selector) => timeline.querySelector(`.readout ${selector}`)?.textContent ?? "";
return [...timeline.querySelectorAll(".lane")].flatMap((lane) => {
  const canvas = lane.querySelector("canvas"), { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const box = canvas.getBoundingClientRect();
  const xs = places?.map((place) => Math.floor(place * width)) ?? [...Array(width).keys()];
  return xs.map((x) => {
    plot.dispatchEvent(new PointerEvent("pointermove", { clientX: box.x + x, clientY: box.y + 9 }));
    const rows = Array.from({ length: height }, (_, y) => {
      const [r, g, b, alpha] = data.subarray(4 * (y * width + x));
      return alpha ? kinds.get((r << 16) | (g << 8) | b) ?? "other" : null;
    });
    return { lane: lane.textContent, type: lane.classList[1], x, width, rows: rows.slice(0, -5),
             hasTick: !!rows.at(-1), title: told("b"), words: told("span"), note: told("small") };
  });
});
"""
LEGEND = "return seen(arguments[0]).map((e) => [e.textContent, e.dataset.kind])"


def quantities(text: str) -> list[float]:
    return [float(figure) * UNITS[unit] for figure, unit in re.findall(QUANTITY, text)]


def filled(pixel: dict) -> float:
    return sum(kind is not None for kind in pixel["rows"]) / len(pixel["rows"])


def assert_draws_shares(pixel: dict, words: str, legend: dict) -> None:
    rows, told = pixel["rows"], re.findall(r"(\w[\w -]*) <?(\d+)%", words)
    shares = {legend[name]: int(percent) / 100 for name, percent in told}
    for kind in {*shares, *rows} - {None}:
        assert abs(rows.count(kind) / len(rows) - shares.get(kind, 0)) <= 1 / len(rows) + 0.01
    assert not shares or filled(pixel) or pixel["hasTick"]


def assert_draws_level(pixel: dict) -> None:
    """Sizes are rounded to as few as two digits."""
    peak, (level,) = quantities(pixel["lane"])[-1], quantities(pixel["title"]) or [0]
    assert abs(filled(pixel) - level / peak) <= 0.1 * level / peak + 0.5 / len(pixel["rows"])


def assert_reads_as_drawn(pixel: dict, legend: dict, shown: tuple) -> None:
    """A pixel that draws nothing may tell of an item a few pixels away."""
    is_blank = not filled(pixel) and not pixel["hasTick"]
    if not pixel["title"]:
        assert is_blank
        return
    each = (shown[1] - shown[0]) / pixel["width"]
    at, slack = shown[0] + pixel["x"] * each, each * (6 if is_blank else 2) + 1
    start, length, *_ = *quantities(pixel["words"]), math.inf
    assert start - slack <= at <= start + 1.06 * length + slack
    if pixel["type"] == "columns":
        assert_draws_shares(pixel, pixel["title"], legend)
    elif pixel["type"] == "levels" and (start < at - each or not is_blank):
        assert_draws_level(pixel)
    elif pixel["note"]:
        assert_draws_shares(pixel, pixel["note"].partition(": ")[2], legend)
    else:
        assert filled(pixel) in (0, 1)


def allocating(steps=3000) -> Trace:
    """Most of the time nothing is live. One step takes twice as much as the others."""
    t = Trace()
    for step in range(steps):
        block = t.alloc((16 if step == 2 * steps // 3 else 8) * MIB, t.at(20))
        t.kernel(ns=40 * US)
        t.free(block)
        t.now += (1 + step % 7) * 300 * US
    return t


def at_random(seed: int) -> SampledTrace:
    """Two GPUs, streams that overlap, nested ranges, and lengths from 1 us to 8 ms."""
    chance, t = random.Random(seed), SampledTrace(gpus=(0, 1))
    blocks: list[int] = []
    for _ in range(300):
        ns = int(US * 2 ** chance.uniform(0, 13))
        where = {"device": chance.randrange(2), "stream": chance.randrange(2)}
        with t.range(chance.choice("ab")):
            t.kernel(chance.choice("xyz"), ns, time=t.now, **where)
            t.host(chance.choice([ns // 2, ns, 2 * ns]), t.at(chance.randrange(40, 44)))
        if blocks and chance.random() < 0.5:
            t.free(blocks.pop(chance.randrange(len(blocks))))
        else:
            blocks.append(t.alloc(chance.randrange(1, 64) * MIB, t.at(20)))
        if chance.random() < 0.2:
            t.round(ns)
    return t


PAGES = {
    "real": lambda _: [REAL],
    "random": lambda _: [at_random(29)],
    "cut": lambda _: [at_random(30), "--from=150ms", "--to=260ms"],
    "kept": lambda cuprof: [keep(cuprof, uneven_steps()).path],
    "job": lambda _: [lockstep(3, late_on_host)],
    "migrating": lambda _: [scenarios.everything(steps=30)],
}


@pytest.mark.parametrize("name", PAGES)
def test_every_readout_says_what_its_pixel_draws(cuprof, browser, name):
    chance, types = random.Random(name), set()
    browser.open(write_page(cuprof, *PAGES[name](cuprof)), chance.choice([390, 800, 1280]))
    has_events = bool(browser.texts(f"{RUN} [aria-pressed]"))
    for timeline, is_every_event in (RANKS, False), (STEP, False), (RUN, False), (RUN, True):
        if not (has_events if is_every_event else browser.texts(timeline)):
            continue
        if is_every_event:
            browser.press(f"{RUN} [aria-label=Reset]")
            browser.press(f"{RUN} [aria-pressed]")
        legend = dict(browser.run(LEGEND, f"{timeline} .legend span"))
        is_step = timeline == STEP and "A typical step" in "".join(browser.texts("h2"))
        origin = extent(browser, STEP)[0] if is_step else 0
        for width in 1, 0.1, 0.1:
            if width < 1:
                start = chance.uniform(0.05, 0.8)
                browser.drag(f"{timeline} canvas", start, start + width)
            shown = tuple(end - origin for end in extent(browser, timeline))
            for pixel in browser.run(READ_PIXELS, timeline, [chance.random() for _ in range(16)]):
                types.add(pixel["type"])
                try:
                    assert_reads_as_drawn(pixel, legend, shown)
                except AssertionError as error:
                    raise AssertionError(f"{pixel} in {shown}") from error
    assert types >= {"slices", "columns"} and ("levels" in types or name == "job")


def test_the_tallest_bars_read_as_the_peak_which_is_marked(cuprof, browser):
    browser.open(write_page(cuprof, allocating()), 390)
    pixels = [p for p in browser.run(READ_PIXELS, RUN, None) if p["type"] == "levels"]
    assert {(filled(p), p["title"]) for p in pixels if filled(p)} == {
        (0.5, "up to 8.0 MiB live"),
        (1, "up to 16 MiB live"),
    }
    tallest = [p["x"] for p in pixels if filled(p) == 1]
    (mark,), (left,) = browser.points(f"{RUN} .peak", 0.5), browser.points(f"{RUN} canvas", 0)
    assert min(tallest) - 1 <= mark["x"] - left["x"] <= max(tallest) + 2

    browser.run("seen(arguments[0])[0].focus()", f"{RUN} .plot")
    browser.type("p")
    assert re.match("up to 16 MiB live from .*, the peak", browser.texts(f"{RUN} .readout")[0])
    browser.type(Keys.ESCAPE)
    assert not browser.texts(f"{RUN} .readout b, {RUN} .cursor")
    browser.type("p", Keys.LEFT * 40)
    assert quantities(browser.texts(f"{RUN} .readout span")[0])[0] < extent(browser, RUN)[1] / 20


def test_the_idle_lane_of_a_full_gpu_is_as_empty_as_its_gaps_are_brief(cuprof, browser):
    t = SampledTrace()
    for step in range(1500):
        t.kernel(f"k{step % 3}", MS, stack=t.at(50))
        t.host(4500, t.at(CULPRIT + step % 3))
    browser.open(write_page(cuprof, t, "--from=101ms"), 390)
    browser.press(f"{RUN} [aria-pressed]")
    places = [i / 50 for i in range(50)]
    idle = [p for p in browser.run(READ_PIXELS, RUN, places) if p["lane"].startswith("GPU idle")]
    assert sum(map(filled, idle)) / len(idle) < 0.01
    assert all(p["hasTick"] and p["note"].endswith("<1%") for p in idle)


def late_samples(unsampled_ns: int) -> SampledTrace:
    """The sampler starts at the first CUDA call, which takes 0.3 s."""
    t = SampledTrace()
    t.now += unsampled_ns
    t.host(300 * MS, t.inside("cudaSetDevice", "/usr/lib/libcudart.so.13"))
    for _ in range(5):
        t.round()
    return t


def test_a_gap_is_not_named_by_samples_of_its_last_moments(cuprof, browser):
    browser.open(write_page(cuprof, late_samples(3600 * MS)), 1280)
    browser.press(f"{RUN} [aria-pressed]")
    browser.press(f"{RUN} .lane:nth-child(2) canvas")
    assert browser.texts(f"{RUN} .readout b") == ["not sampled"]
    assert "4.00 s, samples cover 7% of the time" in browser.texts(f"{RUN} .readout")[0]


def test_a_gap_that_is_mostly_sampled_keeps_its_name(cuprof):
    (_, _, (_, name, detail)), *_ = Page(cuprof, late_samples(0)).slices("events", "GPU idle")
    assert "cudaSetDevice" in name and detail.endswith("samples cover 75% of the time")


def test_a_readout_on_a_phone_keeps_its_time_and_line(cuprof, browser):
    t = SampledTrace()
    for _ in range(30):
        t.kernel("long_name_" * 30, MS, stack=t.at(77, "a_long_function_name_" * 4))
        t.now += US
    browser.open(write_page(cuprof, t), 390, touch=True)
    browser.press(f"{STEP} canvas")
    assert re.search("….* from 0 .*s, 1.0 ms, at .*:77", browser.texts(f"{STEP} .readout")[0])
    hidden = "const p = seen(arguments[0])[0]; return p.scrollHeight - p.clientHeight"
    assert browser.run(hidden, f"{STEP} .readout p") == 0


def test_the_keyboards_pick_and_its_readout_stay_in_the_window(cuprof, browser):
    browser.open(write_page(cuprof, at_random(29)), 800, height=360)
    browser.hover({"x": 1, "y": 1})
    browser.run("seen(arguments[0])[0].scrollIntoView({ block: 'end' })", f"{RUN} .axis")
    assert browser.run(IS_UNCOVERED, f"{RUN} .axis")
    browser.press(f"{RUN} [aria-pressed]")
    browser.tab_to(f"{RUN} .plot")
    boxes = "return seen(arguments[0]).map((e) => e.getBoundingClientRect().toJSON())"
    for keys in Keys.DOWN, Keys.DOWN * 9, Keys.UP * 9:
        browser.type(keys)
        *lanes, cursor, readout = browser.run(boxes, f"{RUN} :is(canvas, .cursor, .readout)")
        assert 0 <= cursor["top"] < cursor["bottom"] <= readout["top"] < readout["bottom"] <= 361
        assert any(abs(lane["top"] - cursor["top"]) <= 1 for lane in lanes)
