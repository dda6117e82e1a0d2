"""Reading a trace while its program runs."""

import os
import signal
import time

import pytest
from harness import (
    CUPROF,
    SCENARIOS,
    await_ready,
    device_totals,
    eventually,
    finish,
    launches,
    pick,
    resume,
)


def test_report_reads_a_running_program_without_disturbing_it(shell):
    with shell.start(CUPROF, SCENARIOS, "held") as program:
        await_ready(program)
        assert device_totals(shell.process()) == (1, 0, 1111)
        eventually(lambda: shell.process()["kernels"])
        assert pick(shell.process(), "running", "complete") == (True, False)
        finish(program)
    process = shell.process()
    assert pick(process, "running", "complete", "lost_records") == (False, True, 0)
    assert device_totals(process) == (2, 0, 3333)
    assert launches(process) == {"inspect": 1}


def test_events_follows_a_program_to_its_end(shell):
    with shell.start(CUPROF, SCENARIOS, "held") as program:
        await_ready(program)
        with shell.start("timeout", "30", CUPROF, "events", "--follow") as follower:
            lines = (line.rstrip("\n") for line in follower.stdout)
            seen = [next(lines)]
            while " bytes=1111 " not in seen[-1]:
                seen.append(next(lines))
            resume(program)
            finish(program)
            seen += lines
            assert follower.wait() == 0
    assert sum(" bytes=2222 " in line and "alloc" in line for line in seen) == 1
    assert sorted(seen) == sorted(shell.events())


def test_watch_shows_a_running_program_and_ends_with_it(shell):
    with shell.start(CUPROF, SCENARIOS, "held") as program:
        await_ready(program)
        with shell.start("timeout", "30", CUPROF, "watch") as watcher:
            assert any("held, work.c" in line for line in watcher.stdout)
            finish(program)
            assert "inspect" in finish(watcher).stdout


FOLLOWERS = {"watch": ("watch", "-n", "20ms"), "events": ("events", "--follow")}


@pytest.mark.parametrize("follower", FOLLOWERS)
def test_a_run_is_followed_from_one_of_a_scripts_programs_to_the_next(shell, follower):
    script = '"$0" rank; echo ready; read line; "$0" graphs'
    with shell.start(CUPROF, "-q", "sh", "-c", script, SCENARIOS) as program:
        await_ready(program)
        with shell.start("timeout", "30", CUPROF, *FOLLOWERS[follower]) as watcher:
            assert any("inspect" in line for line in watcher.stdout)
            time.sleep(0.3)
            finish(program)
            assert "bump" in watcher.stdout.read()
            assert watcher.wait() == 0


def test_a_stopped_program_is_still_running(shell):
    with shell.start(CUPROF, "-q", SCENARIOS, "held") as program:
        await_ready(program)
        with shell.start("timeout", "30", CUPROF, "watch") as watcher:
            os.killpg(program.pid, signal.SIGSTOP)
            # Longer than a live process is ever silent.
            time.sleep(6.5)
            assert shell.process()["running"] and watcher.poll() is None
            os.killpg(program.pid, signal.SIGCONT)
            finish(program)
            screens = finish(watcher).stdout
    assert "exit 0" in screens and "abruptly" not in screens


def test_a_script_under_the_wrapper_can_follow_its_own_finished_program(shell):
    script = '"$1" rank; "$0" events --follow'
    assert "inspect" in shell.run(CUPROF, "-q", "sh", "-c", script, CUPROF, SCENARIOS).stdout
