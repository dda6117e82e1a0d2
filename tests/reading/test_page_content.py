"""What the HTML report holds. test_page.py uses it in a browser."""

import os
import re

import pytest
import sampled
import scenarios
from page_text import Page
from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS, US, S, Trace
from test_keep import keep
from test_perfetto import named_late, with_tensors
from tracefile import Measured, State

EVERY_RULE = {**scenarios.WASTEFUL, **sampled.WASTEFUL}
MOST_BYTES = 5_000_000


def missing_words(cuprof, *arguments) -> set:
    """The text's words that the page lacks, other than those of its chart and its hints."""
    text = cuprof.run("report", "--top=all", "--section=all", *arguments).stdout
    text = re.sub(r"\nLive device and managed memory.*?\n +0 s .*?\n", "", text, flags=re.DOTALL)
    text = re.sub(
        r"\nFor one process in full.*|\S*\.\.\.\S*|#+|could save|(?<=s) (once|in all)\n", " ", text
    )
    return set(re.findall(r"\w+", text)) - set(re.findall(r"\w+", Page(cuprof, *arguments).words))


@pytest.mark.parametrize("rule", EVERY_RULE)
def test_the_page_has_every_word_of_the_text(cuprof, rule):
    run = cuprof.save(EVERY_RULE[rule]())
    assert not missing_words(cuprof, run)
    for finding in cuprof.process(run)["findings"]:
        for key in "title", "evidence", "advice":
            assert finding[key] in Page(cuprof, run).words


@pytest.mark.parametrize("cut", [(), ("--from=6ms", "--to=13ms"), ("--range=solve",)])
def test_a_job_and_its_cut_read_as_in_the_text(cuprof, cut):
    job = cuprof.save([scenarios.everything(rank=i, ranks=3) for i in range(2)])
    assert not missing_words(cuprof, job, *cut)
    words = Page(cuprof, job, *cut).words
    assert "2 of 3 ranks" in words and ("the cut" in words) == bool(cut)


def test_the_page_opens_with_the_account_and_the_findings(cuprof):
    headings = re.findall("<h2>(.*?)</h2>", Page(cuprof, sampled.host_bound()).body)
    assert headings[:2] == ["Where a step goes", "What to fix"]


def test_a_finding_of_a_job_names_the_count_and_the_worst(cuprof):
    ranks = [sampled.host_bound((5 + 4 * (i == 2)) * MS, rank=i, ranks=4) for i in range(4)]
    assert "in 4 processes, worst in rank 2" in Page(cuprof, ranks).words


def test_the_page_admits_what_it_leaves_out(cuprof):
    (cuprof.folder / "known").write_text("host-bound *\n")
    words = Page(cuprof, sampled.host_bound(), "--suppress=known").words
    assert "1 suppressed" in words and "Found nothing to fix" not in words
    assert "estimated from samples" in words
    assert re.search("Not measured in this run: .*stalls", words)


def test_the_page_refers_to_nothing_outside_it(cuprof):
    page = Page(cuprof, scenarios.everything()).markup
    assert "default-src 'none'" in page
    assert not re.search(r"\b(src|href)=|url\(|@import", page)


@pytest.mark.parametrize("cut", [(), ("--from=300ms", "--to=700ms")])
def test_the_columns_add_up_to_the_account(cuprof, cut):
    run = cuprof.save(sampled.host_bound(state=State.SLEEPING))
    page, spent = Page(cuprof, run, *cut), cuprof.process(run, *cut)["time_spent"]
    ns = {
        kind: sum(r["total_ns"] for r in spent if r["kind"] == kind) for kind in ("gpu", "blocked")
    }
    busy = page.column_ns("GPU 0", "gpu") + page.column_ns("GPU 0", "copy")
    assert busy == pytest.approx(ns["gpu"], rel=0.01)
    assert page.column_ns("Main thread", "blocked") == pytest.approx(ns["blocked"], rel=0.01)


def test_host_work_behind_a_busy_gpu_fills_no_column(cuprof):
    assert Page(cuprof, sampled.host_bound(hidden=True)).column_ns("Main thread", "host") == 0


