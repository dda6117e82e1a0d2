"""The report's figures, on traces whose right answers are known."""

import random

import pytest
import scenarios
from synthetic import KIB, MIB, MS, US, S, Trace
from tracefile import Api, Block, Direction, Ending, Measured, Memory, Note, Option, Span, Uvm


def by_line(process: dict) -> dict:
    return {site["stack"][0]["line"]: site for site in process["sites"]}


def pick(row: dict, keys: str) -> list:
    return [row[key] for key in keys.split()]


def test_memory_totals_count_the_bytes_asked_for(cuprof):
    t = Trace()
    first = t.alloc(1000, t.at(1), padding=24, flags=Block.POOLED)
    t.alloc(300, t.at(2))
    t.free(first, flags=Block.KEPT)
    t.free(t.alloc(990, t.at(1), address=first, padding=34, flags=Block.POOLED | Block.HIT))
    t.timed("alloc_failed", US, bytes=1 << 50, stack=t.at(3), api=Api.MALLOC, error=2)
    t.alloc(77, t.at(4), Memory.PINNED)
    process = cuprof.process(t)
    keys = "allocations frees failures bytes peak_bytes leaked_bytes"
    assert pick(process["memory"]["device"], keys) == [3, 2, 1, 2290, 1300, 300]
    assert pick(process["memory"]["pinned"], keys) == [1, 0, 0, 77, 77, 77]
    assert pick(by_line(process)[1], keys) == [2, 2, 0, 1990, 1000, 0]
    assert pick(process["pool"], "hits misses") == [1, 1]
    assert pick(process, "program pid rank complete simulated") == [
        *("./solver", 4121, None, True, True)
    ]


def test_blocks_that_end_with_their_context_were_not_freed(cuprof):
    t = Trace()
    t.alloc(5, t.at(1), context=1)
    t.event("context_end", context=1)
    t.free(t.alloc(7, t.at(2), context=2))
    assert pick(cuprof.process(t)["memory"]["device"], "frees leaked_bytes peak_bytes") == [1, 5, 7]


def test_a_site_is_the_first_frame_of_the_users_own(cuprof):
    t = Trace()
    runtime = t.frame("cudaMalloc", 0, None, "/cuda/lib/libcudart.so.13")
    thrust = t.frame("thrust::sort<int*>", 9, "/cuda/include/thrust/sort.h")
    t.alloc(1, t.at(162, below=runtime + thrust))
    (site,) = cuprof.process(t)["sites"]
    assert site["site"] == "step, solver.cu:162 (through thrust::sort)"


def test_busy_time_is_a_union(cuprof):
    t = Trace()
    for stream, (start, end) in enumerate([(10, 20), (15, 30), (16, 17), (30, 31), (50, 60)]):
        t.kernel(ns=(end - start) * MS, time=start * MS, stream=stream)
    t.gpu_copy(Direction.HTOD, MIB, 0, 7 * MS, time=58 * MS)
    t.now = 100 * MS
    process = cuprof.process(t)
    assert pick(process["time"], "gpu_busy_ns gpu_idle_ns") == [36 * MS, 64 * MS]
    assert pick(process["kernels"][0], "launches total_ns") == [5, 37 * MS]


def test_waiting_is_a_union_over_threads(cuprof):
    t = Trace()
    t.call(Api.DEVICE_SYNC, t.at(1), 10 * MS, time=5 * MS, thread=2)
    t.call(Api.STREAM_SYNC, t.at(2), 9 * MS)
    t.now = 20 * MS
    assert cuprof.process(t)["time"]["host_waiting_ns"] == 14 * MS


def test_each_moment_of_start_up_is_counted_once(cuprof):
    time = cuprof.process(scenarios.slow_start())["time"]
    keys = "before_cuda_ns driver_ns context_ns load_ns jit_ns startup_ns"
    assert pick(time, keys) == [ms * MS for ms in (1, 200, 150, 100, 800, 1251)]


def test_a_line_with_two_kinds_of_wait_names_neither(cuprof):
    t = Trace()
    for line, api in (1, Api.MEMCPY), (1, Api.STREAM_SYNC), (2, Api.STREAM_SYNC):
        t.call(api, t.at(line), MS)
    waits = [pick(row, "call count") for row in cuprof.process(t)["waits"]]
    assert waits == [["several", 2], ["cudaStreamSynchronize", 1]]


def test_a_named_block_takes_its_time_and_its_hit_along(cuprof):
    t = Trace()
    for ns, flags in (70 * US, Block.POOLED), (0, Block.POOLED | Block.HIT):
        t.event("name", address=t.alloc(512, t.at(1), ns=ns, flags=flags), name=t.string("u"))
    (site,) = cuprof.process(t)["sites"]
    assert pick(site, "name allocations allocator_ns pool_hits") == ["u", 2, 70 * US, 1]


