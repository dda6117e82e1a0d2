"""Where CUPTI cannot trace, cuprof times work with events without being asked to."""

import re

import pytest
from harness import CUPROF, PROGRAMS, launches, simulation_only

NO_CUPTI = {"CUDA_INJECTION64_PATH": "libm.so.6"}


@simulation_only
@pytest.mark.parametrize(("flags", "variables"), [([], NO_CUPTI), (["--light"], {})])
def test_work_is_timed_in_its_streams_context(shell, flags, variables):
    shell.run(CUPROF, *flags, PROGRAMS / "launches", "foreign_stream", env=variables)
    (row,) = shell.process()["kernels"]
    assert row["timed_launches"] > 0 and row["total_ns"] > 600e6
    events = shell.run(CUPROF, "events").stdout
    assert re.findall(r" kernel .* device=(\d+)", events) == ["1"] * 10


@simulation_only
@pytest.mark.parametrize("channels", [1, 8])
def test_no_event_holds_up_what_a_kernel_waits_for(shell, channels):
    command = PROGRAMS / "launches", "waiting_kernel"
    variables = {**NO_CUPTI, "CUDA_DEVICE_MAX_CONNECTIONS": channels}
    shell.run(CUPROF, *command, env=variables)
    process = shell.process()
    assert launches(process) == {"bump": 12, "release": 2}
    assert process["kernels"][0]["max_ns"] > 50e6


def test_kernels_that_nothing_waits_for_are_timed(shell):
    shell.run(CUPROF, PROGRAMS / "launches", "unawaited_kernels", env=NO_CUPTI)
    rows = {row["name"]: row for row in shell.process()["kernels"]}
    assert all(row["timed_launches"] > 0 for row in rows.values())
    assert 10e6 < rows["bump"]["min_ns"] < 40e6
    assert 2e6 < rows["inspect"]["min_ns"] < 10e6
