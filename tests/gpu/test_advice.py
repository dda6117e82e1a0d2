"""The advice for frameworks can be followed, and the PyTorch examples show their rules."""

import subprocess
import sys

import pytest
from nvcc_programs import ROOT
from test_frameworks import need

SCRIPT = ROOT / "tests/gpu/programs/advice.py"
PIECES = subprocess.check_output([sys.executable, SCRIPT], text=True).split()


@pytest.mark.parametrize("name", PIECES)
def test_a_piece_of_advice_runs(native, name):
    modules = {"cupy": ["cupy"], "jax": ["flax"]}
    for module in modules.get(name.split("_")[0], ["torchvision", "transformers"]):
        need(module)
    done = native(sys.executable, SCRIPT, name)
    assert (done.returncode, done.stdout) == (0, f"{name}\n"), done.stderr


@pytest.mark.parametrize("rule", ["unfused", "layout-change"])
def test_rule_fires_only_before_the_fix(profile, rule):
    need("torch")
    script = ROOT / "examples" / f"{rule.replace('-', '_')}.py"
    wasteful, mended = (profile(sys.executable, script, way) for way in ("wasteful", "mended"))
    assert wasteful.stdout == mended.stdout != ""
    assert wasteful.process["findings"][0]["rule"] == rule
    assert rule not in [finding["rule"] for finding in mended.process["findings"]]
