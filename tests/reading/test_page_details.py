"""The page's tables, dialogs and flame graph in a browser, and the ways to them. All simulated."""

import os

import pytest
import sampled
import scenarios
from browser import Keys
from page_text import Page
from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS, US, S, Trace
from test_page import CLOSE, STEP, write_page
from test_page_content import with_source
from test_perfetto import with_tensors

pytestmark = pytest.mark.slow

KERNELS = "[data-section=kernels]"
BOX = "return seen(arguments[0])[0].getBoundingClientRect().toJSON()"
IS_OPEN = "return document.querySelector('dialog').open"

# The figures of a table of which a part is in sight, and a part hidden by an edge or a pinned cell.
HALF_FIGURES = """
const table = seen(arguments[0])[0], right = table.parentNode.getBoundingClientRect().right;
return seen(`${arguments[0]} td[data-value]`).filter((cell) => {
  const text = document.createRange(), style = getComputedStyle(cell);
  text.selectNodeContents(cell);
  const box = text.getBoundingClientRect();
  const left = cell.parentNode.cells[0].getBoundingClientRect().right;
  return style.webkitTextFillColor === style.color &&
    [left, right].some((edge) => box.left < edge && edge < box.right);
}).map((cell) => cell.textContent);
"""
IS_UNCOVERED = """
const e = seen(arguments[0])[0], { left, right, top, bottom } = e.getBoundingClientRect();
return [left + 2, right - 2].every(
  (x) => e.contains(document.elementFromPoint(x, (top + bottom) / 2)));
"""


def go_to(browser, words: str) -> None:
    browser.type("g")
    browser.type(words, Keys.ENTER)


def test_a_narrow_table_hides_no_half_of_a_figure(cuprof, browser):
    t = Trace()
    for index, end in enumerate(
        ["a", "b_and_as_much_again_after_it", "c_and_as_much_again_after_it"]
    ):
        t.kernel(f"a_kernel_with_a_name_too_long_for_a_phone_{end}", (27 + index) * US)
    browser.open(write_page(cuprof, t), 390)
    go_to(browser, "kernels")
    mean = f"{KERNELS} :nth-child({browser.texts(f'{KERNELS} th').index('mean') + 1})"
    browser.tab_to(f"{KERNELS} th:last-child button")
    while not browser.run("return document.activeElement.textContent === 'mean'"):
        browser.type(Keys.TAB, holding=Keys.SHIFT)
    browser.type(Keys.ENTER)
    assert browser.run(IS_UNCOVERED, ":focus") and browser.run(IS_UNCOVERED, f"{mean}:is(td)")
    assert browser.texts(f"{mean}:is(td):not(.cut)") == ["29 us", "28 us", "27 us"]
    for left in range(0, 400, 23):
        browser.run("seen(arguments[0])[0].parentNode.scrollLeft = arguments[1]", KERNELS, left)
        assert not browser.run(HALF_FIGURES, KERNELS)

    kept = f"{KERNELS} td:first-child .one-line > :nth-child(2)"
    assert len(set(browser.texts(kept))) == 3 and browser.run(IS_UNCOVERED, kept)


def test_a_long_cell_links_to_the_rank_that_it_names(cuprof, browser):
    job = [Trace(pid=9 + i, rank=i, ranks=2) for i in range(2)]
    for t in job:
        t.kernel("send to rank 12345 and wait", MS)
    browser.open(write_page(cuprof, job), 390)
    assert browser.texts("[data-section=job-kernels] td:first-child .to-rank") == ["rank 12345"]


def test_times_inside_words_sort_by_their_value(cuprof, browser):
    browser.open(write_page(cuprof, sampled.host_bound(), "--section=history"), 1280)
    cells = "return [...seen('tbody')[0].rows].map((row) => row.cells[0].textContent)"
    in_order = browser.run(cells)
    assert {text.split()[-1] for text in in_order} == {"s", "ms"}
    for expected in in_order, in_order[::-1]:
        browser.press("[data-section=history] th")
        assert browser.run(cells) == expected


def test_a_table_of_over_500_rows_sorts_those_that_it_has(cuprof, browser):
    t = Trace()
    for index in range(600):
        t.kernel(f"k{index}", (1 + index) * US)
    browser.open(write_page(cuprof, t, "--section=kernels"), 390)
    assert "The first 500 are here" in browser.texts(".table .aside")[0]
    browser.press(f"{KERNELS} th")
    browser.tab_to("tbody tr")
    browser.type(Keys.END)
    assert browser.texts("td:first-child") == [f"k{index}" for index in range(100, 600)]
    assert browser.run(IS_UNCOVERED, ":focus td")


def test_every_dialog_of_a_kernel_copies_its_whole_name(cuprof, browser):
    t = SampledTrace()
    for _ in range(30):
        t.round(name="_ZN6solver6detail4axpyISt7complexIfELi4EEEvPT_i")
    run = cuprof.save(t)
    (kernel,) = cuprof.process(run)["kernels"]
    assert kernel["name"] != kernel["short_name"]
    browser.open(write_page(cuprof, run), 1280)
    browser.run("for (const each of document.querySelectorAll('details')) each.open = true")
    for *before, opener in (
        [f"{KERNELS} td"],
        ["[data-section=occupancy] td"],
        [f"{STEP} canvas", f"{STEP} .readout button"],
        ["button[data-weight=gpu-time]", ".flame div:last-child", ".flames .readout button"],
    ):
        for selector in *before, opener:
            browser.press(selector)
        assert browser.texts("dialog .buttons button")[-2] == "Copy name"
        browser.press("dialog .buttons > :nth-last-child(2)")
        browser.press(CLOSE)
        assert browser.paste() == kernel["name"], opener


