"""The trace of an imaginary run of real machine code, with made-up PC samples."""

from __future__ import annotations

from synthetic import MS, Trace
from tracefile import Measured

LARGEST_PART = 32000
INSTRUCTION_SIZE = 16


class SampledKernels(Trace):
    def __init__(self, **header):
        super().__init__(**{"version": 3, **header})
        self.header.measured |= Measured.SAMPLES
        self._codes: dict[str, int] = {}

    def launch(self, name, text, architecture, arguments=b"", grid=1, block=(32, 1, 1)) -> None:
        part = 0
        for start in range(0, len(text), LARGEST_PART):
            part = self.define("bytes", text[start : start + LARGEST_PART], previous=part)
        named = {"name": self.string(name)}
        self._codes[name] = self.define("code", **named, architecture=architecture, text=part)
        size = {"gx": grid, "gy": 1, "gz": 1, **dict(zip(("bx", "by", "bz"), block))}
        if arguments is not None:
            self.define("arguments", arguments, **named, **size)
        self.header.launches += 1
        self._work("kernel", 100 * MS, 0, 7, shape=self.define("shape", **named, **size))

    def sample(self, name, offset, reason, count, not_issued=0) -> None:
        place = {"function": self.string(name), "offset": offset, "code": self._codes[name]}
        fields = {"reason": self.string(reason), "count": count, "not_issued": not_issued}
        self.event("samples", instruction=self.define("instruction", **place), **fields)
        self.event("sample_totals", total=count, period=65536)

    def sample_evenly(self, name, text) -> None:
        for offset in range(0, len(text), INSTRUCTION_SIZE):
            self.sample(name, offset, "selected", 1)
        self.sample(name, 0, "wait", 1000, 1000)
