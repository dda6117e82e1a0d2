"""With steady steps, the first screen accounts for one of them, and the text keeps to the point."""

import pytest
from modelled import Model
from page_text import Page
from sampled import CULPRIT, SampledTrace, host_bound
from synthetic import GIB, MIB, MS, US, S
from tracefile import Api, Direction, Host, State

STEPS = 50


def solver(set_up=2 * S, host=6 * MS, steps=STEPS, **header) -> SampledTrace:
    """Long host work and a kernel of its own come first, and output last."""
    t = SampledTrace(**header)
    t.host(set_up, t.at(20, "read_mesh"))
    t.kernel("initialise", 30 * MS, stack=t.at(21))
    for _ in range(steps):
        t.kernel("relax", 4 * MS, stack=t.at(50))
        t.host(host, t.at(CULPRIT))
    t.host(300 * MS, t.at(70, "write_out"), State.ON_FILE)
    return t


def part(cuprof, trace, title, *options) -> list[str]:
    """The lines of the text's part that begins so, each with single spaces."""
    parts = cuprof.run("report", *options, trace).stdout.split("\n\n")
    (found,) = [each for each in parts if each.startswith(title)]
    return [" ".join(line.replace("#", "").split()) for line in found.splitlines()]


def test_a_step_leads_and_set_up_takes_one_line(cuprof):
    lines = part(cuprof, solver(), "Where a step goes")
    assert lines[1] == "6.0 ms 60% host code step, solver.cu:42"
    assert lines[2] == "4.0 ms 40% GPU, not judged relax"
    assert lines[3] == "Outside the steps, 2.44 s: host code 2.00 s in read_mesh, solver.cu:20."


def test_a_steps_rows_add_up_and_agree_with_a_cut_to_the_steps(cuprof):
    run = cuprof.save(solver())
    rows = cuprof.process(run)["step_time"]
    assert sum(row["mean_ns"] for row in rows) == pytest.approx(10 * MS, rel=0.001)
    cut = {(r["kind"], r["site"]): r["share"] for r in cuprof.process(run, "--steps")["time_spent"]}
    for row in rows:
        assert row["share"] == pytest.approx(cut[row["kind"], row["site"]], abs=0.02)


def pausing(steps, every) -> SampledTrace:
    t = SampledTrace()
    for step in range(steps):
        t.kernel("relax", 10 * MS, stack=t.at(50))
        if step % every == 3 and step + 1 < steps:
            t.host(500 * MS, t.at(80, "checkpoint"), State.ON_FILE)
    return t


def test_pauses_that_the_loop_repeats_count_towards_a_steps_mean(cuprof):
    lines = part(cuprof, pausing(2001, every=100), "Where a step goes")
    assert lines[0] == "Where a step goes (15 ms on average)"
    assert lines[2] == "5.0 ms 33% file I/O checkpoint, solver.cu:80, from main, solver.cu:9"


@pytest.mark.parametrize(("steps", "found"), [(101, []), (801, ["host-bound"])])
def test_a_rare_long_pause_is_no_part_of_a_step(cuprof, steps, found):
    run = cuprof.save(pausing(steps, every=100))
    lines, process = part(cuprof, run, "Where a step goes"), cuprof.process(run)
    assert lines[:2] == ["Where a step goes", "10 ms 100% GPU, not judged relax"]
    assert "file I/O" in lines[2] and "checkpoint" in lines[2]
    assert process["steps"]["mean_ns"] == pytest.approx(10 * MS, rel=0.01)
    assert process["steps"]["gpu_busy_share"] == pytest.approx(1, abs=0.01)
    assert [row["rule"] for row in process["findings"]] == found
    for row in process["findings"]:
        assert (row["saving_ns"], row["step_saving_ns"]) == (pytest.approx(4 * S, rel=0.02), None)
        assert "each step" not in row["title"]


def test_nor_is_it_part_of_a_jobs_step(cuprof):
    ranks = [pausing(101, every=100) for _ in range(2)]
    for rank, trace in enumerate(ranks):
        trace.header.rank, trace.header.ranks, trace.header.pid = rank, 2, 100 + rank
    assert cuprof.json(ranks)["job"]["steps"]["gpu_busy_share"] == pytest.approx(1, abs=0.01)


def test_without_steps_the_run_is_accounted_for(cuprof):
    run = cuprof.save(solver(steps=3))
    assert "read_mesh" in part(cuprof, run, "Where the time went")[1]
    assert part(cuprof, run, "What to fix")[0] == "What to fix could save"
    process = cuprof.process(run)
    assert process["step_time"] == []
    assert [row["step_saving_ns"] for row in process["findings"]] == [None]


