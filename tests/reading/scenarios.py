"""Imaginary programs. Called with no arguments, each wasteful one has exactly one fault."""

from __future__ import annotations

from synthetic import GIB, HOST_BUFFER, KIB, MIB, MS, US, Trace
from tracefile import (
    Api,
    Block,
    Cause,
    Direction,
    Hash,
    Host,
    Measured,
    Memory,
    Note,
    PoolEvent,
    Span,
    Uvm,
)

CULPRIT = 42  # the line that a finding must name
OUT_OF_MEMORY = 2


def out_of_memory(error=OUT_OF_MEMORY) -> Trace:
    t = Trace()
    held = t.alloc(70 * GIB, t.at(10, "load"))
    room = {"free": 9 * GIB, "total": 80 * GIB}
    for _ in range(2):
        t.timed("alloc_failed", US, bytes=16 * GIB, stack=t.at(CULPRIT), api=1, error=error, **room)
    t.free(held)
    return t


def allocation_in_loop(rounds=200, api=Api.MALLOC, overlap=False) -> Trace:
    t = Trace()
    blocks = []
    for _ in range(rounds):
        blocks.append(t.alloc(8 * MIB, t.at(CULPRIT), ns=200 * US, api=api))
        if not overlap:
            t.kernel()
            t.free(blocks.pop(), ns=100 * US)
    t.kernel(ns=10 * MS)
    for block in blocks:
        t.free(block)
    return t


def regrow(sizes=tuple(range(1, 42))) -> Trace:
    t = Trace()
    old = t.alloc(sizes[0] * MIB, t.at(CULPRIT), ns=200 * US)
    for before, after in zip(sizes, sizes[1:]):
        new = t.alloc(after * MIB, t.at(CULPRIT), ns=200 * US)
        t.call(Api.MEMCPY, t.at(43), US, bytes=before * MIB, source=old, target=new)
        t.gpu_copy(Direction.DTOD, before * MIB, t.at(43), 50 * US)
        t.free(old, ns=100 * US)
        old = new
    t.free(old)
    return t


def leak(frees=False, library=None, **header) -> Trace:
    t = Trace(**header)
    below = t.frame("create", 0, None, library) if library else b""
    blocks = [t.alloc(4 * MIB, t.at(CULPRIT, below=below)) for _ in range(3)]
    t.kernel(ns=10 * MS)
    for block in blocks if frees else []:
        t.free(block)
    return t


def faulted(t: Trace) -> Trace:
    t.event("note", kind=Note.GPU_FAULT, text=t.string("CUDA_ERROR_ILLEGAL_ADDRESS"))
    return t


def growth(levels_off=False) -> Trace:
    t = Trace()
    blocks = []
    for step in range(100):
        if step < 10 or not levels_off:
            blocks.append(t.alloc(MIB, t.at(CULPRIT)))
        t.kernel(ns=5 * MS)
    for block in blocks if levels_off else []:
        t.free(block)
    return t


def fluctuation(calm_steps=150) -> Trace:
    """A steady state whose highest level is a little higher now and then."""
    t = Trace()
    for most in range(4, 16):
        for count in [3] * calm_steps + [most]:
            blocks = [t.alloc(MIB, t.at(CULPRIT), api=Api.MALLOC_ASYNC) for _ in range(count)]
            t.kernel()
            for block in blocks[: 7 if count == 15 else count]:
                t.free(block, api=Api.FREE_ASYNC)
    return t


def late_free(is_used_again=False, unseen_arguments=False) -> Trace:
    t = Trace(deep=True)
    large = t.alloc(512 * MIB, t.at(CULPRIT))
    t.event("use", address=large)
    t.kernel(ns=10 * MS)
    other = t.alloc(256 * MIB, t.at(50))
    for _ in range(20):
        t.event("use", address=other)
        if is_used_again or unseen_arguments:
            t.event("use", address=large if is_used_again else 0)
        t.now += US
        t.kernel(ns=100 * MS)
    t.free(large, stack=t.at(60, "collect"))
    t.free(other)
    return t


