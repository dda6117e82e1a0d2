"""Builds the trace of an imaginary program, call by call. Every such trace is marked simulated."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from tracefile import (
    Api,
    Cause,
    Direction,
    Header,
    Host,
    Memory,
    Option,
    Uvm,
    compact_file,
    number,
    record,
)

US, MS, S = 10**3, 10**6, 10**9
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
HOST_BUFFER = 0x5000_0000


class Trace:
    """Each call starts at `now` and moves it on. Stacks carry their symbols, as in a pack."""

    speeds: ClassVar[dict[str, int]] = {}  # of its GPUs, whose clocks are otherwise unknown

    def __init__(self, *, deep: bool = False, gpus: tuple[int, ...] = (0,), **header):
        self.header = Header(options=Option.SIMULATED | (Option.DEEP if deep else 0), **header)
        self.definitions: list[bytes] = []
        self.events: list[bytes] = []
        self.now = MS
        self.path = 0
        self._known: dict[object, int] = {}
        self._counts: Counter[str] = Counter()
        self._next_address = 0x7F00_0000_0000
        for ordinal in gpus:
            self._add_device(ordinal)

    def _add_device(self, ordinal: int) -> None:
        limits = {"max_threads": 2048, "max_blocks": 32, "registers": 65536, "shared": 228 * KIB}
        names = {"name": self.string("Simulated GPU"), "uuid": self.string(f"GPU-{ordinal}")}
        size = {"memory": 80 * GIB, "major": 9, "multiprocessors": 132, "reserved_shared": KIB}
        size |= self.speeds
        self.definitions.append(record("device", ordinal=ordinal, **limits, **names, **size))

    def define(self, what: str, data: bytes = b"", /, **fields: int) -> int:
        key = (what, data, tuple(fields.items()))
        if key not in self._known:
            self._counts[what] += 1
            self._known[key] = self._counts[what]
            self.definitions.append(record(what, data, id=self._known[key], **fields))
        return self._known[key]

    def string(self, text: str | bytes) -> int:
        return self.define("string", text.encode() if isinstance(text, str) else text)

    def variable(self, name: str, value: str) -> None:
        fields = {"name": self.string(name), "value": self.string(value)}
        self.definitions.append(record("variable", **fields))

    def frame(self, function, line: int, file="/src/solver.cu", module="/opt/solver") -> bytes:
        symbol = {
            "module": 1 + self.define("module", path=self.string(module)),
            "function": self.string(function),
            "file": self.string(file) if file else 0,
            "line": line,
        }
        key = tuple(symbol.values())
        if key not in self._known:
            self._known[key] = 0x1000 + 16 * len(self._known)
            self.definitions.append(record("symbol", offset=self._known[key], **symbol))
        return number(symbol["module"]) + number(self._known[key])

    def at(self, line: int, function="step", file="/src/solver.cu", *, below: bytes = b"") -> int:
        """The stack of a call that `main` makes through `function`, and then frames `below`."""
        return self.define(
            "stack", below + self.frame(function, line, file) + self.frame("main", 9)
        )

    def event(self, what: str, /, **fields: int) -> None:
        self.events.append(record(what, **{"time": self.now, **fields}))

    def timed(self, what: str, ns: int, /, **fields: int) -> None:
        self.event(what, duration=ns, **fields)
        if "time" not in fields:
            self.now += ns

    def alloc(self, size: int, stack: int, memory=Memory.DEVICE, ns=10 * US, **fields) -> int:
        api = (Api.MALLOC, Api.MALLOC_MANAGED, Api.MALLOC_HOST)[memory]
        fields = {"api": api, "address": self._next_address, "context": 1, "thread": 1, **fields}
        self._next_address += (size // (2 * MIB) + 1) * 2 * MIB
        self.now += ns
        self.event("alloc", duration=ns, bytes=size, stack=stack, memory=memory, **fields)
        return fields["address"]

    def free(self, address: int, ns=10 * US, **fields) -> None:
        self.timed("free", ns, **{"address": address, "api": Api.FREE, "thread": 1, **fields})

    def _work(self, what: str, ns: int, device: int, stream: int, /, **fields) -> None:
        queue = self.define("queue", device=device, context=1, stream=stream)
        self.timed(what, ns, queue=queue, correlation=len(self.events), path=self.path, **fields)

    def kernel(self, name="relax", ns=100 * US, device=0, stream=7, label="", **fields) -> None:
        blocks = fields.pop("grid", 4096)
        size = {"gx": blocks, "gy": 1, "gz": 1, "bx": 256, "by": 1, "bz": 1, "registers": 32}
        size |= {"label": self.string(label)} if label else {}
        size |= {"local": fields.pop("local_bytes")} if "local_bytes" in fields else {}
        shape = self.define("shape", name=self.string(name), **size)
        self.header.launches += 1
        self._work("kernel", ns, device, stream, shape=shape, **fields)

    def copy(self, way, size, stack, ns=MS, host=Host.PINNED, buffer=HOST_BUFFER, **fields) -> None:
        """A blocking copy between the host and GPU 0: the call, and the GPU's record of it."""
        ends = {"source" if way == Direction.HTOD else "target": buffer}
        self.call(Api.MEMCPY, stack, ns, time=self.now, bytes=size, **ends)
        self.gpu_copy(way, size, stack, ns, host=host, **fields)

    def gpu_copy(self, way, size, stack, ns=MS, device=0, stream=7, **fields) -> None:
        self._work("copy", ns, device, stream, direction=way, bytes=size, stack=stack, **fields)

    def call(self, api, stack: int, ns: int, **fields) -> None:
        self.timed(
            "call", ns, **{"api": api, "stack": stack, "thread": 1, **fields}, path=self.path
        )

    def migrate(self, way, address: int, size: int, ns=50 * US, cause=Cause.FAULT, **fields):
        self.timed("uvm", ns, kind=way, address=address, value=size, cause=cause, **fields)

    def fault_to_gpu(self, address: int, size: int, groups=1, ns=MS) -> None:
        """A kernel stalls for `ns` while its data arrives."""
        self.kernel(ns=ns, time=self.now)
        self.timed("uvm", ns, time=self.now, kind=Uvm.GPU_FAULT, address=address, value=groups)
        self.migrate(Uvm.HTOD, address, size, ns // 10, time=self.now + 1)
        self.now += ns

    def fault_to_host(self, address: int, size: int, stack: int) -> None:
        self.timed("uvm", US, kind=Uvm.CPU_FAULT, address=address, value=1, stack=stack)
        self.migrate(Uvm.DTOH, address, size)

    @contextmanager
    def range(self, name) -> Iterator[None]:
        parent = self.path
        self.path = self.define("path", parent=parent, name=self.string(name))
        self.event("range", path=self.path, thread=1)
        self.now += US
        yield
        self.now += US
        self.event("range", path=self.path, thread=1, is_end=1)
        self.now += US
        self.path = parent

    def records(self) -> bytes:
        return b"".join(self.definitions + self.events)

    def to_bytes(self) -> bytes:
        self.header.alive_ns = self.now
        return compact_file(self.header, self.records())

    def write(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.to_bytes())
        return path