def test_a_hit_that_the_pool_never_made_is_none(cuprof):
    t = Trace()
    t.free(t.alloc(512, t.at(1), flags=Block.HIT))
    assert cuprof.process(t)["sites"][0]["pool_hits"] == 0


def test_cuptis_set_up_is_not_the_allocators_time(cuprof):
    t = Trace()
    t.timed("span", 20 * MS, kind=Span.OWN, time=t.now + 100 * US)
    t.alloc(4096, t.at(1), Memory.MANAGED, ns=21 * MS)
    assert cuprof.process(t)["sites"][0]["allocator_ns"] == MS


def test_a_range_includes_the_ranges_inside_it(cuprof):
    ranges = {row["path"]: row for row in cuprof.process(scenarios.everything())["ranges"]}
    assert pick(ranges["relax > solve"], "count launches copies") == [4, 12, 0]
    assert pick(ranges["relax"], "count launches copies") == [4, 12, 12]


def test_the_order_of_the_file_does_not_matter(cuprof):
    t = Trace()
    block = t.alloc(MIB, t.at(1), Memory.MANAGED)
    for _ in range(500):
        t.kernel()
        t.migrate(Uvm.HTOD, block, 64 * KIB)
        t.call(Api.STREAM_SYNC, t.at(2), 9 * US)
        t.free(t.alloc(KIB, t.at(3), address=0x1000), time=t.now + 1)
        t.now += 20 * US
    in_order = cuprof.process(t)
    random.Random(1).shuffle(t.events)
    assert {**cuprof.process(t), "trace": in_order["trace"]} == in_order


def test_a_record_that_comes_very_late_still_takes_its_place(cuprof):
    t = Trace()
    block = t.alloc(MIB, t.at(1), Memory.MANAGED)
    t.migrate(Uvm.HTOD, block, MIB)
    late = t.events.pop()
    t.free(block)
    t.alloc(MIB, t.at(2), Memory.MANAGED, address=block)
    t.event("use", address=1)
    t.events += t.events[-1:] * 300_000 + [late]
    sites = by_line(cuprof.process(t))
    assert [sites[line]["uvm"]["htod_bytes"] for line in (1, 2)] == [MIB, 0]


def test_migrations_join_blocks_by_address_and_time(cuprof):
    t = Trace()
    first = t.alloc(2 * MIB, t.at(1), Memory.MANAGED)
    t.alloc(2 * MIB, t.at(2), Memory.MANAGED, address=first + 2 * MIB)
    t.migrate(Uvm.HTOD, first + MIB, 2 * MIB)
    t.timed("uvm", US, kind=Uvm.GPU_FAULT, address=first, value=5)
    late = [t.events.pop(), t.events.pop()]
    t.free(first)
    t.alloc(2 * MIB, t.at(3), Memory.MANAGED, address=first)
    t.fault_to_host(first, 64 * KIB, t.at(4))
    t.migrate(Uvm.HTOD, 0x1000, 4 * KIB)
    t.events += late
    process = cuprof.process(t)
    keys = "htod_bytes dtoh_bytes cpu_faults gpu_fault_groups"
    assert {line: pick(site["uvm"], keys) for line, site in by_line(process).items()} == {
        1: [MIB, 0, 0, 5],
        2: [MIB, 0, 0, 0],
        3: [0, 64 * KIB, 1, 0],
    }
    assert pick(process["uvm"], keys) == [2 * MIB + 4 * KIB, 64 * KIB, 1, 5]


def test_traffic_that_the_pool_caused_is_kept_apart(cuprof):
    t = Trace()
    pooled = {"memory": Memory.MANAGED, "padding": 64 * KIB}
    block = t.alloc(960 * KIB, t.at(1), flags=Block.POOLED, **pooled)
    t.migrate(Uvm.HTOD, block, MIB)  # padding and all
    t.free(block, flags=Block.KEPT)
    t.now += US
    t.migrate(Uvm.DTOH, block, 8 * KIB)  # while idle
    t.alloc(960 * KIB, t.at(2), address=block, flags=Block.POOLED | Block.HIT, **pooled)
    t.migrate(Uvm.DTOH, block, 128 * KIB)  # the last owner's pages
    process = cuprof.process(t)
    assert pick(process["uvm"], "htod_bytes dtoh_bytes") == [960 * KIB, 0]
    assert pick(process["pool_uvm"], "htod_bytes dtoh_bytes") == [64 * KIB, 136 * KIB]
    assert by_line(process)[2]["uvm"]["dtoh_bytes"] == 0


