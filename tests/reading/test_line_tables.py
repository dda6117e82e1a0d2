"""Whose line is the caller of an inlined one, and line tables that are damaged."""

import random
import struct

import pytest
from synthetic import Trace
from tracefile import Measured, number

END = b"\x02\x10\0\x01\x01"
USER, OTHER = "/src/solver.cu", "/src/helpers.cuh"
TOOLKIT = "/opt/cuda/bin/../targets/x86_64-linux/include"


def line_table(files, rows):
    """Rows at offset 0, each a file's index and the number of its calling row. All on line 1."""
    header = bytes([1, 1, 0xFB, 14, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0])
    header += b"".join(file.encode() + bytes(4) for file in files) + b"\0"
    unit = struct.pack("<HI", 2, len(header)) + header + b"\0\x09\x02" + bytes(8)
    for file, caller in rows:
        call = b"\x90" + number(caller) + b"\0"
        unit += bytes([4, file + 1, 0, len(call)]) + call + b"\x01"
    return struct.pack("<I", len(unit + END)) + unit + END


def nested(*files):
    """Outermost first."""
    return line_table(files, [(index, index) for index in range(len(files))])


def sample(trace, table, file, kernel="relax"):
    place = {"function": trace.string(kernel), "file": trace.string(file), "line": 1}
    instruction = trace.define("instruction", **place, line_table=table)
    trace.event("samples", instruction=instruction, reason=trace.string("wait"), count=9)


def sampled(table, file, **fields):
    trace = Trace(measured=Measured.SAMPLES)
    sample(trace, trace.define("line_table", table, code_size=16, **fields), file)
    return trace


@pytest.mark.parametrize(
    "library",
    [
        f"{TOOLKIT}/cuda_fp16.hpp",
        f"{TOOLKIT}/cccl/thrust/functional.h",
        "/opt/cuda/include/cooperative_groups/details/reduce.h",
        "/opt/cuda/include/sm_30_intrinsics.hpp",
        "/src/deps/cccl/cub/cub/block/block_reduce.cuh",
        "/src/kokkos/core/src/Kokkos_View.hpp",
        "/src/kokkos/tpls/desul/include/desul/atomics/Generic.hpp",
    ],
)
def test_the_caller_is_the_nearest_line_that_is_no_librarys(cuprof, library):
    trace = sampled(nested(library, USER, OTHER, library, library), library)
    (row,) = cuprof.process(trace)["hot_lines"]
    assert row["caller"]["file"] == OTHER
    assert [frame["user"] for frame in row["stack"]] == [False, False, True, True, False]


def test_a_functor_that_a_library_calls_has_no_caller(cuprof):
    (row,) = cuprof.process(sampled(nested(f"{TOOLKIT}/cub/agent.cuh", USER), USER))["hot_lines"]
    assert (row["file"], row["caller"], len(row["stack"])) == (USER, None, 2)


DAMAGED = {
    "empty": (b"", {}),
    "cut": (nested(USER, OTHER)[:-9], {}),
    "its own part": (nested(USER, OTHER), {"previous": 1}),
    "its own caller": (line_table([USER, OTHER], [(0, 0), (1, 2)]), {}),
    "callers in a circle": (line_table([USER, OTHER], [(0, 2), (1, 1)]), {}),
    "no such file": (line_table([USER, OTHER], [(7, 0), (1, 1)]), {}),
    "a repeated row": (line_table([USER, OTHER], [(0, 0), (0, 0), (1, 1)]), {}),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_table_costs_only_the_callers(cuprof, damage):
    table, fields = DAMAGED[damage]
    trace = sampled(table, OTHER, **fields)
    (row,) = cuprof.process(trace)["hot_lines"]
    assert (row["place"], row["samples"], row["caller"]) == ("helpers.cuh:1", 9, None)
    assert "line table is damaged" in cuprof.text(trace)


def test_changed_bytes_lose_no_sample(cuprof):
    chance, trace = random.Random(1), Trace(measured=Measured.SAMPLES)
    for index in range(2000):
        table = bytearray(nested(USER, OTHER, USER, OTHER))
        for _ in range(chance.randint(1, 3)):
            table[chance.randrange(len(table))] = chance.choice([0, 1, 5, chance.randrange(256)])
        sample(trace, trace.define("line_table", bytes(table), code_size=16), OTHER, f"k{index}")
    assert [row["samples"] for row in cuprof.process(trace)["hot_lines"]] == [9] * 2000
