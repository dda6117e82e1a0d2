"""Work that the GPU starts by itself."""

import pytest


@pytest.fixture
def program(nvcc):
    return nvcc("tests/gpu/programs/indirect.cu", "-rdc=true")


@pytest.mark.parametrize(("case", "is_disclosed"), [("children", True), ("childless", False)])
def test_child_kernels_are_disclosed(profile, program, case, is_disclosed):
    process = profile(program, case).process
    assert any("Kernel spawn can launch" in note for note in process["notes"]) == is_disclosed
    assert ("kernels" in process["incomplete"]) == is_disclosed


@pytest.mark.parametrize("case", ["loops", "waited_loops"])
def test_a_while_nodes_kernels_are_in_the_range_of_their_launch(profile, program, case):
    ranges = {row["path"]: row["launches"] for row in profile(program, case).process["ranges"]}
    assert ranges == {"first": 20, "second": 40, "third": 60}
    assert profile("--range", "second", program, case).launches == 40
