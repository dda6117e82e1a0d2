"""Memory that is still held though no live allocation shows it."""

from synthetic import KIB, MIB, MS, Trace
from test_keep import keep

GIB = 1024 * MIB


def blocking_free(second_at, reuses=False):
    """One thread's free blocks from 10 to 110 ms, and another thread allocates."""
    t = Trace()
    first = t.alloc(100 * MIB, t.at(10))
    t.free(first, ns=100 * MS, time=10 * MS)
    t.now = second_at
    for _ in range(400):
        t.kernel(ns=1000)
    t.alloc(60 * MIB, t.at(20), thread=2, **({"address": first} if reuses else {}))
    t.now = 200 * MS
    return t


def peak(process):
    return process["memory"]["device"]["peak_bytes"] // MIB


def test_a_block_is_live_until_its_free_returns(cuprof):
    process = cuprof.process(blocking_free(50 * MS))
    assert peak(process) == 160
    assert [row["bytes"] // MIB for row in process["peak"]] == [100, 60]
    assert process["memory"]["device"]["leaked_bytes"] == 60 * MIB
    assert peak(cuprof.process(blocking_free(111 * MS))) == 100


def test_a_block_whose_address_is_reused_is_gone(cuprof):
    assert peak(cuprof.process(blocking_free(50 * MS, reuses=True))) == 100


def test_a_free_that_blocks_across_a_digest(cuprof):
    assert peak(cuprof.process(keep(cuprof, blocking_free(50 * MS)).path)) == 160


def test_the_kernel_whose_stack_took_the_room_is_named(cuprof):
    t = Trace()
    t.kernel("small", local_bytes=2 * KIB)
    t.kernel("search", local_bytes=200 * KIB, stack=t.at(30))
    t.event("limit", value=200 * KIB, former=KIB, context=1, is_automatic=1)
    t.event("alloc_failed", bytes=60 * GIB, stack=t.at(40), error=2, free=20 * GIB, total=80 * GIB)
    (finding,) = cuprof.process(t)["findings"]
    cause = (
        "51 GiB for the stack of kernel search, 200 KiB a thread, launched in step, solver.cu:30"
    )
    assert cause in finding["evidence"] and "other processes" not in finding["advice"]
