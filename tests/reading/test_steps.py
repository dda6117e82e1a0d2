"""Steps are those of the loop that does the GPU's work, and not of one in the set-up."""

import pytest
from sampled import SampledTrace
from synthetic import MS, US


def steps_of(cuprof, trace):
    steps = cuprof.process(trace)["steps"]
    return steps and (steps["count"], steps["median_ns"])


def burst(t, count):
    for _ in range(count):
        t.kernel("fill", 10 * US)


@pytest.mark.parametrize("fills", [24, 28, 5000])
def test_a_burst_in_the_set_up_is_not_the_loop(cuprof, fills):
    t = SampledTrace()
    burst(t, fills)
    for _ in range(28):
        t.kernel("forward", 30 * MS)
        t.kernel("backward", 40 * MS)
    assert steps_of(cuprof, t) == (28, 70 * MS)
    assert "28 of 70 ms each (median)" in cuprof.text(t)


def test_nor_is_it_if_the_loop_uses_the_same_kernel(cuprof):
    t = SampledTrace()
    burst(t, 5000)
    for _ in range(28):
        burst(t, 1)
        t.kernel("forward", 70 * MS)
    assert steps_of(cuprof, t) == (28, 70 * MS + 10 * US)


def test_nor_is_a_range_around_it(cuprof):
    t = SampledTrace()
    for _ in range(100):
        with t.range("layer"):
            burst(t, 5)
    for _ in range(28):
        t.kernel("forward", 70 * MS)
    assert steps_of(cuprof, t) == (28, 70 * MS)


def test_a_run_whose_work_is_in_no_loop_has_no_steps(cuprof):
    t = SampledTrace()
    burst(t, 500)
    t.kernel("solve", 900 * MS)
    assert not steps_of(cuprof, t)


def test_a_long_loop_of_short_kernels_outweighs_one_long_kernel(cuprof):
    t = SampledTrace()
    t.kernel("prefill", 100 * MS)
    for _ in range(100):
        t.kernel("decode", 100 * US)
        t.now += 9900 * US
    assert steps_of(cuprof, t) == (100, 10 * MS)
