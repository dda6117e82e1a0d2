"""The real cuBLAS, cuDNN and cuFFT give their usual results, and their products are counted."""

import sys

import pytest
from nvcc_programs import ROOT
from test_frameworks import need

PROGRAMS = ROOT / "tests/gpu/programs"
SHAPES = {
    "torch": ["256x128x384 TN", "8x32x20x20 * 48x32x3x3 = 8x48x20x20", "384, batch 128"],
    "cupy": ["64x128x384 NN", "384, batch 128"],
    "jax": ["8x32x20x20 * 48x32x3x3 = 8x48x20x20", "384, batch 128"],
}


@pytest.mark.parametrize("flags", [[], ["--light"]])
@pytest.mark.parametrize("framework", SHAPES)
def test_results_stay_and_each_call_is_counted(native, profile, framework, flags):
    need(framework)
    command = sys.executable, PROGRAMS / "products.py", framework
    done = profile(*flags, *command)
    assert (done.returncode, done.stdout) == (0, native(*command).stdout)
    thrice = {row["shape"] for row in done.process["products"] if row["count"] == 3}
    assert thrice >= set(SHAPES[framework])


@pytest.mark.parametrize("model", ["resnet", "vit"])
def test_operations_equal_flop_counters(profile, model):
    need("torchvision")
    done = profile(sys.executable, PROGRAMS / "counted.py", model)
    counted = sum(row["operations"] for row in done.process["products"])
    assert counted == pytest.approx(int(done.stdout), rel=0.001)
