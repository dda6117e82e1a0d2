"""A trace under --keep must report what the whole trace would, or say where it cannot."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import exchanging
import pytest
import python_programs
import sampled
import scenarios
from kept import DIGESTS, GAVE_UP, RING, KeptFile
from synthetic import GIB, KIB, MIB, MS, US, S, Trace
from test_account import layered_model, random_program
from tracefile import (
    HEADER_SIZE,
    Api,
    Block,
    Direction,
    Hash,
    Memory,
    Note,
    PoolEvent,
    Span,
    SpanFlag,
    Uvm,
    Work,
    frame,
)

FIXTURES = Path(__file__).parents[1] / "fixtures"


def tensors():
    """A model that keeps a tensor in every step, and then runs out of memory."""
    trace = sampled.SampledTrace()
    for step in range(200):
        kept, passing = MIB * (2 * step + 1), MIB * (2 * step + 2)
        for address, line in (kept, 10), (passing, 11):
            stack = trace.script(("train", "/src/train.py", line))
            trace.event("tensor", address=address, bytes=MIB, stack=stack, reserved=passing)
        if step == 20:
            trace.event("tensor_failed", bytes=GIB, stack=stack)
        trace.kernel(stack=stack)
        trace.event("tensor", address=passing)
    return trace


def annotated():
    """Marks, a raised limit, and a range that stays open."""
    trace = Trace()
    trace.event("limit", value=8 * KIB, former=KIB, context=1, stack=trace.at(3))
    trace.event("memory_info", used=4 * GIB, total=80 * GIB)
    with trace.range("training"):
        for step in range(300):
            trace.event("mark", name=trace.string(f"saved {step // 100}"), thread=1)
            trace.kernel()
    return trace


def helper():
    """One line allocates for three callers."""
    trace = Trace()
    for step in range(300):
        trace.free(trace.alloc(KIB, trace.at(20 + step // 120, below=trace.frame("make", 5))))
    return trace


def rarities():
    """One of each thing that the other programs never do, and much that is still unfinished."""
    trace = sampled.SampledTrace(gpus=(0, 1), deep=True)
    stack, blas = trace.at(10), trace.inside("cublasSgemm", "/lib/libcublas.so.12")
    compiler = trace.inside("nvrtcCompileProgram", "/lib/libnvrtc.so.12")
    for kind in Note.STEPPED_ASIDE, Note.GPU_FAULT, Note.STREAMS_MERGED:
        trace.event("note", kind=kind, text=trace.string("why"))
    for is_open in 0, 1:
        trace.event("window", is_open=is_open)
    trace.alloc(MIB, trace.at(11), context=2)
    trace.event("context_end", context=2)
    trace.alloc(MIB, blas, device=1)
    trace.alloc(MIB, trace.at(15), device=1)
    trace.alloc(MIB, trace.at(12), api=Api.MALLOC_ASYNC, device=1)
    trace.event("memory_info", device=1, used=4 * GIB, total=80 * GIB, idle=MIB, stream_pools=MIB)
    trace.event("limit", value=8 * KIB, former=KIB, device=1, context=1, stack=stack)
    trace.event("tensor", address=MIB, bytes=KIB, stack=stack, reserved=MIB, device=1)
    hot = trace.define("instruction", function=trace.string("relax"), offset=16)
    trace.event("samples", instruction=hot, reason=trace.string("long_scoreboard"), count=8)
    trace.event("pool", event=PoolEvent.RENEWED, bytes=MIB, duration=US, cold_duration=MS)
    trace.event("sample_totals", total=9, dropped=1, period=32, overflowed=1)
    trace.event("range", path=trace.define("path", name=trace.string("x"), has_domain=1), token=1)
    for flags in Block.POOLED, Block.POOLED | Block.HIT:
        block = trace.alloc(MIB, trace.at(13), Memory.MANAGED, flags=flags, address=GIB)
        trace.migrate(Uvm.HTOD, block, MIB)
        trace.migrate(Uvm.DTOD, block, KIB)
        trace.free(block, US, flags=Block.KEPT, stack=stack)
    for kind, value in (
        (Hash.UPLOAD, 1),
        (Hash.DEVICE_CHECK, 2),
        (Hash.UPLOAD, 1),
        (Hash.DOWNLOAD, 3),
    ):
        trace.event(
            "hash", kind=kind, hash=value, bytes=MIB, device_address=GIB, stack=stack, device=1
        )
    estimated, timed = 64, 128
    trace.event("launch_cost", duration=5 * US, own=US, thread=trace.thread)
    for ns, flags in (MS, timed), (2 * MS, timed), (MS, estimated), (0, estimated):
        trace.kernel(ns=ns, flags=flags, stack=blas)
        trace.gpu_copy(Direction.HTOD, KIB, stack, ns, flags=flags)
        trace.host(900 * US, stack)
    for flags in Work.IN_GRAPH, Work.IN_GRAPH | Work.WHOLE_GRAPH, Work.HAS_CHILDREN:
        trace.kernel(f"kernel {flags}", flags=flags)
    trace.host(300 * MS, compiler)
    trace.kernel(stack=compiler)
    trace.timed(
        "span",
        MS,
        kind=Span.LOAD,
        stack=stack,
        flags=SpanFlag.EAGER | SpanFlag.SOURCE | SpanFlag.AT_EXIT,
    )
    block = trace.alloc(MIB, trace.at(14))
    trace.free(block, S, time=trace.now, flags=Block.KEPT, stack=stack, path=1)
    for _ in range(1000):
        trace.now += US
        trace.event("module_use", handle=1)
    trace.now += S
    return trace


PROGRAMS: dict[str, Any] = {
    "tensors": tensors,
    "kept-arrays": python_programs.kept_arrays,
    "slow-workers": python_programs.slow_workers,
    "trainer": python_programs.trainer,
    "helper": helper,
    "rarities": rarities,
    "annotated": annotated,
    **scenarios.WASTEFUL,
    **sampled.WASTEFUL,
    "sampled-upload": sampled.sampled_upload,
    "nccl": lambda: exchanging.lockstep(2, exchanging.late_on_host)[0],
    "mpi": lambda: exchanging.lockstep(2, exchanging.late_on_host, "MPI_Allreduce")[1],
    "everything": lambda: scenarios.everything(steps=30),
    "layers": layered_model,
    **{f"random-{seed}": partial(random_program, seed) for seed in range(4)},
}


def padded(trace):
    """So that even a short program's events leave the log."""
    for _ in range(100 if len(trace.events) < 100 else 0):
        trace.event("module_use", handle=1)
    return trace