def test_the_steps_findings_come_first_priced_for_a_step(cuprof):
    run = cuprof.save(solver(set_up=9 * S))
    lines = part(cuprof, run, "What to fix")
    assert lines[0] == "What to fix could save, a step"
    assert lines[1].startswith("1 The GPU waits 6.0 ms of each step") and lines[1].endswith(
        "6.0 ms"
    )
    assert lines[4].endswith("outside the main loop 9.00 s once")
    inside, before = cuprof.process(run)["findings"]
    assert inside["saving_ns"] == pytest.approx(STEPS * 6 * MS, rel=0.02)
    assert inside["step_saving_ns"] == pytest.approx(6 * MS, rel=0.02)
    assert (before["recurs"], before["step_saving_ns"]) == (False, None)
    assert "could save 6.0 ms a step" in Page(cuprof, run).words


@pytest.mark.parametrize(("narrow_ns", "recurs"), [(MS, [False, True]), (3 * MS, [True, False])])
def test_set_up_that_dominates_a_long_run_yields_only_to_much_of_a_step(cuprof, narrow_ns, recurs):
    t = SampledTrace(version=3)
    t.host(20 * S, t.at(20, "read_mesh"))
    for _ in range(1000):
        t.kernel("relax", 12 * MS, stack=t.at(50))
        t.kernel("narrow", narrow_ns, grid=2, stack=t.at(51))
    assert [row["recurs"] for row in cuprof.process(t)["findings"]] == recurs


def test_kernels_of_one_line_are_one_finding_that_names_both(cuprof):
    t = SampledTrace(version=3)
    for name in ["first", "second"] * STEPS:
        t.kernel(name, 4 * MS, grid=2, stack=t.at(50))
    (finding,) = cuprof.process(t)["findings"]
    assert finding["evidence"].endswith("solver.cu:50; the same in second")


def test_a_loop_in_the_set_up_is_not_priced_for_a_step(cuprof):
    t = SampledTrace()
    for _ in range(200):
        t.kernel("fill", 10 * US, stack=t.at(21))
        t.host(4 * MS, t.at(20, "read_mesh"), State.ON_FILE)
    for _ in range(STEPS):
        t.kernel("relax", 14 * MS, stack=t.at(50))
        t.host(6 * MS, t.at(CULPRIT))
    inside, before = cuprof.process(t)["findings"]
    assert "solver.cu:42" in inside["site"] and inside["saving_ns"] < before["saving_ns"]
    assert before["step_saving_ns"] is None and "0.80 s in all" in cuprof.text(t)


def test_a_finding_shows_the_text_of_its_line(cuprof):
    source = cuprof.folder / "solver.cu"
    source.write_text("int main() {\n\tassemble(mesh,\t\x1b[2J);\n}\n")
    t = SampledTrace(started_unix_ns=2**62)
    for _ in range(STEPS):
        t.kernel("relax", 4 * MS, stack=t.at(50))
        t.host(6 * MS, t.at(2, file=str(source)))
    run, pack = cuprof.save(t), cuprof.folder / "run.cuprofz"
    line = part(cuprof, run, "What to fix")[3]
    assert line.startswith("2 | assemble(mesh, ") and "\x1b" not in line
    cuprof.run("pack", "--source", "-o", pack, run)
    source.unlink()
    assert part(cuprof, pack, "What to fix")[3] == line
    assert " | " not in cuprof.text(run)


def with_trifles(held=MIB) -> SampledTrace:
    t = SampledTrace()
    block = t.alloc(held, t.at(7))
    t.copy(Direction.HTOD, MIB, t.at(8), 100 * US, host=Host.PAGEABLE)
    t.kernel("warm_up", 2 * US, stack=t.at(10))
    for _ in range(STEPS):
        t.kernel("relax", 4 * MS, stack=t.at(50))
    t.free(block)
    return t


def test_the_default_text_leaves_out_what_says_nothing(cuprof):
    run = cuprof.save(with_trifles())
    text = cuprof.run("report", run).stdout
    assert len(text.splitlines()) <= 30 and max(map(len, text.splitlines())) <= 100
    for words in "warm_up", "Occupancy", "Copied at", "Allocation sites":
        assert words not in text
        assert words in cuprof.text(run, "--section=all") and words in cuprof.text(run, "--stacks")
    assert "warm_up" in cuprof.text(run, "--top=all")
    assert "warm_up" in cuprof.text(run, "--section=kernels")


def test_it_names_the_tables_that_it_left_out(cuprof):
    run = cuprof.save(with_trifles())
    names = cuprof.text(run).partition("More with --section: ")[2].split(", ")
    assert {"occupancy", "copies", "sites"} <= {*names} and names.pop() == "or all."
    for name in names:
        assert f"{name}: none" not in cuprof.text(run, "--section", name)


def test_memory_is_shown_where_it_is_scarce(cuprof):
    assert "Held at the peak" in cuprof.text(with_trifles(held=60 * GIB))
    assert "Held at the peak" not in cuprof.text(with_trifles())


def test_all_sections_is_no_name_in_a_list_or_for_one_table(cuprof):
    run = cuprof.save(host_bound())
    assert "stands alone" in cuprof.run("report", "--section=all,sites", run, status=2).stderr
    assert "one table" in cuprof.run("report", "--section=all", "-fcsv", run, status=2).stderr


