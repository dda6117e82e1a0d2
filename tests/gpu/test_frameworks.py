"""PyTorch, CuPy, JAX and Numba give their usual results, and reports about their scripts."""

import importlib.util
import json
import sys

import pytest
from nvcc_programs import ROOT

STEP = ROOT / "tests/bench/torch_step.py"
SCRIPT = ROOT / "tests/gpu/programs/frameworks.py"


def need(module):
    if not importlib.util.find_spec(module):
        pytest.skip(f"needs {module}")


@pytest.mark.parametrize("framework", ["cupy", "jax", "numba"])
def test_result_and_site(profile, framework):
    need(framework)
    done = profile(sys.executable, SCRIPT, framework)
    assert (done.returncode, done.stdout, done.process["complete"]) == (0, "2000.0\n", True)
    assert done.process["copies"]["dtoh"]["count"] >= 1
    if framework == "cupy":
        line = next(
            n for n, text in enumerate(SCRIPT.read_text().splitlines(), 1) if "largest" in text
        )
        assert done.process["sites"][0]["site"] == f"with_cupy, frameworks.py:{line} (through CuPy)"


def test_counts_equal_torch_profilers(native, profile):
    need("torch")
    wanted = json.loads(native(sys.executable, STEP, "profile-all").stdout)
    done = profile(sys.executable, STEP, "plain")
    copies = {way: each["count"] for way, each in done.process["copies"].items()}
    memsets = copies.pop("memset")
    got = {
        "loss": json.loads(done.stdout)["loss"],
        "kernels": done.launches,
        "copies": sum(copies.values()),
        "memsets": memsets,
    }
    assert got == wanted


def test_torch_profiler_loses_nothing_under_cuprof(native, profile):
    need("torch")
    done = profile(sys.executable, STEP, "profile-late")
    assert json.loads(done.stdout)["kernels"] > 0
    assert done.stdout == native(sys.executable, STEP, "profile-late").stdout
    assert done.launches == profile(sys.executable, STEP, "plain").launches
    assert "kernels" in done.process["estimated"]
