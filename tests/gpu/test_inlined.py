"""The callers of inlined hot lines, with real samples."""

import pytest
from nvcc_programs import ROOT

SOURCE = "tests/gpu/programs/inlined.cu"


def text_at(place):
    assert place["file"].endswith(SOURCE)
    return (ROOT / SOURCE).read_text().splitlines()[place["line"] - 1]


@pytest.mark.parametrize("flags", [(), ("-rdc=true",)])
def test_hot_lines_name_the_users_calling_line(nvcc, profile, flags):
    rows = profile("--level", "3", nvcc(SOURCE, *flags)).process["hot_lines"]

    def of(kernel):
        return [row for row in rows if row["kernel"] == kernel]

    often, seldom, *_ = [row for row in of("own_helper") if row["caller"]]
    assert "the helper's line" in text_at(often) and "the helper's line" in text_at(seldom)
    assert "calls it often" in text_at(often["caller"])
    assert "calls it seldom" in text_at(seldom["caller"])
    assert "intrinsics" in of("intrinsic")[0]["file"]
    assert "calls CUDA" in text_at(of("intrinsic")[0]["caller"])
    assert "/cub/" in of("library")[0]["file"]
    assert "calls CUB" in text_at(of("library")[0]["caller"])
