"""A kernel's own shares in a fixed mix, from its real machine code under simulated readings."""

import struct

import pytest
from compiled import FIXTURES
from gauged import BANDWIDTH, Gauged
from pytest import approx
from sampled_kernels import INSTRUCTION_SIZE, sample_code
from synthetic import S
from test_gates import fields_of
from test_keep import comparable, keep
from toolkit import sections

ELEMENTS = 191 << 19
ARRAY = 4 * ELEMENTS
FLAT, STRIDING = ELEMENTS // 256, 2048
# Four schedulers in each of 132 multiprocessors start an integer or double operation in two cycles.
WARP_INSTRUCTIONS_A_SECOND = 132 * 4 * 1.98e9 / 2
STIRRING_NS = int(200 * ELEMENTS / 32 / WARP_INSTRUCTIONS_A_SECOND * S)


def text_of(name: str) -> bytes:
    return sections((FIXTURES / "mixed.cubin").read_bytes())[f".text.{name}"]


def in_a_mix(name: str, ns: int, uses: dict, grid=FLAT, stalls=None) -> Gauged:
    """Of the two kernels that take turns with it nothing is known, so no remainder is its own."""
    t = Gauged()
    if stalls:
        sample_code(t, name, text_of(name), stalls=stalls)
    else:
        text = t.define("bytes", text_of(name))
        code = t.define("code", name=t.string(name), architecture=90, text=text)
        t.define("kernel_code", name=t.string(name), registers=32, code=code)
    arguments = struct.pack("<4Qi", *(0x7F00_0000_0000 + (i << 32) for i in range(4)), ELEMENTS)
    t.define("arguments", arguments, name=t.string(name), gx=grid, gy=1, gz=1, bx=256, by=1, bz=1)
    while t.now < 3 * S:
        t.kernel(name, ns, grid=grid, uses=uses)
        t.kernel("before", 2 * ns, uses={"memory": 0.3, "integer": 0.6, "fp64": 0.3})
        t.kernel("after", 2 * ns, uses={"memory": 0.7, "integer": 0.2, "fp64": 0.3})
    return t.read()


def moving(name: str, arrays: int, share: float, grid=FLAT) -> Gauged:
    return in_a_mix(name, int(arrays * ARRAY / BANDWIDTH / share * S), {"memory": share}, grid)


def row_of(cuprof, t: Gauged, name: str) -> dict:
    return next(row for row in cuprof.process(t)["kernels"] if row["name"] == name)


@pytest.mark.parametrize(
    ("name", "arrays", "share", "grid"),
    [
        ("upwind", 3, 0.85, FLAT),
        ("upwind", 3, 0.4, FLAT),
        ("either_way", 7, 0.85, FLAT),
        ("striding", 3, 0.85, STRIDING),
        ("striding", 3, 0.4, 132),
        ("unrolled", 3, 0.85, STRIDING),
    ],
)
def test_bytes_are_counted_through_choices_and_strides(cuprof, name, arrays, share, grid):
    row = row_of(cuprof, moving(name, arrays, share, grid), name)
    assert (row["bound_basis"], row["bound_unit"]) == ("code", "memory")
    assert row["bound_by"] == ("memory" if share > 0.6 else "none")
    assert row["bound_share"] == approx(share, abs=row["bound_error"])


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("either_array", FLAT),
        ("gather", FLAT),
        ("across", FLAT),
        ("even_parts", STRIDING),
        ("two_passes", STRIDING),
    ],
)
def test_bytes_that_the_code_leaves_open_give_no_share(cuprof, name, grid):
    row = row_of(cuprof, moving(name, 3, 0.8, grid), name)
    assert (row["bound_share"], row["memory_share"]) == (None, None)


def stirring(name: str, unit: str, share: float, taken=1.0, stalls=None) -> tuple[Gauged, float]:
    """The kernel's 200 operations would take this share. Also returns the memory's."""
    ns = int(STIRRING_NS / share)
    memory = 2 * ARRAY / BANDWIDTH * S / ns
    return in_a_mix(name, ns, {"memory": memory, unit: share * taken}, stalls=stalls), memory


@pytest.mark.parametrize(("name", "unit"), [("integers", "integer"), ("doubles", "fp64")])
@pytest.mark.parametrize(("share", "bound"), [(0.7, "arithmetic"), (0.35, "none")])
def test_counted_instructions_give_the_busiest_unit(cuprof, name, unit, share, bound):
    t, memory = stirring(name, unit, share)
    row = row_of(cuprof, t, name)
    assert (row["bound_by"], row["bound_unit"], row["bound_basis"]) == (bound, unit, "code")
    assert row["bound_share"] == approx(share, abs=0.07)
    assert row["memory_share"] == approx(memory, abs=0.02)


def test_instructions_that_data_decides_leave_only_the_memorys_share(cuprof):
    t, memory = stirring("integers_if", "integer", 0.7)
    row = row_of(cuprof, t, "integers_if")
    assert (row["bound_share"], row["memory_share"]) == (None, approx(memory, abs=0.02))


def sampled(taken: float) -> Gauged:
    text = text_of("integers_if")
    opcodes = [text[at : at + 2] for at in range(0, len(text), INSTRUCTION_SIZE)]
    stirs = [i for i, opcode in enumerate(opcodes) if opcode[0] == 0x24 and opcode[1] & 1 == 0]
    last = max(i for i, opcode in enumerate(opcodes) if opcode == b"\x4d\x79")
    counts = [int(1000 * (taken if i in stirs[-200:] else 1)) for i in range(last + 1)]
    stalls = [(i, "selected", count, 0) for i, count in enumerate(counts)]
    return stirring("integers_if", "integer", 0.7, taken, [*stalls, (0, "wait", 999, 999)])[0]


@pytest.mark.parametrize(("taken", "bound"), [(1, "arithmetic"), (0.5, "none")])
def test_samples_say_how_often_data_chose_them(cuprof, taken, bound):
    row = row_of(cuprof, sampled(taken), "integers_if")
    assert (row["bound_by"], row["bound_unit"]) == (bound, "integer")
    assert row["bound_share"] == approx(0.7 * taken, abs=0.07)


def test_under_keep_the_shares_are_those_of_the_whole_trace(cuprof):
    t = sampled(0.5)
    t.events.sort(key=lambda event: fields_of(event)["time"])
    whole = comparable(cuprof, t)
    assert "code" in [row["bound_basis"] for row in whole["kernels"]]
    assert comparable(cuprof, keep(cuprof, t, parts=2).path) == whole