def test_time_outside_a_range_is_not_drawn_as_idle(cuprof):
    run = cuprof.save(scenarios.everything())
    page = Page(cuprof, run, "--range=solve")
    inside = cuprof.process(run, "--range=solve")["time"]["wall_ns"]
    outside = page.timeline["run"]["to"] - inside
    assert page.column_ns("Left out", "outside") == pytest.approx(outside, rel=0.01)


def uneven_steps(count=3000) -> SampledTrace:
    """Each step is far shorter than the time between two samples, and the first are slow."""
    t = SampledTrace()
    t.alloc(3 * MIB, t.at(7))
    for step in range(count):
        t.kernel("first", 20 * US, stack=t.at(50))
        t.host(900 * US if step < 40 else 101 * US, t.at(CULPRIT))
        t.kernel("second", 30 * US, stack=t.at(51))
        t.host(52 * US, t.at(60), State.ON_FILE)
    return t


def test_the_typical_step_is_a_median_one_and_names_its_gaps(cuprof):
    page = Page(cuprof, uneven_steps())
    step = page.timeline["step"]
    assert step["to"] - step["from"] == step["median"] == 203 * US
    work = [(length, label[1]) for _, length, label in page.slices("step", "GPU 0")]
    assert work == [(20 * US, "first"), (30 * US, "second")]
    assert [(length, label[1]) for _, length, label in page.slices("step", "GPU idle")] == [
        (101 * US, "host code: step, solver.cu:42"),
        (52 * US, "file I/O: step, solver.cu:60"),
    ]
    assert page.lanes("step")["Live device and managed memory"]["levels"][1::2] == [3 * MIB]


def test_tensors_have_a_lane_of_their_own(cuprof):
    page = Page(cuprof, with_tensors())
    assert {*page.lanes("step")["Live tensors"]["levels"][1::2]} == {MIB, 5 * MIB}
    _, tensors = page.timeline["memory"]
    assert max(tensors["levels"][1::2]) == 5 * MIB


def test_marks_and_the_last_name_of_a_thread(cuprof):
    page = Page(cuprof, named_late())
    ((start, _, label),) = page.slices("events", "Main thread (loader), NVTX marks")
    assert (start, label[1]) == (500 * MS, "checkpoint")
    assert "Main thread (loader), while no GPU works" in page.lanes("run")


def test_a_short_run_has_every_event(cuprof):
    run = cuprof.save(sampled.host_bound())
    work = Page(cuprof, run).slices("events", "GPU 0")
    kernels = [length for _, length, label in work if label[0] == "gpu"]
    assert (len(kernels), sum(kernels)) == (100, cuprof.process(run)["kernels"][0]["total_ns"])


def test_a_short_cut_of_a_long_run_has_every_event(cuprof):
    t = Trace()
    for _ in range(40_000):
        with t.range("work"):
            t.kernel(ns=7 * US)
    page = Page(cuprof, t, "--from=350ms", "--to=351ms")
    assert page.timeline["title"] == "Part of the run"
    assert len(page.slices("events", "GPU 0")) == 100
    assert {length for _, length, _ in page.slices("events", "Thread 1, NVTX")} == {9 * US}


def test_a_run_with_no_gpu_times_shows_no_idle_gpu(cuprof):
    t = Trace(level=1, measured=Measured.STACKS)
    t.alloc(MIB, t.at(7))
    t.now += MS
    page = Page(cuprof, t)
    assert not page.timeline["sawGpu"] and "idle-time" not in page.data["processes"][0]["flames"]
    assert not [name for name in {**page.lanes("run"), **page.lanes("events")} if "GPU" in name]
    assert not missing_words(cuprof, t)


def test_under_keep_the_timelines_show_what_has_events(cuprof):
    kept = keep(cuprof, uneven_steps()).path
    page = Page(cuprof, kept)
    run = page.timeline["run"]
    assert page.timeline["isKept"] and run["from"] > run["to"] / 2
    assert page.column_ns("GPU 0", "gpu") / (run["to"] - run["from"]) == pytest.approx(
        50 / 203, 0.01
    )
    assert page.timeline["step"]["length"] == 203 * US
    assert page.lanes("step")["Live device and managed memory"]["levels"][1::2] == [3 * MIB]
    assert not missing_words(cuprof, kept)


