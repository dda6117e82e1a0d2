"""The first screen divides the GPU's time by verdict, and only sound time gets a clean bill."""

import pytest
from gauged import Gauged
from page_text import Page
from sampled import SampledTrace
from synthetic import MIB, MS, US
from test_first_screen import part
from tracefile import Api, Direction, Host, Measured

CLEAN_BILL = "Found nothing to fix"
STREAMING, SLUGGISH = {"memory": 0.83}, {"memory": 0.2, "fp64": 0.48}


def loop(*kernels, steps=40, **header) -> Gauged:
    """Each of the kernels is a name, its time and what it keeps busy."""
    t = Gauged(**header)
    for _ in range(steps):
        for name, ns, uses in kernels:
            t.kernel(name, ns, uses=uses, stack=t.at(50))
    return t.read()


def test_a_kernel_near_a_limit_is_to_be_left(cuprof):
    run = cuprof.save(loop(("stencil", 20 * MS, STREAMING)))
    assert part(cuprof, run, "Where a step goes")[1:] == [
        "20 ms 100% GPU, memory at 83% stencil",
        "stencil runs at 83% of the memory's speed: leave it, unless it can move less data.",
    ]
    assert CLEAN_BILL in cuprof.text(run) and "--level 3" not in cuprof.text(run)


def test_a_kernel_below_every_limit_may_have_room(cuprof):
    run = cuprof.save(loop(("bend", 20 * MS, SLUGGISH)))
    for words in cuprof.text(run), Page(cuprof, run).words:
        assert "GPU, below every limit bend" in words and CLEAN_BILL not in words
        assert "bend is below every limit (double units at 48%), so there may be room." in words
        assert "100% of the GPU's time is below every limit. --level 3 names the lines." in words
    assert cuprof.process(run)["findings"] == []


def test_each_verdict_of_a_step_has_a_line(cuprof):
    run = loop(("stencil", 600 * MS, STREAMING), ("bend", 400 * MS, SLUGGISH), steps=8)
    lines = part(cuprof, run, "Where a step goes")
    assert lines[1:3] == [
        "0.60 s 60% GPU, memory at 83% stencil",
        "0.40 s 40% GPU, below every limit bend",
    ]
    assert "40% of the GPU's time is below every limit" in cuprof.text(run)


def test_kernels_that_cannot_be_told_apart_are_judged_together(cuprof):
    text = cuprof.text(loop(("push", 60 * US, STREAMING), ("pull", 40 * US, STREAMING), steps=5000))
    assert "GPU, memory at 83% judged together: push 60%, pull 40%" in text
    assert "push runs at" not in text


def test_a_kernel_of_the_set_up_is_no_part_of_a_step(cuprof):
    t = Gauged()
    t.kernel("initialise", 500 * MS, uses=SLUGGISH)
    for _ in range(40):
        t.kernel("stencil", 50 * MS, uses=STREAMING)
    lines = part(cuprof, t.read(), "Where a step goes")
    assert lines[1].startswith("50 ms 100% GPU, memory at 8")
    assert lines[2] == "Outside the steps, 0.50 s: GPU 0.50 s."


def test_a_little_doubt_does_not_spoil_a_clean_bill(cuprof):
    assert CLEAN_BILL in cuprof.text(
        loop(("stencil", 5 * 10**9, STREAMING), ("bend", 300 * MS, SLUGGISH), steps=6)
    )


def test_time_that_was_not_judged_gets_no_clean_bill(cuprof):
    text = cuprof.text(loop(("stencil", MS, STREAMING)))
    assert "GPU, not judged stencil" in text and CLEAN_BILL not in text
    assert "100% of the GPU's time was not judged (it was over too soon" in text


def test_nor_do_copies(cuprof):
    t = SampledTrace()
    for step in range(40):
        t.kernel("relax", MS, stack=t.at(50))
        t.copy(Direction.HTOD, 100 * MIB, t.at(51), 4 * MS, Host.PINNED, buffer=(step + 1) << 30)
    text = cuprof.text(t)
    assert "4.0 ms 80% ############ GPU, copies most at step, solver.cu:51: htod, 26.2 GB/s" in text
    assert "80% is in copies, which are not judged. --section copy-sites gives" in text


