"""--keep, with the real writer and the process that it starts."""

import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import (
    CUPROF,
    KIB,
    LIBRARY,
    MIB,
    RUNTIME_FIRST,
    SCENARIOS,
    device_totals,
    eventually,
    finish,
    launches,
    notes,
    simulation_only,
)

pytestmark = simulation_only

# For a thorough run: CUPROF_TEST_KILLS=1000.
KILLS = int(os.environ.get("CUPROF_TEST_KILLS", "12"))
FOREVER = 10**12
STEADY = CUPROF, "-q", "--keep", "2M", SCENARIOS, "steady"


def disk(shell):
    (trace,) = shell.traces()
    blocks = sum(path.stat().st_blocks for path in trace.parent.iterdir())
    return max(trace.stat().st_size, blocks * 512)


def header_word(shell, offset, name="{}"):
    for trace in shell.traces():
        with trace.with_name(name.format(trace.name)).open("rb") as file:
            return int.from_bytes(os.pread(file.fileno(), 8, offset), "little")
    return 0


def await_digests(shell, count):
    deadline = time.monotonic() + 30
    while header_word(shell, 1296) < count:
        assert time.monotonic() < deadline
        time.sleep(0.002)


def digesters(shell):
    """Those of this test's own trace."""
    wanted, found = [b"digest", os.fsencode(shell.traces()[0]), b"--stdin", b""], []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if (entry / "cmdline").read_bytes().split(b"\0")[1:] == wanted:
                found.append(int(entry.name))
        except OSError:
            continue
    return found


def check_totals(process):
    """Host records are never late, so they tell how many rounds there were. Returns that."""
    allocations, frees, size = device_totals(process)
    rounds = allocations - 1
    assert frees in (rounds, rounds - 1) and size == 3 * MIB + rounds * 4 * KIB
    assert process["memory"]["device"]["peak_bytes"] == 3 * MIB + 4 * KIB
    assert process["ranges"][0]["count"] in (rounds, rounds + 1)
    assert sum(row["total_ns"] for row in process["time_spent"]) == process["time"]["wall_ns"]
    assert "lost" not in notes(process) and "damaged" not in notes(process)
    return rounds


def test_totals_are_exact_and_the_disk_is_bounded(shell):
    assert shell.run(*STEADY, 50_000).stdout == "children: -1\n"
    process = shell.process()
    assert check_totals(process) == 50_000
    assert launches(process) == {"inspect": 200_000}
    assert process["copies"]["dtoh"]["count"] == 50_000
    assert "Partial" not in notes(process) and "--keep holds single events" in notes(process)
    assert disk(shell) <= 2 * MIB
    eventually(lambda: not digesters(shell))


def test_it_needs_no_wrapper(shell):
    preload = " ".join([*RUNTIME_FIRST, str(LIBRARY)])
    done = shell.run(SCENARIOS, "steady", 20_000, env={"LD_PRELOAD": preload, "CUPROF_KEEP": "2M"})
    assert done.stdout == "children: -1\n" and "--keep holds single events" in done.stderr
    assert check_totals(shell.process()) == 20_000


def test_a_short_run_has_no_digest(shell):
    shell.run(*STEADY, 10)
    assert "--keep" not in notes(shell.process()) and disk(shell) < 300 * KIB


def test_a_size_that_is_too_small_is_refused(shell):
    assert "at least 1M" in shell.run(CUPROF, "--keep", "512K", "true", status=125).stderr


def test_a_running_program_can_be_reported_packed_and_watched(shell):
    with shell.start(*STEADY, FOREVER) as program:
        await_digests(shell, 2)
        first = check_totals(shell.process())
        shell.run(CUPROF, "pack", "-o", "run.cuprofz")
        assert check_totals(shell.process("run.cuprofz")) > first
        with shell.start(CUPROF, "watch", "-n", "300ms") as watcher:
            await_digests(shell, header_word(shell, 1296) + 30)
            program.kill()
            last_screen = finish(watcher).stdout.split("cuprof watch")[-1]
    total = launches(shell.process())["inspect"]
    assert f" {total:,} " in last_screen


def test_a_digester_that_is_killed_is_replaced(shell):
    with shell.start(*STEADY, 60_000) as program:
        await_digests(shell, 2)
        (digester,) = digesters(shell)
        os.kill(digester, signal.SIGKILL)
        finish(program)
    assert check_totals(shell.process()) == 60_000


def test_a_program_that_would_adopt_the_digester_gets_none(shell):
    done = shell.run(*STEADY[:-1], "steady_adopter", 20_000)
    assert done.stdout == "children: -1\n" and "--keep cannot work" in done.stderr
    assert "recording stopped" in notes(shell.process()) and disk(shell) <= 2 * MIB


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_at_any_moment_leaves_no_wrong_total(shell, seed):
    choose = random.Random(seed)
    with shell.start(*STEADY, FOREVER) as program:
        await_digests(shell, choose.randint(1, 3))
        victims = digesters(shell) if choose.random() < 0.5 else []
        time.sleep(choose.uniform(0, 0.06))
        for victim in victims:
            os.kill(victim, signal.SIGKILL)
        os.killpg(program.pid, signal.SIGKILL)
        program.communicate()
    process, launched = shell.process(), header_word(shell, 1152, ".{}.ring")
    rounds, recorded = check_totals(process), launches(process)["inspect"]
    # The header's count never passes through a digest.
    assert 4 * (rounds - 1) <= launched <= 4 * rounds and recorded <= launched
    assert recorded == launched or f"{launched - recorded:,} of {launched:,} launches" in notes(
        process
    )
    # Each round's copy follows its four kernels, so a record that is lost or doubled shows.
    assert abs(recorded - 4 * process["copies"]["dtoh"]["count"]) <= 4
    assert disk(shell) <= 2 * MIB
