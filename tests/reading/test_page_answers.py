"""The page's pictures of kernels, modules and ranks, held against the JSON's figures.

The sampled kernels are a real GPU's; the other runs are simulated.
"""

import re
from pathlib import Path

import modelled
import pytest
from exchanging import late_on_host, lockstep
from gauged import Gauged
from page_text import Page
from sampled import CULPRIT
from synthetic import MS
from test_page import HARD_TO_READ, RUN, STEP, write_page

SAMPLED = Path(__file__).parents[1] / "fixtures/sampled/kernels.cuprofz"
pytestmark = pytest.mark.slow

WIDTHS_OF = "return seen(arguments[0]).map((e) => parseFloat(e.style.width) / 100)"
IS_ON_SCREEN = """const box = seen(arguments[0])[0]?.getBoundingClientRect();
return box?.top >= -1 && box.bottom <= innerHeight;"""


def assert_reads_well(browser, width: int) -> None:
    assert browser.run("return document.documentElement.scrollWidth") <= width
    assert not browser.run(HARD_TO_READ)


def account_ns(process: dict, kind: str) -> int:
    return sum(row["total_ns"] for row in process["time_spent"] if row["kind"] == kind)


@pytest.mark.parametrize("operation", ["AllReduce", "MPI_Allreduce"])
def test_the_timelines_split_an_exchange_as_the_account_does(cuprof, operation):
    run = cuprof.save(lockstep(2, late_on_host, operation))
    page, (early, _) = Page(cuprof, run), cuprof.json(run)["processes"]
    page.timeline = page.data["processes"][1]["timeline"]
    assert page.column_ns("GPU 0", "gpu") == pytest.approx(40 * 10 * MS, rel=0.01)
    assert not page.column_ns("Main thread", "cuda-call")
    for kind in "rank-wait", "communication":
        ns = account_ns(early, kind)
        assert ns > 30 * MS and page.column_ns("Main thread", kind) == pytest.approx(ns, rel=0.01)
    lane = "Main thread, MPI calls" if "MPI" in operation else "GPU 0, stream 9"
    parts = [(label[0], round(ns / MS)) for _, ns, label in page.slices("step", lane)]
    assert parts == [("rank-wait", 8), ("communication", 1)]


def test_every_kind_of_the_account_has_a_colour_of_its_own(cuprof, browser):
    source = (Path(__file__).parents[2] / "report/analyses/account.c").read_text()
    kinds = set(re.findall(r'\[DOING_\w+\] = \{"([a-z-]+)"', source))
    browser.open(write_page(cuprof, cuprof.save(lockstep(2, late_on_host))), 1280)
    colours = browser.run(
        "const bar = seen('.account i')[0];"
        "return arguments[0].map((kind) => {"
        "  bar.dataset.kind = kind; return getComputedStyle(bar).getPropertyValue('--kind') })",
        list(kinds),
    )
    assert "other-turn" in kinds and all(colours) and len(set(colours)) == len(kinds)
    assert "communication" in browser.texts(f"{STEP} .legend span")


@pytest.mark.parametrize("width,scheme", [(390, "dark"), (1280, "light")])
def test_a_kernels_lines_are_one_click_from_its_finding(cuprof, browser, width, scheme):
    (process,) = cuprof.json(SAMPLED)["processes"]
    browser.open(write_page(cuprof, SAMPLED), width, touch=width < 1000, scheme=scheme)
    browser.press(".findings li:nth-child(2) .to-source")
    kernel = ".kernel:focus-within"
    name = browser.texts(f"{kernel} summary")[0].split()[0]
    assert name in process["findings"][1]["title"]
    rows = [row for row in process["slow_lines"] if row["kernel"] == name]
    shares = [row["share"] for row in sorted(rows, key=lambda row: row["line"])]
    assert browser.run(WIDTHS_OF, f"{kernel} i") == pytest.approx(shares, abs=0.001)
    assert rows[0]["meaning"] in browser.texts(f"{kernel} em")
    assert str(rows[0]["line"]) in browser.texts(f"{kernel} .slow .number")
    assert browser.run(IS_ON_SCREEN, f"{kernel} .slow")
    assert_reads_well(browser, width)


