"""A process that goes on to another program leaves a whole trace for each."""

import signal

import pytest
from harness import (
    CUPROF,
    LIBRARY,
    PROGRAMS,
    RUNTIME_FIRST,
    await_ready,
    finish,
    launches,
    notes,
    pick,
    simulation_only,
)

HAZARDS = PROGRAMS / "trace-hazards"
FAMILY = ["execl", "execlp", "execle", "execv", "execvp", "execvpe", "execve", "fexecve"]


@pytest.mark.parametrize(
    ("call", "flags"), [*((call, []) for call in [*FAMILY, "execveat"]), ("execv", ["--light"])]
)
def test_both_programs_are_recorded_whole(shell, call, flags):
    assert shell.run(CUPROF, "-q", *flags, HAZARDS, "execs", call).stdout == "-1 1\na word\n"
    first, second = shell.report()["processes"]
    assert (launches(first), launches(second)) == ({"inspect": 10}, {"bump": 3})
    assert first["complete"] and "by exec" in notes(first) and "by exec" not in notes(second)
    shell.run(CUPROF, "report", "--fail-on", "out-of-memory", status=1)
    shell.run(CUPROF, "report", "--fail-on", "growth")
    assert sorted(shell.traces()[0].parent.iterdir()) == shell.traces()


@pytest.mark.parametrize("call", ["execv", "raw"])
def test_the_second_trace_starts_where_the_first_ends(shell, call):
    """With one start, the two would have one identity, and count the first one's time twice."""
    shell.run(CUPROF, "-q", "sh", "-c", f'sleep 0.2; exec "$0" execs {call}', HAZARDS)
    starts = [int.from_bytes(trace.read_bytes()[40:48], "little") for trace in shell.traces()]
    assert max(starts) - min(starts) >= 0.2e9
    assert len(shell.report()["processes"]) == 2


def test_the_search_for_the_first_trace_does_not_move_the_seconds_start(shell):
    (shell.folder / "out").mkdir()
    for number in range(20_000):
        (shell.folder / f"out/{number}").touch()
    shell.run(CUPROF, "-q", "-o", "out", HAZARDS, "execs", "execv")
    first, _ = shell.report("out")["processes"]
    starts = [int.from_bytes(trace.read_bytes()[40:48], "little") for trace in shell.traces()]
    assert max(starts) - min(starts) > first["time"]["wall_ns"] - 1e6


@simulation_only
def test_only_the_work_that_is_still_running_has_no_record(shell):
    shell.run(CUPROF, "-q", HAZARDS, "execs_amid_a_kernel", status=6)
    process = shell.process()
    assert launches(process) == {"inspect": 10}
    assert pick(process, "launches_without_record", "exit_status") == (1, 6)


@simulation_only
def test_without_the_wrapper_the_trace_is_whole_by_itself(shell):
    preload = {"LD_PRELOAD": " ".join([*RUNTIME_FIRST, str(LIBRARY)])}
    shell.run(HAZARDS, "execs_amid_a_kernel", env=preload, status=6)
    process = shell.process(shell.traces()[0].rename(shell.folder / "moved.cuprof"))
    assert launches(process) == {"inspect": 10} and process["complete"]


@pytest.mark.parametrize("status", [0, -signal.SIGTERM])
def test_a_failed_exec_and_a_childs_exec_end_nothing(shell, status):
    with shell.start(CUPROF, "-q", HAZARDS, "survives_exec") as program:
        await_ready(program)
        assert shell.process()["running"]
        if status:
            program.terminate()
            program.wait()
        finish(program, status)
    process = shell.process()
    assert process["complete"] == (not status) and "by exec" not in notes(process)
    assert status or launches(process) == {"bump": 1, "inspect": 5}
