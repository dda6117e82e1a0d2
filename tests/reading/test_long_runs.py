"""The reader's figures and memory on traces that are long in one way or another."""

import subprocess
import sys

import pytest
from synthetic import KIB, MS, US, Trace
from tracefile import Api, record

# A child's peak starts at its parent's size, so a small process stands between.
MEASURE = """
import os, sys
pid = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:])
_, status, usage = os.wait4(pid, 0)
sys.exit(status != 0 or print(usage.ru_maxrss, file=sys.stderr))
"""


def peak_mib(cuprof, *arguments):
    words = cuprof.command(*arguments)
    if b"libasan.so" in (cuprof.build / "cuprof-report").read_bytes():
        pytest.skip("AddressSanitizer keeps freed memory")
    done = subprocess.run([sys.executable, "-IS", "-c", MEASURE, *words], capture_output=True)
    assert done.returncode == 0, done.stderr
    return int(done.stderr.split()[-1]) / 1024


def test_numbered_names_in_an_old_trace_become_one_row(cuprof):
    trace = Trace()
    for step in range(129):
        with trace.range(f"epoch {step // 50} step {step}"), trace.range(f"pass {step % 2}"):
            trace.kernel()
    (process,) = cuprof.json(trace)["processes"]
    assert {row["path"]: row["launches"] for row in process["ranges"]} == {
        "epoch # step #": 129,
        "epoch # step # > pass 0": 65,
        "epoch # step # > pass 1": 64,
    }


def test_a_stack_with_two_ids_has_one_row(cuprof):
    trace = Trace()
    first = trace.at(10)
    frames = trace.frame("step", 10) + trace.frame("main", 9)
    trace.definitions.append(record("stack", frames, id=first + 1))
    trace.alloc(KIB, first)
    trace.alloc(KIB, first + 1)
    (process,) = cuprof.json("--section", "call-paths", trace)["processes"]
    assert [row["allocations"] for row in process["call_paths"]] == [2]


def test_distinct_stacks_share_their_frames(cuprof):
    def peak(count):
        trace = Trace()
        turns = [[trace.frame(f"f{depth}", line) for line in (1, 2)] for depth in range(40)]
        for path in range(count):
            frames = b"".join(pair[path >> depth & 1] for depth, pair in enumerate(turns))
            trace.free(trace.alloc(KIB, trace.define("stack", frames)))
        return peak_mib(cuprof, "report", trace)

    assert (peak(20_000) - peak(100)) * 5 < 130


def test_short_threads_leave_nothing_behind(cuprof):
    def peak(count):
        trace = Trace()
        for thread in range(count):
            trace.call(Api.STREAM_SYNC, trace.at(10), US, thread=10 + thread)
        return peak_mib(cuprof, "report", trace)

    assert peak(50_000) - peak(5_000) < 3


def test_records_held_behind_a_long_kernel_are_not_held_in_memory(cuprof):
    def written(is_late):
        trace, kernels = Trace(), []
        for _ in range(140_000):
            trace.call(Api.QUERY, 0, US)
            trace.kernel(ns=US)
            if is_late:
                kernels.append(trace.events.pop())
        trace.events += [record("use", time=trace.now + MS)] * 140_000 + kernels
        return cuprof.save(trace)

    late, prompt = written(True), written(False)
    figures = [cuprof.json(path)["processes"][0] for path in (late, prompt)]
    assert figures[0]["time_spent"] == figures[1]["time_spent"] != []
    assert peak_mib(cuprof, "report", late) - peak_mib(cuprof, "report", prompt) < 3
