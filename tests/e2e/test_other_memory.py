"""Memory that no cudaMalloc made: arrays, graphs' nodes, streams' pools, and limits."""

import pytest
from harness import (
    KIB,
    MIB,
    device_totals,
    marked_line,
    pick,
    simulation_only,
    user_frame,
)

# Of an H100, which the simulated GPU copies.
RESIDENT_THREADS = 132 * 2048


def line(mark):
    return marked_line("other_memory.c", mark)


def test_arrays_count_by_their_elements(shell):
    assert shell.profile("arrays").stdout == shell.native("arrays").stdout
    process = shell.process()
    sizes = [4 * MIB, MIB, 21_845 * 4, 3 * 5120 * 4]
    assert [site["bytes"] for site in process["sites"]] == sizes
    assert {site["call"] for site in process["sites"]} == {"cudaMallocArray"}
    device = process["memory"]["device"]
    assert pick(device, "frees", "peak_bytes", "leaked_bytes") == (3, sum(sizes), MIB)


@pytest.mark.parametrize("flags", [[], ["--level", "0"], ["--deep"]])
def test_a_captured_allocation_counts_at_each_launch(shell, flags):
    process = shell.measure("captured_memory", *flags)
    assert device_totals(process) == (60, 60, 30 * 24 * MIB)
    assert process["memory"]["device"]["peak_bytes"] == 16 * MIB
    assert [user_frame(site)["line"] for site in process["sites"]] == [line("scratch")]
    assert process["ledger"][0]["stream_pool_bytes"] >= 16 * MIB
    assert not {"allocation-in-loop", "leak"} & {row["rule"] for row in process["findings"]}


def test_a_graph_that_is_never_launched_allocates_nothing(shell):
    assert device_totals(shell.measure("captured_memory unlaunched")) == (0, 0, 0)


def test_a_block_that_outlives_its_graph_ends_at_the_next_launch_or_its_free(shell):
    process = shell.measure("memory_nodes")
    assert device_totals(process) == (6, 6, 3 * 8 * MIB)
    assert pick(process["memory"]["device"], "peak_bytes", "leaked_bytes") == (8 * MIB, 0)


def test_a_pool_on_the_host_gives_pinned_memory(shell):
    memory = shell.measure("pools_of_host_and_gpu")["memory"]
    assert (memory["device"]["bytes"], memory["pinned"]["bytes"]) == (2 * MIB, 4 * MIB)


@simulation_only
def test_stream_ordered_memory_is_on_its_streams_or_pools_gpu(shell):
    devices = shell.measure("memory_on_another_gpu")["devices"]
    assert [device["peak_bytes"] for device in devices] == [0, 7 * MIB]


@simulation_only
def test_mig_instances_of_one_gpu_have_their_own_names(shell):
    first, second = shell.measure("arrays", env={"SIM_MIG": 1})["devices"]
    assert first["uuid"] != second["uuid"]


def reservations(process):
    return {
        row["limit"]: (row["value_bytes"], row["reserved_bytes"], user_frame(row)["line"])
        for row in process["limits"]
    }


@simulation_only
def test_limits_have_their_entry_in_the_ledger(shell):
    process = shell.measure("limits heap")
    stack = 4 * KIB * RESIDENT_THREADS
    assert reservations(process) == {
        "stack": (5 * KIB, stack, line("stack")),
        "heap": (512 * MIB, 512 * MIB, line("heap")),
    }
    (ledger,) = process["ledger"]
    assert ledger["limit_bytes"] == stack + 512 * MIB and ledger["remainder_bytes"] <= MIB


def test_a_heap_that_no_kernel_needs_is_not_reserved(shell):
    assert list(reservations(shell.measure("limits"))) == ["stack"]
