"""The wrapper stands in for the program: its streams, signals, status and variables."""

import fcntl
import os
import shutil
import signal
import termios
import time

import pytest
from harness import (
    CUPROF,
    LIBRARY,
    PROGRAMS,
    RUNTIME_FIRST,
    SCENARIOS,
    await_ready,
    finish,
    launches,
    pick,
    reports_in,
    warnings_in,
)


def test_streams_and_arguments_pass_through(shell):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2'
    run = shell.run(CUPROF, "sh", "-c", script, "sh", "-q", "a b", "", stdin="typed\n")
    assert (run.stdout, run.stderr) == ("typed\n[-q][a b][]", "oops\n")


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 3", 3), ("exit 137", 137), ("kill -KILL $$", -9), ("kill -TERM $$", -15)],
)
def test_it_ends_as_the_program_did(shell, script, status):
    assert shell.run(CUPROF, "sh", "-c", script, status=status).stderr == ""


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the wrapper", "to its group"])
@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGRTMIN + 1], ids=str
)
def test_a_signal_arrives_exactly_once(shell, send, number):
    with shell.start(CUPROF, PROGRAMS / "plain", int(number)) as process:
        await_ready(process)
        send(process.pid, number)
        # Long enough for a second copy to arrive too.
        time.sleep(0.3)
        assert finish(process).stdout == "received 1\n"


def test_a_signal_to_the_parent_reaches_the_wrappers_parent(shell):
    program = "kill -USR1 $PPID; sleep 0.3; echo survived"
    script = 'trap "echo told" USR1; "$0" sh -c "$1"; true'
    assert shell.run("sh", "-c", script, CUPROF, program).stdout == "survived\ntold\n"


def test_ctrl_c_at_a_terminal_arrives_exactly_once(shell):
    keyboard, terminal = os.openpty()

    def take_terminal():
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

    words = (CUPROF, PROGRAMS / "plain", int(signal.SIGINT))
    with shell.start(*words, preexec_fn=take_terminal) as process:
        await_ready(process)
        os.write(keyboard, b"\x03")
        time.sleep(0.3)
        assert finish(process).stdout == "received 1\n"
    os.close(keyboard)
    os.close(terminal)


def test_closed_standard_streams_stay_closed_and_harm_no_trace(shell):
    shell.run("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", CUPROF, SCENARIOS, "graphs")
    assert launches(shell.process()) == {"bump": 12, "inspect": 1}


def test_it_works_from_a_folder_that_the_loader_cannot_name(shell):
    moved = shell.folder / "my tools:v1"
    moved.mkdir()
    for part in ("cuprof", "cuprof-report", "libcuprof.so"):
        shutil.copy(CUPROF.parent / part, moved)
    assert reports_in(shell.run(moved / "cuprof", SCENARIOS, "ranges").stderr) == 1
    assert len(shell.process()["ranges"]) == 2


def test_killing_the_wrapper_ends_the_program(shell):
    with shell.start(CUPROF, "sh", "-c", "echo ready; exec sleep 100") as process:
        await_ready(process)
        process.kill()
        # The output ends only when the program, which shares it, has gone.
        assert finish(process, -signal.SIGKILL).stdout == ""


def test_ignored_and_blocked_signals_are_inherited(shell):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    words = ("env", "--list-signal-handling", "true")
    native = shell.run(*words, preexec_fn=prepare).stderr
    assert "HUP" in native and "USR2" in native
    assert shell.run(CUPROF, *words, preexec_fn=prepare).stderr == native


