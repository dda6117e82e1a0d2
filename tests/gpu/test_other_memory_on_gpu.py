"""Arrays and graphs' memory nodes, as the real runtime makes them."""

import pytest

MIB = 1 << 20


@pytest.mark.parametrize(("case", "count", "peak"), [("arrays", 3, 10), ("updated", 2, 8)])
def test_every_block_is_counted_and_freed(nvcc, profile, case, count, peak):
    device = profile(nvcc("tests/gpu/programs/other_memory.cu"), case).process["memory"]["device"]
    assert (device["allocations"], device["frees"], device["bytes"]) == (count, count, 10 * MIB)
    assert device["peak_bytes"] == peak * MIB
