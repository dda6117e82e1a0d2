"""A large job is merged from its ranks' summaries, and reads as it would with all in memory."""

import json
import os
import re
import subprocess
import time

import pytest
import scenarios
from exchanging import late_on_host, lockstep
from page_text import Page
from sampled import CULPRIT
from synthetic import MS
from test_communication import hung
from tracefile import Ending

RANKS = 20


def varied():
    common = {"steps": 6, "ranks": RANKS, "version": 3}
    return [scenarios.everything(rank=i, host=b"n%d" % (i // 2), **common) for i in range(RANKS)]


JOBS = {
    "straggler": lambda: lockstep(RANKS, late_on_host, steps=20),
    "stalled": lambda: hung([None if rank == 7 else ["AllReduce"] for rank in range(RANKS)]),
    "varied": varied,
}


def all_in_memory(cuprof, *words):
    """A gate holds every rank."""
    command = cuprof.command("report", "--fail-on=any", *words)
    return subprocess.run(command, cwd=cuprof.folder, capture_output=True, text=True).stdout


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
        words = *view, "--suppress=known.txt", folder
        merged = subprocess.run(
            cuprof.command("report", *words), cwd=cuprof.folder, capture_output=True, text=True
        )
        assert (merged.returncode, merged.stdout) == (0, all_in_memory(cuprof, *words))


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
