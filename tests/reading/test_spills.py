"""spills, on a run on a GPU and on imaginary runs of real machine code."""

import pytest
from compiled import FIXTURES, compiled
from gauged import Gauged
from synthetic import MS, US
from test_gates import fields_of
from test_gpu_verdicts import CLEAN_BILL
from test_keep import comparable, keep

CUBLAS = "cublasSgemm", 0, None, "/lib/libcublas.so.13"
PYTORCH = "at::native::add", 0, None, "/lib/libtorch_cuda.so"


def running(name="bounded", cubin="plain.cubin", below=(), local_bytes=96, **launch):
    t = Gauged()
    compiled(t, cubin, name, local_bytes=local_bytes)
    stack = t.at(50, below=t.frame(*below) if below else b"")
    for _ in range(500):
        t.kernel(name, stack=stack, **{"ns": 20 * MS, "uses": {"memory": 0.85}, **launch})
    return t.read()


def found(cuprof, trace):
    return [row for row in cuprof.process(trace)["findings"] if row["rule"] == "spills"]


@pytest.mark.parametrize(
    ("name", "cubin", "limit"),
    [("bounded", "plain.cubin", "__launch_bounds__"), ("roomy", "capped.cubin", "-maxrregcount")],
)
def test_the_advice_names_what_limits_the_registers(cuprof, name, cubin, limit):
    (finding,) = found(cuprof, running(name, cubin))
    assert finding["title"].startswith(f"{name} spills registers, and has 96 B")
    assert limit in finding["advice"] and "32 registers" in finding["advice"]
    assert "build with -lineinfo" in finding["evidence"]
    assert 2 / 3 < finding["saving_ns"] / (500 * 20 * MS) < 1


def test_samples_from_a_gpu_give_the_line_the_cause_and_the_gain(cuprof):
    process = cuprof.process(FIXTURES / "local-memory-h200.cuprofz")
    kernels = {row["short_name"]: row for row in process["kernels"]}
    findings = {row["title"].split("<")[0]: row for row in process["findings"]}
    assert {name: (row["rule"], row["stack"][0]["line"]) for name, row in findings.items()} == {
        "tally": ("spills", 64),
        "casteljau": ("spills", 86),
        "filter": ("spills", 46),
    }
    for name, finding in findings.items():
        slow, twin = kernels[f"{name}<0>"], kernels[f"{name}<1>"]
        gain = slow["total_ns"] - slow["launches"] * twin["mean_ns"]
        assert finding["saving_ns"] == pytest.approx(gain, rel=0.2)
        assert ("__launch_bounds__" if name == "filter" else "#pragma unroll") in finding["advice"]


NEAR_MISSES = {
    "enough-registers": lambda: running("roomy", local_bytes=0),
    "outside-the-loop": lambda: running("outside"),
    "an-array-needs-samples": lambda: running("indexed"),
    "too-few-warps-to-fill-the-caches": lambda: running(grid=132),
    "too-short-for-the-loop-to-be-hot": lambda: running(ns=100 * US),
    "a-librarys": lambda: running(below=CUBLAS),
    "a-frameworks": lambda: running(below=PYTORCH),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_near_miss(cuprof, name):
    assert not found(cuprof, NEAR_MISSES[name]())


@pytest.mark.parametrize(
    ("kernel", "doubt"),
    [
        ({"name": "indexed"}, "uses local memory in a loop"),
        ({"name": "calling"}, "converts between float and double in a loop"),
        ({"name": "indexed", "local_bytes": 32}, CLEAN_BILL),
        ({"name": "outside"}, CLEAN_BILL),
        ({"below": CUBLAS}, CLEAN_BILL),
    ],
)
def test_doubtful_code_of_the_users_gets_no_clean_bill(cuprof, kernel, doubt):
    text = " ".join(cuprof.text(running(**kernel)).split())
    assert doubt in text and (CLEAN_BILL in text) == (doubt == CLEAN_BILL)


def test_keep_changes_nothing(cuprof):
    trace = running()
    trace.events.sort(key=lambda event: fields_of(event)["time"])
    assert comparable(cuprof, keep(cuprof, trace, 2).path) == comparable(cuprof, trace)


def test_what_no_registers_could_hold_stays_spilled(cuprof):
    spare_words = 255 - 32
    (few,), (many,) = (found(cuprof, running(local_bytes=n * 4 * spare_words)) for n in (1, 2))
    assert many["saving_ns"] == pytest.approx(few["saving_ns"] / 2, rel=0.01)