def gauged(**fields) -> Gauged:
    trace = Gauged()
    for _ in range(3):
        trace.kernel("stream", 900 * MS, uses={"memory": 0.9, "fp32": 0.1})
        trace.kernel("gemm", 600 * MS, uses={"memory": 0.2, "tensor": 0.7})
    return trace.read(**fields)


def test_kernels_stand_against_the_limits(cuprof, browser):
    run = cuprof.save(gauged())
    browser.open(write_page(cuprof, run), 390, touch=True)
    kernels = cuprof.json(run)["processes"][0]["kernels"]
    assert browser.texts(".limits .about b") == [kernel["short_name"] for kernel in kernels]
    assert browser.texts(".limits .unit b") == ["memory 90%", "tensor cores 70%"]
    shares = browser.run(WIDTHS_OF, ".limits .unit:has(b) i")
    assert shares == pytest.approx([kernel["bound_share"] for kernel in kernels], abs=0.001)
    browser.press(f"{RUN} .lane:nth-last-child(3) canvas", 0.1)
    assert "unit in use 90%" in browser.texts(f"{RUN} .readout")[0]
    assert_reads_well(browser, 390)


def test_kernels_that_were_only_read_together_say_so(cuprof):
    trace = Gauged()
    for _ in range(1000):
        trace.kernel("first", MS, uses={"memory": 0.9})
        trace.kernel("second", MS, uses={"memory": 0.5})
    page = Page(cuprof, cuprof.save(trace.read()))
    assert page.words.count("read in a mix of kernels that is bound by memory memory 70%") == 2


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_units_lanes_hold_only_this_processs_readings(cuprof, is_shared):
    page = Page(cuprof, cuprof.save(gauged(is_shared=is_shared)))
    page.timeline["run"]["lanes"] = page.timeline["gauges"]
    if is_shared:
        assert not page.timeline["gauges"] and "limits" not in page.body
        return
    for lane, ms in ("memory", 2790), ("arithmetic", 270), ("tensor", 1260):
        assert page.column_ns(f"GPU 0, {lane}", "use") == pytest.approx(ms * MS, abs=90 * MS)


def test_the_module_tree_folds_and_has_the_tables_figures(cuprof, browser):
    run = cuprof.save(modelled.training())
    rows = cuprof.json(run)["processes"][0]["modules"]
    browser.open(write_page(cuprof, run), 390, touch=True, scheme="dark")
    names = ["Net", "blocks.*Mlp", "upLinear", "downLinear", "headLinear"]
    assert browser.texts(".module .name") == names
    whole = rows[0]["forward_ns"] + rows[0]["backward_ns"]
    for kind, key, full in (
        ("forward", "forward_ns", whole),
        ("backward", "backward_ns", whole),
        ("weights", "weights_bytes", rows[0]["held_at_peak_bytes"]),
    ):
        shares = browser.run(WIDTHS_OF, f".module [data-kind={kind}]")
        assert shares == pytest.approx([row[key] / full for row in rows], abs=0.001)
    assert_reads_well(browser, 390)
    browser.press(".modules details details summary")
    assert browser.texts(".module .name") == names[:2] + names[4:]


def far_apart(operation: str, step=late_on_host) -> list:
    """Each rank has a host of its own, whose clock is seconds off."""
    ranks = lockstep(3, step, operation)
    for number, trace in enumerate(ranks):
        trace.header.started_unix_ns += number * 3001 * MS
    return ranks


def slow_at_first(trace, rank, number):
    """So that the typical step is not the first, and has a call before it."""
    trace.now += MS * (number < 3)
    late_on_host(trace, rank, number)


