"""What the tests of host sampling share."""

import os
import struct

import pytest
from harness import PROGRAMS, marked_line, pick

SAMPLED = PROGRAMS / "sampled"
FILTERED = PROGRAMS / "filtered"
LOG_OFFSET_AT, HOST_SAMPLE = 1096, 53

# Each way to start cuprof leaves the sampler another source of snapshots.
LAUNCHERS = {
    "usual": [],
    "refused": [FILTERED, "refuse"],
    "unprivileged": [FILTERED, "unprivileged"],
}


def sources(*names):
    return pytest.mark.parametrize("launcher", [LAUNCHERS[name] for name in names], ids=names)


def numbers(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def host_samples(trace):
    """Each sample in the trace of a process that has ended, since no command lists them."""
    data = trace.read_bytes()
    (at,) = struct.unpack_from("<Q", data, LOG_OFFSET_AT)
    while at < len(data):
        code, _, size = struct.unpack_from("<BBH", data, at)
        if not size:
            return
        if code == HOST_SAMPLE:
            values = [*numbers(data[at + 4 : at + size - 1]), 0, 0, 0, 0]
            yield dict(zip(("time", "thread", "state", "period", "stack"), values, strict=False))
        at += size


def is_at(row, source, mark):
    line = marked_line(source, mark)
    return any(
        os.path.basename(frame["file"] or "") == source and frame["line"] == line
        for frame in row["stack"]
    )


def time_at(process, source, mark, what):
    rows = (row for row in process["time_spent"] if row["what"] == what)
    return sum(row["total_ns"] for row in rows if is_at(row, source, mark))


def timed_by_program(output):
    """The lines `took NAME NANOSECONDS`."""
    lines = (line.split() for line in output.splitlines() if line.startswith("took "))
    return {name: int(ns) for _, name, ns in lines}


def assert_charged(shell, output, source, kinds, process=None):
    """Each marked line has about the time that it took, under the right kind.

    The margin is wide, because on a busy machine a thread that has woken waits for a processor.
    A line can also be off by one period, which on a slow machine passes 0.1 s once the sampler has
    spent its allowance of CPU time. So a line needs about 0.4 s. One that is missing, or counted
    twice, fails whatever the period.
    """
    process = process or shell.process()
    took = timed_by_program(output)
    period = max(each["period"] for trace in shell.traces() for each in host_samples(trace))
    found = {
        mark: time_at(process, source, mark, what) / took[mark] for mark, what in kinds.items()
    }
    due = {mark: pytest.approx(1, abs=min(0.35 + period / took[mark], 0.9)) for mark in kinds}
    assert found == due, [pick(row, "what", "site", "total_ns") for row in process["time_spent"]]
