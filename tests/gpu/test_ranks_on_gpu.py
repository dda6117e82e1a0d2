"""The calls of the real NCCL in PyTorch's and JAX's wheels, with two ranks on one GPU."""

import json
import sys

import pytest
from nvcc_programs import ROOT
from test_frameworks import need
from test_runtime import line_with

SCRIPT = ROOT / "tests/gpu/programs/collectives.py"
STEPS, BYTES = 10, 4 << 16


@pytest.mark.parametrize(
    ("case", "module", "result", "operations", "mark"),
    [
        ("grouped", "torch", 2.0, ["Recv", "Send"], "grouped"),
        ("replayed", "torch", 1536.0, ["AllReduce"], "captured"),
        ("in_jax", "jax", 1536.0, ["AllReduce"], "in_jax"),
    ],
)
def test_each_call_is_counted_on_each_rank(
    native, cuprof, tmp_path, case, module, result, operations, mark
):
    need(module)
    done = native(cuprof, "-o", tmp_path, sys.executable, SCRIPT, case)
    assert (done.returncode, done.stdout) == (0, f"{result}\n"), done.stderr
    report = json.loads(native(cuprof, "report", "--format", "json", tmp_path).stdout)
    assert len(report["processes"]) == 2
    line = line_with(SCRIPT, f"# line: {mark}")
    for process in report["processes"]:
        rows = [row for row in process["communication"] if row["count"] > 1]
        assert sorted((row["operation"], row["count"], row["bytes"]) for row in rows) == [
            (operation, STEPS, STEPS * BYTES) for operation in operations
        ]
        assert sum(row["total_ns"] or 0 for row in rows) > 0
        assert all(f"collectives.py:{line}" in row["site"] for row in rows)
