"""--light on the real runtime and driver."""

import sys

import pytest
from nvcc_programs import ROOT


def copies(done):
    keys = "count", "bytes", "pageable_bytes", "pinned_bytes"
    return {way: [row[key] for key in keys] for way, row in done.process["copies"].items()}


def kernels(done):
    return {row["symbol"]: row["launches"] for row in done.process["kernels"]}


def test_every_form_of_copy_is_counted_as_by_cupti(nvcc, profile):
    program = nvcc("tests/gpu/programs/copies.cu")
    assert copies(profile("--light", program)) == copies(profile(program))


def test_a_librarys_kernels_are_counted_as_by_cupti(nvcc, profile):
    program = nvcc("tests/gpu/programs/blas.cu", "-lcublas")
    assert kernels(profile("--light", program)) == kernels(profile(program))


@pytest.mark.parametrize(("channels", "streams"), [("8", 6), ("8", 24), ("1", 2)])
def test_kernels_still_overlap(nvcc, native, profile, monkeypatch, channels, streams):
    monkeypatch.setenv("CUDA_DEVICE_MAX_CONNECTIONS", channels)
    program = nvcc("tests/gpu/programs/overlap.cu")
    assert profile("--light", program, streams).stdout == native(program, streams).stdout


@pytest.mark.parametrize("flags", [[], ["-DVARIABLE"]], ids=["allocation", "variable"])
def test_cupti_starts_late_for_managed_memory(nvcc, profile, flags):
    done = profile("--light", nvcc("tests/gpu/programs/late_managed.cu", *flags))
    assert done.stdout == "1010102\n"
    assert 4 << 20 <= done.process["uvm"]["htod_bytes"] <= 5 << 20


def test_torch_profiler_loses_nothing(native, profile):
    pytest.importorskip("torch")
    step = sys.executable, ROOT / "tests/bench/torch_step.py", "profile-late"
    done = profile("--light", *step)
    assert done.stdout == native(*step).stdout
    assert done.launches > 0 and done.process["launches_without_record"] == 0