def test_a_long_run_with_no_loop_shows_a_stretch(cuprof):
    t = Trace()
    for launch in range(20_000):
        t.kernel(f"phase{launch // 100}", 10 * US)
        t.now += US
    page = Page(cuprof, t)
    assert "events" not in page.timeline and "step" not in page.timeline
    assert page.slices("stretch", "GPU 0")[0][2][1] == "phase100"


def sprawling(lines: int, **header) -> SampledTrace:
    """Many lines, deep stacks and long names that need escaping."""
    t = SampledTrace(**header)
    for line in range(lines):
        name = f"f{line}" + "<&>" * 300
        stack = t.script(*((f"{name}{depth}", f"/src/{line}.py", depth) for depth in range(12)))
        t.alloc(MIB, stack)
        t.kernel(name, stack=stack)
        t.host(2 * MS, stack)
    return t


@pytest.mark.parametrize("processes,lines", [(1, 600), (40, 60)])
def test_the_page_stays_small_and_says_what_it_drops(cuprof, processes, lines):
    ranks = {"ranks": processes} if processes > 1 else {}
    job = [
        sprawling(lines, pid=100 + i, **ranks, **({"rank": i} if ranks else {}))
        for i in range(processes)
    ]
    page = Page(cuprof, job)
    assert len(page.markup.encode()) < MOST_BYTES
    assert "--format csv --section kernels has them all" in page.words
    assert ("of 40 are here" in page.words) == (processes > 1)
    assert any("smaller frames" in word for word in page.data["words"])


def test_a_longer_run_makes_no_larger_page(cuprof):
    short, long = (len(Page(cuprof, uneven_steps(count)).markup) for count in (10_000, 40_000))
    assert long < short * 1.1 < MOST_BYTES / 5


def with_source(cuprof, name="train.py", age=S) -> tuple:
    """A host-bound run, and the file of its guilty line, written `age` before the run."""
    file = cuprof.folder / name
    file.write_text("".join(f"\tline({n}, '</pre><b>')\r\n" for n in range(1, 100)))
    t = SampledTrace()
    for _ in range(100):
        t.host(9 * MS, t.script(("load", str(file), CULPRIT)))
        t.round()
    os.utime(file, ns=(0, t.header.started_unix_ns - age))
    return cuprof.save(t), file


AROUND = [(n, f"line({n}, '</pre><b>')", n == CULPRIT) for n in range(CULPRIT - 3, CULPRIT + 4)]


def test_a_finding_shows_the_source_around_it(cuprof):
    run, file = with_source(cuprof)
    assert Page(cuprof, run).source() == AROUND
    file.unlink()
    assert not Page(cuprof, run).source()


def test_source_that_changed_after_the_run_is_not_shown(cuprof):
    run, _ = with_source(cuprof, age=-S)
    page = Page(cuprof, run)
    assert not page.source() and "train.py is newer than the code that ran" in page.words
    assert "its lines are not packed" in cuprof.run("pack", "--source", run).stderr


def test_a_trace_cannot_put_other_files_on_the_page(cuprof):
    page = Page(cuprof, with_source(cuprof, "passwords.txt")[0])
    assert "passwords.txt:42" in page.words and not page.source()


def test_a_pack_carries_source_only_when_asked(cuprof):
    run, file = with_source(cuprof)
    cuprof.run("pack", "-o", "plain.cuprofz", run)
    cuprof.run("pack", "--source", "-o", "rich.cuprofz", run)
    file.unlink()
    cuprof.run("pack", "-o", "stripped.cuprofz", "rich.cuprofz")
    cuprof.run("pack", "--source", "-o", "again.cuprofz", "rich.cuprofz")
    found = [Page(cuprof, f"{n}.cuprofz").source() for n in ("plain", "rich", "stripped", "again")]
    assert found == [[], AROUND, [], AROUND]
    assert cuprof.process("rich.cuprofz")["findings"] == cuprof.process(run)["findings"]
