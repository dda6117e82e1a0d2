"""cuprof's own cost is told as such, and is no part of what a fix would save."""

import re

import pytest
from pytest import approx
from sampled import SampledTrace
from synthetic import MS, US
from tracefile import Api, Direction, Measured, Span

LAZY = 1 << 3


def spent(process, kind):
    return sum(row["total_ns"] for row in process["time_spent"] if row["kind"] == kind)


@pytest.mark.parametrize("is_sampled", [True, False])
def test_starting_the_pc_sampler_is_not_launching(cuprof, is_sampled):
    t = SampledTrace()
    t.header.measured |= Measured.SAMPLES if is_sampled else 0
    t.timed("launch_cost", 330 * MS, thread=t.thread)
    t.kernel(ns=MS, lead=330 * MS)
    process = cuprof.process(t)
    assert spent(process, "cuprof" if is_sampled else "launching") == approx(330 * MS, rel=0.01)
    assert process["time"]["cuprof_ns"] == 330 * MS * is_sampled


def test_a_launch_behind_a_full_queue_is_not_the_pc_sampler(cuprof):
    t = SampledTrace()
    t.header.measured |= Measured.SAMPLES
    t.event("launch_cost", time=t.now + MS, duration=50 * MS, thread=t.thread)
    t.kernel(ns=60 * MS)
    assert cuprof.process(t)["time"]["cuprof_ns"] == 0


@pytest.mark.parametrize(
    ("way", "traced", "native"), [(Direction.HTOD, 7800, 6300), (Direction.DTOH, 16000, 11500)]
)
def test_small_copies_save_what_they_take_untraced(cuprof, way, traced, native):
    """The times of a copy are an H200's."""
    t = SampledTrace()
    for _ in range(5000):
        t.gpu_copy(way, 64, t.at(42), 800, time=t.now + 4 * US, lead=4 * US)
        t.call(Api.MEMCPY, t.at(42), traced - 100, bytes=64)
        t.now += 100
    (found,) = cuprof.process(t)["findings"]
    assert (found["rule"], found["saving_ns"]) == ("small-copies", approx(5000 * native, rel=0.06))


def generating(tensors, set_up_ns):
    """Each launch takes 20 us of the host's time, of which tracing is 1.6."""
    t = SampledTrace()
    t.host(set_up_ns, t.at(7))
    for _ in range(10_000):
        t.kernel(ns=2 * US, lead=US)
        for size in (512, 0) * tensors:
            t.event("tensor", address=1 << 40, bytes=size, stack=t.at(42))
        t.now += 18 * US
    return t


@pytest.mark.parametrize("set_up_ns", [0, 5000 * MS])
@pytest.mark.parametrize(("tensors", "percent"), [(0, 9), (2, 22)])
def test_the_slowdown_is_the_loop_s_and_counts_tensors(cuprof, set_up_ns, tensors, percent):
    notes = " ".join(cuprof.process(generating(tensors, set_up_ns))["notes"])
    assert re.findall(r"by roughly (\d+)% in its steps", notes) == [str(percent)]


def test_a_module_loaded_before_each_launch_costs_all_its_parts(cuprof):
    t = SampledTrace()
    for _ in range(1000):
        t.timed("span", 10 * US, kind=Span.LOAD, stack=t.at(31))
        t.timed("span", 30 * US, kind=Span.LOAD, flags=LAZY, stack=t.at(33))
        t.kernel(ns=5 * US, stack=t.at(33), time=t.now)
        t.call(Api.DEVICE_SYNC, t.at(34), 6 * US)
        t.call(Api.UNLOAD, t.at(35), 4 * US, name=t.string("cuModuleUnload"))
    (found,) = cuprof.process(t)["findings"]
    assert found["evidence"] == "cuModuleLoad in step, solver.cu:31"
    assert found["saving_ns"] == approx(44 * MS, rel=0.03)
