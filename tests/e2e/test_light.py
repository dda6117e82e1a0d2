"""--light counts all GPU work from the hooks, and times a sample with events."""

import os
import re
import signal
from collections import Counter

import pytest
from harness import (
    CUPROF,
    SCENARIOS,
    await_ready,
    eventually,
    finish,
    launches,
    marked_line,
    notes,
    pick,
    simulation_only,
)


def kernel(process, name):
    (row,) = (row for row in process["kernels"] if row["name"] == name)
    return row


def counts(process):
    return {
        "kernels": {
            row["name"]: pick(row, "launches", "block", "shapes") for row in process["kernels"]
        },
        "shapes": sorted(pick(row, "kernel", "grid", "launches") for row in process["occupancy"]),
        "copies": {
            way: pick(row, "count", "bytes", "pageable_bytes", "pinned_bytes")
            for way, row in process["copies"].items()
        },
        "ranges": {row["path"]: row["launches"] for row in process["ranges"]},
        "memory": process["memory"]["device"]["bytes"],
        "missing": pick(process, "launches_without_record", "lost_records"),
    }


@pytest.mark.parametrize(
    "scenario",
    [
        *("known", "ranges", "window", "many_launches", "changing_shapes", "reused_handles"),
        pytest.param("two_devices", marks=simulation_only),
    ],
)
def test_counts_equal_cuptis(shell, scenario):
    shell.profile(scenario, "-o", "full")
    shell.profile(scenario, "-o", "light", "--light")
    assert counts(shell.process("light")) == counts(shell.process("full"))


@pytest.mark.parametrize(
    "scenario",
    ["free_waits", "bad_calls", "device_reset", "stream_capture", "detach", "slow_capture"],
)
def test_the_program_sees_what_it_sees_natively(shell, scenario):
    assert shell.profile(scenario, "--light").stdout == shell.native(scenario).stdout


def test_long_kernels_are_all_timed_and_short_ones_sampled(shell):
    process = shell.measure("long_among_short", "--light")
    long, short = kernel(process, "bump"), kernel(process, "inspect")
    assert (long["launches"], short["launches"]) == (10, 20000)
    assert long["timed_launches"] >= 8, "a timing is given up only if the host was held up"
    assert long["total_ns"] > 0.27e9
    assert 0 < short["timed_launches"] < 10000
    assert short["error_ns"] >= 20000 * 1000


@simulation_only
def test_cupti_is_not_asked_for_kernels(shell):
    process = shell.measure("known", env={"CUPROF_LIGHT": 1, "SIM_REFUSE": "kernels"})
    assert "refused" not in notes(process)
    assert launches(process) == {"bump": 6, "inspect": 3}


def test_a_repeated_launch_follows_its_stream_and_context(shell):
    shell.profile("reused_handles", "--light")
    events = shell.run(CUPROF, "events").stdout
    queues = Counter(re.findall(r" kernel .* (context=\d+ stream=\d+)", events))
    assert list(queues.values()) == [3000] * 4


@simulation_only
@pytest.mark.parametrize("devices", [1, 2])
def test_a_second_context_keeps_its_launches(shell, devices):
    shell.profile("two_contexts", "--light", env={"SIM_DEVICES": devices})
    contexts = Counter(re.findall(r" kernel .* context=(\d+)", shell.run(CUPROF, "events").stdout))
    assert list(contexts.values()) == [2500, 1500]


def test_cupti_starts_with_the_first_managed_block(shell):
    shell.profile("many_launches", "-o", "plain", "--light")
    shell.profile("managed_loop host-first", "-o", "managed", "--light")
    assert shell.process("plain")["uvm"] is None
    assert pick(shell.process("managed")["uvm"], "htod_bytes", "dtoh_bytes") == (100 << 20, 0)


@simulation_only
def test_a_late_start_that_fails_is_told(shell):
    process = shell.measure("managed_loop", "--light", env={"SIM_REFUSE": "uvm"})
    assert process["uvm"] is None and "traffic was not measured" in notes(process)
    assert process["pool"]["managed"]["hits"] == 0


