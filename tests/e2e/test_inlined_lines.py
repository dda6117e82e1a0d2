"""The callers of inlined hot lines, from real cubins on the simulated driver."""

import struct
from pathlib import Path

import pytest
from harness import CUPROF, MIB, notes, pick, simulation_only

pytestmark = simulation_only

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/inlined"
ATOMICS = "/cuda/include/device_atomic_functions.hpp"
LOAD = "/src/helpers.cuh 3"
PERIODS = 20_000_000 // 65536


def measure(shell, cubin, *sampled):
    """The Nth instruction gets N samples a period. Each is "FUNCTION OFFSET FILE LINE"."""
    variables = {"SIM_CUBIN": FIXTURES / cubin, "SIM_SAMPLED": "\n".join(sampled)}
    return shell.measure("held", "--level", "3", env=variables)


def chains(process):
    """From the coldest row on, which is the order in which they were listed."""
    return [
        " ".join(f"{Path(frame['file']).name}:{frame['line']}" for frame in row["stack"])
        for row in sorted(process["hot_lines"], key=lambda row: row["samples"])
    ]


@pytest.mark.parametrize("cubin", ["whole.cubin", "linked.cubin"])
def test_each_caller_of_a_line_has_its_row(shell, cubin):
    process = measure(
        shell,
        cubin,
        "chase 0x40 /src/first.cu 5",
        f"chase 0x60 {LOAD}",
        f"chase 0x80 {LOAD}",
        f"chase 0xc0 {LOAD}",
        f"chase 0xd0 {ATOMICS} 107",
    )
    assert chains(process) == [
        "first.cu:5",
        "helpers.cuh:3 first.cu:5",
        "helpers.cuh:3 helpers.cuh:8 first.cu:6",
        "helpers.cuh:3 helpers.cuh:9 first.cu:6",
        "device_atomic_functions.hpp:107 first.cu:8",
    ]
    atomic, load, *_, own = process["hot_lines"]
    assert pick(atomic, "file", "line") == (ATOMICS, 107)
    assert atomic["caller"] == {"place": "first.cu:8", "file": "/src/first.cu", "line": 8}
    assert [pick(frame, "user", "inlined") for frame in atomic["stack"]] == [
        (False, True),
        (True, False),
    ]
    assert (load["place"], load["caller"]["place"]) == ("helpers.cuh:3", "helpers.cuh:9")
    assert pick(load, "samples", "line_samples") == (4 * PERIODS, 9 * PERIODS)
    assert own["caller"] is None
    assert "callers" not in notes(process)


def test_the_text_and_a_pack_show_the_caller(shell):
    process = measure(shell, "whole.cubin", f"chase 0x50 {LOAD}", f"chase 0x60 {LOAD}")
    shell.run(CUPROF, "pack", "-o", "run.cuprofz")
    (trace,) = shell.traces()
    assert b"ld.global" in (FIXTURES / "whole.cubin").read_bytes()
    assert b"ld.global" not in trace.read_bytes()
    assert trace.read_bytes().count(b"\0helpers.cuh\0") == 1
    trace.unlink()
    assert [row["samples"] for row in process["hot_lines"]] == [3 * PERIODS]
    assert shell.process("run.cuprofz")["hot_lines"] == process["hot_lines"]
    assert " first.cu:5 > helpers.cuh:3 " in shell.run(CUPROF, "report", "run.cuprofz").stdout


def test_kernels_of_a_linked_cubin_use_their_own_rows(shell):
    process = measure(
        shell,
        "linked.cubin",
        f"chase 0xc0 {LOAD}",
        f"late 0xc0 {LOAD}",
        f"early 0x60 {LOAD}",
        "plain 0x60 /src/first.cu 14",
    )
    assert chains(process) == [
        "helpers.cuh:3 helpers.cuh:9 first.cu:6",
        "helpers.cuh:3 helpers.cuh:8 second.cu:7",
        "helpers.cuh:3 helpers.cuh:8 second.cu:12",
        "first.cu:14",
    ]


@pytest.mark.parametrize(
    ("cubin", "place"), [("whole.cubin", "chase 0x230"), ("linked.cubin", "_Z5apartPii 0x1b0")]
)
def test_a_function_that_was_not_inlined_has_no_callers(shell, cubin, place):
    process = measure(shell, cubin, f"{place} {ATOMICS} 107")
    assert chains(process) == ["device_atomic_functions.hpp:107"]
    assert "callers" not in notes(process)


def test_a_table_that_disagrees_with_cupti_is_not_believed(shell):
    process = measure(shell, "whole.cubin", "chase 0x60 /src/helpers.cuh 4")
    assert chains(process) == ["helpers.cuh:4"]
    assert "disagrees with its samples" in notes(process)


def padded(cubin, size):
    """With that many idle opcodes in its line table's last sequence."""
    opening, idle = b"\0\x09\x02" + bytes(8), b"\x06"
    data = bytearray(cubin.read_bytes())
    (headers,) = struct.unpack_from("<Q", data, 40)
    count, names_index = struct.unpack_from("<HH", data, 60)
    (names,) = struct.unpack_from("<Q", data, headers + 64 * names_index + 24)
    for header in range(headers, headers + 64 * count, 64):
        name, start, length = struct.unpack_from("<I20xQQ", data, header)
        if data.startswith(b".debug_line\0", names + name):
            before, _, after = data[start + 4 : start + length].rpartition(opening)
            unit = before + opening + idle * size + after
            struct.pack_into("<QQ", data, header + 24, len(data), 4 + len(unit))
            return data + struct.pack("<I", len(unit)) + unit
    raise AssertionError("no line table")


@pytest.mark.parametrize(("size", "fits"), [(MIB - 1000, True), (MIB, False)])
def test_a_long_table_is_stored_in_parts_up_to_a_limit(shell, size, fits):
    cubin = shell.folder / "long.cubin"
    cubin.write_bytes(padded(FIXTURES / "whole.cubin", size))
    process = measure(shell, cubin, f"chase 0x60 {LOAD}")
    assert chains(process) == ["helpers.cuh:3 first.cu:5" if fits else "helpers.cuh:3"]
    assert ("at most 1 MiB" in notes(process)) != fits


@pytest.mark.parametrize("kept", [0.2, 0.5, 0.9])
def test_a_cubin_that_is_cut_still_gives_lines(shell, kept):
    whole = (FIXTURES / "whole.cubin").read_bytes()
    cubin = shell.folder / "cut.cubin"
    cubin.write_bytes(whole[: int(kept * len(whole))])
    (row,) = measure(shell, cubin, f"chase 0x60 {LOAD}")["hot_lines"]
    assert row["place"] == "helpers.cuh:3"
