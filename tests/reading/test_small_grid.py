"""small-grid: few blocks that hold the run up, and few blocks that do no harm."""

import pytest
from gauged import Gauged
from synthetic import MS, US
from test_keep import comparable, keep, padded
from tracefile import Api

LINE, MULTIPROCESSORS = 42, 132


def queued(blocks=1, ns=2 * MS, rounds=300, beside=False, others_ns=0, module=None, **fields):
    """The host is far ahead of the GPU."""
    t = Gauged()
    stack = t.at(LINE, below=t.frame("launch", 0, None, module) if module else b"")
    for _ in range(rounds):
        start = t.now
        t.kernel(ns=ns, grid=blocks, stack=stack, lead=10 * MS, **{"name": "total", **fields})
        if beside:
            t.kernel("other", ns, stream=8, time=start + US, stack=t.at(50), lead=10 * MS)
        if others_ns:
            t.kernel("other", others_ns, stack=t.at(50), lead=10 * MS)
    return t.read() if "uses" in fields else t


def with_a_busy_host(waits):
    """The host takes 3 ms for each launch of 2 ms: meanwhile, or after it has waited."""
    t = Gauged()
    for _ in range(100):
        if waits:
            t.call(Api.DEVICE_SYNC, t.at(51), 2 * MS + 3 * US, time=t.now)
        t.kernel("total", 2 * MS, grid=1, stack=t.at(LINE))
        t.now += 3 * MS if waits else MS
    return t


def small_grids(cuprof, trace):
    return [row for row in cuprof.process(trace)["findings"] if row["rule"] == "small-grid"]


@pytest.mark.parametrize("blocks", [1, 16, 60])
def test_the_launch_is_named_and_priced_as_if_every_multiprocessor_had_two_blocks(cuprof, blocks):
    (finding,) = small_grids(cuprof, queued(blocks))
    assert f"total leaves {MULTIPROCESSORS - blocks} of {MULTIPROCESSORS}" in finding["title"]
    assert finding["stack"][0]["line"] == LINE
    gain = 600 * MS * (1 - blocks / (2 * MULTIPROCESSORS))
    assert finding["saving_ns"] == pytest.approx(gain, rel=0.01)


@pytest.mark.parametrize("unit", ["memory", "fp32"])
def test_more_blocks_cannot_pass_the_speed_of_a_unit(cuprof, unit):
    (finding,) = small_grids(cuprof, queued(60, uses={unit: 0.45}))
    assert finding["saving_ns"] == pytest.approx(300 * MS, rel=0.05)


def test_a_host_that_waits_for_it_is_held_up(cuprof):
    (finding,) = small_grids(cuprof, with_a_busy_host(waits=True))
    assert finding["saving_ns"] == pytest.approx(200 * MS, rel=0.05)


def test_one_launch_counts_if_it_is_the_run(cuprof):
    assert small_grids(cuprof, queued(ns=900 * MS, rounds=1))


def test_a_step_saves_nothing_of_another_loop_that_shares_its_line(cuprof):
    t = Gauged()
    for name, ns in ("first", MS), ("second", 3 * MS):
        for _ in range(100):
            t.kernel(name, ns, grid=1, stack=t.at(LINE), lead=10 * MS)
    (finding,) = small_grids(cuprof, t)
    assert finding["saving_ns"] == pytest.approx(400 * MS, rel=0.02)
    assert finding["step_saving_ns"] == pytest.approx(3 * MS, rel=0.02)


NEAR_MISSES = {
    "half-of-the-gpu": lambda: queued(MULTIPROCESSORS // 2),
    "short-kernels": lambda: queued(ns=30 * US, rounds=2000),
    "another-stream-fills-the-gpu": lambda: queued(beside=True),
    "a-small-part-of-the-run": lambda: queued(ns=50 * US, others_ns=2 * MS),
    "a-warm-up": lambda: queued(ns=100 * MS, rounds=1),
    "hidden-behind-the-host": lambda: with_a_busy_host(waits=False),
    "at-the-speed-of-memory": lambda: queued(60, uses={"memory": 0.88}),
    "a-grid-that-a-library-chose": lambda: queued(module="/lib/libcublas.so.13"),
    "communication": lambda: queued(name="ncclDevKernel_AllReduce_Sum_f32_RING_LL"),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_few_blocks_alone_are_no_finding(cuprof, name):
    assert not small_grids(cuprof, NEAR_MISSES[name]())


@pytest.mark.parametrize(("module", "count"), [("/lib/libtorch_cuda.so", 0), (None, 1)])
def test_a_kernel_keeps_its_owner_in_a_cut_that_has_none_of_its_stacks(cuprof, module, count):
    t = Gauged()
    stack = t.at(LINE, below=t.frame("at::native::norm", 0, None, module) if module else b"")
    t.kernel("total", 2 * MS, grid=1, stack=stack)
    for _ in range(300):
        t.kernel("total", 2 * MS, grid=1, likely_stack=stack, lead=MS)
    assert len(cuprof.process(t, "--from=300ms")["findings"]) == count


def test_keep_changes_nothing(cuprof):
    trace = padded(queued(others_ns=MS))
    assert comparable(cuprof, keep(cuprof, trace).path) == comparable(cuprof, trace)
