"""Jobs of several ranks, started with the variables that each launcher sets."""

import os
import signal
import sys
import time
from contextlib import ExitStack

import pytest
from harness import (
    CUPROF,
    LIBRARY,
    MIB,
    PROGRAMS,
    SCENARIOS,
    await_ready,
    finish,
    not_sanitized,
    pick,
    reports_in,
)

LAUNCHERS: dict[str, tuple[str, str, dict]] = {
    "Open MPI": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE": "job@1"}),
    "MPICH": ("PMI_RANK", "PMI_SIZE", {}),
    "Slurm": ("SLURM_PROCID", "SLURM_NTASKS", {"SLURM_JOB_ID": 4711, "SLURM_STEP_ID": 0}),
    "torchrun": ("RANK", "WORLD_SIZE", {"MASTER_ADDR": "localhost", "MASTER_PORT": 29500}),
    "torchrun on two hosts": (
        "RANK",
        "WORLD_SIZE",
        {"MASTER_ADDR": "node0", "TORCHELASTIC_RUN_ID": "none", "LOCAL_WORLD_SIZE": 2},
    ),
    "Intel MPI": ("PMI_RANK", "PMI_SIZE", {"MPI_LOCALNRANKS": 2, "I_MPI_HYDRA_UUID": "9d26"}),
    "Flux": ("FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID": "f2Wp8mZ"}),
}


def run_job(shell, roles, launcher="Open MPI", wrapper=(CUPROF,), env=None, stagger=0):
    """Starts a rank for each role but None, and returns all that they wrote to the terminal."""
    rank_name, size_name, common = LAUNCHERS[launcher]
    with ExitStack() as stack:
        started = []
        for rank, role in enumerate(roles):
            variables = {rank_name: rank, size_name: len(roles), **common, **(env or {})}
            if role:
                running = shell.start(*wrapper, SCENARIOS, "rank", role, env=variables)
                started.append((stack.enter_context(running), role))
                time.sleep(stagger)
        return "".join(
            finish(process, -signal.SIGABRT if role == "dies" else 0).stderr
            for process, role in started
        )


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_job_gets_one_folder_and_one_report_that_names_the_heavy_rank(shell, launcher):
    terminal = run_job(shell, ["usual", "usual", "heavy", "usual"], launcher)
    report = shell.report()
    job = report["job"]
    (folder,) = shell.folder.iterdir()
    assert sorted(folder.iterdir()) == shell.traces()
    assert reports_in(terminal) == 1
    assert "Outlier: rank 2" in terminal and "Shared GPU" in terminal
    assert [process["rank"] for process in report["processes"]] == [0, 1, 2, 3]
    assert pick(job, "size", "missing_ranks") == (4, [])
    assert [row["rank"] for row in job["ranks"] if row["outlier"]] == [2]
    assert pick(job["kernels"][0], "launches", "processes") == (8, 4)
    keys = ("min_peak_bytes", "median_peak_bytes", "max_peak_bytes", "worst_rank")
    assert pick(job["sites"][0], *keys) == (MIB, MIB, 256 * MIB, 2)


@pytest.mark.parametrize("stagger", [0, 0.3])
def test_a_preloaded_job_gets_one_report(shell, stagger):
    variables = {"LD_PRELOAD": LIBRARY}
    terminal = run_job(shell, ["usual"] * 3, wrapper=(), env=variables, stagger=stagger)
    assert reports_in(terminal) == 1
    assert "Missing" not in terminal
    assert len(shell.report()["processes"]) == 3


def test_a_rank_that_is_closing_its_trace_still_counts_as_running(shell):
    variables = {"LD_PRELOAD": f"{LIBRARY} {PROGRAMS / 'libslow-disk.so'}"}
    terminal = run_job(shell, ["usual"] * 3, wrapper=(), env=variables, stagger=0.3)
    assert reports_in(terminal) == 1
    assert "PARTIAL" not in terminal


def test_a_rank_that_dies_is_named(shell):
    terminal = run_job(shell, ["usual", "dies", "usual"])
    assert reports_in(terminal) == 1
    assert "Died or failed: rank 1" in terminal
    assert [each["signal"] for each in shell.report()["processes"]] == [None, signal.SIGABRT, None]


def test_a_rank_that_never_starts_is_named(shell):
    terminal = run_job(shell, ["usual", None, "usual"])
    assert reports_in(terminal) == 1
    assert "Missing: rank 1" in terminal
    assert shell.report()["job"]["missing_ranks"] == [1]


