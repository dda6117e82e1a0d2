"""Where CUPTI cannot trace, cuprof times work with events without being asked to."""

import re

import pytest
from harness import CUPROF, PROGRAMS, simulation_only

NO_CUPTI = {"CUDA_INJECTION64_PATH": "libm.so.6"}


@simulation_only
@pytest.mark.parametrize(("flags", "variables"), [([], NO_CUPTI), (["--light"], {})])
def test_work_is_timed_in_its_streams_context(shell, flags, variables):
    shell.run(CUPROF, *flags, PROGRAMS / "launches", "foreign_stream", env=variables)
    (row,) = shell.process()["kernels"]
    assert row["timed_launches"] > 0 and row["total_ns"] > 15e6
    events = shell.run(CUPROF, "events").stdout
    assert re.findall(r" kernel .* device=(\d+)", events) == ["1"] * 10
