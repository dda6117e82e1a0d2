"""Time that the GPU idles is charged to what the host did, at the line where it did it."""

import pytest
from harness import CUPROF
from host_samples import SAMPLED, assert_charged, host_samples, is_at, sources

SOURCE = "host_time.c"
KINDS = {
    "file": "file I/O",
    "compute": "host code",
    "sleep": "sleep",
    "lock": "lock",
    "pipe": "pipe or socket",
}
EARLY = {"assemble": "host code", "rest": "sleep"}


@sources("usual", "refused", "unprivileged")
def test_each_kind_of_time_goes_to_its_line(shell, launcher):
    run = shell.run(*launcher, CUPROF, "-q", SAMPLED, "every_kind")
    process = shell.process()
    assert_charged(shell, run.stdout, SOURCE, KINDS, process)
    total = sum(row["total_ns"] for row in process["time_spent"])
    assert total == pytest.approx(process["time"]["wall_ns"], rel=0.001)


@sources("usual", "refused")
def test_a_thread_that_launches_is_sampled(shell, launcher):
    run = shell.run(*launcher, CUPROF, "-q", SAMPLED, "in_a_worker")
    assert_charged(shell, run.stdout, SOURCE, {"worker": "host code", "large": "sleep"})


def test_time_behind_a_busy_gpu_costs_nothing(shell):
    shell.run(CUPROF, "-q", SAMPLED, "behind_the_gpu")
    rows = shell.process()["time_spent"]
    assert sum(row["total_ns"] for row in rows if row["kind"] == "gpu") >= 0.79e9
    assert sum(row["total_ns"] for row in rows if is_at(row, SOURCE, "hidden")) < 0.1e9


@sources("usual", "refused")
@pytest.mark.parametrize("scenario", ["assembles_first", "executes"])
def test_work_before_the_first_cuda_call_has_lines(shell, launcher, scenario):
    run = shell.run(*launcher, CUPROF, "-q", SAMPLED, scenario)
    assert_charged(shell, run.stdout, SOURCE, EARLY)


def test_under_a_script_that_work_has_its_lines_too(shell):
    run = shell.run(CUPROF, "-q", "sh", "-c", f"{SAMPLED} assembles_first; true")
    assert_charged(shell, run.stdout, SOURCE, EARLY)


@pytest.mark.parametrize("flags", [["--no-host"], ["--level", "1"]], ids=" ".join)
def test_sampling_can_be_turned_off(shell, flags):
    assert shell.run(CUPROF, "-q", *flags, SAMPLED, "never_uses_cuda").stdout == "1 thread(s)\n"
    shell.run(CUPROF, "-q", *flags, SAMPLED, "in_a_worker")
    (trace,) = shell.traces()
    assert not list(host_samples(trace))


def test_without_samples_a_gap_names_the_call_that_ends_it(shell):
    shell.run(CUPROF, "-q", "--no-host", SAMPLED, "every_kind")
    rows = shell.process()["time_spent"]
    assert not {row["what"] for row in rows} & set(KINDS.values())
    assert rows[0]["what"] == "host, before this call" and rows[0]["total_ns"] >= 1.9e9