def keep(cuprof, trace, parts=4):
    """The log holds one of this many parts of the events."""
    kept = KeptFile(cuprof, trace.to_bytes(), max(len(b"".join(trace.events)) // parts, 4 * RING))
    kept.write()
    assert kept.word(DIGESTS)
    return kept


def comparable(cuprof, *arguments):
    process = cuprof.process(*arguments)
    process["notes"] = [note for note in process["notes"] if not note.startswith("--keep holds")]
    return {key: value for key, value in process.items() if key != "trace"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_figure_and_finding_is_that_of_the_whole_trace(cuprof, name):
    trace = padded(PROGRAMS[name]())
    assert comparable(cuprof, keep(cuprof, trace).path) == comparable(cuprof, trace)


@pytest.mark.parametrize("name", ["format-1.cuprof", "format-1-h100.cuprof"])
def test_so_they_are_for_a_recorded_run(cuprof, name):
    plain = (FIXTURES / name).read_bytes()
    size = len(plain) - HEADER_SIZE
    kept = KeptFile(cuprof, plain, size + 200)
    # Records of an unknown type fill the log, once it has all those that came late.
    kept.records += [frame(23, [], bytes(95))] * 5
    assert comparable(cuprof, kept.write()) == comparable(cuprof, FIXTURES / name)
    assert kept.word(DIGESTS)


def test_digests_of_format_2_open_whole(cuprof):
    processes = cuprof.json(FIXTURES / "format-2-kept.cuprofz")["processes"]
    found = {finding["rule"] for process in processes for finding in process["findings"]}
    assert found >= {"allocation-in-loop", "host-bound", "ping-pong", "serialized-streams"}
    assert sum(row["launches"] for process in processes for row in process["kernels"]) == 8506


def steady(steps=400):
    trace = Trace()
    table = trace.alloc(8 * MIB, trace.at(10))
    trace.event("name", address=table, name=trace.string("table"))
    for _ in range(steps):
        with trace.range("step"):
            block = trace.alloc(MIB, trace.at(20))
            trace.kernel(ns=MS)
            trace.free(block)
    return trace


def test_a_pack_holds_the_digest(cuprof):
    kept = keep(cuprof, steady())
    cuprof.run("pack", "-o", "kept.cuprofz", kept.path)
    assert comparable(cuprof, "kept.cuprofz") == comparable(cuprof, steady())


def test_events_are_those_of_the_latest_part_and_say_so(cuprof):
    latest = cuprof.run("events", keep(cuprof, steady()).path)
    lines, whole = (
        [line for line in done.stdout.splitlines() if not line.startswith("#")]
        for done in (latest, cuprof.run("events", steady()))
    )
    assert len(whole) // 10 < len(lines) < len(whole) // 3
    assert lines == whole[-len(lines) :]
    assert "single events only from" in latest.stderr


def test_a_cut_in_the_latest_part_is_exact(cuprof):
    cut = "--from=380ms", "--to=400ms"
    kept, whole = (comparable(cuprof, *cut, run) for run in (keep(cuprof, steady()).path, steady()))
    for key in "kernels", "memory", "time_spent", "peak", "ranges", "memory_chart", "notes":
        assert kept[key] == whole[key], key


@pytest.mark.parametrize("cut", ["--from=1ms", "--to=100ms", "--range=step"])
def test_a_cut_that_reaches_further_back_says_so_and_passes_no_gate(cuprof, cut):
    path = keep(cuprof, steady()).path
    assert "so the cut starts there" in cuprof.text(cut, path)
    cuprof.run("report", cut, "--fail-on=regrow", path, status=2)
    cuprof.run("diff", cut, "--fail-if=launches>+1000", path, path, status=2)


def test_gates_judge_the_whole_run(cuprof):
    path = keep(cuprof, steady()).path
    cuprof.run("report", "--fail-on=regrow", path)
    cuprof.run("diff", "--fail-if=launches>+0", steady(), path)
    cuprof.run("diff", "--fail-if=launches>+0", steady(399), path, status=1)


def test_a_kernel_that_outlasts_the_log_is_counted_and_the_account_is_doubted(cuprof):
    trace = Trace()
    for _ in range(1000):
        trace.call(Api.QUERY, trace.at(5), MS)
    trace.kernel("long", S, time=MS)
    path = keep(cuprof, trace).path
    (kernel,) = cuprof.process(path)["kernels"]
    assert (kernel["launches"], kernel["total_ns"]) == (1, S)
    assert "too late for --keep" in cuprof.text(path)
    assert (
        "too late for --keep" in cuprof.run("report", "--fail-on=host-wait", path, status=2).stderr
    )
    cuprof.run("diff", "--fail-if=gpu_busy_ns>+5%", path, path, status=2)


def test_steps_begin_with_the_first_numbered_range(cuprof):
    trace = Trace()
    records = []
    for step in range(600):
        with trace.range(f"step {step}" if step < 128 else "step #"):
            for _ in range(1 + step * step % 7):
                trace.kernel(ns=10 * US)
            trace.now += MS
        records += trace.definitions + trace.events
        trace.definitions, trace.events = [], []
    trace.events = records
    assert cuprof.process(keep(cuprof, trace, 20).path)["steps"] == cuprof.process(trace)["steps"]


def test_the_history_shows_drift(cuprof):
    trace = Trace()
    for step in range(2000):
        trace.alloc(KIB, trace.at(10))
        trace.kernel(ns=(1 + step // 1000) * S)
    rows = cuprof.process(keep(cuprof, trace).path)["history"]
    assert (rows[0]["step_ns"], rows[-1]["step_ns"]) == (S + 10 * US, 2 * S + 10 * US)
    assert sum(row["steps"] for row in rows) == 1999
    assert rows[0]["live_bytes"] < 200 * KIB and rows[-1]["live_bytes"] == 2000 * KIB
    assert "History" in cuprof.text(trace)


def test_a_digest_that_does_not_fit_is_not_used(cuprof):
    trace = Trace()
    for line in range(2000):
        trace.alloc(KIB, trace.at(line))
    kept = KeptFile(cuprof, trace.to_bytes(), len(trace.records()) + 1, slot_size=HEADER_SIZE)
    kept.append(trace.records())
    assert not kept.make_room()
    assert (kept.word(GAVE_UP), kept.word(DIGESTS)) == (1, 0)
    assert cuprof.process(kept.path)["memory"]["device"]["allocations"] == 2000


@pytest.mark.parametrize("harm", ["cut", "changed"])
def test_a_damaged_digest_gives_no_totals(cuprof, harm):
    kept = keep(cuprof, steady())
    slot = HEADER_SIZE + RING + kept.log_size + (kept.word(DIGESTS) - 1) % 2 * (1 << 22)
    if harm == "cut":
        os.ftruncate(kept.fd, slot + 100)
    else:
        kept.set(slot + 100, kept.word(slot + 100) ^ 1)
    done = cuprof.run("report", kept.path, status=2)
    assert "digest of its earlier part is damaged" in done.stderr and not done.stdout
