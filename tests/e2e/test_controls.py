"""Choosing what is recorded: windows, cuts, NVTX and cuprof.h."""

import signal
import time

import pytest
from harness import (
    CUPROF,
    MIB,
    ON_GPU,
    SCENARIOS,
    await_ready,
    device_totals,
    finish,
    launches,
    notes,
    pick,
    resume,
    site_in,
)


def check_only_the_inner_part(process):
    assert process["windowed"]
    assert launches(process) == {"bump": 3}
    assert device_totals(process) == (1, 1, 1000)
    # The managed block is older than the window, and still owns its traffic.
    assert site_in(process, "window")["uvm"]["htod_bytes"] == 2 * MIB


@pytest.mark.parametrize(
    ("marks", "flags"),
    [("profiler", ["--paused"]), ("header", ["--paused"]), ("range", ["--range", "inner part"])],
)
def test_a_marked_window_holds_exactly_its_launches(shell, marks, flags):
    check_only_the_inner_part(shell.measure(f"window {marks}", *flags))


def test_a_timed_window_holds_exactly_its_launches(shell):
    delay, duration = 5 if ON_GPU else 1, 1.5
    flags = ("--delay", f"{delay}s", "--duration", f"{duration}s")
    with shell.start(CUPROF, *flags, SCENARIOS, "window", "paced") as program:
        start = time.monotonic()
        for edge in (delay, delay + duration):
            await_ready(program)
            time.sleep(max(0, start + edge + 0.4 - time.monotonic()))
            resume(program)
        finish(program)
    check_only_the_inner_part(shell.process())


def test_without_paused_a_stop_still_ends_the_recording(shell):
    assert launches(shell.measure("window profiler")) == {"inspect": 2, "bump": 3}


def test_a_window_that_never_opens_says_so(shell):
    process = shell.measure("window range", "--range", "misspelt")
    assert not process["kernels"]
    assert "The window never opened" in notes(process)


def test_a_finished_trace_is_cut_by_range_and_by_time(shell):
    assert launches(shell.measure("window range")) == {"inspect": 6, "bump": 3}
    check_only_the_inner_part(shell.process("--range", "inner part"))

    def time_of(text):
        return next(float(line.split()[0]) for line in shell.events() if text in line)

    first, last = time_of(" bytes=1000 "), time_of(" bytes=2000 ")
    assert launches(shell.process("--from", f"{first}s", "--to", f"{last}s")) == {"bump": 3}
    assert launches(shell.process("--to", f"{first}s")) == {"inspect": 2}
    assert launches(shell.process("--from", f"{last}s")) == {"inspect": 4}


def test_nested_ranges_opened_before_cuda_own_their_launches(shell):
    process = shell.measure("ranges")
    outer, inner = sorted(process["ranges"], key=lambda each: len(each["path"]))
    assert pick(outer, "path", "count", "launches") == ("whole", 1, 7)
    assert pick(inner, "count", "launches") == (3, 6)
    assert inner["path"].startswith("whole") and inner["path"].endswith("step")


def test_a_range_that_opens_many_times_is_one_window(shell):
    assert launches(shell.measure("ranges", "--range", "step")) == {"bump": 6}


def test_the_header_does_nothing_without_cuprof(shell):
    run = shell.native("header")
    assert (run.stdout, run.stderr) == ("pending error 0\n", "")
    assert list(shell.folder.iterdir()) == []


def test_the_header_names_trims_and_flushes(shell):
    run = shell.profile("header killed", "--stacks", status=-signal.SIGKILL)
    process = shell.process()
    assert [site["bytes"] for site in process["sites"] if site["name"] == "pressure"] == [3 * MIB]
    assert "pressure" in run.stderr
    assert [line.split()[1] for line in shell.events() if "pressure" in line] == ["name", "free"]
    assert pick(process["pool"]["device"], "hits", "misses", "evictions") == (0, 3, 1)
    assert launches(process) == {"inspect": 3}


def launches_by_range(process):
    return {row["path"]: row["launches"] for row in process["ranges"] if row["launches"]}


def test_a_range_that_has_ended_is_not_charged_with_later_launches(shell):
    assert launches_by_range(shell.measure("overlapping_ranges")) == {
        "early": 1,
        "early > io:late": 1,
        "io:late": 2,
        "request": 4,
        "request > \u00e9tape \u4e00": 4,
        "\u00e9tape \u4e00": 8,
    }


def test_any_number_of_started_ranges_may_be_open(shell):
    (row,) = shell.measure("many_started_ranges")["ranges"]
    assert (row["path"], row["count"], row["launches"]) == ("request", 500, 1)


def test_pushes_past_the_limit_are_disclosed_and_keep_pops_paired(shell):
    process = shell.measure("too_deep")
    assert launches_by_range(process) == {"r": 1}
    assert any("more than 128 NVTX ranges" in note for note in process["notes"])
