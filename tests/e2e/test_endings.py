"""However the program ends, the trace opens and holds what happened."""

import os
import resource
import signal

import pytest
from harness import (
    CUPROF,
    LIBRARY,
    MIB,
    ON_GPU,
    SCENARIOS,
    await_ready,
    device_totals,
    finish,
    launches,
    notes,
    pick,
    reports_in,
    simulation_only,
    warnings_in,
)


def check_partial(shell, run):
    process = shell.process()
    assert reports_in(run.stderr) == 1
    assert "Partial" in run.stderr
    assert pick(process, "complete", "running", "lost_records") == (False, False, 0)
    ending = (None, -run.returncode) if run.returncode < 0 else (run.returncode, None)
    assert pick(process, "exit_status", "signal") == ending
    assert device_totals(process) == (100, 0, 100_000)
    assert launches(process) == {"inspect": 10}
    assert "leak" not in [finding["rule"] for finding in process["findings"]]


@pytest.mark.parametrize(
    ("how", "status"),
    [("abort", -signal.SIGABRT), ("segfault", -signal.SIGSEGV), ("_exit", 5)],
)
def test_a_program_that_ends_itself(shell, how, status):
    check_partial(shell, shell.profile(f"ending {how}", status=status))


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)], ids=["term", "int"]
)
def test_a_program_that_is_stopped(shell, send, number):
    def prepare():
        signal.signal(number, signal.SIG_DFL)

    with shell.start(CUPROF, SCENARIOS, "ending", preexec_fn=prepare) as program:
        await_ready(program)
        send(program.pid, number)
        program.wait()
        check_partial(shell, finish(program, -number))


def test_a_program_that_is_killed(shell):
    with shell.start(CUPROF, SCENARIOS, "ending") as program:
        await_ready(program)
        os.kill(shell.process()["pid"], signal.SIGKILL)
        check_partial(shell, finish(program, -signal.SIGKILL))


@pytest.mark.parametrize("lines", [1, 30, 300])
def test_a_kill_amid_busy_threads_loses_no_allocation(shell, lines):
    with shell.start(SCENARIOS, "busy", env={"LD_PRELOAD": LIBRARY}) as program:
        returned = max(int(program.stdout.readline()) for _ in range(lines))
        program.kill()
        finish(program, -signal.SIGKILL)
    process = shell.process()
    allocations, frees, _ = device_totals(process)
    assert "damaged" not in notes(process)
    assert process["lost_records"] == 0
    assert allocations >= returned
    assert 0 <= allocations - frees <= 4


@pytest.mark.parametrize(
    ("how", "status", "recorded", "missing"),
    [("killed", -signal.SIGKILL, 15, 8), ("returns", 0, 22, 1)],
)
def test_a_running_kernel_is_named_and_hides_few_others(shell, how, status, recorded, missing):
    process = shell.measure(f"long_kernel {how}", status=status)
    if ON_GPU and "bump" in launches(process):
        # CUPTI's last flush may wait for the kernel.
        assert (how, launches(process)) == ("returns", {"inspect": recorded, "bump": 1})
        return
    assert launches(process) == {"inspect": recorded}
    assert pick(process, "launches_without_record", "unfinished_kernel") == (missing, "bump")
    assert "Kernel bump" in notes(process)


def test_a_running_kernel_may_not_hold_back_a_crowd(shell):
    process = shell.measure("long_kernel crowded", status=-signal.SIGKILL)
    recorded, missing = launches(process)["inspect"], process["launches_without_record"]
    assert (recorded + missing, process["unfinished_kernel"]) == (70_016, "bump")
    # The long kernel, and what the driver had queued when the rest were fetched.
    assert 1 <= missing < 5000
    assert "held back" in notes(process)


@simulation_only
def test_silence_is_not_blamed_on_a_long_kernel(shell):
    process = shell.measure("long_kernel crowded", status=-signal.SIGKILL, env={"SIM_SILENT": 1})
    assert process["launches_without_record"] == 70_016
    assert "held back" not in notes(process)


def test_calls_from_a_destructor_get_the_native_answers(shell):
    native = shell.native("destructor").stdout
    assert shell.profile("destructor").stdout == native
    process = shell.process()
    late = native.count("CUDA_SUCCESS") // 2
    assert process["complete"]
    assert device_totals(process) == (2 + late, 1 + late, (3 + late) * MIB)


def test_threads_still_running_at_exit_are_safe(shell):
    for _ in range(5):
        process = shell.measure("threads_at_exit")
        allocations, frees, _ = device_totals(process)
        assert process["complete"]
        assert launches(process)["inspect"] == 10
        assert 100 <= allocations - frees <= 104


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("flags", "options", "limit", "reason"),
    [
        (["--max-size", "1M"], {}, MIB, "reached its size limit"),
        ([], {"preexec_fn": limit_files(6 * MIB)}, 6 * MIB, "recording stopped"),
    ],
    ids=["max-size", "RLIMIT_FSIZE"],
)
def test_a_size_limit_stops_the_recording_and_not_the_program(shell, flags, options, limit, reason):
    run = shell.profile("flood", *flags, **options)
    process = shell.process()
    (warning,) = warnings_in(run.stderr)
    assert run.stdout == "done\n"
    assert "recording stopped" in warning
    assert reason in notes(process)
    assert not process["complete"]
    assert 0 < process["memory"]["device"]["allocations"] < 400_000
    assert shell.traces()[0].stat().st_size <= limit


# Under such a limit the real driver gets SIGXFSZ from its own files.
@simulation_only
def test_no_room_for_a_trace_at_all_costs_one_warning(shell):
    run = shell.profile("graphs", preexec_fn=limit_files(1000))
    assert run.stdout == "counter 12\n"
    assert len(warnings_in(run.stderr)) == 1
    assert shell.traces() == []
