"""PC sampling at level 3, and `cuprof doctor`."""

import pytest
from harness import (
    CUPROF,
    SCENARIOS,
    await_ready,
    finish,
    launches,
    notes,
    pick,
    simulation_only,
)

CHECKS = ["driver", "unwinding", "CUPTI", "unified memory", "sampling", "NVML"]


@simulation_only
@pytest.mark.parametrize("at_disable", [0, 1])
def test_samples_are_counted_once_by_reason_and_line(shell, at_disable):
    variables = {"SIM_SAMPLES_AT_DISABLE": at_disable, "SIM_LINE_INFO": 1}
    process = shell.measure("held", "--level", "3", "--sample-period", "4096", env=variables)
    periods = 20_000_000 // 4096
    assert process["sampling"] == {"samples": 4 * periods, "dropped": 0, "period_cycles": 4096}
    assert [pick(row, "kernel", "reason", "samples") for row in process["stalls"]] == [
        ("inspect", "long_scoreboard", 3 * periods),
        ("inspect", "wait", periods),
    ]
    assert [pick(row, "file", "line") for row in process["hot_lines"]] == [
        ("/simulated/kernels.cu", 4),
        ("/simulated/kernels.cu", 8),
    ]
    assert sum("stall=" in line for line in shell.events()) == 2


@simulation_only
@pytest.mark.parametrize("version", [18, 21, 22])
def test_samples_are_laid_out_for_the_cupti_that_is_loaded(shell, version):
    process = shell.measure("held", "--level", "3", env={"SIM_CUPTI_VERSION": version})
    assert [row["offset"] for row in process["hot_lines"]] == [0x40, 0x80]
    assert [row["reason"] for row in process["stalls"]] == ["long_scoreboard", "wait"]


@simulation_only
def test_without_line_information_samples_have_offsets_and_a_hint(shell):
    process = shell.measure("held", "--level", "3")
    assert [row["offset"] for row in process["hot_lines"]] == [0x40, 0x80]
    assert "-lineinfo" in notes(process)


@simulation_only
def test_forbidden_sampling_says_how_to_allow_it(shell):
    process = shell.measure("held", "--level", "3", env={"SIM_REFUSE": "sampling"})
    assert process["sampling"] is None
    assert "NVreg_RestrictProfilingToAdminUsers=0" in notes(process)
    assert launches(process) == {"inspect": 1}


def test_of_two_processes_on_one_gpu_only_the_first_samples(shell):
    with shell.start(CUPROF, "--level", "3", "-o", "first", SCENARIOS, "held") as program:
        await_ready(program)
        shell.profile("held", "--level", "3", "-o", "second")
        finish(program)
    first, second = shell.process("first"), shell.process("second")
    if "restricted to administrators" in notes(first):
        pytest.skip("sampling is forbidden here")
    assert first["sampling"]["samples"] > 0
    assert second["sampling"] is None
    assert "another process is sampling" in notes(second)
    assert launches(second) == {"inspect": 1}


def verdicts(output, word):
    return [line[6:22].strip() for line in output.splitlines() if line.startswith(word)]


def test_doctor_finds_everything_working(shell):
    run = shell.run(CUPROF, "doctor", env={"TMPDIR": shell.folder})
    assert verdicts(run.stdout, "ok") == CHECKS
    assert list(shell.folder.iterdir()) == []


@simulation_only
@pytest.mark.parametrize(
    ("variables", "failures", "advice"),
    [
        ({"SIM_DEVICES": 0}, ["driver"], "nvidia-smi"),
        ({"CUPROF_LIBUNWIND": "/no/libunwind.so.8"}, ["unwinding"], "libunwind8"),
        ({"CUPROF_CUPTI": "/no/libcupti.so"}, CHECKS[2:-1], "CUPROF_CUPTI"),
        ({"SIM_REFUSE": "uvm"}, ["unified memory"], "nvidia-uvm"),
        ({"SIM_REFUSE": "sampling"}, ["sampling"], "NVreg_RestrictProfilingToAdminUsers"),
    ],
)
def test_doctor_names_what_fails_and_how_to_mend_it(shell, variables, failures, advice):
    run = shell.run(CUPROF, "doctor", env=variables, status=1)
    assert verdicts(run.stdout, "FAIL") == failures
    assert advice in run.stdout
