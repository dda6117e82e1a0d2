"""XLA's autotuner and ranges, and what JAX and CuPy compile once. The traces are synthetic."""

from contextlib import contextmanager

import pytest
from sampled import SampledTrace
from synthetic import MS, US, Trace
from test_account import rules, spent
from test_keep import comparable, keep, padded
from tracefile import Span, State, number

PACKAGES = "/env/site-packages"
PLUGIN = f"{PACKAGES}/jax_plugins/xla_cuda13/xla_cuda_plugin.so"
USER = ("main", "/src/train.py", 14)
XLA = ("backend_compile_and_load", f"{PACKAGES}/jax/_src/compiler.py", 9)
CUPY = ("compile_using_nvrtc", f"{PACKAGES}/cupy/cuda/compiler.py", 9)
TUNER = "xla::Autotuner::GetTunedConfig"
OPERATIONS = "sqrt divide select multiply broadcast add concatenate reduce".split()


@contextmanager
def xla_range(t, name):
    parent = t.path
    t.path = t.define("path", parent=parent, name=t.string(f"TSL:{name}"), has_domain=1)
    t.event("range", path=t.path, thread=t.thread)
    t.now += US
    yield
    t.event("range", path=t.path, thread=t.thread, is_end=1)
    t.path = parent


def tuned(function, steps=3, trials=200, gap=MS):
    """One of XLA's threads launches with pauses between, and then the program runs its steps."""
    t = SampledTrace()
    names = "stream_executor::gpu::CudaStream::LaunchKernel", function, "tsl::PThread::ThreadFn"
    place = t.define("stack", b"".join(t.frame(name, 0, None, PLUGIN) for name in names))
    t.thread += 1
    for _ in range(trials):
        t.now += gap
        t.kernel("candidate", 20 * US, stack=place)
    t.thread -= 1
    for _ in range(steps):
        t.kernel("chosen", 50 * US, stack=t.script(USER))
    return t


@pytest.mark.parametrize(
    "function",
    [TUNER, "xla::gpu::GpuProfiler::Profile", "xla::gpu::GpuConvAlgorithmPicker::RunOnInstruction"],
)
def test_trials_are_compiling_and_no_steps(cuprof, function):
    process = cuprof.process(tuned(function))
    assert (process["steps"], process["findings"]) == (None, [])
    assert spent(process)["compiling (XLA)"] == pytest.approx(200 * MS, rel=0.02)
    assert "autotuning, for a thread of XLA's" in [row["site"] for row in process["operators"]]


def test_a_long_gap_before_a_trial_may_be_anything(cuprof):
    process = cuprof.process(tuned(TUNER, trials=20, gap=300 * MS))
    assert "compiling (XLA)" not in spent(process)
    assert process["findings"] == []


def test_the_loop_after_the_trials_has_the_steps(cuprof):
    steps = cuprof.process(tuned(TUNER, steps=30))["steps"]
    assert (steps["count"], steps["median_ns"]) == (30, 50 * US)


@pytest.mark.parametrize(
    "function", ["xla::gpu::GpuExecutable::ExecuteThunks", "xla::Run<xla::AutotunerCache>"]
)
def test_other_work_on_a_thread_of_xlas_is_the_programs(cuprof, function):
    process = cuprof.process(tuned(function))
    assert (process["steps"]["count"], rules(process)) == (200, ["host-bound"])


@pytest.mark.parametrize(("gap", "is_slowed"), [(100 * US, False), (2 * US, True)])
def test_cuprofs_cost_on_trials_is_a_share_of_their_time_too(cuprof, gap, is_slowed):
    t = tuned(TUNER, steps=0, trials=8000, gap=gap)
    t.kernel("chosen", 30 * MS, stack=t.script(USER))
    assert ("cuprof slowed this run" in cuprof.text(t)) == is_slowed


def compiling(kernels, *frames):
    t = SampledTrace()
    for name in kernels:
        t.host(100 * MS, t.script(*frames, USER))
        t.round(name=name, stack=t.script(USER))
    return t


@pytest.mark.parametrize("compiler", [XLA, CUPY])
@pytest.mark.parametrize(
    ("kernels", "fires"),
    [
        (OPERATIONS, False),
        (OPERATIONS + OPERATIONS[:4], False),
        (OPERATIONS * 3, True),
        ([f"fusion_{number}" for number in range(5)], True),
    ],
)
def test_only_what_comes_back_is_compiled_again(cuprof, compiler, kernels, fires):
    assert ("recompile" in rules(cuprof.process(compiling(kernels, compiler)))) == fires


def test_new_plans_count_though_their_kernels_differ(cuprof):
    dynamo = ("compile", f"{PACKAGES}/torch/_dynamo/convert_frame.py", 9)
    assert rules(cuprof.process(compiling(OPERATIONS, dynamo))) == ["recompile"]