@pytest.mark.parametrize(
    "header, why",
    [
        ({"level": 1, "measured": Measured.UVM}, "was not measured. --level 2 accounts for it"),
        ({"finished": 0}, "only a part of the run was measured"),
    ],
)
def test_nor_does_a_run_that_was_not_measured_whole(cuprof, header, why):
    text = cuprof.text(loop(("stencil", 20 * MS, STREAMING), **header))
    assert why in text and CLEAN_BILL not in text


def test_a_job_is_clean_only_if_every_rank_is(cuprof):
    ranks = [loop(("stencil", (21 - i) * MS, STREAMING), rank=i, ranks=2) for i in range(2)]
    assert CLEAN_BILL in cuprof.text(ranks)
    ranks[1] = loop(("stencil", 20 * MS, SLUGGISH), rank=1, ranks=2)
    assert "No rule fired, but in rank 1, 100% of the GPU's time is below" in cuprof.text(ranks)


def test_in_a_large_job_one_rank_among_its_like_still_counts(cuprof):
    ranks = [loop(("stencil", 20 * MS, STREAMING), rank=i, ranks=20) for i in range(20)]
    assert CLEAN_BILL in cuprof.text(ranks)
    ranks[13] = loop(("stencil", 20 * MS, SLUGGISH), rank=13, ranks=20)
    assert "No rule fired, but in rank 13, 100% of the GPU's time is below" in cuprof.text(ranks)


def test_a_hint_beside_findings_gives_the_command(cuprof):
    t = Gauged()
    for _ in range(40):
        t.kernel("bend", 20 * MS, uses=SLUGGISH, stack=t.at(50))
        t.alloc(64 * MIB, t.at(42))
    text = cuprof.text(t.read())
    assert "[growth]" in text and "so there may be room. --level 3 names the line." in text


def test_a_kernel_that_is_only_fairly_near_a_limit_is_not_to_be_left(cuprof):
    text = cuprof.text(loop(("bend", 20 * MS, {"fp64": 0.6})))
    assert "its nearest limit, so there may be some room" in text and "leave it" not in text


def test_the_use_of_each_unit_is_shown_where_there_may_be_room(cuprof):
    assert "GPU use while busy" in cuprof.text(loop(("bend", 20 * MS, SLUGGISH)))
    assert "GPU use while busy" not in cuprof.text(loop(("stencil", 20 * MS, STREAMING)))


def test_another_loop_must_earn_the_clean_bill_too(cuprof):
    t = Gauged()
    for name, ns, uses in ("bend", 20 * MS, SLUGGISH), ("stencil", 30 * MS, STREAMING):
        for _ in range(40):
            t.kernel(name, ns, uses=uses, stack=t.at(50))
    assert "40% of the GPU's time is below every limit" in cuprof.text(t.read())


def test_a_long_wait_at_one_line_gets_no_clean_bill(cuprof):
    t = Gauged()
    for _ in range(40):
        t.kernel("stencil", 17 * MS, uses=STREAMING, stack=t.at(50))
        t.call(Api.MEMCPY, t.at(51), 3 * MS)
    assert "but the GPU waits for 15% of a step at step, solver.cu:51." in cuprof.text(t.read())


@pytest.mark.parametrize(
    ("ns", "uses", "is_named"),
    [(205 * US, SLUGGISH, True), (300 * US, SLUGGISH, False), (205 * US, STREAMING, False)],
)
def test_a_kernel_that_waits_for_its_blocks_to_start_is_told_so(cuprof, ns, uses, is_named):
    t = Gauged()
    for _ in range(4000):
        t.kernel("tiny", ns, uses=uses, grid=333_333, stack=t.at(50))
    text = cuprof.text(t.read())
    assert ("at which the GPU starts its 333,333 blocks. Launch fewer" in text) == is_named
