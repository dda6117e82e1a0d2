"""`cuprof diff` as a gate."""

import json

import pytest
from synthetic import MIB, MS, Trace
from tracefile import Measured


def build(shift=0, size=100 * MIB, kernel_ms=100, leaks=False, folder="/src", **header) -> Trace:
    t = Trace(**header)
    file = f"{folder}/solver.cu"
    if leaks:
        t.alloc(3 * MIB, t.at(10, file=file))
    t.alloc(MIB, t.at(10 + shift, file=file))
    block = t.alloc(size - MIB, t.at(20 + shift, file=file))
    t.kernel(ns=kernel_ms * MS)
    t.free(block)
    return t


def changes(cuprof, before, after, status=0) -> list:
    done = cuprof.run("diff", "-fjson", before, after, status=status)
    return [tuple(change.values())[1:] for change in json.loads(done.stdout)["changes"]]


def test_the_same_run_has_no_changes(cuprof):
    assert changes(cuprof, build(), build(pid=9)) == []


def test_shifted_lines_and_another_checkout_are_no_change(cuprof):
    assert changes(cuprof, build(), build(shift=10, folder="/ci/work")) == []


def test_an_added_leak_fails_and_is_named_though_it_took_an_old_line(cuprof):
    after = build(shift=5, leaks=True)
    found = changes(cuprof, build(), after, status=1)
    assert found[0] == ("step, solver.cu:10", "leaked_bytes", None, 3 * MIB)
    assert {change[0] for change in found} == {"step, solver.cu:10"}
    text = " ".join(cuprof.run("diff", build(), after, status=1).stdout.split())
    assert "+3.0 MiB in step, solver.cu:10" in text.partition("FAILED")[2]


def test_a_mended_leak_passes(cuprof):
    found = changes(cuprof, build(shift=5, leaks=True), build())
    assert found[0] == ("step, solver.cu:10", "leaked_bytes", 3 * MIB, None)


def test_the_largest_change_comes_first(cuprof):
    found = changes(cuprof, build(), build(size=101 * MIB, kernel_ms=200))
    assert found[0] == ("relax", "kernel_ns", 100 * MS, 200 * MS)


def test_a_jobs_peak_is_its_worst_ranks_and_its_counts_add_up(cuprof):
    after = [build(rank=0, ranks=2), build(size=150 * MIB, rank=1, ranks=2)]
    totals = json.loads(cuprof.run("diff", "-fjson", after, after).stdout)["totals"]
    assert (totals["peak_bytes"]["after"], totals["launches"]["after"]) == (150 * MIB, 2)


@pytest.mark.parametrize(
    "limit, status",
    [
        ("peak_bytes>+5%", 0),
        ("peak_bytes>=+5%", 1),
        ("peak_bytes>+4.9%", 1),
        (" Peak-Bytes > +4 MiB ", 1),
        ("peak_bytes>+5M", 0),
        ("peak_bytes>104M", 1),
        ("peak_bytes>110,100,480", 0),
        ("kernel_ns<-10%", 1),
        ("kernel_ns<-30ms", 0),
        ("launches<1", 0),
        ("launches>1,000, allocations>1", 1),
        ("peak_bytes", 2),
        ("peak>+5%", 2),
        ("peak_bytes>5%", 2),
        ("peak_bytes>+5ms", 2),
        ("peak_bytes>+1,5G", 2),
    ],
)
def test_limits(cuprof, limit, status):
    after = build(size=105 * MIB, kernel_ms=80)
    done = cuprof.run("diff", "--fail-if", limit, build(), after, status=status)
    assert ("FAILED" in done.stdout) == (status == 1)


@pytest.mark.parametrize(
    "flaw", [{"measured": Measured.STACKS}, {"finished": 0}, {"lost": [0, 1, 0, 0]}]
)
def test_a_limit_on_an_unknown_figure_does_not_pass(cuprof, flaw):
    done = cuprof.run("diff", "--fail-if=kernel_ns>+5%", build(), build(**flaw), status=2)
    assert "cannot be checked" in done.stderr
