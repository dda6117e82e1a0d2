"""debug-build, on imaginary runs of real machine code."""

import struct

import pytest
from compiled import compiled
from gauged import BANDWIDTH, Gauged
from synthetic import MS, US, S
from test_bounds_by_code import ARRAY, ELEMENTS
from test_gates import fields_of
from test_keep import comparable, keep
from tracefile import Measured


def built(
    cubin="debug.cubin", names=("calling",), ns=250 * US, idle=0, uses=None, below=(), **more
):
    t = Gauged()
    for name in names:
        compiled(t, cubin, name, **more)
    stack = t.at(50, below=t.frame(*below) if below else b"")
    for _ in range(4000):
        for name in names:
            t.kernel(name, ns, uses=uses, stack=stack, grid=1 << 16)
        t.now += idle
    return t.read()


def found(cuprof, trace):
    return [row for row in cuprof.process(trace)["findings"] if row["rule"] == "debug-build"]


def test_most_of_a_kernels_time_is_the_flags(cuprof):
    (finding,) = found(cuprof, built())
    assert finding["title"] == "calling was compiled with -G, which turns optimization off"
    assert "Build without -G" in finding["advice"]
    assert 800 * MS < finding["saving_ns"] < 950 * MS
    assert finding["stack"][0]["line"] == 50


def test_one_finding_covers_every_kernel(cuprof):
    (finding,) = found(cuprof, built(names=("calling", "damped"), renamed="calling"))
    assert "and 1 other kernel were" in finding["title"]
    assert (finding["count"], finding["saving_ns"] > 1600 * MS) == (8000, True)


def test_the_bytes_that_it_moves_still_take_their_time(cuprof):
    (finding,) = found(cuprof, built(uses={"memory": 0.45}))
    assert finding["saving_ns"] == pytest.approx(500 * MS, rel=0.1)


def test_warps_that_get_little_done_wait_for_something_else(cuprof):
    (finding,) = found(cuprof, built(uses={"integer": 0.1, "occupancy": 0.8}))
    assert finding["saving_ns"] == pytest.approx(500 * MS, rel=0.1)


@pytest.mark.parametrize("ns", [50 * US, 200 * US])
def test_straight_code_gains_the_same_however_long_it_waits(cuprof, ns):
    (finding,) = found(cuprof, built(renamed="_Z6dampedf", ns=ns))
    launches, waves, instructions = 4000, 63, 11
    assert finding["saving_ns"] == pytest.approx(launches * waves * instructions * 13, rel=0.05)


def test_samples_show_stalls_that_the_gauges_understate(cuprof):
    t = Gauged()
    code = compiled(t, "debug.cubin", "calling")
    t.header.measured |= Measured.SAMPLES
    instruction = t.define("instruction", function=t.string("calling"), code=code)
    for reason, count in ("wait", 8000), ("long_scoreboard", 2000):
        t.event("samples", instruction=instruction, reason=t.string(reason), count=count)
    for _ in range(4000):
        t.kernel("calling", 250 * US, uses={"integer": 0.1, "occupancy": 0.8}, grid=1 << 16)
    (finding,) = found(cuprof, t.read())
    assert finding["saving_ns"] == pytest.approx(800 * MS, rel=0.02)


def test_with_no_reading_its_code_tells_the_bytes(cuprof):
    t, name = Gauged(), "striding"
    compiled(t, "mixed.cubin", name, is_debug=True)
    arguments = struct.pack("<4Qi", *(0x7F00_0000_0000 + (i << 32) for i in range(4)), ELEMENTS)
    t.define("arguments", arguments, name=t.string(name), gx=2048, gy=1, gz=1, bx=256, by=1, bz=1)
    ns = int(3 * ARRAY / BANDWIDTH / 0.45 * S)
    for _ in range(100):
        t.kernel(name, ns, grid=2048)
    (finding,) = found(cuprof, t)
    assert finding["saving_ns"] == pytest.approx(100 * ns / 2, rel=0.1)


def test_code_that_ptxas_did_not_optimize_is_told_by_its_stalls(cuprof):
    (finding,) = found(cuprof, built(is_debug=False))
    assert finding["advice"] == "Build without -Xptxas -O0."


def test_a_template_librarys_kernel_has_the_users_flags(cuprof):
    assert found(cuprof, built(below=("thrust::sort", 7, "/usr/local/cuda/include/thrust/sort.h")))


NEAR_MISSES = {
    "optimized-with-lines": lambda: built("plain.cubin"),
    "at-the-memorys-speed-anyway": lambda: built(uses={"memory": 0.9}),
    "held-up-by-atomics-anyway": lambda: built(uses={"integer": 0.004, "occupancy": 0.9}),
    "as-short-as-a-kernel-can-be": lambda: built(ns=2 * US),
    "the-host-never-waits": lambda: built(idle=500 * US),
    "a-librarys": lambda: built(below=("cublasSgemm", 0, None, "/lib/libcublas.so.13")),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(cuprof, name):
    assert not found(cuprof, NEAR_MISSES[name]())


def test_keep_changes_nothing(cuprof):
    trace = built(uses={"memory": 0.45})
    trace.events.sort(key=lambda event: fields_of(event)["time"])
    assert comparable(cuprof, keep(cuprof, trace).path) == comparable(cuprof, trace)


def test_two_findings_about_one_kernel_say_that_they_overlap(cuprof):
    t = Gauged()
    compiled(t, "debug.cubin", "calling")
    for _ in range(4000):
        t.kernel("calling", 250 * US, stack=t.at(50), grid=2)
    first, second = cuprof.process(t.read())["findings"]
    assert "overlap" not in first["advice"]
    assert second["advice"].endswith(f"Do this after {first['rule']}: their savings overlap.")


def test_no_kernel_of_the_build_gets_a_hint(cuprof):
    assert "--level 3" not in cuprof.text(built(names=("calling", "damped"), renamed="calling"))


@pytest.mark.parametrize(("ns", "share"), [(80 * US, 0.5), (40 * US, 0), (20 * US, 0.8)])
def test_no_kernel_gets_faster_than_its_blocks_start(cuprof, ns, share):
    """They take 39 us, so the last is on a GPU that starts them faster."""
    saving = sum(row["saving_ns"] for row in found(cuprof, built(ns=ns)))
    assert saving == pytest.approx(4000 * ns * share, rel=0.03)
