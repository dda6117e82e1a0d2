"""The HTML report in headless browsers, by mouse, keyboard and touch at three widths.

The job is simulated; the other run is a real GPU's. Screenshots are left in pytest's tmp_path.
"""

import re
from itertools import product
from pathlib import Path

import pytest
import sampled
import scenarios
from browser import BY_MOUSE_AND_TOUCH, IN_CHROMIUM, Keys
from synthetic import MS, US, Trace
from test_exports import HOSTILE, totals

REAL = Path(__file__).parents[1] / "fixtures" / "format-2-pytorch.cuprofz"
WIDTHS = 400, 640, 1280
RUNS = "real", "job"
# Chromium takes every run at every width, and Firefox one width for each.
SETTINGS = [
    *product(["chromium"], RUNS, WIDTHS),
    ("firefox", "real", 400),
    ("firefox", "job", 1280),
]
EACH_SETTING = pytest.mark.parametrize("browser,run,width", SETTINGS, indirect=["browser", "run"])
STEP, RUN = "[data-shows=step]", "[data-shows=run]"
CLOSE = "dialog .buttons > :last-child"
pytestmark = pytest.mark.slow

# Every piece of text in sight that is under 12 px, or has a contrast under 4.5 (WCAG AA).
HARD_TO_READ = """
const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((c) => c / 255)
  .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
const behind = (e) => getComputedStyle(e).backgroundColor.startsWith("rgba")
  ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
return seen("body *").filter((e) => {
  if (![...e.childNodes].some((node) => node.nodeValue?.trim())) return false;
  const style = getComputedStyle(e), contrast = light(style.color) / light(behind(e));
  return parseFloat(style.fontSize) < 12 || Math.max(contrast, 1 / contrast) < 4.5;
}).map((e) => e.outerHTML);
"""


def write_page(cuprof, *arguments) -> Path:
    cuprof.run("report", "-fhtml", "-o", "page.html", *arguments)
    return cuprof.folder / "page.html"


@pytest.fixture
def run(request, cuprof):
    if request.param == "real":
        return REAL
    return cuprof.save([sampled.host_bound((5 + i) * MS, rank=i, ranks=4) for i in range(4)])


def extent(browser, timeline: str) -> tuple:
    data = browser.run("return { ...seen(arguments[0])[0].dataset }", f"{timeline} .plot")
    return float(data["from"]), float(data["to"])


def shown_part(browser, timeline: str, whole: tuple):
    """Its ends, as shares of the whole."""
    ends = [(end - whole[0]) / (whole[1] - whole[0]) for end in extent(browser, timeline)]
    return pytest.approx(ends, abs=0.01)


def first_stack(cuprof, run) -> list:
    findings = (process["findings"] for process in cuprof.json(run)["processes"])
    return next(finding["stack"] for each in findings for finding in each)


def assert_is_stack(text: str, frames: list) -> None:
    lines = text.splitlines()
    assert len(lines) == len(frames)
    for line, frame in zip(lines, frames):
        assert line.startswith(frame["function"] or "")
        assert not frame["file"] or f"{frame['file']}:{frame['line']}" in line


@EACH_SETTING
def test_it_reads_well(cuprof, browser, run, width):
    is_dark = width == (640 if browser.can_touch else 400)
    browser.open(write_page(cuprof, run), width, width < 1000, "dark" if is_dark else "light")
    assert browser.run("return matchMedia('(prefers-color-scheme: dark)').matches") == is_dark
    assert browser.run("return innerWidth") == width
    for part in "h1", ".findings", STEP, RUN, ".flames", "table":
        browser.points(part)
        browser.screenshot(cuprof.folder / f"{re.sub('[^a-z]', '', part)}.png")
    browser.run("for (const each of document.querySelectorAll('details')) each.open = true")
    assert browser.run("return document.documentElement.scrollWidth") <= width
    assert not browser.run(HARD_TO_READ)
    assert browser.run("return Math.max(...seen('td').map((e) => e.offsetHeight))") < 45
    assert len(browser.texts(f"{RUN} .axis span")) >= 3
    browser.press(".findings [data-stack]")
    browser.screenshot(cuprof.folder / "dialog.png")
    assert browser.run("const e = seen('dialog')[0]; return e.scrollWidth <= e.clientWidth")
    assert not browser.run(HARD_TO_READ)


