"""The pool is invisible to the program, keeps its limits, and reuses what it should."""

import pytest
from harness import (
    CUPROF,
    MIB,
    ON_GPU,
    SCENARIOS,
    await_ready,
    device_totals,
    eventually,
    finish,
    notes,
    pick,
    simulation_only,
)

# What each scenario prints on a GPU, in part. This keeps the simulation honest too.
NATIVE = {
    "free_waits": ["device free: 1", "managed free: 2", "pinned free: 3", "context: 5"],
    "reuse_across_streams": ["holds 2020202"],
    "bad_calls": ["cuMemFree(device): CUDA_ERROR_INVALID_VALUE", "cuMemFree(0): CUDA_SUCCESS"],
    "exact_sizes": ["size 70000, range 70000, type 2", "size 0, range 0, type 0, echoed 1"],
    "pitches": ["pitch 1024, aligned 1", "pitch 512, aligned 1"],
    "device_reset": ["cuMemsetD8(block, 0, MIB): CUDA_SUCCESS"],
    "free_memory_returns": ["free memory is back: 1"],
    "stream_capture": ["CAPTURE_UNSUPPORTED", "CAPTURE_INVALIDATED"],
    "advice": ["new blocks with advice: 0"],
    "attachments": ["write-combined 0", "new handle 1, new id 1"],
    "many_threads": ["clobbered blocks: 0"],
}


@pytest.mark.parametrize("scenario", NATIVE)
def test_the_program_sees_what_it_sees_natively(shell, scenario):
    native = shell.native(scenario).stdout
    assert shell.profile(scenario).stdout == native
    assert shell.profile(scenario, "--level", "0", "--pool-fill", "poison").stdout == native
    assert [text for text in NATIVE[scenario] if text not in native] == []


@simulation_only
@pytest.mark.parametrize(("how", "variables"), [("wild", {}), ("injected", {"SIM_FAULT_AT": 1})])
def test_a_kernel_fault_is_not_hidden(shell, how, variables):
    native = shell.native(f"kernel_fault {how}", env=variables).stdout
    assert native.count("CUDA_ERROR_ILLEGAL_ADDRESS") == 3
    assert shell.profile(f"kernel_fault {how}", env=variables).stdout == native
    process = shell.process()
    assert process["gpu_fault"] == "CUDA_ERROR_ILLEGAL_ADDRESS"
    assert notes(process).count("The GPU faulted") == 1
    assert pick(process, "exit_status", "findings") == (0, [])


@simulation_only
def test_idle_blocks_and_padding_never_cause_a_failure(shell):
    small = {"SIM_MEMORY_MIB": 64}
    native = shell.native("out_of_memory", env=small).stdout
    assert (native.count("CUDA_SUCCESS"), native.count("OUT_OF_MEMORY")) == (4, 1)
    assert shell.profile("out_of_memory", "--pool-limit", "100%", env=small).stdout == native
    process = shell.process()
    assert process["memory"]["device"]["failures"] == 1
    assert process["pool"]["device"]["retries"] >= 3
    assert process["findings"][0]["rule"] == "out-of-memory"


@pytest.mark.parametrize(
    ("flags", "device", "pinned"),
    [
        ([], (4, 1), (4, 1)),
        (["--pool", "device"], (4, 1), (0, 0)),
        (["--pool", "pinned,managed"], (0, 0), (4, 1)),
        (["--no-pool"], (0, 0), (0, 0)),
        (["--pool-limit", "0"], (0, 5), (0, 5)),
    ],
)
def test_near_sizes_share_a_block_of_each_pooled_kind(shell, flags, device, pinned):
    process = shell.measure("reuse", *flags)
    assert pick(process["pool"]["device"], "hits", "misses") == device
    assert pick(process["pool"]["pinned"], "hits", "misses") == pinned
    assert device_totals(process) == (5, 5, 20 * MIB - 10_000)


def test_the_limit_evicts_the_oldest_block(shell):
    pool = shell.measure("oldest_first", "--pool-limit", "10M")["pool"]["device"]
    assert pick(pool, "hits", "misses", "evictions") == (2, 3, 1)
    assert pick(pool, "idle_bytes", "peak_idle_bytes") == (10 * MIB, 10 * MIB)


def test_a_long_idle_block_goes_back(shell):
    with shell.start(CUPROF, SCENARIOS, "idle") as program:
        await_ready(program)
        eventually(lambda: shell.process()["pool"]["device"]["evictions"])
        finish(program)
    assert pick(shell.process()["pool"]["device"], "hits", "misses", "evictions") == (0, 2, 1)


@pytest.mark.parametrize(
    ("flags", "word"),
    [([], "0"), (["--pool-fill", "none"], "55555555"), (["--pool-fill", "poison"], "ffffffff")],
)
def test_fill_replaces_stale_bytes_and_is_not_counted(shell, flags, word):
    assert shell.profile("stale_bytes", *flags).stdout == f"{word} {word}\n"
    process = shell.process()
    assert process["copies"]["memset"]["count"] == 2
    assert "--no-pool" not in notes(process)