def ping_pong(trips=20, chunks=False) -> Trace:
    t = Trace()
    field = t.alloc(16 * MIB, t.at(CULPRIT), Memory.MANAGED)
    size = 512 * KIB if chunks else 16 * MIB
    for trip in range(trips):
        start = field + (trip * size if chunks else 0)
        t.fault_to_gpu(start, size, groups=0 if chunks else 1)
        t.fault_to_host(start, size, t.at(70, "check"))
    t.free(field)
    return t


def fault_storm(prefetches=False) -> Trace:
    t = Trace()
    field = t.alloc(64 * MIB, t.at(CULPRIT), Memory.MANAGED)
    for start in range(field, field + 64 * MIB, 2 * MIB):
        if prefetches:
            t.migrate(Uvm.HTOD, start, 2 * MIB, cause=Cause.USER)
        else:
            t.fault_to_gpu(start, 2 * MIB, groups=10)
    t.kernel(ns=MS)
    t.free(field)
    return t


def _hashed(t: Trace, kind, content: int, block: int, stack=0) -> None:
    ends = {"device_address": block, "host_address": HOST_BUFFER}
    t.event("hash", kind=kind, hash=content, bytes=32 * MIB, stack=stack, **ends)


def repeated_upload(changes=False, on_device="same", deep=True) -> Trace:
    t = Trace(deep=deep)
    block = t.alloc(32 * MIB, t.at(10))
    for step in range(30):
        if deep and step and on_device:
            _hashed(t, Hash.DEVICE_CHECK, 1000 if on_device == "same" else 5, block)
        if deep:
            _hashed(t, Hash.UPLOAD, 1000 + step * changes, block, t.at(CULPRIT))
        t.copy(Direction.HTOD, 32 * MIB, t.at(CULPRIT))
        t.kernel(ns=MS)
    t.free(block)
    return t


def needless_download(changes=False, goes_back=False) -> Trace:
    t = Trace(deep=True)
    block = t.alloc(32 * MIB, t.at(10))
    for step in range(30):
        t.kernel(ns=MS)
        _hashed(t, Hash.DOWNLOAD, 1000 + step * changes, block, t.at(CULPRIT))
        t.copy(Direction.DTOH, 32 * MIB, t.at(CULPRIT))
        if goes_back:
            _hashed(t, Hash.UPLOAD, 1000 + step * changes, block, t.at(43))
            t.copy(Direction.HTOD, 32 * MIB, t.at(43))
    t.free(block)
    return t


def pageable_copy(count=50, host=Host.PAGEABLE) -> Trace:
    t = Trace()
    for _ in range(count):
        t.copy(Direction.HTOD, 64 * MIB, t.at(CULPRIT), 8 * MS, host)
        t.kernel(ns=MS)
    return t


def small_copies(kernel_between=False) -> Trace:
    t = Trace()
    for _ in range(1001):
        t.copy(Direction.HTOD, 64, t.at(CULPRIT), 2 * US)
        if kernel_between:
            t.kernel(ns=200 * US)
        else:
            t.now += 6 * US
    return t


def small_copies_on_a_shared_gpu(host_ns=2 * US) -> Trace:
    t = Trace()
    for _ in range(1001):
        t.gpu_copy(Direction.HTOD, 64, t.at(CULPRIT), US, time=t.now + 180 * US, lead=180 * US)
        t.call(Api.MEMCPY, t.at(CULPRIT), 183 * US, bytes=64)
        t.now += host_ns
    return t


def host_wait(idle_ns=100 * US) -> Trace:
    t = Trace()
    for _ in range(200):
        t.kernel(ns=200 * US, time=t.now)
        t.call(Api.DEVICE_SYNC, t.at(CULPRIT), 200 * US + 100)
        t.now += idle_ns
    t.kernel(ns=200 * US)
    return t


def launch_bound(kernel_ns=2 * US, flags=0) -> Trace:
    t = Trace()
    for _ in range(5001):
        t.kernel(ns=kernel_ns, stack=t.at(CULPRIT), flags=flags)
        t.now += 6 * US
    return t


def slow_start(jit=True, flags=0, is_used=True) -> Trace:
    t = Trace()
    t.timed("span", 200 * MS, kind=Span.DRIVER)
    t.timed("span", 150 * MS, kind=Span.CONTEXT)
    if jit:
        t.event("span", time=t.now + MS, duration=800 * MS, kind=Span.JIT)
    load = {"name": t.string("kernels.fatbin"), "stack": t.at(CULPRIT), "handle": 5}
    t.timed("span", 900 * MS, kind=Span.LOAD, flags=flags, **load)
    if is_used:
        t.event("module_use", handle=5)
    t.kernel(ns=100 * MS)
    return t


