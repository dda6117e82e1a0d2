"""The trace of an imaginary run of real machine code, with made-up PC samples."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from synthetic import MS, Trace
from toolkit import sections
from tracefile import Measured

CUBIN = Path(__file__).parents[1] / "fixtures/code/plain.cubin"
LARGEST_PART = 32000
INSTRUCTION_SIZE = 16
PLAIN_EXIT = b"\x4d\x79"

# The index of an instruction, the reason, the samples, and those in which nothing was issued.
Stall = tuple[int, str, int, int]


def even_stalls(text: bytes) -> list[Stall]:
    issuing = [(index, "selected", 1, 0) for index in range(len(text) // INSTRUCTION_SIZE)]
    return [*issuing, (0, "wait", 1000, 1000)]


def busy_stalls(text: bytes) -> list[Stall]:
    """Schedulers that nearly always issue, and never reach the rare routines after the kernel.

    Too few warps are seen to issue, so the walks say which instructions ran.
    """
    opcodes = [text[at : at + 2] for at in range(0, len(text), INSTRUCTION_SIZE)]
    ready = [(index, "not_selected", 100, 5) for index in range(opcodes.index(PLAIN_EXIT))]
    return [*ready, (1, "selected", 1, 0)]


class FastGpu(Trace):
    speeds: ClassVar = {"clock_khz": 1_980_000, "bandwidth": 3 * 10**12}


def sample_code(t: Trace, name: str, text: bytes, architecture=90, stalls=None) -> None:
    t.header.measured |= Measured.SAMPLES
    part = 0
    for start in range(0, len(text), LARGEST_PART):
        part = t.define("bytes", text[start : start + LARGEST_PART], previous=part)
    code = t.define("code", name=t.string(name), architecture=architecture, text=part)
    t.define("kernel_code", name=t.string(name), registers=32, code=code)
    for index, reason, count, not_issued in stalls or even_stalls(text):
        place = {"function": t.string(name), "offset": index * INSTRUCTION_SIZE, "code": code}
        fields = {"reason": t.string(reason), "count": count, "not_issued": not_issued}
        t.event("samples", instruction=t.define("instruction", **place), **fields)
        t.event("sample_totals", total=count, period=65536)


def add_a_sampled_kernel(t: Trace, name) -> None:
    t.kernel(name, MS, stack=t.at(70))
    sample_code(t, name, sections(CUBIN.read_bytes())[".text.roomy"])


def launch(t: Trace, name: str, arguments: bytes | None, grid=1, block=(32, 1, 1)) -> None:
    shape = {"name": t.string(name), "gx": grid, "gy": 1, "gz": 1}
    shape.update(zip(("bx", "by", "bz"), block))
    if arguments is not None:
        t.define("arguments", arguments, **shape)
    t.header.launches += 1
    t._work("kernel", 100 * MS, 0, 7, shape=t.define("shape", **shape))
