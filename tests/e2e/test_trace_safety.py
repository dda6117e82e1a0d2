"""The trace neither kills the program nor takes its disk."""

import os
import resource
import shutil
import signal

import pytest
from harness import (
    BUILD,
    CUPROF,
    LIBRARY,
    MIB,
    PROGRAMS,
    RUNTIME_FIRST,
    SCENARIOS,
    device_totals,
    launches,
    marked_line,
    not_sanitized,
    notes,
    simulation_only,
    warnings_in,
)

pytestmark = simulation_only

HAZARDS = PROGRAMS / "trace-hazards"
RECORD = CUPROF, "-q", "-o", "out", HAZARDS


def disk(shell):
    return sum(path.stat().st_blocks * 512 for path in (shell.folder / "out").iterdir())


def with_free_space(size):
    preload = ":".join([*RUNTIME_FIRST, str(PROGRAMS / "libsmall-disk.so")])
    return {"LD_PRELOAD": preload, "DISK_FREE": size}


@pytest.mark.parametrize(("how", "status"), [("returns", 0), ("killed", -signal.SIGKILL)])
def test_a_short_trace_that_is_emptied_is_written_again(shell, how, status):
    assert shell.run(*RECORD, "emptied_early", how, status=status).stderr == ""
    assert list((shell.folder / "out").iterdir()) == shell.traces()
    process = shell.process()
    assert device_totals(process)[:2] == (200, 200)
    assert process["complete"] == (not status)


@pytest.mark.parametrize(
    ("left", "flags", "loss"),
    [
        (0, [], "every record before then"),
        (5 * MIB, [], "the records past its new end"),
        (MIB // 2, ["--keep", "2M"], "every record before then"),
    ],
)
def test_a_long_trace_that_is_truncated_says_what_it_lost(shell, left, flags, loss):
    done = shell.run(CUPROF, *flags, *RECORD[1:], "truncated_late", left)
    (warning,) = warnings_in(done.stderr)
    process = shell.process()
    assert done.stdout == "done\n" and "truncated" in warning
    assert "truncated the trace" in notes(process) and loss in notes(process)
    assert (0 < device_totals(process)[0] < 150_000) == (left > 4 * MIB)
    assert disk(shell) <= max(left, MIB)
    shell.run(CUPROF, "report", "--fail-on", "leak", status=2)


def test_a_killed_trace_that_is_parted_from_its_ring_file_says_so(shell):
    preload = {"LD_PRELOAD": " ".join([*RUNTIME_FIRST, str(LIBRARY)])}
    shell.run(SCENARIOS, "rank", "dies", env=preload, status=-signal.SIGABRT)
    assert device_totals(shell.process())[0] > 0 and ".ring" not in notes(shell.process())
    copy = shutil.copy(shell.traces()[0], shell.folder / "copy.cuprof")
    assert "last 0.1 s may be missing" in notes(shell.process(copy))


@not_sanitized("the sanitizer handles SIGBUS")
@pytest.mark.parametrize(("how", "status"), [("handled", 42), ("default", -signal.SIGBUS)])
def test_the_program_keeps_its_own_bus_errors(shell, how, status):
    def no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    done = shell.run(*RECORD, "own_bus_error", how, status=status, preexec_fn=no_core)
    assert done.stdout == "default: 1\n"
    assert device_totals(shell.process())[0] == 100


def test_a_limit_on_file_size_that_the_program_sets_raises_no_signal(shell):
    shell.run(*RECORD, "forbids_files")
    assert device_totals(shell.process())[:2] == (100, 100)


def test_a_trace_folds_by_itself_long_before_the_disk_is_full(shell):
    done = shell.run(*RECORD, "steady", 20_000, env=with_free_space(16 * MIB))
    assert (done.stdout, done.stderr) == ("children: -1\n", "")
    process = shell.process()
    assert launches(process) == {"inspect": 80_000} and device_totals(process)[0] == 20_001
    assert process["complete"] and "went over to --keep" in notes(process)
    assert disk(shell) <= 2 * MIB


def test_a_trace_that_is_small_for_its_disk_keeps_every_event(shell):
    shell.run(*RECORD, "steady", 5_000, env=with_free_space(1024 * MIB))
    assert "--keep" not in notes(shell.process())


def test_a_trace_that_cannot_be_folded_stops_at_its_share(shell):
    done = shell.run(*RECORD, "steady_adopter", 20_000, env=with_free_space(16 * MIB))
    assert "share of the disk" in done.stderr and "share of the disk" in notes(shell.process())
    assert disk(shell) <= 3 * MIB


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its user")
@not_sanitized("the sanitizer's runtime reads /proc, which a change of user closes")
def test_keep_goes_on_when_the_new_user_can_reach_neither_trace_nor_tool(shell):
    private = shell.folder / "private"
    private.mkdir(mode=0o700)
    for part in CUPROF, LIBRARY, BUILD / "cuprof-report", HAZARDS:
        shutil.copy(part, private)
    words = "-q", "-o", private / "out", "--keep", "1M", private / HAZARDS.name
    assert shell.run(private / "cuprof", *words, "changes_user", 60_000).stderr == ""
    process = shell.process(private / "out")
    (site,) = process["sites"]
    assert device_totals(process)[:2] == (60_000, 60_000) and process["complete"]
    assert marked_line("trace_hazards.c", "after setuid") in [row["line"] for row in site["stack"]]
    assert list((private / "out").iterdir()) == shell.traces()