@pytest.mark.parametrize("step", [late_on_host, slow_at_first])
@pytest.mark.parametrize("operation", ["AllReduce", "MPI_Allreduce"])
def test_the_same_step_is_found_without_the_hosts_clocks(cuprof, operation, step):
    page = Page(cuprof, cuprof.save(far_apart(operation, step)))
    same = page.data["sameStep"]
    assert not same["trustsClocks"]
    assert [rank["name"] for rank in same["ranks"]] == ["rank 1", "rank 0", "rank 2"]
    assert len({rank["run"]["from"] for rank in same["ranks"]}) == 1
    for page.timeline, wait_ms in zip(same["ranks"], (0, 8, 8)):
        for lane, kind, ms in (
            ("GPU", "gpu", 10),
            ("Main", "rank-wait", wait_ms),
            ("Main", "communication", 1),
        ):
            assert page.column_ns(lane, kind) == pytest.approx(ms * MS, abs=0.05 * MS)


def test_ranks_share_an_axis_and_their_names_lead_to_their_reports(cuprof, browser):
    page = write_page(cuprof, cuprof.save(far_apart("AllReduce")))
    browser.open(page, 390, touch=True)
    waits = ", waits for 42% of it"
    lanes = browser.texts("[data-shows=ranks] .lane div")
    assert lanes == [f"rank 0{waits}", "rank 1", f"rank 2{waits}"]
    browser.press("[data-shows=ranks] canvas", 0.75)
    assert "waiting for other ranks 100%" in browser.texts("[data-shows=ranks] .readout")[0]
    assert_reads_well(browser, 390)
    for place in ".findings", "[data-section=ranks]", ".rank-map":
        browser.open(page, 1280)
        name = browser.texts(f"{place} .to-rank")[0].lower()
        browser.press(f"{place} .to-rank")
        assert browser.run(IS_ON_SCREEN, f".process[open][data-name='{name}'] > summary")
        assert not browser.texts("dialog")


def test_the_map_of_many_ranks_keeps_the_late_one_in_sight(cuprof, browser):
    def step(trace, rank, _number):
        trace.work(10 * MS)
        if rank == 77:
            trace.host(10 * MS, trace.at(CULPRIT))

    run = cuprof.save(lockstep(100, step, steps=20))
    browser.open(write_page(cuprof, run), 390, touch=True)
    rows = browser.texts(".map-row:has(canvas) > :first-child")
    assert rows[:2] == ["rank 77the others wait for it", "rank 0 to 4"] and len(rows) == 21
    late, usual = browser.run(WIDTHS_OF, ".map-row i")[:2]
    assert late / usual == pytest.approx(1 / 11, abs=0.01)
    ink = browser.run(
        "const c = seen('.map-row canvas')[1];"
        "const { data } = c.getContext('2d').getImageData(0, 0, c.width, c.height);"
        "return data.reduce((sum, v, i) => sum + (i % 4 === 3) * v, 0) / 255 / c.width / c.height"
    )
    assert ink == pytest.approx(10 / 21, abs=0.05)
    strip = Page(cuprof, run).data["rankMap"]["ranks"][0][2]
    assert len(set(strip[:40])) <= 2, "steady steps must not draw waves"
    assert_reads_well(browser, 390)
    browser.press(".map-row:last-child button")
    assert browser.texts(".map-row .to-rank") == [f"rank {number}" for number in range(95, 100)]
    browser.press(".map-row:last-child button")
    assert browser.texts("dialog h2") == ["cuprof report --rank 99 --format html"]


def test_ten_thousand_ranks_fit_a_page(cuprof, browser):
    (trace,) = lockstep(1, late_on_host, steps=2)
    folder = cuprof.folder / "job"
    folder.mkdir()
    trace.header.ranks = 10_000
    for trace.header.rank in range(10_000):
        trace.write(folder / f"rank{trace.header.rank}.cuprof")
    page = write_page(cuprof, folder)
    assert page.stat().st_size < 5_000_000
    browser.open(page, 390, touch=True)
    for last in "rank 9500 to 9999", "rank 9950 to 9999", "rank 9995 to 9999", "rank 9999":
        rows = browser.texts(".map-row:has(canvas) button")
        assert rows[-1] == last and len(rows) <= 20
        browser.press(".map-row:last-child button")
