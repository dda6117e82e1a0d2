"""What a run records: each route, kind of memory and level, and what happens when parts fail."""

from collections import Counter

import pytest
from harness import (
    BUILD,
    CUPROF,
    KIB,
    LIBRARY,
    MIB,
    ON_GPU,
    PROGRAMS,
    SCENARIOS,
    device_totals,
    launches,
    marked_line,
    notes,
    pick,
    reports_in,
    simulation_only,
    site_in,
    user_frame,
    warnings_in,
)

KNOWN_OUTPUT = f"device word 5\nmanaged sum {MIB}\n"
KNOWN_DEVICE = (12, 12, 640 * KIB + 2 * MIB)
KNOWN_LAUNCHES = {"bump": 6, "inspect": 3}
TOTALS = ("allocations", "frees", "failures", "bytes", "peak_bytes", "leaked_bytes")


@pytest.mark.parametrize("route", ["dlsym", "default", "lookup", "old-lookup", "per-thread"])
def test_a_driver_found_at_run_time_is_intercepted(shell, route):
    shell.run(CUPROF, PROGRAMS / "routes", route)
    process = shell.process()
    assert device_totals(process) == (4, 4, 3050)
    assert pick(process["pool"], "hits", "misses") == (2, 1)


def test_a_linked_program_is_reported_exactly(shell):
    run = shell.profile("known")
    process = shell.process()
    assert run.stdout == KNOWN_OUTPUT
    assert reports_in(run.stderr) == 1
    assert pick(process, "complete", "lost_records", "launches_without_record") == (True, 0, 0)
    assert pick(process, "exit_status", "rank", "simulated") == (0, None, not ON_GPU)
    assert device_totals(process) == KNOWN_DEVICE
    assert launches(process) == KNOWN_LAUNCHES

    bump = process["kernels"][0]
    assert pick(bump, "name", "grid", "block") == ("bump", "4", "128")
    assert bump["total_ns"] >= 5 * 1_900_000

    keys = ("count", "bytes", "pageable_bytes", "pinned_bytes")
    assert pick(process["copies"]["htod"], *keys) == (2, MIB + MIB // 4, MIB, MIB // 4)
    assert pick(process["copies"]["dtoh"], *keys) == (1, MIB, 0, MIB)
    assert pick(process["copies"]["dtod"], *keys) == (1, MIB // 2, 0, 0)
    assert pick(process["copies"]["memset"], "count", "bytes") == (1, MIB)

    churn = site_in(process, "churn")
    assert pick(churn, "allocations", "bytes", "peak_bytes") == (10, 640 * KIB, 64 * KIB)
    assert user_frame(churn)["file"].endswith("programs/work.c")
    assert user_frame(churn)["line"] == marked_line("work.c", "churn")

    traffic = site_in(process, "round_trip")["uvm"]
    assert traffic == process["uvm"]
    assert pick(traffic, "htod_bytes", "dtoh_bytes") == (4 * MIB, 4 * MIB)
    assert traffic["cpu_faults"] and traffic["gpu_fault_groups"]
    if not ON_GPU:
        assert pick(traffic, "cpu_faults", "gpu_fault_groups") == (32, 16)


def test_events_name_the_allocation_that_migrated(shell):
    shell.profile("known")
    events = [line.split() for line in shell.events()]
    assert sum("kernel" in words[:2] for words in events) == 9
    assert sum("alloc" in words[:2] for words in events) == 14
    migrations = [words for words in events if "uvm" in words[:2]]
    assert migrations
    assert all("allocation=round_trip," in words for words in migrations)


def test_plain_preload_records_and_reports(shell):
    run = shell.native("known", env={"LD_PRELOAD": LIBRARY})
    process = shell.process()
    assert run.stdout == KNOWN_OUTPUT
    assert reports_in(run.stderr) == 1
    assert pick(process, "complete", "exit_status") == (True, 0)
    assert launches(process) == KNOWN_LAUNCHES


@pytest.mark.parametrize("flags", [[], ["--no-pool"], ["--level", "0"]], ids=" ".join)
def test_every_kind_of_allocation_is_counted(shell, flags):
    process = shell.measure("kinds", *flags)
    memory = process["memory"]
    device_bytes = 1_000_000 + 102_400 + 3000 + 2 * MIB + 500 + 12_345
    assert pick(memory["device"], *TOTALS) == (6, 5, 1, device_bytes, 2 * MIB + 500, 12_345)
    assert pick(memory["managed"], *TOTALS) == (1, 1, 0, 5000, 5000, 0)
    assert pick(memory["pinned"], *TOTALS) == (2, 1, 0, 16_000, 9000, 9000)
    assert {site["call"] for site in process["sites"] if site["allocations"]} == {
        "cudaMalloc",
        "cudaMallocPitch",
        "cudaMallocAsync",
        "cuMemCreate",
        "cudaMallocManaged",
        "cudaMallocHost",
    }


@pytest.mark.parametrize("level", range(4))
def test_each_level_adds_its_part_and_leaves_the_rest_null(shell, level):
    assert shell.profile("known", "--level", level).stdout == KNOWN_OUTPUT
    process = shell.process()
    assert device_totals(process) == KNOWN_DEVICE
    assert (process["uvm"] and process["uvm"]["htod_bytes"]) == (4 * MIB if level >= 1 else None)
    assert (process["kernels"] and launches(process)) == (KNOWN_LAUNCHES if level >= 2 else None)
    assert (process["copies"] is not None) == (level >= 2)
    if level < 3:
        assert process["sampling"] is None
    elif "restricted to administrators" not in notes(process):
        assert process["sampling"]["samples"] > 0


@pytest.mark.parametrize("level", [0, 1])
def test_cupti_is_loaded_only_above_level_zero(shell, level):
    run = shell.profile("rank", "-q", "--level", level, env={"LD_DEBUG": "files"})
    assert ("libcupti" in run.stderr) == (level > 0)


def test_launches_from_many_threads_are_all_counted(shell):
    process = shell.measure("many_launches")
    assert launches(process) == {"inspect": 40_000}
    assert pick(process, "lost_records", "launches_without_record") == (0, 0)


def test_graph_nodes_are_timed_and_their_capture_is_not(shell):
    assert shell.profile("graphs").stdout == "counter 12\n"
    process = shell.process()
    assert launches(process) == {"bump": 12, "inspect": 1}
    assert process["launches_without_record"] == 0


def test_whole_graphs_replace_their_nodes(shell):
    assert shell.profile("graphs", "--graphs", "whole").stdout == "counter 12\n"
    graph, kernel = shell.process()["kernels"]
    assert graph["name"].startswith("[graph ")
    assert graph["launches"] == 3
    assert graph["min_ns"] >= 4 * 900_000
    assert pick(kernel, "name", "launches") == ("inspect", 1)


@simulation_only
def test_refused_whole_graphs_fall_back_to_nodes(shell):
    process = shell.measure("graphs", "--graphs", "whole", env={"SIM_REFUSE": "graphs"})
    assert launches(process) == {"bump": 12, "inspect": 1}
    assert "cannot time whole graphs" in notes(process)


@pytest.mark.parametrize(("use", "removable"), [("read", True), ("changed", False)])
def test_deep_tells_whether_a_repeated_upload_can_go(shell, use, removable):
    scenario = f"wasteful {use}"
    assert shell.profile(scenario, "--deep").stdout == shell.native(scenario).stdout
    process = shell.process()
    (found,) = (each for each in process["findings"] if each["rule"] == "repeated-upload")
    assert pick(found, "count", "bytes", "removable") == (39, 39 * 4 * MIB, removable)
    assert pick(process["copies"]["htod"], "count", "bytes") == (40, 160 * MIB)
    assert pick(process["copies"]["dtoh"], "count", "bytes") == (1, 4)
    assert sum(site["sampled_launches"] for site in process["launch_sites"]) == 40


def test_deep_does_not_blame_a_kernel_for_a_blocks_next_owner(shell):
    process = shell.measure("recycled", "--deep")
    (found,) = (each for each in process["findings"] if each["rule"] == "repeated-upload")
    assert pick(found, "count", "removable") == (19, None)


def test_frequent_stacks_are_kept_apart(shell):
    shell.profile("frequent_stacks")
    weights = Counter()
    for line in shell.run(CUPROF, "export", "--format", "folded").stdout.splitlines():
        stack, _, weight = line.rpartition(" ")
        weights[stack] += int(weight)
    assert sorted(weights.values()) == [1_000_000, 2_000_000, 2_250_000, 4_500_000]


def test_deep_follows_kernel_arguments_to_a_late_free(shell):
    process = shell.measure("late_free", "--deep")
    (found,) = (each for each in process["findings"] if each["rule"] == "late-free")
    assert pick(found, "count", "bytes") == (1, 32 * MIB)


def test_deep_leaves_results_and_counts_alone(shell):
    assert shell.profile("known", "--deep").stdout == KNOWN_OUTPUT
    process = shell.process()
    assert [process["copies"][way]["count"] for way in ("htod", "dtoh", "dtod")] == [2, 1, 1]
    assert pick(process["uvm"], "htod_bytes", "dtoh_bytes") == (4 * MIB, 4 * MIB)


def test_the_tour_shows_its_three_faults(shell):
    run = shell.run(CUPROF, BUILD / "tests/sim/tour")
    found = {each["rule"]: each for each in shell.process()["findings"]}
    assert run.stdout == "checksum 440401920\n"
    assert ("SIMULATED" in run.stderr) == (not ON_GPU)
    assert max(map(len, run.stderr.splitlines())) <= 100
    for rule, function, key, value in [
        ("allocation-in-loop", "solve", "count", 1000),
        ("ping-pong", "relax", "bytes", 320 * MIB),
        ("leak", "build_table", "bytes", 4 * MIB),
    ]:
        assert (user_frame(found[rule])["function"], found[rule][key]) == (function, value)


@pytest.mark.parametrize(
    ("variables", "reason", "is_traced", "has_uvm"),
    [
        ({"CUPROF_CUPTI": "/no/libcupti.so"}, "CUPTI could not be loaded", False, False),
        ({"CUPROF_CUPTI": "libm.so.6"}, "this CUPTI lacks", False, False),
        ({"SIM_CUPTI_VERSION": 990000}, "CUPTI version 990000", False, False),
        ({"SIM_REFUSE": "subscribe"}, "MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED", False, False),
        ({"SIM_REFUSE": "buffers"}, "CUPTI refused", False, False),
        ({"SIM_REFUSE": "kernels"}, "refused to trace kernels", False, True),
        ({"SIM_REFUSE": "uvm"}, "refused unified-memory counters", True, False),
    ],
)
def test_without_cupti_the_rest_is_recorded(shell, variables, reason, is_traced, has_uvm):
    if ON_GPU and "CUPROF_CUPTI" not in variables:
        pytest.skip("needs the simulated driver")
    assert shell.profile("known", env=variables).stdout == KNOWN_OUTPUT
    process = shell.process()
    assert reason in notes(process)
    assert device_totals(process) == KNOWN_DEVICE
    assert launches(process) == {"bump": 6, "inspect": 3}
    assert ("kernels" not in process["estimated"]) == is_traced
    assert (process["uvm"] is not None) == has_uvm


@pytest.mark.parametrize("library", ["/no/libunwind.so.8", "libm.so.6"])
def test_without_libunwind_sites_keep_their_lines(shell, library):
    process = shell.measure("known", "--libunwind", library)
    assert "libunwind is not in use" in notes(process)
    assert user_frame(site_in(process, "churn"))["line"] == marked_line("work.c", "churn")


@simulation_only
def test_dropped_records_are_counted_and_marked(shell):
    process = shell.measure("many_launches", env={"SIM_DROP_EVERY": 10})
    assert launches(process) == {"inspect": 36_000}
    assert process["lost_records"] == 4000
    assert "kernels" in process["incomplete"]
    assert "memory" not in process["incomplete"]


@simulation_only
def test_silence_from_cupti_is_reported(shell):
    process = shell.measure("known", env={"SIM_SILENT": 1})
    assert "CUPTI gave no record for any of 9 launches" in notes(process)
    assert process["kernels"] is None
    assert process["time"]["gpu_busy_ns"] is None


@simulation_only
def test_a_driver_that_does_not_start_is_named(shell):
    run = shell.profile("known", env={"SIM_DEVICES": 0}, status=99)
    assert "FAILED with 100: cuInit(0)" in run.stderr
    assert "CUDA_ERROR_NO_DEVICE" in notes(shell.process())


def test_a_process_without_cuda_is_left_alone(shell):
    native = shell.run(PROGRAMS / "plain").stdout.splitlines()
    for run in (
        shell.run(CUPROF, PROGRAMS / "plain"),
        shell.run(PROGRAMS / "plain", env={"LD_PRELOAD": LIBRARY}),
    ):
        assert sorted(run.stdout.splitlines()) == sorted([*native, f"library {LIBRARY}"])
        assert run.stderr == ""
    assert "threads 1" in native and "finds CUDA 0" in native
    assert list(shell.folder.iterdir()) == []


def test_an_unwritable_folder_costs_a_preloaded_program_one_warning(shell):
    run = shell.run(SCENARIOS, "known", env={"LD_PRELOAD": LIBRARY, "CUPROF_OUTPUT": "/proc/no"})
    assert run.stdout == KNOWN_OUTPUT
    assert len(warnings_in(run.stderr)) == len(run.stderr.splitlines()) == 1
