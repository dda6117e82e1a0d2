"""No gate passes without the data that it needs."""

import random
import subprocess

import pytest
import sampled
import scenarios
from report_tool import PATIENCE_S
from synthetic import MIB, MS, Trace
from tracefile import RECORDS, Ending, Measured, Memory, Note, Option, Span

WASTEFUL = {**scenarios.WASTEFUL, **sampled.WASTEFUL}
EVERY_SOURCE = sum(Measured) & ~Measured.SAMPLES
DEEP_RULES = ("late-free", "repeated-upload", "needless-download")
LOSS_CLASSES = [("alloc", "free", "alloc_failed"), ("kernel", "copy"), ("uvm",)]
LOSS_CLASSES += [
    ("call", "span", "hash", "use", "range", "module_use", "host_sample", "copy_check")
]


def sound(**header) -> Trace:
    t = Trace(**{"measured": EVERY_SOURCE, **header})
    block = t.alloc(MIB, t.at(10))
    with t.range("step"):
        t.kernel(ns=MS)
    t.free(block)
    return t


def fields_of(event: bytes) -> dict:
    what, names = next((what, names) for what, (code, names) in RECORDS.items() if code == event[0])
    values: list[int] = []
    value = shift = 0
    for byte in event[4:-1]:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            values, value, shift = [*values, value], 0, 0
    return {"what": what, **dict(zip(names.split(), values))}


def drop(t: Trace, is_dropped) -> int:
    count = len(t.events)
    t.events = [event for event in t.events if not is_dropped(fields_of(event))]
    return count - len(t.events)


def from_cupti(event: dict) -> bool:
    is_jit = event["what"] == "span" and event["kind"] == Span.JIT
    return is_jit or event["what"] in ("kernel", "copy", "uvm")


# Each takes one source of data away as a real failure does. It may return the file's new content.


def no_cupti(t, _):
    drop(t, from_cupti)
    t.header.measured &= ~(Measured.GPU | Measured.UVM)


def silent_cupti(t, _):
    drop(t, from_cupti)


def no_uvm_counters(t, _):
    drop(t, lambda event: event["what"] == "uvm")
    t.header.measured &= ~Measured.UVM


def no_host_samples(t, _):
    drop(t, lambda event: event["what"] == "host_sample")
    t.header.measured &= ~Measured.HOST
    t.header.version = 2


def level_one(t, _):
    drop(t, lambda event: event["what"] == "call" or (from_cupti(event) and event["what"] != "uvm"))
    t.header.measured &= ~(Measured.GPU | Measured.CALLS)
    t.header.level, t.header.launches = 1, 0


def launches_without_record(t, rng):
    share = rng.choice([0, 0.5, 0.99])
    drop(t, lambda event: event["what"] == "kernel" and rng.random() < share)
    t.header.launches += 1


