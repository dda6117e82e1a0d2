"""The trace format, written without the product's code, so that each checks the other."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

HEADER_SIZE = 4096

# Each record's number, and its fields in order.
RECORDS = {
    "string": (1, "id"),
    "module": (2, "id path build_id is_program file_size modified"),
    "stack": (3, "id"),
    "script_frame": (4, "id function file line layer phase"),
    "shape": (
        5,
        "id name gx gy gz bx by bz static_shared dynamic_shared registers local carveout label",
    ),
    "queue": (6, "id device context stream thread"),
    "path": (7, "id parent name has_domain"),
    "instruction": (8, "id function offset file line line_table code"),
    "line_table": (9, "id previous code_size"),
    "arguments": (13, "id name gx gy gz bx by bz"),
    "bytes": (10, "id previous"),
    "code": (
        11,
        "id name cubin architecture flags registers local_bytes text attributes line_table",
    ),
    "kernel_code": (12, "id name registers code"),
    "product": (14, "id call shape kind input output math m n k batch alignment operations bytes"),
    "layer": (17, "id parent name class_name"),
    "exchange": (
        15,
        "id operation flags communicator member members stack captured_calls captured_bytes",
    ),
    "source_line": (16, "id file line"),
    "device": (
        24,
        "ordinal name uuid memory major minor multiprocessors"
        " max_threads max_blocks registers shared reserved_shared clock_khz bandwidth",
    ),
    "symbol": (25, "module offset function file line is_inlined"),
    "variable": (29, "name value"),
    "alloc": (
        32,
        "time duration address bytes stack thread api memory flags context padding device path",
    ),
    "free": (33, "time duration address thread api flags stack path"),
    "alloc_failed": (
        34,
        "time duration bytes stack thread api memory error free total device flags path",
    ),
    "context_end": (35, "time context"),
    "pool": (36, "time event memory bytes duration device cold_duration"),
    "name": (37, "time address name"),
    "memory_info": (38, "time device used total idle stream_pools"),
    "kernel": (
        39,
        "time duration shape queue correlation lead path stack flags likely_stack product exchange",
    ),
    "copy": (
        40,
        "time duration bytes queue correlation lead direction host stack path count flags"
        " source_device target_device",
    ),
    "uvm": (41, "time duration kind address value cause source target stack function"),
    "call": (
        42,
        "time duration api stack thread path bytes target source name own exchange sequence",
    ),
    "range": (43, "time path thread is_end token"),
    "span": (44, "time duration kind name stack flags handle image"),
    "module_use": (45, "time handle"),
    "hash": (46, "time kind hash bytes device_address host_address stack device"),
    "use": (47, "time address"),
    "window": (48, "time is_open"),
    "note": (49, "time kind text"),
    "loss": (50, "time count"),
    "samples": (51, "time instruction reason count not_issued"),
    "sample_totals": (52, "time total dropped period overflowed"),
    "host_sample": (53, "time thread state period stack"),
    "copy_check": (54, "time kind bytes changed_bytes stack earlier_stack"),
    "launch_cost": (55, "time duration own thread"),
    "tensor": (56, "time address bytes stack reserved device allocator"),
    "tensor_failed": (57, "time bytes stack allocated reserved device allocator"),
    "worker_sample": (110, "time period stage is_runnable cpu stack workers cores"),
    "program_load": (58, "time duration"),
    "mark": (59, "time name thread path"),
    "thread_name": (60, "time thread name"),
    "exchange_start": (120, "time exchange thread sequence bytes"),
    "limit": (61, "time kind value former device context stack is_automatic"),
    "gpu_use": (
        62,
        "time duration device is_shared memory tensor fp64 fp32 fp16 integer multiprocessors"
        " occupancy",
    ),
    "gpu_power": (
        63,
        "time duration device is_shared has_energy millijoules megahertz top_megahertz reasons"
        " has_reasons",
    ),
    "weight": (104, "time address layer"),
    "phase_end": (105, "time phase"),
}

Phase = IntEnum("Phase", "OTHER FORWARD BACKWARD OPTIMIZER", start=0)
Memory = IntEnum("Memory", "DEVICE MANAGED PINNED", start=0)
Api = IntEnum(
    "Api",
    "MALLOC MALLOC_PITCH MALLOC_MANAGED MALLOC_HOST MALLOC_ASYNC MEM_CREATE FREE FREE_HOST"
    " FREE_ASYNC MEM_RELEASE MEMCPY MEMCPY_ASYNC MEMSET DEVICE_SYNC STREAM_SYNC EVENT_SYNC"
    " POLL EVENT_RECORD STREAM_WAIT GRAPH_LAUNCH CAPTURE GRAPH_BUILD QUERY REGISTER CREATE"
    " CONFIGURE UNLOAD MALLOC_ARRAY FREE_ARRAY MPI",
)
Direction = IntEnum("Direction", "HTOD DTOH DTOD HTOH PEER SET", start=0)
Host = IntEnum("Host", "NONE PAGEABLE PINNED MANAGED", start=0)
Uvm = IntEnum("Uvm", "HTOD DTOH DTOD CPU_FAULT GPU_FAULT", start=0)
Cause = IntEnum("Cause", "UNKNOWN USER FAULT SPECULATION EVICTION ACCESS_COUNTERS", start=0)
Span = IntEnum("Span", "DRIVER CONTEXT LOAD JIT OWN", start=0)
Hash = IntEnum("Hash", "UPLOAD DOWNLOAD DEVICE_CHECK", start=0)
Check = IntEnum("Check", "REPEAT RETURN", start=0)
State = IntEnum("State", "RUNNING SLEEPING ON_LOCK ON_FILE ON_PEER BLOCKED", start=0)
Note = IntEnum(
    "Note",
    "OTHER NO_GPU_ACTIVITY NO_UVM STEPPED_ASIDE NO_SAMPLING SLOW_STACKS GRAPH_MEMORY GPU_FAULT"
    " NO_HOST_SAMPLES STREAMS_MERGED NO_GAUGES",
    start=0,
)
Limit = IntEnum("Limit", "STACK PRINTF HEAP", start=0)
PoolEvent = IntEnum("PoolEvent", "EVICTED EXPIRED TRIMMED DROPPED RETRIED RENEWED", start=0)
Ending = IntEnum("Ending", "UNKNOWN EXIT SIGNAL", start=0)
Option = IntFlag("Option", "DEEP SIMULATED WHOLE_GRAPHS STARTS_PAUSED")
Measured = IntFlag("Measured", "STACKS UVM GPU CALLS SAMPLES HOST ALL_CALLS GAUGES")
Block = IntFlag("Block", "POOLED HIT KEPT OUTSIDE IN_GRAPH")
Work = IntFlag("Work", "IN_GRAPH WHOLE_GRAPH ON_LEGACY_STREAM HAS_CHILDREN")
SpanFlag = IntFlag("SpanFlag", "EAGER SOURCE AT_EXIT")


def number(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def frame(code: int, values: list[int], data: bytes = b"") -> bytes:
    payload = b"".join(map(number, values)) + data
    body = struct.pack("<BBH", code, len(values), len(payload) + 5) + payload
    return body + bytes([(0x5A + sum(body)) & 0xFF])


def record(what: str, data: bytes = b"", /, **fields: int) -> bytes:
    code, names = RECORDS[what]
    values = [fields.pop(name, 0) for name in names.split()]
    if fields:
        raise TypeError(f"a {what} record has no {', '.join(fields)}")
    return frame(code, values, data)


def fnv1a(data: bytes) -> int:
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


@dataclass
class Header:
    """By default, that of a simulated run at level 2 that ended well."""

    version: int = 1
    options: int = Option.SIMULATED
    pid: int = 4121
    level: int = 2
    rank: int = -1
    ranks: int = 0
    pooled: int = 7
    ring_size: int = 1 << 16
    started_unix_ns: int = 1_700_000_000 * 10**9
    run: bytes = b"run"
    host: bytes = b"node0"
    program: bytes = b"./solver"
    lost: list[int] = field(default_factory=lambda: [0, 0, 0, 0])  # memory, GPU, UVM, other
    alive_ns: int = 0
    finished: int = 1
    ending: int = Ending.EXIT
    ending_code: int = 0
    stopped: int = 0
    stopped_ns: int = 0
    launches: int = 0
    measured: int = Measured.STACKS | Measured.UVM | Measured.GPU | Measured.CALLS
    unfinished_name: int = 0
    unfinished_ns: int = 0

    def pack(self, head: int, tail: int, log_offset: int) -> bytes:
        identity = struct.pack(
            "<8s4Ii3IQ80s72s816s",
            *(b"CUPROF\r\n", self.version, self.options, self.pid, self.level, self.rank),
            *(self.ranks, self.pooled, self.ring_size, self.started_unix_ns),
            *(self.run, self.host, self.program),
        )
        progress = struct.pack(
            "<5Q24x9Q56x3Q40x",
            *(head, *self.lost, tail, log_offset, self.alive_ns, self.finished, self.ending),
            *(self.ending_code, self.stopped, self.stopped_ns, self.launches),
            *(self.measured, self.unfinished_name, self.unfinished_ns),
        )
        return (identity + struct.pack("<Q", fnv1a(identity)) + progress).ljust(HEADER_SIZE, b"\0")


def compact_file(header: Header, records: bytes) -> bytes:
    """As a small trace is left at exit: the log directly follows the header."""
    return header.pack(len(records), len(records), HEADER_SIZE) + records


def ring_file(header: Header, records: bytes, tail: int) -> bytes:
    """As a kill leaves it: the bytes from `tail` on are only in the ring."""
    ring = bytearray(header.ring_size)
    for position, byte in enumerate(records):
        ring[position % len(ring)] = byte
    return header.pack(len(records), tail, HEADER_SIZE + len(ring)) + ring + records[:tail]
