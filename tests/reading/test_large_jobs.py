"""A large job is merged from its ranks' summaries, and reads as it would with all in memory."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import time

import pytest
import scenarios
from exchanging import late_on_host, lockstep
from page_text import Page
from report_tool import Terminal
from sampled import CULPRIT
from synthetic import MS
from test_communication import even, hung
from tracefile import HEADER_SIZE, Ending

RANKS = 20
# Ahead of the clock, so that a slow test does not look like a dead writer.
SOON = time.time_ns() + 3600 * 10**9


def varied():
    common = {"steps": 6, "ranks": RANKS, "version": 3}
    return [scenarios.everything(rank=i, host=b"n%d" % (i // 2), **common) for i in range(RANKS)]


JOBS = {
    "straggler": lambda: lockstep(RANKS, late_on_host, steps=20),
    "stalled": lambda: hung([None if rank == 7 else ["AllReduce"] for rank in range(RANKS)]),
    "varied": varied,
}


def outcome(cuprof, *words, **variables):
    done = subprocess.run(
        cuprof.command(*words),
        cwd=cuprof.folder,
        env=cuprof.environment | variables,
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout, done.stderr


def all_in_memory(cuprof, *words):
    return outcome(cuprof, *words, CUPROF_INTERNAL_MOST_HELD="1000")


def summaries(folder):
    return sorted(folder.glob(".*.summary"))


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize("is_summarized", [False, True])
def test_every_view_is_that_of_the_job_in_memory(cuprof, name, is_summarized):
    folder = cuprof.save(JOBS[name]())
    (cuprof.folder / "known.txt").write_text("leak\n")
    if is_summarized:
        assert cuprof.run("report", "--summarize", folder).stdout == ""
    for view in ["--each"], ["-fjson"], ["-fcsv", "--section=time-spent"]:
        words = "report", *view, "--suppress=known.txt", folder
        merged = outcome(cuprof, *words)
        assert merged[0] == 0 and merged == all_in_memory(cuprof, *words)


@pytest.mark.parametrize("name", JOBS)
def test_so_is_every_gate_and_export(cuprof, name):
    folder, other = cuprof.save(JOBS[name]()), cuprof.save(varied())
    (cuprof.folder / "known.txt").write_text("leak\n")
    for words in (
        ["report", "--fail-on=any", "--suppress=known.txt"],
        ["report", "--fail-on=stalled-job,growth", "--steps"],
        ["diff", "--fail-if=findings>+0", "-fjson", other],
        ["diff", "--steps", other],
        ["export", "-ffolded", "--weight=gpu-time", "--steps"],
    ):
        assert outcome(cuprof, *words, folder) == all_in_memory(cuprof, *words, folder)
    cuprof.run("export", "-fsqlite", "-omerged", folder)
    all_in_memory(cuprof, "export", "-fsqlite", "-oheld", folder)
    merged, held = (
        list(sqlite3.connect(cuprof.folder / db).iterdump()) for db in ("merged", "held")
    )
    assert merged == held


@pytest.mark.parametrize("stepless", [range(1), range(18, 20), range(RANKS)])
def test_each_rank_with_no_steps_is_named_once(cuprof, stepless):
    ranks = JOBS["straggler"]()
    for rank in stepless:
        ranks[rank] = lockstep(RANKS, even, steps=1)[rank]
    folder = cuprof.save(ranks)
    for words in ["report"], ["export", "-fsqlite", "-odb"]:
        status, _, errors = merged = outcome(cuprof, *words, "--steps", folder)
        assert (status, errors.count("has no steady steps")) == (2, len(stepless))
        assert merged == all_in_memory(cuprof, *words, "--steps", folder)


def test_a_gate_sees_a_fault_in_any_rank(cuprof):
    ranks = lockstep(RANKS, even, steps=20)
    folder = cuprof.save(ranks)
    cuprof.run("report", "--summarize", folder)
    cuprof.run("report", "--fail-on=leak", folder)
    blank_records(folder / "18.cuprof")
    errors = cuprof.run("report", "-fjson", "--fail-on=leak", folder, status=2).stderr
    assert errors.count("damaged trace") == 1 and "checked: rank 18 left a partial" in errors


def test_a_new_straggler_is_a_new_finding_in_a_diff(cuprof):
    def slower(trace, rank, _number):
        trace.work((18 if rank == 1 else 10) * MS)

    before, after = (cuprof.save(lockstep(4, step)) for step in (even, slower))
    words = "diff", "-fjson", "--fail-if=findings>+0"
    totals = json.loads(cuprof.run(*words, before, after, status=1).stdout)["totals"]
    assert totals["findings"] == {"before": 0, "after": 1}
    cuprof.run(*words, after, after)


def blank_records(trace):
    with open(trace, "r+b") as file:
        file.seek(-2000, os.SEEK_END)
        file.write(bytes(2000))


def test_a_summary_spares_the_reading_of_its_trace(cuprof):
    folder = cuprof.save(JOBS["straggler"]())
    whole = cuprof.text(folder)
    cuprof.run("report", "--summarize", folder)
    assert len(summaries(folder)) == RANKS
    blank_records(sorted(folder.glob("*.cuprof"))[5])
    assert cuprof.text(folder) == whole
    assert "damaged trace" in cuprof.run("report", "--from=1ms", folder, status=2).stderr


def test_a_stale_or_damaged_summary_is_passed_over(cuprof):
    folder = cuprof.save(JOBS["straggler"]())
    whole = cuprof.text(folder)
    cuprof.run("report", "--summarize", folder)
    first, second, third, fourth, *_ = summaries(folder)
    second.write_bytes(first.read_bytes())
    third.write_bytes(third.read_bytes()[:-9])
    fourth.write_bytes(b"")
    assert cuprof.text(folder) == whole


def test_each_rank_of_a_launcher_summarizes_its_share(cuprof):
    folder = cuprof.save(JOBS["straggler"]())
    for rank in range(4):
        cuprof.environment |= {"PMI_RANK": str(rank), "PMI_SIZE": "4"}
        cuprof.run("report", "--summarize", folder)
        assert len(summaries(folder)) == (rank + 1) * RANKS // 4


def test_ranks_that_behave_alike_are_one_row(cuprof):
    def roles(trace, rank, _number):
        trace.work(10 * MS, name="even" if rank < 12 else "odd")
        if rank == 3:
            trace.host(8 * MS, trace.at(CULPRIT))

    ranks = lockstep(RANKS, roles, steps=20)
    groups = cuprof.json(ranks)["job"]["rank_groups"]
    assert sorted((row["ranks"], row["processes"]) for row in groups) == [
        ("0-2, 4-11", 11),
        ("12-19", 8),
        ("3", 1),
    ]
    assert "0-2, 4-11" in cuprof.text(ranks)
    assert "wait for rank 3" in Page(cuprof, ranks).words


def table_in(folder, name):
    files = folder.glob(f"{name}/day=*/*.jsonl")
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def test_a_dataset_has_each_runs_rows_once(cuprof):
    job, fleet = cuprof.save(JOBS["straggler"]()), cuprof.folder / "fleet"
    alone = scenarios.everything('a "name"\n=1', started_unix_ns=1_800_000_000 * 10**9)
    for run in job, job, alone:
        cuprof.run("export", "-fdataset", "-o", fleet, run)
    report = cuprof.json(job)
    days = sorted(day.name for day in (fleet / "kernels").iterdir())
    assert days == ["day=2023-11-14", "day=2027-01-15"]
    (finding,) = table_in(fleet, "job_findings")
    assert (finding["rank"], finding["run_gpus"]) == (1, RANKS)
    assert finding["saving_ns"] == report["job"]["findings"][0]["saving_ns"]
    waits = {row["run_rank"]: row["wait_ns"] for row in table_in(fleet, "communication")}
    assert waits == {p["rank"]: p["communication"][0]["wait_ns"] for p in report["processes"]}
    assert any('a "name"\n=1' in row["name"] for row in table_in(fleet, "kernels"))


def test_a_dataset_needs_a_folder_that_can_be_made(cuprof):
    run = cuprof.save(scenarios.everything())
    (cuprof.folder / "taken").write_text("mine")
    assert "name of a folder" in cuprof.run("export", "-fdataset", run, status=2).stderr
    assert "cannot make taken" in cuprof.run("export", "-fdataset", "-otaken", run, status=2).stderr
    assert (cuprof.folder / "taken").read_text() == "mine"


@pytest.mark.parametrize("is_running", [False, True])
def test_watch_needs_no_descriptor_for_each_rank(cuprof, is_running):
    ranks = lockstep(150, late_on_host, steps=2, started_unix_ns=time.time_ns())
    for trace in ranks * is_running:
        trace.header.finished, trace.header.ending = 0, Ending.UNKNOWN
    command = "prlimit", "--nofile=100", *cuprof.command("watch", "--once", ranks)
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"{150 * is_running} of 150 running" in done.stdout and done.stderr == ""
    assert re.search(r"relax .* 300 ", done.stdout)


def test_watch_goes_on_from_where_it_left_each_rank(cuprof):
    """What it has read is blanked, so a rank that it read again would be missed."""
    ranks, folder = varied(), cuprof.folder / "live"
    whole = all_in_memory(cuprof, "watch", "--once", ranks)[1]
    rests = {}
    for rank, trace in enumerate(ranks):
        trace.header.started_unix_ns = SOON
        rests[rank], events = trace.to_bytes(), trace.events
        trace.events = events[: len(events) // 2]
        trace.header.finished, trace.header.ending = 0, Ending.UNKNOWN
        trace.write(folder / f"{rank}.cuprof")
    cuprof.environment["CUPROF_INTERNAL_MOST_HELD"] = "2"
    with Terminal(cuprof, "watch", "-n1h", folder) as terminal:
        terminal.expect(f"{RANKS} of {RANKS} running")
        for rank, content in rests.items():
            path = folder / f"{rank}.cuprof"
            read = path.stat().st_size
            path.write_bytes(content[:HEADER_SIZE] + bytes(read - HEADER_SIZE) + content[read:])
        terminal.child.send_signal(signal.SIGWINCH)
        last_screen = terminal.finish().partition("\x1b[?1049l")[2]
    assert re.sub(r"\x1b\[[0-9;]*m", "", last_screen).split() == whole.split()


def test_watch_finds_a_stall_among_ranks_that_it_has_set_aside(cuprof):
    ranks = JOBS["stalled"]()
    for trace in ranks:
        trace.header.finished, trace.header.ending = 0, Ending.UNKNOWN
        trace.header.started_unix_ns = SOON
    cuprof.environment["CUPROF_INTERNAL_MOST_HELD"] = "2"
    with Terminal(cuprof, "watch", "-n10ms", ranks) as terminal:
        terminal.expect("no news since the last screen")
        terminal.expect("AllReduce waits for rank 7")