@pytest.mark.parametrize(
    "browser,run,width,touch",
    [(*each, False) for each in SETTINGS] + [*product(["chromium"], RUNS, WIDTHS, [True])],
    indirect=["browser", "run"],
)
def test_by_pointer(cuprof, browser, run, width, touch):
    browser.open(write_page(cuprof, run), width, touch)
    browser.press(".findings [data-stack]")
    browser.press("dialog button")
    assert browser.texts("dialog button") == ["Copied", "Close"]
    browser.press(CLOSE)
    assert_is_stack(browser.paste(), first_stack(cuprof, run))

    browser.press(".flame .users")
    assert browser.texts(".flames .readout b") != ["all"]
    browser.press(".flame div")
    assert browser.texts(".flames .readout b") == ["all"]

    browser.press("tr[data-stack] td")
    assert browser.texts("dialog h2") == browser.texts("tr[data-stack] td")[:1]
    assert browser.texts("dialog .stack b")
    browser.press(CLOSE)

    for timeline in STEP, RUN:
        whole, lane = extent(browser, timeline), f"{timeline} canvas"
        browser.press(f"{timeline} [aria-label='Zoom in']")
        browser.press(f"{timeline} [aria-label=Later]")
        assert shown_part(browser, timeline, whole) == [0.5, 1]
        browser.press(f"{timeline} [aria-label=Reset]")
        browser.drag(lane, 0.7, 0.3)
        assert shown_part(browser, timeline, whole) == [0.3, 0.7]
        if touch:
            browser.spread_fingers(lane)
            assert shown_part(browser, timeline, whole) == [0.5 - 0.2 / 3, 0.5 + 0.2 / 3]
        else:
            browser.wheel(*browser.points(lane, 0.5), -100, holding=Keys.CONTROL)
            assert shown_part(browser, timeline, whole) == [0.4, 0.6]
    browser.press(f"{RUN} canvas")
    assert re.search(r"from [\d.]+ m?s", browser.texts(f"{RUN} .readout")[0])
    assert browser.texts(f"{RUN} .cursor") == [""]


@IN_CHROMIUM
def test_a_finger_still_scrolls_the_page(cuprof, browser):
    browser.open(write_page(cuprof, sampled.host_bound()), 400, touch=True)
    browser.points(f"{STEP} canvas")
    before = extent(browser, STEP), browser.run("return scrollY")
    browser.swipe_up(f"{STEP} canvas")
    assert extent(browser, STEP) == before[0] and browser.run("return scrollY") > before[1]


@pytest.mark.parametrize("browser,run,width", SETTINGS[:-1], indirect=["browser", "run"])
def test_by_keyboard(cuprof, browser, run, width):
    browser.open(write_page(cuprof, run), width)
    browser.tab_to(".findings [data-stack]")
    browser.type(Keys.ENTER, Keys.ENTER, Keys.ESCAPE)
    assert browser.run("return document.activeElement.matches('.findings [data-stack]')")

    for timeline in STEP, RUN:
        whole = extent(browser, timeline)
        browser.tab_to(f"{timeline} .plot")
        browser.type("+")
        browser.type(Keys.RIGHT, holding=Keys.SHIFT)
        assert shown_part(browser, timeline, whole) == [0.375, 0.875]
        browser.type("0", Keys.RIGHT)
        first = browser.texts(f"{timeline} .readout")
        browser.type(Keys.DOWN, Keys.RIGHT, Keys.ENTER)
        assert browser.texts(f"{timeline} .readout") != first
        assert browser.texts("dialog h2") == browser.texts(f"{timeline} .readout b")
        browser.type(Keys.ESCAPE)

    browser.tab_to(".flame")
    (heaviest, *_) = browser.texts(".callees button span")
    browser.type(Keys.DOWN, Keys.ENTER)
    assert browser.texts("dialog h2") == [heaviest]
    browser.type(Keys.ESCAPE)

    browser.tab_to("th button")
    browser.type(Keys.ENTER)
    assert len(browser.texts("th[aria-sort]")) == 1
    browser.tab_to("tbody tr")
    browser.type(Keys.END, Keys.ENTER)
    last = browser.run("return seen('tbody')[0].lastElementChild.cells[0].textContent")
    assert browser.texts("dialog h2") == [last]
    browser.type(Keys.ESCAPE)
    assert_is_stack(browser.paste(), first_stack(cuprof, run))


def test_the_real_run_shows_python(cuprof, browser):
    browser.open(write_page(cuprof, REAL), 1280)
    assert "SIMULATED" not in browser.texts("h1")[0]
    assert any(".py:" in frame for frame in browser.texts(".flame .users"))
    without = len(browser.texts(".flame div"))
    browser.press(".flames input")
    assert len(browser.texts(".flame div")) > without


