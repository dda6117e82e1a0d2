"""What the report sees inside frameworks, libraries and the user's own helpers."""

import random
from itertools import count

import pytest
from modelled import Model
from sampled import SampledTrace
from synthetic import GIB, MIB, MS, US
from tracefile import Block, Direction, PoolEvent, number

LIBTORCH = "/env/site-packages/torch/lib/libtorch_cpu.so"


class Torch(SampledTrace):
    def __init__(self):
        super().__init__()
        self.addresses = count(1 << 40, 1 << 30)

    def python(self, line, *native, file="/src/train.py"):
        below = b"".join(self.frame(name, 0, None, LIBTORCH) for name in native or ["at::empty"])
        frames = [(file, line), *([("/src/train.py", 99)] if file != "/src/train.py" else [])]
        ids = [
            self.define("script_frame", function=self.string("f"), file=self.string(f), line=n)
            for f, n in frames
        ]
        return self.define("stack", below + b"".join(number(1) + number(each) for each in ids))

    def tensor(self, size, line, reserved=GIB):
        address = next(self.addresses)
        self.now += US
        self.event(
            "tensor", address=address, bytes=size, stack=self.python(line), reserved=reserved
        )
        return address

    def drop(self, address):
        self.now += US
        self.event("tensor", address=address)


def line_of(row):
    return next(frame["line"] for frame in row["stack"] if frame["user"])


def finding(process, rule):
    (only,) = (each for each in process["findings"] if each["rule"] == rule)
    return only


@pytest.mark.parametrize("seed", range(5))
def test_tensors_at_the_peak_match_a_model(cuprof, seed):
    choose, t, live, at_peak = random.Random(seed), Torch(), {}, {}
    for _ in range(400):
        if live and choose.random() < 0.48:
            t.drop(address := choose.choice(list(live)))
            del live[address]
        else:
            size, line = 512 * choose.randrange(1, 999), choose.randrange(1, 7)
            live[t.tensor(size, line)] = line, size
        if sum(size for _, size in live.values()) > sum(at_peak.values()):
            at_peak = {n: sum(s for line, s in live.values() if line == n) for n in range(1, 7)}
    rows = cuprof.process(t)["tensors"]
    assert {line_of(row): row["held_at_peak_bytes"] for row in rows} == at_peak


@pytest.mark.parametrize(("reserved", "words"), [(901, "not the cause"), (1200, "a cause")])
def test_out_of_memory_names_the_holder_and_judges_fragmentation(cuprof, reserved, words):
    t = Torch()
    t.drop(t.tensor(950 * MIB, 3))
    t.tensor(900 * MIB, 5)
    sizes = {"bytes": 64 * MIB, "allocated": 900 * MIB, "reserved": reserved * MIB}
    t.event("tensor_failed", time=t.now + US, stack=t.python(7), **sizes)
    process = cuprof.process(t)
    found = finding(process, "out-of-memory")
    assert line_of(found) == 7
    assert f"fragmentation was {words}" in found["evidence"]
    assert "900 MiB from f, train.py:5" in found["evidence"]
    assert ("expandable_segments" in found["advice"]) == (words == "a cause")
    held = {line_of(row): row["held_at_failure_bytes"] for row in process["tensors"]}
    assert held == {3: 0, 5: 900 * MIB}


@pytest.mark.parametrize("keeps_each", [True, False])
def test_kept_results_are_growth_and_one_growing_cache_is_not(cuprof, keeps_each):
    t, last = Torch(), None
    for step in range(1, 100):
        added = t.tensor(MIB if keeps_each else step * MIB, 5)
        if last and not keeps_each:
            t.drop(last)
        last = added
        t.kernel(ns=MS)
    advice = [each["advice"] for each in cuprof.process(t)["findings"] if each["rule"] == "growth"]
    assert ["torch.no_grad" in text for text in advice] == [True] * keeps_each


def test_a_cache_that_is_not_seen_into_is_neither_a_peak_nor_a_leak(cuprof):
    t = SampledTrace()
    t.alloc(60 * GIB, t.inside("xla::Allocate", "/env/xla_cuda_plugin.so"))
    t.round()
    text = cuprof.run("report", cuprof.save([t])).stdout
    assert "60 GiB held by JAX, whose own use of it is not seen" in text
    assert "never freed" not in text.lower()
    assert cuprof.process(t)["tensors"] is None