def test_another_loop_is_not_called_set_up(cuprof):
    t = SampledTrace()
    for name, ns in ("in_floats", 4 * MS), ("in_doubles", 6 * MS):
        for _ in range(STEPS):
            t.kernel(name, ns, stack=t.at(50))
    text = cuprof.text(t)
    assert "they hold 60% of the GPU's work" in text and "set-up" not in text
    assert "0.20 s in other kernels, most in in_floats." in text


def test_long_names_get_the_room_of_minor_and_empty_columns(cuprof):
    name = "advect_momentum_along_the_second_axis"
    t = SampledTrace()
    t.kernel(name, 40 * MS, grid=1_000_000_000)
    run = cuprof.save(t)
    title, row = part(cuprof, run, "Kernels")
    assert title == "Kernels launches total share mean grid block" and row.startswith(name)
    whole = cuprof.text(run, "--section=kernels")
    assert "min max grid block regs bound by" in whole and name in whole


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN4grid3runIZ5relaxiPdEUliiE0_EEvT_", "relax::lambda#2"),
        ("_Z3runIZ4mainEUliE_EvT_", "main::lambda#1"),
        ("_Z3runIZN4mesh5relaxEiEUliE_EvT_", "relax::lambda#1"),
        ("_Z3runIfZ4mainEUliE_EvT0_", "run<float, main::{lambda(int)#1}>"),
    ],
)
def test_a_kernel_that_only_runs_a_lambda_is_named_for_it(cuprof, symbol, name):
    t = SampledTrace()
    t.kernel(symbol)
    assert cuprof.process(t)["kernels"][0]["short_name"] == name


def staged(host_ns, copies=300) -> SampledTrace:
    """The driver fills its own pinned buffer, and only then does the GPU copy."""
    t = SampledTrace()
    for _ in range(copies):
        t.kernel("relax", 400 * US, stack=t.at(50))
        t.call(Api.MEMCPY, t.at(CULPRIT), host_ns + 23 * US, time=t.now, bytes=MIB)
        t.now += host_ns
        t.gpu_copy(Direction.HTOD, MIB, t.at(CULPRIT), 23 * US, host=Host.PAGEABLE)
    return t


def test_a_pageable_copy_costs_what_the_gpu_idles_in_its_call(cuprof):
    (finding,) = cuprof.process(staged(100 * US))["findings"]
    assert finding["rule"] == "pageable-copy"
    assert finding["saving_ns"] == pytest.approx(300 * 92 * US, rel=0.1)
    assert not cuprof.process(staged(8 * US))["findings"]


def test_a_frameworks_tables_are_short_unless_a_length_is_given(cuprof):
    t = SampledTrace(version=3)
    model = Model(t)
    for number in range(8):
        stack = model.stack([("main", "/src/train.py", 9)], f"at::_ops::step{number}::call")
        t.kernel(f"kernel{number}", 10 * MS, stack=stack)
    run = cuprof.save(t)
    for title in "Operators", "Kernels":
        assert part(cuprof, run, title)[5] == "and 4 more (--top all)"
        assert len(part(cuprof, run, title, "--top=10")) >= 9


def test_hints_do_not_push_findings_down(cuprof):
    text = cuprof.run("report", solver(host=2 * MS)).stdout
    assert text.index("[host-bound]") < text.index("why relax takes")


def test_one_kernel_stands_for_many_small_ones(cuprof):
    t = SampledTrace()
    for _ in range(STEPS):
        for index in range(40):
            t.kernel(f"kernel{index}", MS + 10 * US * index)
    assert part(cuprof, t, "Where a step goes")[1].endswith("judged kernel39 3% and others")


@pytest.mark.parametrize(
    ("function", "label"),
    [
        ("operator()", "solver.cu:42"),
        ("main::{lambda(int)#2}::operator()", "main::lambda#2, solver.cu:42"),
    ],
)
def test_a_lambda_is_not_named_by_its_operator(cuprof, function, label):
    t = SampledTrace()
    for _ in range(STEPS):
        t.host(6 * MS, t.at(CULPRIT, function))
        t.round()
    assert cuprof.process(t)["findings"][0]["evidence"].endswith(f" of it in {label}")


def test_a_long_title_keeps_its_words_and_a_figure_its_unit(cuprof):
    for length in range(40, 60):
        t = SampledTrace(version=3)
        for _ in range(STEPS):
            t.kernel("k" * length, 4 * MS, grid=2, stack=t.at(50))
        lines = part(cuprof, t, "What to fix")
        assert lines[1].endswith(" ms") and "..." not in lines[1]
        assert "a launch" in " ".join(lines[1:3]) or lines[2] == "launch"
        assert not any(line.startswith("ms") for line in lines)


def test_an_enumerator_in_a_long_name_loses_its_cast(cuprof):
    t = SampledTrace()
    t.kernel("_Z8bincountIifiL16DeviceMemoryType1EEvv")
    assert "bincount<int, float, int, 1>" in cuprof.text(t)