def test_an_existing_preload_stays_first(shell):
    others = ":".join([*RUNTIME_FIRST, "libm.so.6"])
    run = shell.run(CUPROF, "sh", "-c", 'echo "$LD_PRELOAD"', env={"LD_PRELOAD": others})
    assert run.stdout == f"{others}:{LIBRARY}\n"


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["no-such-program"], 127, "cannot run no-such-program"),
        (["./data"], 126, "Permission denied"),
        ([], 125, "no program to run"),
        (["--frobnicate", "touch", "ran"], 125, "unknown option --frobnicate"),
        (["--level", "9", "touch", "ran"], 125, "--level 9"),
        (["--pool-limit", "lots", "touch", "ran"], 125, "--pool-limit lots"),
        (["--pool", "device,disk", "touch", "ran"], 125, "--pool device,disk"),
        (["--level"], 125, "--level needs"),
        (["-o", "/proc/traces", "touch", "ran"], 125, "cannot write traces in /proc/traces"),
        (["-o", "data/traces", "touch", "ran"], 125, "Not a directory"),
        (["report", "data"], 2, "data"),
    ],
)
def test_its_own_failures_get_one_line(shell, words, status, cause):
    (shell.folder / "data").write_text("neither a program nor a trace\n")
    run = shell.run(CUPROF, *words, status=status)
    (line,) = run.stderr.splitlines()
    assert line.startswith("cuprof: ") and cause in line
    assert [path.name for path in shell.folder.iterdir()] == ["data"]


def test_run_starts_a_program_named_like_a_command(shell):
    script = shell.folder / "report"
    script.write_text("#!/bin/sh\necho mine\n")
    script.chmod(0o755)
    path = f"{shell.folder}:{os.environ['PATH']}"
    assert shell.run(CUPROF, "run", "--", "report", env={"PATH": path}).stdout == "mine\n"


def test_variables_are_the_twins_of_options(shell):
    variables = {
        "CUPROF_LEVEL": 1,
        "CUPROF_POOL": "none",
        "CUPROF_QUIET": "Yes",
        "CUPROF_OUTPUT": "here/below",
        "CUPROF_POOL_LIMIT": "512 mb",
        "CUPROF_DEEP": "",
    }
    assert shell.profile("reuse", env=variables).stderr == ""
    process = shell.process("here/below")
    assert pick(process, "level", "deep") == (1, False)
    assert pick(process["pool"], "enabled", "hits") == (False, 0)


def test_an_option_overrides_its_variable(shell):
    assert shell.measure("reuse", "--level=0", env={"CUPROF_LEVEL": "bad"})["level"] == 0


def test_a_bad_variable_stops_the_wrapper_but_not_a_preloaded_program(shell):
    assert "CUPROF_LEVEL" in shell.profile("reuse", env={"CUPROF_LEVEL": 7}, status=125).stderr
    assert shell.traces() == []
    run = shell.native("reuse", env={"CUPROF_LEVEL": 7, "LD_PRELOAD": LIBRARY})
    (warning,) = warnings_in(run.stderr)
    assert "CUPROF_LEVEL" in warning
    assert shell.process()["level"] == 2


def test_a_second_run_in_one_folder_overwrites_nothing_and_reports_itself(shell):
    shell.profile("reuse", "-o", "out")
    (first,) = shell.traces()
    contents = first.read_bytes()
    run = shell.profile("rank", "-o", "out")
    assert len(shell.traces()) == 2
    assert first.read_bytes() == contents
    assert reports_in(run.stderr) == 1
    assert "pinned" not in run.stderr
    assert "pinned" not in shell.run(CUPROF, "report", "out").stdout


def second_installation(shell):
    folder = shell.folder / "other tools"
    folder.mkdir()
    for part in ("cuprof", "cuprof-report", "libcuprof.so"):
        shutil.copy(CUPROF.parent / part, folder)
    return folder


def test_a_program_under_two_installations_is_recorded_once(shell):
    run = shell.run(CUPROF, second_installation(shell) / "cuprof", SCENARIOS, "ranges")
    assert (len(shell.traces()), reports_in(run.stderr)) == (1, 1)
    assert len(shell.process()["ranges"]) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=str)
def test_a_signal_ends_the_final_report_and_keeps_the_programs_status(shell, number):
    tools = second_installation(shell)
    (tools / "cuprof-report").write_text("#!/bin/sh\necho ready\nexec sleep 100\n")
    with shell.start(tools / "cuprof", "sh", "-c", '"$0" rank; exit 3', SCENARIOS) as process:
        await_ready(process)
        process.send_signal(number)
        finish(process, 3)