@pytest.mark.parametrize(
    ("function", "file", "fires"),
    [
        ("init", "flax/linen/module.py", False),
        ("Linear.__init__", "flax/nnx/nn/linear.py", False),
        ("init_fn", "optax/_src/transform.py", False),
        ("apply", "flax/linen/module.py", True),
        ("init", "solver/state.py", True),
    ],
)
def test_layers_of_many_shapes_are_initialized_once(cuprof, function, file, fires):
    t = compiling(["broadcast"] * 12, XLA, (function, f"{PACKAGES}/{file}", 5))
    assert rules(cuprof.process(t)) == ["recompile"] * fires


def test_a_digest_keeps_what_was_compiled(cuprof):
    t = padded(compiling(OPERATIONS, XLA))
    assert comparable(cuprof, keep(cuprof, t).path) == comparable(cuprof, t)


def annotated():
    t = SampledTrace()
    with xla_range(t, "XlaCompile:#module=jit_step#"):
        for name in OPERATIONS:
            with xla_range(t, f"XlaPass:#name={name},module=jit_step,program_id=7#"):
                t.now += 50 * MS
    with xla_range(t, "XlaModule:#hlo_module=gemm_fusion_dot#"):
        t.kernel("candidate", 30 * MS)
    with xla_range(t, "XlaModule:#hlo_module=jit_sqrt,program_id=3#"):
        t.kernel("sqrt", US)
    with t.range("epoch"):
        for _ in range(20):
            with (
                xla_range(t, "XlaModule:#prefix=jit(step),hlo_module=jit_step,program_id=7#"),
                xla_range(t, "Thunk:#name=jit(step)/dot_general,hlo_op=dot#"),
            ):
                t.kernel("dot", 10 * MS)
    return t


def test_the_text_has_the_programs_ranges_and_its_heavy_functions(cuprof):
    table = cuprof.run("report", annotated()).stdout.split("NVTX ranges")[1].split("\n\n")[0]
    names = [line.strip().split("  ")[0] for line in table.splitlines()[1:]]
    assert names == ["epoch", "epoch > jit_step (XLA)"]


def test_every_range_is_there_on_request(cuprof):
    paths = [row["path"] for row in cuprof.process(annotated(), "--top=all")["ranges"]]
    assert len(paths) == len(OPERATIONS) + 6
    assert "TSL:XlaModule:#hlo_module=jit_sqrt,program_id=3#" in paths
    assert "TSL:XlaCompile" in cuprof.text(annotated(), "--section=ranges")


@pytest.mark.parametrize(
    ("name", "has_steps"),
    [("XlaEmitGpuAsm:#module=LLVM#", False), ("XlaModule:#hlo_module=jit_f,program_id=1#", True)],
)
def test_a_stage_of_compiling_marks_no_steps(cuprof, name, has_steps):
    t = SampledTrace()
    for kernel in OPERATIONS:
        with xla_range(t, name):
            t.kernel(kernel, MS)
    assert (cuprof.process(t)["steps"] is not None) == has_steps


@pytest.mark.parametrize(
    ("module", "advice"),
    [("/usr/lib/libcublas.so.13", "CUDA_CACHE_PATH"), ("/usr/lib/libcudart.so.13", "-arch=sm_")],
)
def test_only_the_users_own_code_can_be_built_again(cuprof, module, advice):
    t = SampledTrace()
    t.timed("span", 800 * MS, kind=Span.JIT, stack=t.inside("launch", module))
    t.kernel(ns=100 * MS)
    (finding,) = cuprof.process(t)["findings"]
    assert advice in finding["advice"]


def in_jax(t, function, line):
    native = t.frame(function, 0, None, f"{PACKAGES}/jaxlib/libjax_common.so")
    user = t.define("script_frame", function=t.string("main"), file=t.string(USER[1]), line=line)
    return t.define("stack", native + number(1) + number(user))


@pytest.mark.parametrize(
    ("function", "what"),
    [
        ("jax::PyArray::BlockUntilReady", "block_until_ready"),
        ("jax::PyArray::BatchedBlockUntilReady", "block_until_ready"),
        ("jax::PyHostValue::AsNumPyArray", "device_get"),
        ("jax::PyClient::BufferFromPyval", "host code"),
    ],
)
def test_jaxs_own_wait_is_no_host_work_and_no_bystanders(cuprof, function, what):
    t = SampledTrace()
    for _ in range(100):
        t.kernel(ns=MS, stack=in_jax(t, "xla::Execute", 14))
        bystander = 77, State.RUNNING, t.script(("prefetch", USER[1], 3))
        t.host(3 * MS, in_jax(t, function, 15), State.ON_LOCK, [bystander])
    process = cuprof.process(t)
    assert spent(process)[what] == pytest.approx(300 * MS, rel=0.05)
    assert rules(process) == ["host-bound"] * (what == "host code")


@pytest.mark.parametrize(
    ("make", "gap", "found"),
    [
        (Trace, 100 * US, ["launch-bound"]),
        (Trace, 3 * MS, ["host-bound"]),
        (SampledTrace, 3 * MS, []),
    ],
)
def test_with_no_sample_jax_may_have_been_waiting(cuprof, make, gap, found):
    t = make(version=2)
    for _ in range(600):
        t.kernel(ns=2 * US, stack=in_jax(t, "xla::Execute", 14))
        t.now += gap
    assert rules(cuprof.process(t)) == found
