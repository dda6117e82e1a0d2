"""debug-setting: each variable where it costs something, and where it does not."""

import pytest
from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS, US
from test_keep import comparable, keep, padded
from tracefile import Api, Span, SpanFlag

LATENCY, WAKING = 5 * US, 3 * US


def started_with(**variables: str) -> SampledTrace:
    trace = SampledTrace(version=3)
    for name, value in variables.items():
        trace.variable(name, value)
    return trace


def blocking(value="1", host_ns=30 * US, kernel_ns=50 * US, waits=False, steps=2000):
    """Each launch returns when its kernel has ended."""
    t = started_with(CUDA_LAUNCH_BLOCKING=value)
    for _ in range(steps):
        t.host(host_ns, t.at(CULPRIT))
        t.now += LATENCY
        t.kernel(ns=kernel_ns, lead=LATENCY + 1, stack=t.at(50))
        t.now += WAKING
        if waits:
            t.call(Api.DEVICE_SYNC, t.at(51), US)
    return t


def one_connection(value="1", blocks=16, streams=4, stream_waits=False):
    """The streams take turns, with three kernels each. The host queues them all, and then waits."""
    t = started_with(CUDA_DEVICE_MAX_CONNECTIONS=value)
    for _ in range(50):
        launched = t.now
        if stream_waits:
            t.call(Api.STREAM_WAIT, 0, 0, time=launched)
        t.call(Api.DEVICE_SYNC, t.at(51), 12 * 202 * US + WAKING, time=launched + 1)
        for turn in range(12):
            t.now += 2 * US
            lead = t.now - launched + 1
            t.kernel(ns=200 * US, stream=20 + turn // 3 % streams, lead=lead, grid=blocks)
        t.now += 2 * WAKING
    return t


def compiling(ns=300 * MS, flags=0, **variables):
    t = started_with(**variables)
    t.timed("span", ns, kind=Span.JIT, flags=flags, stack=t.at(CULPRIT))
    t.kernel(ns=500 * MS)
    return t


def no_cache(module="/lib/libc10_cuda.so", rounds=300, **variables):
    t = started_with(**variables)
    stack = t.inside("allocate", module)
    for _ in range(rounds):
        block = t.alloc(8 * MIB, stack, ns=200 * US, thread=t.thread)
        t.kernel()
        t.free(block, 200 * US, thread=t.thread)
    t.kernel(ns=100 * MS)
    return t


def found(cuprof, trace):
    return [(f["rule"], f["title"].split("=")[0]) for f in cuprof.process(trace)["findings"]]


def saving(cuprof, trace):
    findings = cuprof.process(trace)["findings"]
    return next(f["saving_ns"] for f in findings if f["rule"] == "debug-setting")


WASTEFUL = {
    "CUDA_LAUNCH_BLOCKING": blocking,
    "CUDA_DEVICE_MAX_CONNECTIONS": one_connection,
    "CUDA_FORCE_PTX_JIT": lambda: compiling(CUDA_FORCE_PTX_JIT="1"),
    "CUDA_CACHE_DISABLE": lambda: compiling(flags=SpanFlag.SOURCE, CUDA_CACHE_DISABLE="1"),
    "PYTORCH_NO_CUDA_MEMORY_CACHING": lambda: no_cache(PYTORCH_NO_CUDA_MEMORY_CACHING="1"),
    "XLA_PYTHON_CLIENT_ALLOCATOR": lambda: no_cache(
        "/lib/xla_cuda_plugin.so", XLA_PYTHON_CLIENT_ALLOCATOR="platform"
    ),
}

NEAR_MISSES = {
    "blocking-is-off": lambda: blocking("0"),
    "blocking-long-kernels": lambda: blocking(kernel_ns=5 * MS, steps=100),
    "blocking-where-the-host-waits-anyway": lambda: blocking(waits=True),
    "eight-connections": lambda: one_connection("8"),
    "one-connection-for-one-stream": lambda: one_connection(streams=1),
    "one-connection-and-each-fills-the-gpu": lambda: one_connection(blocks=4096),
    "one-connection-for-streams-that-depend": lambda: one_connection(stream_waits=True),
    "forced-to-compile-briefly": lambda: compiling(MS, CUDA_FORCE_PTX_JIT="1"),
    "forced-to-compile-source": lambda: compiling(flags=SpanFlag.SOURCE, CUDA_FORCE_PTX_JIT="1"),
    "no-cache-for-few-tensors": lambda: no_cache(rounds=2, PYTORCH_NO_CUDA_MEMORY_CACHING="1"),
    "no-cache-in-another-framework": lambda: no_cache(XLA_PYTHON_CLIENT_ALLOCATOR="platform"),
}


@pytest.mark.parametrize("variable", WASTEFUL)
def test_the_variable_is_named_in_place_of_its_symptoms(cuprof, variable):
    assert found(cuprof, WASTEFUL[variable]()) == [("debug-setting", variable)]


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_variable_that_costs_nothing_is_no_finding(cuprof, name):
    assert "debug-setting" not in dict(found(cuprof, NEAR_MISSES[name]()))


def test_without_the_variable_the_symptoms_are_found(cuprof):
    assert "allocation-in-loop" in dict(found(cuprof, no_cache()))
    assert "slow-start" in dict(found(cuprof, compiling()))
    assert {"launch-bound", "host-bound"} & set(dict(found(cuprof, blocking("0"))))


@pytest.mark.parametrize(("host_us", "kernel_us"), [(30, 50), (100, 20)])
def test_unblocked_only_the_slower_of_host_and_gpu_counts(cuprof, host_us, kernel_us):
    step = (host_us + kernel_us) * US + LATENCY + WAKING
    gain = 2000 * (step - max(host_us, kernel_us) * US)
    trace = blocking(host_ns=host_us * US, kernel_ns=kernel_us * US)
    assert saving(cuprof, trace) == pytest.approx(gain, rel=0.2)


def test_four_streams_side_by_side_take_a_quarter(cuprof):
    assert saving(cuprof, one_connection()) == pytest.approx(50 * 9 * 202 * US, rel=0.05)


@pytest.mark.parametrize("variable", WASTEFUL)
def test_keep_changes_nothing(cuprof, variable):
    trace = padded(WASTEFUL[variable]())
    assert comparable(cuprof, keep(cuprof, trace).path) == comparable(cuprof, trace)
