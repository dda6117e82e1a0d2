"""Imaginary programs whose host threads are sampled, as in trace format 2."""

from __future__ import annotations

from synthetic import MIB, MS, US, Trace
from tracefile import Api, Check, Direction, Header, Host, Measured, Span, State, Work, number

CULPRIT = 42
PERIOD = 2 * MS


class SampledTrace(Trace):
    """The process's first thread makes every call, unless `thread` is changed."""

    def __init__(self, **header):
        measured = Header().measured | Measured.HOST | Measured.ALL_CALLS
        super().__init__(**{"version": 2, "measured": measured, **header})
        self.thread = self.header.pid
        self._next_sample = self.now
        self.timed("span", 100 * MS, kind=Span.DRIVER)

    def _work(self, what, ns, device, stream, /, **fields):
        queue = self.define("queue", device=device, context=1, stream=stream, thread=self.thread)
        self.timed(what, ns, queue=queue, correlation=len(self.events), path=self.path, **fields)

    def call(self, api, stack, ns, **fields):
        super().call(api, stack, ns, **{"thread": self.thread, **fields})

    def script(self, *frames: tuple[str, str, int]) -> int:
        """A stack of (function, file, line), innermost first."""
        ids = [
            self.define("script_frame", function=self.string(f), file=self.string(file), line=line)
            for f, file, line in frames
        ]
        return self.define("stack", b"".join(number(1) + number(each) for each in ids))

    def inside(self, function: str, module: str, line: int = CULPRIT) -> int:
        return self.at(line, below=self.frame(function, 0, None, module))

    def host(self, ns: int, stack: int, state=State.RUNNING, others=()) -> None:
        """The thread spends `ns` there, and so do `others`, each a (thread, state, stack)."""
        late = max(0, self.now - self._next_sample)
        self._next_sample += -(-late // PERIOD) * PERIOD
        self.now += ns
        while self._next_sample < self.now:
            for thread, doing, place in (*others, (self.thread, state, stack)):
                fields = {"thread": thread, "state": doing, "period": PERIOD, "stack": place}
                self.event("host_sample", time=self._next_sample, **fields)
            self._next_sample += PERIOD

    def round(self, ns=MS, name="relax", stack=None) -> None:
        """One kernel, and a blocking download of its result."""
        self.kernel(name, ns, stack=stack or self.at(50), time=self.now)
        self.call(Api.MEMCPY, self.at(51), ns + 2 * US, time=self.now, bytes=4)
        self.now += ns
        self.gpu_copy(Direction.DTOH, 4, self.at(51), 2 * US, host=Host.PINNED)


def host_bound(ns=9 * MS + 7 * US, hidden=False, state=State.RUNNING, **header) -> SampledTrace:
    t = SampledTrace(**header)
    for _ in range(100):
        if hidden:
            t.kernel(ns=ns, stack=t.at(50), time=t.now)
        t.host(ns, t.at(CULPRIT), state)
        t.round()
    return t


def costly_call(rounds=100, api=Api.GRAPH_BUILD, name="cuGraphInstantiate", hidden=False):
    t = SampledTrace()
    for step in range(100):
        if hidden:
            t.kernel(ns=MS, time=t.now)
        if step < rounds:
            t.call(api, t.at(CULPRIT), MS, name=t.string(name))
        t.round()
    return t


def recompile(rounds=20, steps_between=1) -> SampledTrace:
    t = SampledTrace()
    compiler = t.inside("nvrtcCompileProgram", "/usr/lib/libnvrtc.so.13")
    for step in range(20 * steps_between):
        if step < rounds:
            t.host(100 * MS, compiler)
        t.round(10 * MS)
    return t


def serialized_streams(flags=Work.ON_LEGACY_STREAM, blocks=1, stream_waits=False):
    t = SampledTrace()
    size = {"gx": blocks, "gy": 1, "gz": 1, "bx": 32, "by": 1, "bz": 1}
    shape, launched = t.define("shape", name=t.string("work"), **size), t.now
    for step in range(400):
        if stream_waits:
            t.call(Api.STREAM_WAIT, 0, 0, time=t.now)
        for ns, stream, extra in (US, 7, {"flags": flags}), (MS, 10 + step % 4, {}):
            t.header.launches += 1
            lead = t.now - launched + 1
            t._work("kernel", ns, 0, stream, shape=shape, lead=lead, stack=t.at(CULPRIT), **extra)
            t.now += 2 * US
    return t


def round_trip(changed=MIB // 64) -> SampledTrace:
    t = SampledTrace()
    for step in range(50):
        t.kernel(ns=50 * US)
        t.copy(Direction.DTOH, 16 * MIB, t.at(CULPRIT), 2 * MS, Host.PAGEABLE)
        t.copy(Direction.HTOD, 16 * MIB, t.at(44), 2 * MS, Host.PAGEABLE)
        if step % 10 == 3:
            stacks = {"stack": t.at(44), "earlier_stack": t.at(CULPRIT)}
            sizes = {"bytes": 16 * MIB, "changed_bytes": changed}
            t.event("copy_check", kind=Check.RETURN, **sizes, **stacks)
    return t


def sampled_upload(changes=False) -> SampledTrace:
    t = SampledTrace()
    for step in range(50):
        t.copy(Direction.HTOD, 8 * MIB, t.at(CULPRIT), MS, Host.PAGEABLE)
        t.kernel(ns=50 * US)
        if step % 10 == 3:
            sizes = {"bytes": 80 * MIB, "changed_bytes": 80 * MIB if changes else 0}
            t.event("copy_check", kind=Check.REPEAT, stack=t.at(CULPRIT), **sizes)
    return t


WASTEFUL = {
    "host-bound": host_bound,
    "costly-call": costly_call,
    "recompile": recompile,
    "serialized-streams": serialized_streams,
    "round-trip": round_trip,
}
