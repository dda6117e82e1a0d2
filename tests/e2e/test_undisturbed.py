"""A sampled program sees no interruption, and keeps its signals, timers and ids."""

import os
import re
from collections import Counter

import pytest
from harness import CUPROF, PATIENCE, finish
from host_samples import FILTERED, SAMPLED, assert_charged, host_samples, sources

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def sample(shell, launcher, scenario):
    """Returns the run, and how many samples with a stack each thread has."""
    with shell.start(*launcher, CUPROF, "-q", SAMPLED, scenario) as process:
        # A million waits take several seconds of CPU time, and a busy machine gives little.
        process.wait(5 * PATIENCE)
        done = finish(process)
    if "source none" in done.stderr:
        notes = shell.process()["notes"]
        assert any("neither perf events nor quiet timers" in note for note in notes)
        pytest.skip("this system has no source of snapshots")
    assert not launcher or "source timer" in done.stderr
    (trace,) = shell.traces()
    return done, Counter(each["thread"] for each in host_samples(trace) if each["stack"])


@pytest.mark.slow
@sources("usual", "refused")
def test_a_million_short_waits_are_never_interrupted(shell, launcher):
    done, samples = sample(shell, launcher, "short_waits")
    assert done.stdout == "1000000 calls, 0 interrupted, 0 failed\n"
    assert len(samples) == 25 and samples.total() >= 100


@sources("usual", "refused")
def test_a_program_keeps_its_own_profiling_timer(shell, launcher):
    done, samples = sample(shell, launcher, "own_profiler")
    assert done.stdout == (
        "ticks with no timer: 0\nforeign 0, period 20000, handler kept 1, blocked 0\n"
    )
    ticks, due = map(int, re.search(r"ticks (\d+) of (\d+)", done.stderr).groups())
    assert due / 2 <= ticks <= due * 2
    assert samples.total() >= 10


@sources("usual", "refused")
def test_a_change_of_ids_reaches_every_thread(shell, launcher):
    done, samples = sample(shell, launcher, "changes_ids")
    assert done.stdout == "0 threads kept the old group\n"
    assert len(samples) == 3


def test_a_filter_that_kills_for_perf_events_is_never_tried(shell):
    _, samples = sample(shell, [FILTERED, "kill"], "own_profiler")
    assert samples.total() >= 10


@pytest.mark.skipif(KERNEL < (5, 10), reason="older kernels have no quiet timers")
def test_a_thread_that_blocks_often_is_rid_of_its_perf_event_and_still_sampled(shell):
    done, _ = sample(shell, [], "blocks_often")
    assert "source timer" in done.stderr
    assert_charged(shell, done.stdout, "undisturbed.c", {"after": "host code"})