@pytest.mark.parametrize("kind", ["device", "pitched", "pinned", "managed"])
def test_a_reused_block_reads_as_zero_in_any_stream(shell, kind):
    done = shell.profile(f"counts_from_zero {kind}", env={"SIM_FILL_US": 500})
    assert done.stdout == "0 wrong\n"
    process = shell.process()
    assert process["pool"]["hits"] > 0 and process["copies"]["memset"]["count"] == 0


@pytest.mark.parametrize("way", ["captured", "exported", "ordered"])
def test_a_block_freed_past_the_pool_leaves_no_bytes_for_a_new_one(shell, way):
    scenario, packed = f"new_block_beside_kept_ones {way}", {"SIM_PACKED": 1}
    assert shell.profile(scenario, env=packed).stdout == "0\n"
    assert shell.process()["pool"]["hits"] == 1


@simulation_only
def test_unfilled_that_new_block_does_hold_them(shell):
    scenario, packed = "new_block_beside_kept_ones captured", {"SIM_PACKED": 1}
    assert shell.profile(scenario, "--pool-fill", "none", env=packed).stdout == "1\n"


def test_that_program_does_show_old_bytes(shell):
    assert shell.profile("counts_from_zero", "--pool-fill", "none").stdout != "0 wrong\n"


@simulation_only
def test_an_allocation_does_not_wait_for_a_fill_that_is_stuck(shell):
    process = shell.measure("stale_bytes", "--pool", "device", env={"SIM_FILL_US": 700_000})
    assert pick(process["pool"], "hits", "misses") == (0, 2)


@simulation_only
def test_a_long_loop_gets_only_zeroed_blocks(shell):
    assert shell.profile("hot_loop", env={"SIM_FILL_US": 50}).stdout == ""
    process = shell.process()
    assert process["pool"]["hits"] > 900


@simulation_only
def test_waiting_for_other_threads_kernels_is_not_claimed_as_a_saving(shell):
    pool = shell.measure("frees_beside_kernels")["pool"]
    # The driver takes 80 us for a pair, and a kernel 50 ms: longer than a wait for a processor.
    assert pool["hits"] > 50 and pool["most_saved_ns"] < pool["hits"] * 30_000_000


def test_a_tool_that_checks_memory_gets_the_drivers_own_blocks(shell):
    process = shell.measure("reuse", env={"NV_SANITIZER_INJECTION_PORT_BASE": 49152})
    assert pick(process["pool"], "enabled", "hits", "misses") == (False, 0, 0)
    assert "the pool is off, because compute-sanitizer" in notes(process)


def test_live_blocks_take_the_room_that_they_take_alone(shell):
    assert shell.profile("room_taken").stdout == shell.native("room_taken").stdout


@simulation_only
def test_a_kernels_stack_is_blamed_for_the_room_that_it_takes(shell):
    process = shell.measure("deep_stack")
    (finding,) = process["findings"]
    assert "The driver had reserved 3.9 GiB for" in finding["evidence"]
    assert "local arrays" in finding["advice"]
    assert [row["reserved_bytes"] for row in process["limits"]] == [15 * 1024 * 132 * 2048]


def test_a_failure_after_hits_suggests_running_without_the_pool(shell):
    assert "try --no-pool" in notes(shell.measure("stale_bytes fails", status=3))


def test_blocks_that_a_reset_ends_are_not_freed_by_the_program(shell):
    process = shell.measure("device_reset")
    keys = ("allocations", "frees", "leaked_bytes", "ended_with_context_bytes")
    assert pick(process["memory"]["device"], *keys) == (5, 4, 3 * MIB, 3 * MIB)
    assert pick(process["pool"], "hits", "misses") == (0, 5)


@simulation_only
def test_two_devices_never_trade_blocks(shell):
    assert shell.profile("two_devices").stdout == "010101"
    process = shell.process()
    assert pick(process["pool"], "hits", "misses") == (4, 2)
    keys = ("device", "launches", "peak_bytes", "peer_sent_bytes", "peer_received_bytes")
    assert [pick(device, *keys) for device in process["devices"]] == [
        (0, 0, MIB, MIB, 0),
        (1, 2, MIB, 0, MIB),
    ]


def test_managed_blocks_that_only_the_gpu_uses_are_reused(shell):
    process = shell.measure("managed_loop")
    hits, misses = pick(process["pool"]["managed"], "hits", "misses")
    assert hits > 0 and hits + misses == 50
    assert pick(process["uvm"], "htod_bytes", "dtoh_bytes") == (0, 0)


def test_managed_blocks_that_the_host_writes_are_not_reused(shell):
    process = shell.measure("managed_loop host-first")
    assert process["pool"]["managed"]["hits"] == 0
    assert pick(process["uvm"], "htod_bytes", "dtoh_bytes") == (100 * MIB, 0)
    assert process["pool_uvm"]["dtoh_bytes"] == 0


@pytest.mark.parametrize("variables", [{"CUPROF_LEVEL": 0}, {"SIM_SILENT": 1}], ids=str)
def test_managed_blocks_are_not_reused_without_evidence(shell, variables):
    if ON_GPU and "SIM_SILENT" in variables:
        pytest.skip("needs the simulated driver")
    assert shell.measure("managed_loop", env=variables)["pool"]["managed"]["hits"] == 0