def another_profiler_takes_over(t, rng):
    time = rng.randrange(1, t.now // 4)
    t.header.launches -= drop(t, lambda e: e["what"] == "kernel" and e["time"] >= time)
    drop(t, lambda event: from_cupti(event) and event["time"] >= time)
    t.event("note", time=time, kind=Note.STEPPED_ASIDE)


def records_lost(t, rng):
    index, share = rng.randrange(len(LOSS_CLASSES)), rng.choice([0.1, 0.9, 1])
    lost = drop(t, lambda event: event["what"] in LOSS_CLASSES[index] and rng.random() < share)
    t.header.lost[index] += lost


def killed(t, rng):
    del t.events[rng.randrange(len(t.events)) :]
    t.header.finished, t.header.ending, t.header.ending_code = 0, Ending.SIGNAL, 9


def size_limit(t, rng):
    del t.events[rng.randrange(len(t.events)) :]
    t.header.stopped = 1


def window_never_opens(t, _):
    t.events, t.header.launches = [], 0
    t.header.options |= Option.STARTS_PAUSED


def not_deep(t, _):
    drop(t, lambda event: event["what"] in ("hash", "use"))
    t.header.options &= ~Option.DEEP


def file_cut(t, rng):
    content = t.to_bytes()
    return content[: rng.choice([rng.randrange(len(content)), len(content) - 1])]


def file_empty(*_):
    return b""


def file_gone(*_):
    return "gone"


FAULTS = [no_cupti, silent_cupti, no_uvm_counters, level_one, launches_without_record]
FAULTS += [another_profiler_takes_over, records_lost, killed, size_limit, window_never_opens]
FAULTS += [no_host_samples, not_deep, file_cut, file_empty, file_gone]


def status_of(cuprof, *arguments) -> int:
    words = cuprof.command(*arguments)
    options = {"cwd": cuprof.folder, "env": cuprof.environment, "timeout": PATIENCE_S}
    return subprocess.run(words, capture_output=True, **options).returncode


def save_job(cuprof, culprit: Trace, ranks: int, rank: int, fault=None, rng=None):
    """One rank is the culprit, and the others are sound."""
    is_deep = bool(culprit.header.options & Option.DEEP)
    traces = [culprit if i == rank else sound(deep=is_deep) for i in range(ranks)]
    for i, t in enumerate(traces):
        t.header.rank, t.header.ranks, t.header.pid = i, ranks, 100 + i
    content = fault(culprit, rng) if fault else None
    folder = cuprof.save(traces)
    if content == "gone":
        (folder / f"{rank}.cuprof").unlink()
    elif content is not None:
        (folder / f"{rank}.cuprof").write_bytes(content)
    if rng and rng.random() < 0.3:
        status_of(cuprof, "pack", "-o", f"{folder}.cuprofz", folder)
        return f"{folder}.cuprofz"
    return folder


def with_a_launch(t: Trace) -> Trace:
    """CUPTI's silence shows only against the launches that the host saw."""
    t.kernel()
    return t


@pytest.mark.parametrize("rule", WASTEFUL)
def test_a_failing_run_with_a_source_of_data_gone_never_passes_fail_on(cuprof, rule):
    rng = random.Random(rule)
    for fault in [None, *FAULTS]:
        ranks = rng.randint(1, 3)
        culprit = with_a_launch(WASTEFUL[rule]())
        run = save_job(cuprof, culprit, ranks, rng.randrange(ranks), fault, rng)
        is_left_out = fault is level_one or (fault is not_deep and rule in DEEP_RULES)
        for gate in [rule] if is_left_out else [rule, "any"]:
            status = status_of(cuprof, "report", "--fail-on", gate, run)
            assert status in ((1, 2) if fault else (1,)), (fault, gate, ranks)


def regressed() -> Trace:
    t = scenarios.everything(steps=6)
    t.alloc(64 * MIB, t.at(1))
    t.alloc(64 * MIB, t.at(2), Memory.MANAGED)
    return t


METRICS = "peak_bytes managed_peak_bytes pinned_peak_bytes leaked_bytes allocations bytes failures"
METRICS += " launches kernel_ns gpu_busy_ns copies copy_bytes migrated_bytes waiting_ns wall_ns"


@pytest.mark.parametrize("metric", [*METRICS.split(), "findings"])
def test_a_failing_run_with_a_source_of_data_gone_never_passes_fail_if(cuprof, metric):
    rng = random.Random(metric)
    worse = scenarios.repeated_upload if metric == "findings" else regressed
    for fault in [None, *FAULTS]:
        ranks = rng.randint(1, 3)
        culprit = worse()
        culprit.header.measured = EVERY_SOURCE
        before = save_job(cuprof, sound(deep=True), ranks, 0)
        after = save_job(cuprof, culprit, ranks, rng.randrange(ranks), fault, rng)
        rise = status_of(cuprof, "diff", f"--fail-if={metric}>+0", before, after)
        fall = status_of(cuprof, "diff", f"--fail-if={metric}<-0", after, before)
        assert {rise, fall} <= ({1, 2} if fault else {1}), (fault, ranks)


@pytest.mark.parametrize(
    "cut, message",
    [
        ("--range=typo", "has no range named typo"),
        ("--from=1h", "--from is past the end"),
        ("--range=step --to=1us", "recorded nothing inside the cut"),
    ],
)
@pytest.mark.parametrize("gate", ["report --fail-on=leak", "diff --fail-if=bytes>1", "diff"])
def test_a_cut_that_holds_nothing_is_refused(cuprof, gate, cut, message):
    runs = [sound()] * (2 if gate.startswith("diff") else 1)
    assert message in cuprof.run(*gate.split(), *cut.split(), *runs, status=2).stderr


def test_one_program_of_a_script_is_enough_to_have_the_range(cuprof):
    cuprof.run("report", "--fail-on=any", "--range=step", [Trace(pid=1), sound(pid=2)])
    job = [Trace(rank=0, ranks=2), sound(rank=1, ranks=2)]
    done = cuprof.run("report", "--fail-on=any", "--range=step", job, status=2)
    assert "rank 0 has no range" in done.stderr


def test_a_missing_rank_is_named_and_the_others_can_be_checked_alone(cuprof):
    folder = cuprof.save([sound(rank=0, ranks=3), sound(rank=2, ranks=3)])
    assert "rank 1 of 3" in cuprof.run("report", "--fail-on=leak", folder, status=2).stderr
    cuprof.run("report", "--fail-on=leak", "--rank=2", folder)


def test_one_jobs_rank_does_not_stand_in_for_anothers(cuprof):
    first, second = sound(rank=0, ranks=2, run=b"a"), sound(rank=1, ranks=2, run=b"b")
    cuprof.run("report", "--fail-on=leak", first, second, status=2)


def test_any_asks_only_for_what_the_program_and_a_default_run_can_give(cuprof):
    cuprof.run("report", "--fail-on=any", sound(measured=Measured.GPU | Measured.CALLS))
    done = cuprof.run("report", "--fail-on=any", sound(measured=Measured.STACKS), status=2)
    assert "did not record" in done.stderr


def test_any_needs_samples_only_from_a_format_that_can_hold_them(cuprof):
    measured = EVERY_SOURCE & ~Measured.HOST
    cuprof.run("report", "--fail-on=any", sound(measured=measured))
    cuprof.run("report", "--fail-on=any", sound(measured=measured, version=2), status=2)


def test_a_gate_does_not_need_what_its_rule_does_not(cuprof):
    t = sound()
    silent_cupti(t, None)
    cuprof.run("report", "--fail-on=leak,growth,out-of-memory", t)
    cuprof.run("diff", "--fail-if=bytes>+0", sound(), t)


def test_a_recorded_part_is_not_compared_with_a_whole_run(cuprof):
    part = sound()
    part.event("window", time=MS // 2, is_open=0)
    done = cuprof.run("diff", "--fail-if=launches>+0", sound(), part, status=2)
    assert "only a part" in done.stderr
    cuprof.run("diff", "--fail-if=launches>+0", part, part)


@pytest.mark.parametrize("amount, status", [("1000.0", 1), ("1000", 1), ("1000.0s", 0), ("2ms", 0)])
def test_a_bare_number_is_in_the_metrics_unit(cuprof, amount, status):
    cuprof.run("diff", f"--fail-if=kernel_ns>{amount}", sound(), sound(), status=status)