def test_two_jobs_get_a_folder_and_a_report_each(shell):
    for step in range(2):
        assert reports_in(run_job(shell, ["usual"] * 2, "Slurm", env={"SLURM_STEP_ID": step})) == 1
    assert sorted(path.name for path in shell.folder.iterdir()) == [
        "cuprof-job4711.0",
        "cuprof-job4711.1",
    ]


@pytest.mark.parametrize("launcher", ["torchrun", "torchrun on two hosts", "MPICH"])
@pytest.mark.parametrize("wrapper", [(CUPROF,), (CUPROF, "-q"), ("env", f"LD_PRELOAD={LIBRARY}")])
def test_jobs_that_their_launcher_names_alike_stay_apart(shell, launcher, wrapper):
    for _ in range(3):
        terminal = run_job(shell, ["usual"] * 4, launcher, wrapper)
        assert reports_in(terminal) == ("-q" not in wrapper)
        # A process's start is known to a hundredth of a second.
        time.sleep(0.02)
    assert [len(shell.report(folder)["processes"]) for folder in shell.folder.iterdir()] == [4] * 3


def test_a_rank_that_the_last_job_lacked_joins_the_new_one(shell):
    run_job(shell, [None, "dies"], "torchrun on two hosts")
    run_job(shell, ["usual", "usual"], "torchrun on two hosts", stagger=0.2)
    assert [process["exit_status"] for process in shell.report()["processes"]] == [0, 0]


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_script_that_does_not_exec_does_not_split_a_job(shell, launcher):
    script = ("sh", "-c", '"$@"; exit $?', "sh", CUPROF)
    assert reports_in(run_job(shell, ["usual"] * 4, launcher, script)) == 1
    assert len(list(shell.folder.iterdir())) == 1


def test_each_command_in_an_interactive_step_is_a_run_of_its_own(shell):
    step = {"SLURM_PROCID": 0, "SLURM_NTASKS": 4, "SLURM_PTY_PORT": 40000, **LAUNCHERS["Slurm"][2]}
    for _ in range(2):
        terminal = shell.profile("rank", env=step).stderr
        assert reports_in(terminal) == 1 and "Missing" not in terminal
    assert [shell.process(folder)["rank"] for folder in shell.folder.iterdir()] == [None, None]


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["alone", "with its group"])
@pytest.mark.parametrize("is_last", [False, True], ids=["first", "last"])
def test_a_job_is_reported_though_a_wrapper_is_killed(shell, kill, is_last):
    rank_name, size_name, common = LAUNCHERS["Slurm"]
    with ExitStack() as stack:
        survivor, victim = (
            stack.enter_context(
                shell.start(CUPROF, SCENARIOS, "held", env={rank_name: i, size_name: 2, **common})
            )
            for i in range(2)
        )
        await_ready(survivor)
        await_ready(victim)
        terminal = finish(survivor).stderr if is_last else ""
        kill(victim.pid, signal.SIGKILL)
        terminal += "" if is_last else finish(survivor).stderr
        terminal += finish(victim, -signal.SIGKILL).stderr
    assert reports_in(terminal) == 1
    assert "rank 1 (killed by SIGKILL)" in terminal


def test_a_preloaded_job_is_reported_though_rank_0_never_uses_cuda(shell):
    terminal = run_job(shell, [None, "usual", "usual"], wrapper=(), env={"LD_PRELOAD": LIBRARY})
    assert reports_in(terminal) == 1
    assert "2 of 3 ranks" in terminal


@not_sanitized("Python is not built with the sanitizer")
def test_preloaded_jobs_that_change_folder_before_cuda_stay_apart(shell):
    rank, size, common = LAUNCHERS["torchrun on two hosts"]
    script = "import ctypes, os; os.chdir('/'); ctypes.CDLL('libcuda.so.1').cuInit(0)"
    variables = {rank: 0, size: 4, **common, "LD_PRELOAD": LIBRARY, "CUPROF_QUIET": 1}
    for _ in range(2):
        shell.run(sys.executable, "-c", script, env=variables)
    assert len({trace.parent for trace in shell.traces()}) == 2


def test_each_rank_of_a_large_job_summarizes_itself(shell):
    terminal = run_job(shell, ["usual"] * 16 + ["heavy"])
    assert reports_in(terminal) == 1 and "rank 16 has a peak" in terminal
    summaries = sorted(shell.folder.glob("*/.*.summary"))
    assert [path.name[1:-8] for path in summaries] == [trace.name for trace in shell.traces()]
    written = [path.stat().st_mtime_ns for path in summaries]
    shell.run(CUPROF, "report", "--summarize")
    assert [path.stat().st_mtime_ns for path in summaries] == written
