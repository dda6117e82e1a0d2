"""Each attempt of a job that its launcher starts again is a run of its own."""

import signal

import pytest
from harness import (
    CUPROF,
    LIBRARY,
    RUNTIME_FIRST,
    SCENARIOS,
    await_ready,
    finish,
    launches,
    pick,
    reports_in,
)

SLURM = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}
TORCH = {"MASTER_ADDR": "node0", "TORCHELASTIC_RUN_ID": "01234567-0123-0123-0123-0123456789ab"}
ELASTIC = "RANK", "WORLD_SIZE", "TORCHELASTIC_RESTART_COUNT"
LAUNCHERS: dict[str, tuple] = {
    "srun": ("SLURM_PROCID", "SLURM_NTASKS", "SLURM_RESTART_COUNT", SLURM),
    "srun's PMI": ("PMI_RANK", "PMI_SIZE", "SLURM_RESTART_COUNT", {**SLURM, "PMI_JOBID": "7.0"}),
    "torchrun": (*ELASTIC, {**TORCH, "LOCAL_WORLD_SIZE": 2}),
    "torchrun on two hosts": (*ELASTIC, {**TORCH, "LOCAL_WORLD_SIZE": 1}),
}
PRELOADED = {"LD_PRELOAD": " ".join([*RUNTIME_FIRST, str(LIBRARY)]), "CUPROF_QUIET": 1}


def run_rank(shell, launcher, rank, restarts, *words, is_wrapped=True, status=0):
    rank_name, size_name, count_name, common = LAUNCHERS[launcher]
    variables = {rank_name: rank, size_name: 2, count_name: restarts, "CUPROF_OUTPUT": "out"}
    variables |= common if is_wrapped else common | PRELOADED
    wrapper = [CUPROF, "-q"] if is_wrapped else []
    shell.run(*wrapper, SCENARIOS, *words, env=variables, status=status)


def counts(shell):
    return [launches(process) for process in shell.report("out")["processes"]]


@pytest.mark.parametrize("is_wrapped", [True, False])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_rank_that_the_first_attempt_lost_does_not_join_it_later(shell, launcher, is_wrapped):
    for restarts, rank, count in (0, 0, 300), (1, 1, 100), (1, 0, 100):
        run_rank(shell, launcher, rank, restarts, "counted_launches", count, is_wrapped=is_wrapped)
    assert counts(shell) == [{"inspect": 100}] * 2


def test_hosts_that_count_different_restarts_still_make_one_run(shell):
    """Only the torchrun whose own worker failed counts a restart."""
    launcher = "torchrun on two hosts"
    run_rank(shell, launcher, 0, 0, "rank", "dies", status=-signal.SIGABRT)
    variables = {"RANK": 1, "WORLD_SIZE": 2, **LAUNCHERS[launcher][-1]}
    with shell.start(CUPROF, "-q", "-o", "out", SCENARIOS, "held", env=variables) as other:
        await_ready(other)
        run_rank(shell, launcher, 0, 1, "counted_launches", 100)
        finish(other)
    processes = shell.report("out")["processes"]
    assert [pick(process, "rank", "exit_status") for process in processes] == [(0, 0), (1, 0)]


def test_a_wrapper_around_torchrun_reports_the_last_attempt(shell):
    script = """for attempt in 0 1; do for rank in 0 1; do
        TORCHELASTIC_RESTART_COUNT=$attempt RANK=$rank WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 \\
            MASTER_ADDR=localhost "$0" counted_launches $((300 - 200 * attempt))
    done; done"""
    terminal = shell.run(CUPROF, "-o", "out", "sh", "-c", script, SCENARIOS).stderr
    assert reports_in(terminal) == 1 and "-restart1" in terminal
    assert counts(shell) == [{"inspect": 100}] * 2
