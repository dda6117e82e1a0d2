"""Figures that a cut, a second kind of memory or a crowd of ranges could make wrong."""

import pytest
import scenarios
from synthetic import MIB, MS, US, Trace
from tracefile import Limit, Memory


@pytest.mark.parametrize(
    "trace, size", [(scenarios.ping_pong, "16 MiB"), (scenarios.fault_storm, "64 MiB")]
)
def test_a_finding_gives_the_size_of_a_block_from_before_the_cut(cuprof, trace, size):
    (finding,) = cuprof.process(trace(), "--from", "1500us")["findings"]
    assert finding["evidence"].startswith(f"{size} allocated in")


def test_shares_at_the_peak_add_up_across_kinds_of_memory(cuprof):
    t = Trace()
    t.alloc(4 * MIB, t.at(1))
    t.alloc(2 * MIB, t.at(2))
    t.alloc(2 * MIB, t.at(3), Memory.PINNED)
    rows = cuprof.process(t)["peak"]
    assert [row["share"] for row in rows] == [0.5, 0.25, 0.25]
    assert [row["share_of_kind"] for row in rows] == pytest.approx([2 / 3, 1 / 3, 1], abs=1e-3)


def test_any_number_of_ranges_may_be_open(cuprof):
    t = Trace()
    path, count = t.define("path", name=t.string("request")), 20_000
    for is_end in 0, 1:
        for token in range(1, count + 1):
            t.event("range", path=path, thread=1, token=token, is_end=is_end)
        t.free(t.alloc(MIB << is_end, t.at(1), ns=MS), ns=0)
    (row,) = cuprof.process(t)["ranges"]
    assert (row["count"], row["host_ns"], row["peak_bytes"]) == (count, count * MS, MIB)


def test_a_range_around_the_cut_has_the_time_inside_it(cuprof):
    t = Trace()
    with t.range("epoch"):
        t.now += 5 * MS
        with t.range("step"):
            t.kernel(ns=MS)
        t.now += 5 * MS
    times = {row["path"]: row["host_ns"] for row in cuprof.process(t, "--range", "step")["ranges"]}
    assert times == {"epoch": MS + 2 * US, "epoch > step": MS + 2 * US}


@pytest.mark.parametrize("finished, paths", [(1, {"step"}), (0, {"io:open", "io:open > step"})])
def test_only_a_finished_run_shows_that_a_range_never_ends(cuprof, finished, paths):
    t = Trace(finished=finished)
    t.path = t.define("path", name=t.string("io:open"), has_domain=1)
    t.event("range", path=t.path, thread=1)
    with t.range("step"):
        t.kernel()
    assert {row["path"] for row in cuprof.process(t)["ranges"]} == paths


def test_marks_past_the_limit_of_names_share_a_row(cuprof):
    t = Trace()
    for number in range(1005):
        t.event("mark", name=t.string(f"item {number}"), thread=1)
    rows = cuprof.process(t)["marks"]
    assert (len(rows), sum(row["count"] for row in rows), rows[-1]["count"]) == (1001, 1005, 5)


def with_heap(grows_by, managed=0, context_ends=False):
    t = Trace()
    t.event("memory_info", used=500 * MIB)
    t.event("limit", kind=Limit.HEAP, value=1024 * MIB, former=8 * MIB, context=2, stack=t.at(7))
    if managed:
        t.alloc(managed, t.at(8), Memory.MANAGED)
    if context_ends:
        t.event("context_end", context=2)
    t.now += MS
    t.event("memory_info", used=500 * MIB + grows_by)
    return t


@pytest.mark.parametrize(
    "trace, reserved",
    [
        (with_heap(1030 * MIB), 1024 * MIB),
        (with_heap(300 * MIB), 0),
        (with_heap(1030 * MIB, managed=1024 * MIB), 0),
        (with_heap(1030 * MIB, context_ends=True), 0),
    ],
)
def test_a_heap_counts_once_nothing_else_explains_the_memory_in_use(cuprof, trace, reserved):
    (ledger,) = cuprof.process(trace)["ledger"]
    assert ledger["limit_bytes"] == reserved
    assert ledger["remainder_bytes"] == ledger["used_bytes"] - reserved
