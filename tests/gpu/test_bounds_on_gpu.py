"""Verdicts from the real NVML, against what the kernels are known to do."""

import pytest

BOUNDS = {
    "copy halves doze": {"copy": "memory", "spin": "arithmetic", "doze": "none"},
    "turns": {"copy": "memory", "add": "memory", "crawl": "none"},
    "bursts": {"fill": "memory"},
}


@pytest.mark.parametrize(
    ("parts", "flags"), [*((parts, []) for parts in BOUNDS), ("copy halves doze", ["--light"])]
)
def test_each_kernel_is_bound_by_the_unit_that_it_uses(nvcc, profile, parts, flags):
    done = profile(*flags, nvcc("tests/gpu/programs/units.cu"), *parts.split())
    if "Hopper or later" in " ".join(done.process["notes"]):
        pytest.skip("this GPU does not offer its activity")
    said = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
    kernels = {row["short_name"].partition("<")[0]: row for row in done.process["kernels"]}
    assert {name: row["bound_by"] for name, row in kernels.items()} == BOUNDS[parts]
    for name in kernels.keys() & said.keys():
        share = said[name] / kernels[name]["mean_ns"] * 1e9 / said["peak"]
        assert kernels[name]["memory_share"] == pytest.approx(share, abs=0.1)
    assert 30 < done.process["gpu_use"][0]["watts"] < 1500