def test_what_was_not_measured_is_null(cuprof):
    t = Trace(level=0, measured=Measured.STACKS)
    t.alloc(MIB, t.at(1), Memory.MANAGED)
    process = cuprof.process(t)
    assert set(pick(process, "kernels copies uvm waits sampling stalls")) == {None}
    assert set(pick(process["time"], "gpu_busy_ns gpu_idle_ns host_waiting_ns")) == {None}
    assert process["sites"][0]["uvm"] is None


def test_what_was_measured_and_did_not_happen_is_zero(cuprof):
    process = cuprof.process(Trace())
    assert process["kernels"] == []
    assert process["copies"]["htod"]["count"] == process["uvm"]["cpu_faults"] == 0


def test_silence_from_cupti_is_not_an_idle_gpu(cuprof):
    t = Trace(launches=500)
    assert cuprof.process(t)["kernels"] is None
    assert "no record for any of 500 launches" in cuprof.text(t)


def three_phases(**header) -> Trace:
    t = Trace(**header)
    for second, name in enumerate(["load", "solve", "save"]):
        t.now = second * S + MS
        with t.range(name):
            t.free(t.alloc(10**second, t.at(second)))
            t.kernel(name, time=t.now + 2 * S, lead=2 * S)
    t.now = 5 * S
    return t


@pytest.mark.parametrize(
    "cut, kernels, size",
    [
        ("--from=1s", ["load", "save", "solve"], 110),
        ("--to=1000ms", [], 1),
        ("--from=2 --to=3", ["load"], 100),
        ("--range=solve", ["solve"], 10),
        ("--range=absent", [], 0),
    ],
)
def test_a_cut_takes_work_by_when_it_ran_and_a_range_by_its_launch(cuprof, cut, kernels, size):
    process = cuprof.process(three_phases(), *cut.split())
    assert sorted(kernel["name"] for kernel in process["kernels"]) == kernels
    assert (process["memory"]["device"]["bytes"], process["windowed"]) == (size, True)


def test_blocks_from_before_the_window_count_in_the_peak_but_are_no_leak(cuprof):
    t = Trace()
    t.header.options |= Option.STARTS_PAUSED
    t.alloc(100, t.at(1), flags=Block.OUTSIDE)
    t.event("window", is_open=1)
    t.free(t.alloc(5, t.at(2)))
    t.event("window", is_open=0)
    t.alloc(1000, t.at(3), flags=Block.OUTSIDE)
    process = cuprof.process(t)
    assert pick(process["memory"]["device"], "bytes peak_bytes leaked_bytes") == [5, 105, 0]
    assert process["time"]["wall_ns"] == 20 * US


@pytest.mark.parametrize(
    "lost, marked, clean",
    [
        ([7, 0, 0, 0], "sites", "kernels"),
        ([0, 7, 0, 0], "kernels", "sites"),
        ([0, 0, 7, 0], "unified", "kernels"),
        ([0, 0, 0, 7], "waits", "unified"),
    ],
)
def test_lost_records_mark_the_figures_that_they_affect(cuprof, lost, marked, clean):
    path = cuprof.save(scenarios.everything(lost=lost))
    process = cuprof.process(path)
    assert process["lost_records"] == 7
    assert marked in process["incomplete"] and clean not in process["incomplete"]
    assert "7 records were lost" in cuprof.text(path)
    assert "lost" in cuprof.run("report", "-fcsv", "--section", marked, path).stderr


def test_a_killed_run_is_partial_and_names_the_running_kernel(cuprof):
    t = scenarios.leak(finished=0, ending=Ending.SIGNAL, ending_code=9, launches=2)
    t.header.unfinished_name = t.string("_Z4spinv")
    assert pick(cuprof.process(t), "complete signal launches_without_record") == [False, 9, 2]
    text = cuprof.text(t)
    assert "killed by SIGKILL" in text and "Partial" in text and "Kernel spin" in text


def test_stepping_aside_says_from_when_gpu_activity_is_missing(cuprof):
    t = scenarios.leak()
    t.timed("span", MS, kind=Span.OWN)
    t.event("note", time=2 * S, kind=Note.STEPPED_ASIDE, text=t.string("another tool started"))
    assert "missing from 2.00 s on: another tool started" in cuprof.text(t)


def test_a_failure_after_pool_hits_suggests_what_to_try(cuprof):
    def text(**header):
        t = Trace(**header)
        t.alloc(MIB, t.at(10), flags=Block.POOLED | Block.HIT)
        return cuprof.text(t)

    assert "try --no-pool" in text(ending_code=3) and "try --no-pool" not in text()
    ran_out_of_memory = scenarios.everything(ending_code=3)
    assert "try --no-pool" not in cuprof.text(ran_out_of_memory)
