"""Arrays inside JAX's and CuPy's allocators, against the frameworks' own books."""

import json
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parent / "programs/allocators.py"


def is_at(row, mark):
    line = next(frame["line"] for frame in row["stack"] if frame["user"])
    return f"line: {mark}" in SCRIPT.read_text().splitlines()[line - 1]


@pytest.fixture(autouse=True)
def small_pool(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_MEM_FRACTION", ".03")


@pytest.mark.parametrize("framework", ["jax", "cupy"])
def test_the_peak_and_what_is_held_equal_the_frameworks_own(profile, framework):
    pytest.importorskip(framework)
    done = profile(sys.executable, SCRIPT, framework)
    books, totals = json.loads(done.stdout), done.process["memory_totals"]
    assert totals["tensor_peak_bytes"] == books["peak"]
    assert totals["tensor_reserved_bytes"] == pytest.approx(books["held"], rel=0.01)
    assert is_at(done.process["tensors"][0], f"{framework} kept")


def test_kept_logits_are_found_at_their_line(profile):
    pytest.importorskip("flax")
    done = profile(sys.executable, SCRIPT, "kept_logits")
    first = done.process["findings"][0]
    assert (first["rule"], is_at(first, "logits")) == ("out-of-memory", True)
    assert "--no-pool" not in " ".join(done.process["notes"])
