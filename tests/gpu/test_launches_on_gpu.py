"""Launches through the real runtime: their lines, their times, and other users of CUPTI."""

import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def program(nvcc):
    return nvcc("tests/gpu/programs/launches.cu")


@pytest.mark.parametrize("flags", [[], ["--light"]], ids=["default", "light"])
def test_one_kernel_from_three_lines(profile, program, flags):
    rows = profile(*flags, program, "lines").process["operators"]
    assert [row["launches"] for row in rows] == [1000] * 3
    lines = [int(row["site"].split(":")[-1]) for row in rows]
    assert lines == [lines[0], lines[0] - 1, lines[0] - 2], "the longest comes first"


def test_a_dependent_launchs_wait_is_not_its_work(profile, program):
    top = profile(program, "dependents").process["kernels"][0]
    assert top["short_name"] == "primary" and top["share"] > 0.9


def test_local_memory_is_the_drivers(profile, program):
    run = profile(program, "locals")
    sizes = {row["kernel"]: row["local_bytes"] for row in run.process["occupancy"]}
    assert sizes == {"with_array": int(run.stdout), "work": 0} and sizes["with_array"] >= 400


@pytest.mark.parametrize("channels", ["1", "8"])
def test_the_fall_back_hangs_no_kernel(profile, program, channels):
    variables = {**os.environ, "CUDA_DEVICE_MAX_CONNECTIONS": channels}
    run = profile("--cupti", "libm.so.6", program, "waits", env=variables)
    assert (run.stdout, run.launches) == ("0\n", 21)
    assert "kernels" in run.process["estimated"]


def test_a_deeply_bound_plugin_with_a_static_runtime(profile, program, nvcc):
    run = profile(program, nvcc("tests/gpu/programs/plugin.cu", "-shared", "-Xcompiler=-fPIC"))
    memory = run.process["memory"]["device"]
    assert (run.returncode, run.launches) == (0, 10)
    assert (memory["allocations"], memory["leaked_bytes"]) == (21, 0)


def test_torch_profiler_gets_every_kernel_beside_another_copy_of_cupti(profile, tmp_path):
    pytest.importorskip("torch")
    maps = Path("/proc/self/maps").read_text().split()
    copy = shutil.copy(next(word for word in maps if "libcupti.so" in word), tmp_path)
    script = Path(__file__).parent / "programs/own_profiler.py"
    assert profile("--cupti", copy, sys.executable, script).stdout == "300\n"
