"""Lines in the user's own helpers and containers, which many callers share."""

import pytest
from sampled import SampledTrace
from synthetic import KIB, MIB, MS, US, Trace
from tracefile import Api, Direction, Host


def stack(t, *frames):
    """Each frame is (function, line), with a file if it is not the usual one. Innermost first."""
    return t.define("stack", b"".join(t.frame(*frame) for frame in frames))


def through_helper(t, caller, outer=9):
    return stack(t, ("helper", 5), ("solve", caller), ("main", outer))


def lines_of(row):
    return [frame["line"] for frame in row["stack"] if frame["user"]]


def wait(t, place):
    t.kernel(ns=50 * US, time=t.now)
    t.call(Api.DEVICE_SYNC, place, 52 * US)
    t.now += 40 * US


def small_copy(t, place):
    t.copy(Direction.HTOD, 64, place, 2 * US)
    t.now += 20 * US


def pageable_copy(t, place):
    t.copy(Direction.DTOH, 4 * MIB, place, MS, Host.PAGEABLE)


def costly_call(t, place):
    t.call(Api.GRAPH_BUILD, place, MS, name=t.string("cuGraphInstantiate"))
    t.kernel()


@pytest.mark.parametrize(
    ("rule", "act", "section"),
    [
        ("host-wait", wait, "waits"),
        ("small-copies", small_copy, "copy_sites"),
        ("pageable-copy", pageable_copy, "copy_sites"),
        ("costly-call", costly_call, "time_spent"),
    ],
)
def test_a_finding_shows_the_heaviest_caller(cuprof, rule, act, section):
    """The first caller also has the heaviest single stack: the other's are spread over many."""
    t = SampledTrace()
    for _ in range(100):
        act(t, through_helper(t, 20))
    for step in range(900):
        act(t, through_helper(t, 30, outer=100 + step % 30))
    process = cuprof.process(t)
    (found,) = (each for each in process["findings"] if each["rule"] == rule)
    assert lines_of(found)[:2] == [5, 30]
    assert "90% of it from solve, solver.cu:30" in found["evidence"]
    assert lines_of(process[section][0])[:2] == [5, 30]


HEADER = "/src/vec.h"
THRUST = ("thrust::device_vector<int>::resize", 1, "/cuda/include/thrust/device_vector.h")
CONTAINERS = {
    "class": [("Vec<int>::allocate", 3), ("Vec<int>::reserve", 4), ("Vec<int>::resize", 5)],
    "nested": [("checked", 2), ("Vec::grow", 3), ("Vec::Vec", 4), ("app::Matrix::Matrix", 5)],
    "plain C": [("vec_alloc", 3, HEADER), ("vec_grow", 4, HEADER), ("vec_push", 5, HEADER)],
    "around Thrust": [THRUST, ("Field::resize", 3)],
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_sites_in_a_container_are_those_of_the_lines_that_use_it(cuprof, kind):
    t = SampledTrace()
    for line in 31, 32, 33, 31:
        t.alloc(line * KIB, stack(t, *CONTAINERS[kind], ("solve", line), ("main", 9)))
    sites = {row["site"].split(", from ")[1]: row["bytes"] for row in cuprof.process(t)["sites"]}
    assert sites == {f"solve, solver.cu:{n}": n * KIB * (1 + (n == 31)) for n in (31, 32, 33)}


def test_two_ways_into_a_container_do_not_hide_its_users(cuprof):
    t = SampledTrace()
    for member, line in (("Vec::resize", 4), 31), (("Vec::Vec", 5), 32), (("Vec::Vec", 5), 33):
        t.alloc(KIB, stack(t, ("Vec::allocate", 3), member, ("main", line)))
    sites = [row["site"].split(", from ")[1] for row in cuprof.process(t)["sites"]]
    assert sorted(sites) == [f"main, solver.cu:{line}" for line in (31, 32, 33)]


def test_a_member_that_calls_a_helper_of_its_class_keeps_its_own_lines(cuprof):
    t = SampledTrace()
    for line in 31, 32:
        t.alloc(KIB, stack(t, ("Solver::allocate", 3), ("Solver::set_up", line), ("main", 9)))
    sites = [row["site"].split(", from ")[1] for row in cuprof.process(t)["sites"]]
    assert sorted(sites) == [f"Solver::set_up, solver.cu:{line}" for line in (31, 32)]


@pytest.mark.parametrize(
    ("direction", "remedy"), [(Direction.HTOD, "DataLoader"), (Direction.DTOH, "copy_()")]
)
def test_pytorchs_remedy_for_pageable_memory_fits_the_direction(cuprof, direction, remedy):
    t = Trace()
    place = t.at(7, below=t.frame("copy", 0, None, "/site-packages/torch/lib/libtorch_cuda.so"))
    for _ in range(50):
        t.copy(direction, 64 * MIB, place, 8 * MS, Host.PAGEABLE)
        t.kernel(ns=MS)
    (finding,) = cuprof.process(t)["findings"]
    assert finding["rule"] == "pageable-copy" and remedy in finding["advice"]
