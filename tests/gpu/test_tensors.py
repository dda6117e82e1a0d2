"""Tensors and operators, against PyTorch's own tools."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parent / "programs/transformer.py"
# The snapshot has no line for the backward pass, whose tensors cuprof gives to the forward one.
FORWARD = next(n for n, s in enumerate(SCRIPT.read_text().splitlines(), 1) if "loss = model(" in s)


@pytest.fixture(autouse=True)
def transformers():
    pytest.importorskip("transformers")


@pytest.mark.parametrize("segments", ["False", "True"])
def test_tensor_bytes_by_line_match_the_memory_snapshot(profile, monkeypatch, segments):
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", f"expandable_segments:{segments}")
    done = profile(sys.executable, SCRIPT, "snapshot")
    for key, by_line in json.loads(done.stdout).items():
        wanted, got = Counter(), Counter()
        for line, size in by_line.items():
            wanted[int(line) or FORWARD] += size
        for row in done.process["tensors"]:
            got[next((f["line"] for f in row["stack"] if f["user"]), 0)] += row[key]
        large = [line for line in wanted if wanted[line] > wanted.total() / 100]
        print(key, {line: (got[line], wanted[line]) for line in large})
        assert len(large) >= 2
        assert [got[n] for n in large] == pytest.approx([wanted[n] for n in large], rel=0.05)


def test_the_largest_operators_match_the_profiler(profile, native):
    wanted = Counter(json.loads(native(sys.executable, SCRIPT, "profiler").stdout))
    got = Counter()
    for row in profile(sys.executable, SCRIPT, "plain").process["operators"]:
        got[row["name"]] += row["total_ns"]
    largest = dict(wanted.most_common(5))
    print({name: (got[name], ns) for name, ns in largest.items()})
    assert {name: got[name] for name in largest} == pytest.approx(largest, rel=0.1)