def test_estimates_are_marked(shell):
    shell.profile("known", "-o", "full")
    run = shell.profile("known", "-o", "light", "--light")
    full, light = shell.process("full"), shell.process("light")
    assert {"kernels", "copies", "time_spent"} <= set(light["estimated"])
    assert "kernels" not in full["estimated"]
    assert kernel(full, "bump")["error_ns"] is None
    assert "GPU times are estimates" in run.stderr
    assert "+/-" in shell.run(CUPROF, "report", "--section", "kernels", "light").stdout
    assert "+/-" not in shell.run(CUPROF, "report", "--section", "kernels", "full").stdout


def test_a_graph_is_timed_whole(shell):
    process = shell.measure("graphs", "--light")
    assert launches(process) == {"[graph 1]": 3, "inspect": 1}
    assert kernel(process, "[graph 1]")["max_ns"] > 3.5e6


def test_work_that_ends_during_a_capture_is_still_timed(shell):
    process = shell.measure("slow_capture", "--light")
    assert launches(process) == {"inspect": 1}
    assert kernel(process, "inspect")["total_ns"] > 25e6


@pytest.mark.parametrize(
    ("scenario", "wanted"),
    [
        ("short_lived_streams", {"inspect": 2000}),
        ("backlog", {"inspect": 80010}),
        pytest.param("many_contexts", {"inspect": 300, "bump": 100}, marks=simulation_only),
    ],
)
def test_counts_stay_exact(shell, scenario, wanted):
    process = shell.measure(scenario, "--light")
    assert launches(process) == wanted
    assert pick(process, "launches_without_record", "lost_records") == (0, 0)


@pytest.mark.parametrize(("channels", "is_timed"), [(8, True), (1, False)])
def test_no_event_comes_between_streams_that_may_share_a_channel(shell, channels, is_timed):
    process = shell.measure(
        "side_by_side", "--light", env={"CUDA_DEVICE_MAX_CONNECTIONS": channels}
    )
    assert launches(process) == {"bump": 20, "inspect": 20}
    assert (kernel(process, "bump")["timed_launches"] > 0) == is_timed
    assert kernel(process, "inspect")["timed_launches"] > 0


def test_the_account_names_the_host_line(shell):
    process = shell.measure("host_between_launches", "--light")
    top = process["findings"][0]
    assert top["rule"] == "host-bound"
    assert marked_line("sampled.c", "pause") in [frame["line"] for frame in top["stack"]]
    total = sum(row["total_ns"] for row in process["time_spent"])
    assert total == pytest.approx(process["time"]["wall_ns"], rel=0.01)


def test_estimates_survive_keep(shell):
    process = shell.measure("steady 30000", "--light", "--keep", "2M")
    row = kernel(process, "inspect")
    assert "--keep holds single events" in notes(process) and not process["incomplete"]
    assert row["launches"] == 120_000 and row["error_ns"] >= 120_000 * 1000
    assert 0 < row["timed_launches"] < 60_000


def test_a_running_kernel_is_named_and_hides_no_other_stream(shell):
    process = shell.measure("long_kernel killed", "--light", status=-signal.SIGKILL)
    assert pick(process, "launches_without_record", "unfinished_kernel") == (1, "bump")
    assert list(launches(process)) == ["inspect"]


def test_a_killed_program_keeps_its_launches(shell):
    with shell.start(CUPROF, "--light", SCENARIOS, "held") as program:
        await_ready(program)
        eventually(lambda: shell.process()["kernels"])
        os.kill(shell.process()["pid"], signal.SIGKILL)
        finish(program, -signal.SIGKILL)
    assert launches(shell.process()) == {"inspect": 1}


@simulation_only
def test_a_fault_is_not_hidden_and_its_kernel_gets_no_time(shell):
    assert (
        shell.profile("kernel_fault wild", "--light").stdout
        == shell.native("kernel_fault wild").stdout
    )
    process = shell.process()
    assert process["gpu_fault"] == "CUDA_ERROR_ILLEGAL_ADDRESS"
    assert process["launches_without_record"] == 1


@pytest.mark.parametrize("when", ["first", "later"])
def test_the_programs_own_profiler_loses_nothing(shell, when):
    assert shell.profile(f"own_cupti {when}", "--light").stdout == "kernels seen 5\n"
    assert launches(shell.process())["inspect"] == 5