def test_a_process_of_a_job_opens(cuprof, browser):
    job = [sampled.host_bound((5 + i) * MS, rank=i, ranks=2) for i in range(2)]
    browser.open(write_page(cuprof, job), 640, touch=True)
    assert "in 2 processes, worst in rank 1" in browser.texts(".findings p")[0]
    browser.press(".process:last-of-type > summary")
    start, end = extent(browser, f".process {STEP}")
    assert end - start == 7 * MS + 2 * US
    browser.press(f".process {STEP} canvas", 0.05)
    assert browser.texts(f".process {STEP} .readout b") == ["relax"]


@pytest.mark.parametrize(
    "browser,width", [*product(["chromium"], WIDTHS), ("firefox", 400)], indirect=["browser"]
)
def test_time_labels_differ_at_any_zoom(cuprof, browser, width):
    t = sampled.host_bound()
    t.now += 5000_000 * MS
    browser.open(write_page(cuprof, t), width)
    browser.tab_to(f"{RUN} .plot")
    for _ in range(20):
        labels = browser.texts(f"{RUN} .axis span")
        assert len(set(labels)) == len(labels) > 0
        assert len(set(browser.texts(f"{RUN} .extent")[0].split(" to "))) == 2
        browser.type("++")
    assert extent(browser, RUN)[1] - extent(browser, RUN)[0] < 100


def test_numbers_sort_as_numbers(cuprof, browser):
    t, grids = Trace(), [(9, 1), (100, 1), (16, 16), (2, 3), *((20 + i, 1) for i in range(10))]
    for index, (x, y) in enumerate(grids):
        shape = t.define("shape", name=t.string(f"k{index}"), gx=x, gy=y, gz=1, bx=1, by=1, bz=1)
        t.timed("kernel", 3**index, shape=shape, queue=t.define("queue", stream=7))
    browser.open(write_page(cuprof, t), 1280)
    table = "[data-section=kernels]"
    column = browser.texts(f"{table} th").index("grid") + 1
    browser.press(f"{table} th:nth-child({column})")
    assert browser.texts(f"{table} td:nth-child({column})")[:3] == ["16x16", "100", "29"]
    browser.press(f"{table} th:nth-child({column})")
    assert browser.texts(f"{table} td:nth-child({column})")[:3] == ["2x3", "9", "20"]
    browser.press(f"{table} th:nth-child(3)")
    assert browser.texts(f"{table} td:first-child") == [f"k{i}" for i in range(13, 3, -1)]
    browser.press(f".scroller:has({table}) + button")
    assert len(browser.texts(f"{table} tbody tr")) == len(grids)


@BY_MOUSE_AND_TOUCH
def test_a_tiny_flame_frame_can_be_reached(cuprof, browser, touch):
    t = Trace()
    t.kernel("huge", 1000 * MS)
    t.kernel("tiny", US)
    browser.open(write_page(cuprof, t), 400, touch)
    browser.press("[data-weight=gpu-time]")
    if touch:
        browser.press(".callees button")
        browser.press(".callees button + button")
    else:
        browser.tab_to(".flame")
        browser.type(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert browser.texts(".flame [aria-current]") == ["tiny (1.0 us, <1%)"]


def test_flames_add_up_and_names_stay_text(cuprof, browser):
    run = cuprof.save(scenarios.everything(HOSTILE, program=HOSTILE[:22]))
    browser.open(write_page(cuprof, run), 1280)
    report = cuprof.json(run)
    spent = report["processes"][0]["time_spent"]
    expected = {**totals(report), "idle": sum(r["total_ns"] for r in spent if r["kind"] != "gpu")}
    keys = {"bytes": "bytes", "count": "allocations", "migration": "migrated", "idle-time": "idle"}
    for weight, key in {**keys, "gpu-time": "kernel_ns"}.items():
        browser.press(f"button[data-weight={weight}]")
        assert browser.run("return seen('.flame div')[0].dataset.weight") == str(expected[key])
    browser.press(f"{RUN} [aria-pressed]")
    browser.press("[data-section=kernels] tr + tr td")
    for part in "h1", ".flame div", "td", "dialog h2":
        assert any("=2+3\"',;<b id=planted>" in text for text in browser.texts(part)), part
    assert not browser.run("return document.getElementById('planted')")
    assert "\u202e" not in browser.run("return document.body.innerText")