def add_a_product(t: Trace, name="cublasSgemm_v2") -> None:
    measured, opens = 1 << 10, 1 << 4
    t.header.measured |= measured
    product = t.define("product", call=t.string(name), shape=t.string(name), operations=1024)
    t.kernel("gemm", 10 * US, stack=t.at(13), product=product, flags=opens)


def everything(name="relax", steps=4, **header) -> Trace:
    """A little of every record. `name` is given to everything that has one."""
    t = Trace(deep=True, gpus=(0, 1), level=3, **header)
    t.header.measured |= Measured.SAMPLES
    t.timed("span", 2 * MS, kind=Span.DRIVER)
    t.timed("span", MS, kind=Span.LOAD, name=t.string(name), stack=t.at(5), handle=1)
    t.event("module_use", handle=1)
    t.event("window", is_open=1)
    field = t.alloc(
        16 * MIB, t.at(11, "Field::Field", "/src/field.cpp"), Memory.MANAGED, padding=MIB
    )
    t.event("name", address=field, name=t.string(name))
    t.event("mark", name=t.string(name), thread=1)
    t.event("limit", value=2048, former=1024, context=1, stack=t.at(11))
    t.alloc(4 * MIB, t.at(12, name, name))
    script = t.define("script_frame", function=t.string(name), file=t.string("train.py"), line=3)
    t.alloc(MIB, t.define("stack", bytes([1, script])), Memory.PINNED, context=2)
    t.event("worker_sample", period=MS, stack=t.define("stack", bytes([1, script])), workers=1)
    for step in range(steps):
        with t.range(name):
            flags = Block.POOLED | (Block.HIT if step else 0)
            scratch = t.alloc(8 * MIB + step, t.at(20), flags=flags, padding=512)
            t.event("use", address=scratch)
            _hashed(t, Hash.UPLOAD, 1000, scratch, t.at(21))
            t.copy(Direction.HTOD, 8 * MIB, t.at(21), host=Host.PAGEABLE)
            with t.range("solve"):
                t.kernel("_Z4axpyIfEvPT_", 300 * US, time=t.now + US, stream=8, stack=t.at(22))
                t.kernel(name, 700 * US + step, stack=t.at(23))
                t.fault_to_gpu(field, 16 * MIB, groups=3)
            t.call(Api.STREAM_SYNC, t.at(24), 30 * US)
            t.fault_to_host(field, 2 * MIB, t.at(25, "check"))
            t.gpu_copy(Direction.PEER, MIB, t.at(26), 40 * US, target_device=1)
            t.gpu_copy(Direction.SET, MIB, t.at(27), 5 * US, device=1)
            t.copy(Direction.DTOH, 4 * KIB, t.at(28), 5 * US)
            t.free(scratch, flags=Block.KEPT, stack=t.at(29))
    t.migrate(Uvm.HTOD, 0x1000, 64 * KIB)
    t.migrate(Uvm.HTOD, field + 15 * MIB, 2 * MIB)
    t.gpu_copy(Direction.DTOD, MIB, t.at(31), 9 * US, count=3)
    t.timed("alloc_failed", US, bytes=GIB, stack=t.at(30), api=1, error=OUT_OF_MEMORY)
    t.event("memory_info", used=GIB, total=80 * GIB, idle=8 * MIB)
    t.event("pool", event=PoolEvent.EXPIRED, bytes=8 * MIB)
    t.event("note", text=t.string(name))
    place = {"function": t.string(name), "offset": 16, "file": t.string(name), "line": 7}
    t.event("samples", instruction=t.define("instruction", **place), reason=t.string(name), count=9)
    t.event("sample_totals", total=9, period=65536)
    t.free(field)
    t.event("context_end", context=2)
    t.now += MS
    return t


WASTEFUL = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (
        *(out_of_memory, allocation_in_loop, regrow, leak, growth, late_free, ping_pong),
        *(fault_storm, repeated_upload, needless_download, pageable_copy, small_copies),
        *(host_wait, launch_bound, slow_start),
    )
}