def test_operators_are_named_and_add_up(cuprof):
    t = Torch()
    forward = t.python(3, "at::_ops::addmm::call", "at::_ops::linear::call")
    backward = t.python(4, "at::_ops::mm::call", "torch::autograd::generated::MmBackward0::apply")
    generated = t.python(1, "at::_ops::add__Tensor::call", file="/tmp/torchinductor_me/ab/c.py")
    for stack, ns in (forward, 1), (backward, 2), (generated, 4):
        t.kernel(ns=ns * MS, stack=stack)
        t.kernel(ns=ns * MS, likely_stack=stack)
    t.kernel(ns=5 * MS, stack=t.inside("cusolverDnCgesvd", "/lib/libcusolver.so.12", 6))
    t.kernel(ns=6 * MS, stack=t.at(7), label="Force::compute")
    t.kernel(ns=7 * MS, stack=t.at(8))
    process = cuprof.process(t)
    assert {row["name"]: (line_of(row), row["total_ns"] // MS) for row in process["operators"]} == {
        "addmm": (3, 2),
        "MmBackward0": (4, 4),
        "add_": (99, 8),
        "cusolverDnCgesvd": (6, 5),
        "Force::compute": (7, 6),
        "step, solver.cu:8": (8, 7),
    }
    assert "operators" in process["estimated"]


def test_kernel_names_tell_kernels_apart(cuprof):
    t = SampledTrace()
    carrier = "at::native::{}_elementwise_kernel<4, at::native::{}<float>, std::array<char*, 2ul>>"
    names = {
        carrier.format("vectorized", "MulFunctor"): "MulFunctor<float>",
        carrier.format("unrolled", "MulFunctor"): "MulFunctor<float> (unrolled_elementwise_kernel)",
        carrier.format("vectorized", "GeluFunctor"): "GeluFunctor<float>",
        "__solver_MOD_advance$_omp_fn$0": "advance:42",
        "IntegratorVelocityVerlet_initial_half_of_one_time_step": None,
        "IntegratorVelocityVerlet_initial_part_of_one_time_step": None,
    }
    for name in names:
        t.kernel(name, stack=t.at(42))
    t.kernel("fill", label="Kokkos::View::initialization [x]")
    t.kernel("fill", label="Kokkos::View::initialization [v]")
    names["fill"] = "Kokkos::View::initialization [*"
    got = {row["symbol"]: row["short_name"] for row in cuprof.process(t)["kernels"]}
    assert got == {name: short or name for name, short in names.items()}
    text = cuprof.run("report", "--section", "kernels", cuprof.save([t])).stdout
    rows = text.split("\nKernels")[1].splitlines()[1:]
    assert {row.split("  ")[1] for row in rows if row} >= set(got.values())


def test_a_helper_with_several_callers_is_looked_through(cuprof):
    t = SampledTrace()
    helper = t.frame("checked_malloc", 3)
    t.free(t.alloc(MIB, t.at(10, "tidy", below=helper)))
    t.alloc(8 * MIB, t.at(20, "careless", below=helper))
    t.free(t.alloc(MIB, t.at(10, "tidy", below=helper)))
    t.free(t.alloc(MIB, t.at(30, "alone", below=t.frame("other_malloc", 5))))
    process = cuprof.process(t)
    assert {row["site"]: row["allocations"] for row in process["sites"]} == {
        "checked_malloc, solver.cu:3, from tidy, solver.cu:10": 2,
        "checked_malloc, solver.cu:3, from careless, solver.cu:20": 1,
        "other_malloc, solver.cu:5": 1,
    }
    leak = finding(process, "leak")
    assert (leak["stack"][1]["function"], "careless" in leak["site"]) == ("careless", True)


@pytest.mark.parametrize(("call", "is_leak"), [("cublasCreate_v2", True), ("cublasSgemm", False)])
def test_handles_that_are_never_destroyed_are_leaks(cuprof, call, is_leak):
    t = SampledTrace()
    for _ in range(20):
        t.alloc(8 * MIB, t.inside(call, "/lib/libcublas.so.13", 11))
    leaks = [each for each in cuprof.process(t)["findings"] if each["rule"] == "leak"]
    assert [(line_of(each), each["footnote"]) for each in leaks] == [(11, False)] * is_leak


def test_one_runtime_pattern_at_many_lines_is_one_finding_in_its_terms(cuprof):
    t = SampledTrace()
    for _ in range(60):
        for line in range(10):
            region = t.inside("GOACC_parallel_keyed", "/lib/libgomp.so.1", line + 1)
            for _ in range(4):
                t.copy(Direction.HTOD, 8, region, 20 * US)
            t.kernel(ns=10 * US, stack=region)
    found = finding(cuprof.process(t), "small-copies")
    assert found["count"] == 60 * 10 * 3
    assert "acc data region" in found["advice"]


@pytest.mark.parametrize(("pause", "each"), [(10 * US, 4.2), (MS, 12), (100 * MS, 19.8)])
def test_a_pool_hit_is_priced_between_a_warm_and_a_cold_driver(cuprof, pause, each):
    t = SampledTrace()
    for _ in range(3):
        t.event("pool", event=PoolEvent.RENEWED, bytes=MIB, duration=4 * US, cold_duration=20 * US)
    for _ in range(1003):
        address = t.alloc(MIB, t.at(5), ns=0, flags=Block.POOLED | Block.HIT)
        t.free(address, pause, flags=Block.KEPT)
    pool = cuprof.process(t)["pool"]
    assert (pool["least_saved_ns"], pool["most_saved_ns"]) == (4 * MS, 20 * MS)
    assert pool["estimated_saved_ns"] == pytest.approx(each * MS, rel=0.02)


@pytest.mark.parametrize(("alloc_us", "free_us"), [(3, 3), (40, 60)])
def test_a_free_that_waits_for_queued_copies_is_not_the_allocators_time(cuprof, alloc_us, free_us):
    t = SampledTrace()
    for _ in range(100):
        block = t.alloc(256, t.at(10), ns=alloc_us * US)
        start = t.now
        t.free(block, 260 * US, time=start, stack=t.at(11))
        for piece in range(1, 21):
            begins = start + piece * 10 * US - US
            t.gpu_copy(Direction.HTOD, 8, t.at(12), US, time=begins, lead=begins - start + US)
        t.now += 260 * US
    (site,) = cuprof.process(t)["sites"]
    assert site["allocator_ns"] == 100 * (alloc_us + free_us) * US


def test_the_pools_saving_follows_the_latest_renewals(cuprof):
    t = SampledTrace()
    for index in range(1, 4001):
        flags = Block.POOLED | (Block.HIT if index > 1 else 0)
        t.free(t.alloc(512, t.at(10), ns=0, flags=flags), 0, flags=Block.KEPT)
        if index in (8, 64, 256, 384, 512, 768, 1024, 1536, 2048, 3072):
            cost = 1000 * US if index < 600 else 20 * US
            t.event("pool", event=PoolEvent.RENEWED, bytes=512, duration=cost, cold_duration=cost)
    assert cuprof.process(t)["pool"]["estimated_saved_ns"] == (3999 - 10) * 20 * US


def test_the_pools_saving_is_less_what_its_own_frees_take(cuprof):
    t = SampledTrace()
    for index in range(1, 1005):
        flags = Block.POOLED | (Block.HIT if index > 1 else 0)
        t.free(t.alloc(512, t.at(10), ns=0, flags=flags), 3 * US, flags=Block.KEPT)
        if index in (8, 64, 256):
            times = {"duration": 10 * US, "cold_duration": 10 * US}
            t.event("pool", event=PoolEvent.RENEWED, bytes=512, **times)
    assert cuprof.process(t)["pool"]["estimated_saved_ns"] == 7 * MS


def has_growth(cuprof, trace):
    return "growth" in [each["rule"] for each in cuprof.process(trace)["findings"]]


@pytest.mark.parametrize(("passes", "grows"), [(1, False), (10, True)])
def test_one_pass_through_a_deep_model_is_no_growth(cuprof, passes, grows):
    model = Model(SampledTrace(version=3))
    for call in ["head", *["up"] * 60] * passes:
        model.tensor(MIB, model.forward(call))
        model.trace.kernel(call, MS, likely_stack=model.forward(call))
    assert has_growth(cuprof, model.trace) == grows


@pytest.mark.parametrize(
    ("compiles", "replaces", "grows"), [(False, 0, True), (True, 0, False), (False, 3, False)]
)
def test_a_climb_with_no_steps_needs_kept_tensors_after_warm_up(cuprof, compiles, replaces, grows):
    t, kept = Torch(), []
    compiler = t.python(5, file="/env/site-packages/torch/_dynamo/convert_frame.py")
    for rise in range(60):
        if replaces and rise % replaces == 1:
            t.drop(kept.pop())
        kept.append(t.tensor((1 + rise) * MIB, 5))
        t.host(10 * MS, compiler if compiles else t.python(6))
        t.kernel(f"kernel{rise}", MS)
    assert has_growth(cuprof, t) == grows
