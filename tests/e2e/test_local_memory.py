"""A kernel's local memory comes from its code, since CUPTI's records give 0."""

import struct

import pytest
from harness import simulation_only

FRAME, STACK, REGISTERS = 0x11, 0x12, 0x2F
UNKNOWN = 0xFFFFFFFF


def cubin(*functions):
    """Each function is its name and its attributes."""
    strings, symbols, attributes = b"\0.nv.info\0", bytes(24), b""
    for number, (name, values) in enumerate(functions, 1):
        symbols += struct.pack("<I20x", len(strings))
        strings += name.encode() + b"\0"
        for kind, value in values.items():
            attributes += struct.pack("<BBHII", 4, kind, 8, number, value) + b"\1\x53\0\0"
    body, sections = b"", bytes(64)
    for name, kind, contents in (0, 3, strings), (0, 2, symbols), (1, 0x70000000, attributes):
        sections += struct.pack("<II16xQQI20x", name, kind, 64 + len(body), len(contents), 1)
        body += contents
    return struct.pack("<5s35xQ12xHH", b"\x7fELF\2", 64 + len(body), 4, 1) + body + sections


@simulation_only
@pytest.mark.parametrize(
    ("scenario", "sizes", "wanted"),
    [
        ("known", {FRAME: 40, STACK: 200}, 200),
        ("known", {FRAME: 40, STACK: UNKNOWN}, 40),
        ("known", {REGISTERS: 15, STACK: 400}, 400),
        ("known", {REGISTERS: 24, STACK: 8}, 8),
        ("graphs", {FRAME: 96, STACK: 96}, 96),
    ],
)
def test_each_kernel_has_its_own(shell, scenario, sizes, wanted):
    (shell.folder / "cubin").write_bytes(
        cubin(
            ("bump", {REGISTERS: 16, **sizes}),
            ("inspect", {REGISTERS: 16, FRAME: 0, STACK: 0}),
            ("inspect", {REGISTERS: 32, FRAME: 64, STACK: 64}),
        )
    )
    rows = shell.measure(scenario, env={"SIM_CUBIN": "cubin"})["occupancy"]
    assert {(row["kernel"], row["local_bytes"]) for row in rows} == {
        ("bump", wanted),
        ("inspect", 0),
    }
