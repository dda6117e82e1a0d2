"""`cuprof diff` exits 2, and shows no change, where a run cannot stand for the program."""

import json
import signal

import pytest
from synthetic import MIB, Trace
from tracefile import Ending, Measured, Note

BY_EVENTS = 1 << 12


def build(kernels=10, fault=None, **header) -> Trace:
    t = Trace(**header)
    t.free(t.alloc(MIB, t.at(10)))
    for _ in range(kernels):
        t.kernel()
    if fault:
        t.event("note", kind=Note.GPU_FAULT, text=t.string(fault))
    return t


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"ending_code": 1}, "failed (exit 1)"),
        ({"ending": Ending.SIGNAL, "ending_code": signal.SIGABRT}, "killed by SIGABRT"),
        ({"fault": "CUDA_ERROR_ILLEGAL_ADDRESS"}, "the GPU faulted"),
        ({"finished": 0}, "partial trace"),
    ],
)
@pytest.mark.parametrize("limit", [[], ["--fail-if=launches>+10%"]], ids=["plain", "limit"])
def test_a_run_that_failed_passes_on_neither_side(cuprof, flaw, reason, limit):
    for runs in (build(), build(1, **flaw)), (build(100, **flaw), build()):
        done = cuprof.run("diff", "-fjson", *limit, *runs, status=2)
        result = json.loads(done.stdout)
        assert reason in done.stderr and reason in result["unchecked"][0]
        assert result["changes"] == []
    assert "%" not in cuprof.run("diff", *limit, build(), build(1, **flaw), status=2).stdout


def test_estimated_times_are_not_set_against_traced_ones(cuprof):
    light = build(measured=Measured.GPU | Measured.CALLS | BY_EVENTS)
    done = cuprof.run("diff", "--fail-if=kernel_ns>+5%", build(), light, status=2)
    assert "as with --light" in done.stderr
    cuprof.run("diff", "--fail-if=kernel_ns>+5%", light, light)
    cuprof.run("diff", "--fail-if=launches>+0", build(), light)
