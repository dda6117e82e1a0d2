"""Which rules a gate holds a run to, and which rule gives way to which."""

import pytest
import sampled
from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS
from tracefile import Measured, Memory, Note, Option, State

LIGHT, NO_HOST = 1 << 4, 1 << 5  # options
BY_EVENTS = 1 << 12
DEFAULT = sum(Measured) & ~Measured.SAMPLES
NO_UVM = DEFAULT & ~Measured.UVM


def run(note=None, options=0, **header) -> SampledTrace:
    t = SampledTrace(**header)
    t.header.options |= options
    if note:
        t.event("note", kind=note)
    block = t.alloc(MIB, t.at(10), Memory.MANAGED)
    if t.header.level >= 2:
        t.round()
    t.free(block)
    return t


@pytest.mark.parametrize(
    "header, rule, reason",
    [
        ({}, "late-free", "needs --deep"),
        ({}, "straggler", "needs several processes"),
        ({"level": 0, "measured": Measured.STACKS}, "ping-pong", "needs level 1"),
        ({"level": 1, "measured": Measured.UVM}, "slow-start", "needs level 2"),
        ({"measured": NO_UVM, "note": Note.NO_UVM}, "fault-storm", "no counters"),
        ({"measured": NO_UVM | BY_EVENTS, "options": LIGHT}, "ping-pong", "not with --light"),
        ({"measured": NO_UVM | BY_EVENTS, "options": LIGHT}, "slow-start", "not with --light"),
        ({"measured": DEFAULT & ~Measured.HOST, "options": NO_HOST}, "recompile", "--no-host"),
        ({"measured": DEFAULT & ~Measured.HOST, "version": 1}, "recompile", "format"),
    ],
)
def test_any_names_what_is_not_offered_and_a_named_rule_cannot_do_without(
    cuprof, header, rule, reason
):
    path = cuprof.save(run(**header))
    groups = cuprof.run("report", "--fail-on=any", path).stderr.partition("left out ")[2]
    assert any(rule in group and reason in group for group in groups.split(";"))
    done = cuprof.run("report", f"--fail-on=any,{rule}", path, status=2)
    assert f"--fail-on {rule} cannot be checked" in done.stderr


def test_a_source_that_was_offered_and_failed_is_not_left_out(cuprof):
    t = run(Note.NO_GPU_ACTIVITY, measured=NO_UVM | BY_EVENTS)
    assert "for ping-pong" in cuprof.run("report", "--fail-on=any", t, status=2).stderr


def test_findings_are_compared_only_under_the_same_rules(cuprof):
    low, default = (cuprof.save(t) for t in (run(level=1, measured=Measured.UVM), run()))
    cuprof.run("diff", "--fail-if=findings>+0", low, low)
    done = cuprof.run("diff", "--fail-if=findings>+0", default, low, status=2)
    assert "only the other run" in done.stderr
    cuprof.run("diff", "--fail-if=findings>+0", run(options=Option.DEEP), default, status=2)


@pytest.mark.parametrize("rule", ["growth", "host-wait", "any"])
def test_a_run_that_failed_passes_no_gate(cuprof, rule):
    done = cuprof.run("report", f"--fail-on={rule}", run(ending_code=3), status=2)
    assert "failed (exit 3)" in done.stderr


def test_a_finding_in_a_run_that_failed_still_fails_the_gate(cuprof):
    cuprof.run("report", "--fail-on=host-bound", sampled.host_bound(ending_code=3), status=1)


def rules(cuprof, t) -> list[str]:
    return [finding["rule"] for finding in cuprof.process(t)["findings"]]


@pytest.mark.parametrize(
    "call, expected",
    [
        ("cudaGraphAddKernelNode", ["costly-call"]),
        ("cudaGraphicsMapResources", []),
        ("cudaGraphExecKernelNodeSetParams", []),
    ],
)
def test_only_building_a_graph_counts_as_that(cuprof, call, expected):
    t = SampledTrace()
    for _ in range(100):
        t.host(4 * MS, t.inside(call, "/usr/lib/libcudart.so.13"))
        t.round()
    assert rules(cuprof, t) == expected


@pytest.mark.parametrize("state, is_hidden", [(State.RUNNING, True), (State.ON_FILE, False)])
def test_page_faults_explain_running_code_but_no_wait_for_a_file(cuprof, state, is_hidden):
    t = SampledTrace()
    field = t.alloc(16 * MIB, t.at(10), Memory.MANAGED)
    for _ in range(30):
        t.fault_to_gpu(field, 16 * MIB, ns=10 * MS)
        t.fault_to_host(field, 16 * MIB, t.at(CULPRIT))
        t.host(6 * MS, t.at(CULPRIT), state)
    t.free(field)
    assert "ping-pong" in rules(cuprof, t)
    assert ("host-bound" not in rules(cuprof, t)) == is_hidden