@pytest.mark.parametrize("browser,ranks", [("chromium", 2), ("firefox", 1)], indirect=["browser"])
def test_a_kernel_from_several_lines_has_a_stack_for_each(cuprof, browser, ranks):
    job = [Trace(pid=9 + i, rank=i, ranks=ranks) for i in range(ranks)]
    for t in job:
        for line, ns in [(50, MS), (60, 3 * MS)] * 10:
            t.kernel("shared", ns, stack=t.at(line))
        t.kernel("single", MS, stack=t.at(70))
    browser.open(write_page(cuprof, job), 800)
    browser.press("tr[data-name] td")
    assert ("in rank" in browser.texts("dialog .aside")[0]) == (ranks > 1)
    lines = ["step, solver.cu:6030 ms, 75%", "step, solver.cu:5010 ms, 25%"]
    assert browser.texts("dialog .choices button") == lines
    assert "solver.cu:60" in browser.texts("dialog .stack")[0]
    browser.press("dialog .choices button + button")
    assert "solver.cu:50" in browser.texts("dialog .stack")[0]
    browser.press(CLOSE)
    browser.press("tr[data-name] + tr td")
    assert browser.texts("dialog .stack") and not browser.texts("dialog .choices")


def test_the_flame_graph_has_tensors_and_says_where_it_has_none(cuprof, browser):
    t = with_tensors()
    t.alloc(8 * MIB, t.at(8))
    run = cuprof.save(t)
    browser.open(write_page(cuprof, run), 1280)
    for weight in "bytes", "count":
        browser.press(f"button[data-weight={weight}]")
        assert "tensors" in browser.texts(".flames .aside")[0]
    browser.press("button[data-weight=tensor-bytes]")
    weights = browser.run("return seen('.flame .users').map((e) => Number(e.dataset.weight))")
    assert weights == sorted((row["bytes"] for row in cuprof.process(run)["tensors"]), reverse=True)


def test_the_flame_graph_keeps_its_zoom_until_it_is_reset(cuprof, browser):
    browser.open(write_page(cuprof, scenarios.everything()), 1280)
    browser.press("button[data-weight=gpu-time]")
    browser.press(".flame .users ~ .users")
    chosen = browser.texts(".flames .readout b")
    assert chosen[0].startswith("step, solver.cu:")
    browser.press(".flames input")
    assert browser.texts(".flames .readout b") == chosen
    browser.press("button[data-weight=migration]")
    assert browser.texts(".flames .readout b") == ["main, solver.cu:9"]
    browser.press("button[data-weight=gpu-time]")
    assert browser.texts(".flames .readout b") == chosen
    browser.press(".flames [aria-label=Reset]")
    assert browser.texts(".flames .readout b") == ["all"]


def test_a_dialog_opens_at_the_users_frame_and_keeps_the_page_still(cuprof, browser):
    t = SampledTrace()
    library = [(f"f{i}", "/usr/lib/python3/site-packages/torch/nn.py", i + 1) for i in range(200)]
    for _ in range(100):
        t.host(9 * MS, t.script(*library, ("train", "/src/train.py", CULPRIT)))
        t.round()
    browser.open(write_page(cuprof, t), 800, height=600)
    browser.press(".findings [data-stack]")
    assert browser.run(IS_UNCOVERED, "dialog .stack b") and browser.run(IS_UNCOVERED, CLOSE)
    before, box = browser.run("return scrollY"), browser.run(BOX, "dialog .stack")
    inside, outside = {"x": box["x"] + 99, "y": box["y"] + 99}, {"x": 2, "y": 300}
    for point in inside, outside:
        browser.wheel(point, 500)
    browser.stroke([inside, {"x": 50, "y": 300}, outside])
    assert browser.run(IS_OPEN) and browser.run("return scrollY") == before
    browser.stroke([outside])
    assert not browser.run(IS_OPEN)


def test_a_finding_in_a_helper_shows_its_caller(cuprof, browser):
    _, file = with_source(cuprof)
    t = SampledTrace()
    for _ in range(100):
        t.host(9 * MS, t.script(("load", str(file), CULPRIT), ("train", str(file), 80)))
        t.round()
    os.utime(file, ns=(0, t.header.started_unix_ns - S))
    browser.open(write_page(cuprof, t), 800)
    assert browser.texts(".caller summary")[0].startswith("Called from train, train.py:80: line(80")
    browser.press(".caller summary")
    assert [text[:7] for text in browser.texts(".source mark")] == ["line(42", "line(80"]


def test_missing_source_is_explained(cuprof):
    run, file = with_source(cuprof)
    assert "No source is shown" not in Page(cuprof, run).words
    file.unlink()
    assert f"No source is shown: {file} is not a source file" in Page(cuprof, run).words


def test_a_table_is_a_few_keys_away(cuprof, browser):
    browser.open(write_page(cuprof, scenarios.everything()), 1280)
    browser.type(Keys.TAB, Keys.ENTER)
    assert {"What to fix", "Flame graph"} <= {*browser.texts("dialog .choices button")}
    browser.type("hist", Keys.ENTER)
    browser.type(Keys.TAB)
    assert browser.run(IS_UNCOVERED, "[data-section=history] :focus")


@pytest.mark.parametrize("ranks", [1, 3])
def test_on_a_phone_the_findings_begin_on_the_first_screen(cuprof, browser, ranks):
    job = [scenarios.everything(pid=9 + i, rank=i, ranks=ranks) for i in range(ranks)]
    browser.open(write_page(cuprof, job), 390, touch=True, height=660)
    assert browser.run(IS_UNCOVERED, ".to-fix :is(h3, .all-clear)")
    assert browser.texts("main > .summary") and browser.texts("main > .spent")
