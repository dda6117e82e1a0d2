"""Reading a trace while its program runs."""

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
