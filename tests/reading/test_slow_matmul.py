"""slow-matmul, and the speed of a step, on imaginary products."""

from __future__ import annotations

from pathlib import Path

import pytest
from synthetic import MS, US, Trace
from test_keep import comparable, keep, padded
from tracefile import Api, record

FIXTURES = Path(__file__).parents[1] / "fixtures/products"
LINE = 42
FLOAT_PEAK = 132 * 256 * 1.98e9
MATRICES, CONVOLUTION, FUSED = 0, 1, 5
HALF, BFLOAT, FLOAT, DOUBLE = 1, 2, 3, 4
USUAL, AS_TF32, PEDANTIC, NO_TENSOR_CORES = 0, 1, 5, 6
OPENS_PRODUCT, MEASURED_PRODUCTS = 1 << 4, 1 << 10
TORCH, JAX = "/site-packages/torch/lib/libtorch_cuda.so", "/site-packages/jaxlib/xla_cuda_plugin.so"


class Multiplying(Trace):
    """The GPU is an H200, unless its `major` version says otherwise."""

    def __init__(self, major: int = 9):
        self.major = major
        super().__init__(version=3)
        self.header.measured |= MEASURED_PRODUCTS

    def _add_device(self, ordinal: int) -> None:
        speeds = {"multiprocessors": 132, "clock_khz": 1_980_000, "bandwidth": 4800 * 10**9}
        name = self.string("Simulated GPU")
        self.definitions.append(record("device", name=name, major=self.major, **speeds))

    def multiply(self, ns, m=4096, n=4096, k=4096, number=FLOAT, through=None, **fields) -> None:
        """The host is far ahead of the GPU, unless there is another `lead`."""
        lead, line = fields.pop("lead", self.now - MS), fields.pop("line", LINE)
        flags = fields.pop("flags", OPENS_PRODUCT)
        size = 2 if number in (HALF, BFLOAT) else 4
        words = {"call": self.string("cublasGemmEx"), "shape": self.string(f"{m}x{n}x{k} TN")}
        sizes = {"m": m, "n": n, "k": k, "batch": 1, "alignment": 16}
        work = {"operations": 2 * m * n * k, "bytes": size * (m * n + m * k + n * k)}
        product = self.define(
            "product", input=number, output=number, **words, **work, **sizes | fields
        )
        stack = self.at(line, below=self.frame("gemm", 0, None, through) if through else b"")
        name = f"gemm{number}"
        self.kernel(name, ns, stack=stack, product=product, flags=flags, lead=lead)


def loop(ns=2700 * US, rounds=100, others_ns=0, major=9, variable=None, **fields):
    t = Multiplying(major)
    if variable:
        t.variable(*variable)
    for _ in range(rounds):
        t.multiply(ns, **fields)
        if others_ns:
            t.kernel("other", others_ns, stack=t.at(50), lead=t.now - MS)
    return t


def with_a_busy_host(waits):
    """The host takes 4 ms for each product of 2.7 ms: meanwhile, or after it has waited."""
    t = Multiplying()
    for _ in range(100):
        if waits:
            t.call(Api.DEVICE_SYNC, t.at(51), 2703 * US, time=t.now)
        t.multiply(2700 * US, lead=0)
        t.now += 4 * MS if waits else 1300 * US
    return t


def slow_matmuls(cuprof, trace):
    return [row for row in cuprof.process(trace)["findings"] if row["rule"] == "slow-matmul"]


@pytest.mark.parametrize(
    ("through", "remedy"),
    [(None, "cublasSetMathMode"), (TORCH, "set_float32_matmul_precision"), (JAX, '"highest"')],
)
def test_floats_get_their_line_their_remedy_and_a_warning(cuprof, through, remedy):
    (finding,) = slow_matmuls(cuprof, loop(through=through))
    assert LINE in [frame["line"] for frame in finding["stack"]]
    assert remedy in finding["advice"] and "more coarsely" in finding["advice"]
    assert finding["saving_ns"] == pytest.approx(100 * (2700 - 370) * US, rel=0.03)


def test_pytorch_is_told_of_autocast_once_it_has_tf32(cuprof):
    (finding,) = slow_matmuls(cuprof, loop(400 * US, math=AS_TF32, through=TORCH))
    assert "torch.autocast" in finding["advice"] and "more coarsely" in finding["advice"]
    converting = 6 * 4096**2 / (0.78 * 4800)
    assert finding["saving_ns"] == pytest.approx(100 * (217 * US - converting), rel=0.03)


def test_a_misaligned_layer_does_not_hide_what_autocast_gains_in_the_others(cuprof):
    t = Multiplying()
    for _ in range(100):
        t.multiply(400 * US, math=AS_TF32, through=TORCH)
        t.multiply(1100 * US, m=4095, alignment=4, math=AS_TF32, through=TORCH)
    padding, autocast = (finding["advice"] for finding in slow_matmuls(cuprof, t))
    assert padding.startswith("Pad the sizes") and "torch.autocast" in autocast


def test_a_few_steps_after_a_long_set_up_are_judged_by_their_own_length(cuprof):
    t = Multiplying()
    t.alloc(1024, t.at(50))
    t.now += 400_000 * MS
    for _ in range(100):
        t.multiply(2700 * US, lead=MS)
    (finding,) = slow_matmuls(cuprof, t)
    assert finding["step_saving_ns"] == pytest.approx((2700 - 370) * US, rel=0.05)


def test_a_host_with_little_slack_pays_for_autocasts_launches(cuprof):
    """It ends each step 1.03 ms ahead of the GPU, and would make 14 more launches of 50 us."""
    t = Multiplying()
    for _ in range(50):
        start = t.now
        t.call(Api.DEVICE_SYNC, t.at(51), 1003 * US, time=start + 3 * MS)
        for i in range(10):
            t.multiply(400 * US, math=AS_TF32, through=TORCH, lead=i * 70 * US)
        t.now += 10 * US
    (finding,) = slow_matmuls(cuprof, t)
    assert finding["saving_ns"] == pytest.approx(50 * (1030 - 700) * US, rel=0.2)


def queued(lengths, launch_ns, depth=40, burst=1):
    """The host makes `burst` launches at once, and is held back when `depth` are unfinished."""
    t, ends, host = Multiplying(), [], 0
    for i, ns in enumerate(lengths):
        host = max(host + launch_ns * burst * (i % burst == 0), ends[-depth] if i >= depth else 0)
        host = host if i else t.now
        t.multiply(ns, lead=t.now - host)
        ends.append(t.now)
    return t


@pytest.mark.parametrize("slowing", [1, 1.1, 1.3, 2])
def test_a_slow_spell_of_the_gpu_hides_none_of_a_held_back_hosts_slack(cuprof, slowing):
    lengths = [int(2700 * US * (slowing if 400 <= i < 460 else 1)) for i in range(600)]
    (finding,) = slow_matmuls(cuprof, queued(lengths, 100 * US))
    assert finding["saving_ns"] == pytest.approx(sum(lengths) - 600 * 370 * US, rel=0.1)


def test_a_host_that_gains_slowly_has_only_that_slack_though_it_launches_in_bursts(cuprof):
    (finding,) = slow_matmuls(cuprof, queued([2700 * US] * 600, 2000 * US, depth=1000, burst=5))
    assert finding["saving_ns"] == pytest.approx(600 * 700 * US, rel=0.15)


def test_attention_in_floats_is_priced_as_in_bfloat16(cuprof):
    (finding,) = slow_matmuls(cuprof, loop(4 * MS, kind=FUSED, through=TORCH))
    assert finding["saving_ns"] == pytest.approx(100 * 3650 * US, rel=0.03)


FAULTS = {
    "not aligned": {"ns": 900 * US, "number": HALF, "m": 4095, "alignment": 2},
    "told to leave": {"math": PEDANTIC},
    "Convolutions": {"ns": 4 * MS, "kind": CONVOLUTION, "math": NO_TENSOR_CORES},
}


@pytest.mark.parametrize("title", FAULTS)
def test_each_fault_has_its_title(cuprof, title):
    (finding,) = slow_matmuls(cuprof, loop(**FAULTS[title]))
    assert title in finding["title"]


def test_a_variable_that_forbids_tf32_is_named(cuprof):
    (finding,) = slow_matmuls(cuprof, loop(math=AS_TF32, variable=("NVIDIA_TF32_OVERRIDE", "0")))
    assert finding["advice"].startswith("Unset NVIDIA_TF32_OVERRIDE")


def test_a_host_that_waits_for_it_is_held_up(cuprof):
    (finding,) = slow_matmuls(cuprof, with_a_busy_host(waits=True))
    assert finding["saving_ns"] == pytest.approx(100 * (2700 - 370) * US, rel=0.05)


NEAR_MISSES = {
    "tf32": lambda: loop(400 * US, math=AS_TF32),
    "tf32-with-few-rows-for-its-weights": lambda: loop(48 * US, n=512, math=AS_TF32, through=TORCH),
    "tf32-in-attention-by-hand": lambda: loop(400 * US, math=AS_TF32, batch=8, through=TORCH),
    "attention-in-bfloat16": lambda: loop(4 * MS, kind=FUSED, number=BFLOAT, through=TORCH),
    "halves": lambda: loop(200 * US, number=HALF),
    "doubles": lambda: loop(2500 * US, number=DOUBLE),
    "floats-past-the-float-peak": lambda: loop(900 * US),
    "a-matrix-and-a-vector": lambda: loop(100 * US, n=1),
    "at-the-speed-of-memory": lambda: loop(22 * US, n=8),
    "misaligned-and-yet-quick": lambda: loop(230 * US, number=HALF, m=4095, alignment=2),
    "a-small-part-of-the-run": lambda: loop(others_ns=60 * MS),
    "hidden-behind-the-host": lambda: with_a_busy_host(waits=False),
    "inside-a-solver": lambda: loop(through="/lib/libcusolver.so.12"),
    "no-tf32-on-this-gpu": lambda: loop(20 * MS, major=7),
    "an-unknown-gpu": lambda: loop(major=99),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_sound_products_are_no_finding(cuprof, name):
    assert not slow_matmuls(cuprof, NEAR_MISSES[name]())


def test_a_step_has_its_own_operations_and_the_peak_of_their_type(cuprof):
    t = Multiplying()
    t.multiply(20 * MS, k=32768)
    for _ in range(50):
        t.kernel("other", MS, stack=t.at(50))
        t.multiply(3 * MS)
    steps = cuprof.process(t)["steps"]
    assert steps["operations"] == pytest.approx(2 * 4096**3)
    assert steps["operations_per_second"] == pytest.approx(2 * 4096**3 / 4e-3, rel=1e-4)
    assert steps["peak_operations_per_second"] == pytest.approx(FLOAT_PEAK, rel=1e-4)
    assert "34 TFLOP/s of 67" in cuprof.text(t)


def test_with_two_types_the_peak_is_that_of_their_mix(cuprof):
    t = Multiplying()
    for _ in range(50):
        t.multiply(3 * MS)
        t.multiply(MS, number=BFLOAT)
    peak = cuprof.process(t)["steps"]["peak_operations_per_second"]
    assert peak == pytest.approx(2 / (1 + 1 / 16) * FLOAT_PEAK, rel=0.02)


def test_a_step_of_mostly_other_work_shows_no_speed(cuprof):
    assert "TFLOP/s of" not in cuprof.text(loop(others_ns=60 * MS))


def test_a_run_that_measured_no_products_has_no_operations(cuprof):
    t = loop()
    t.header.measured &= ~MEASURED_PRODUCTS
    assert cuprof.process(t)["steps"]["operations"] is None


def test_steps_that_call_no_library_have_unknown_operations(cuprof):
    t = Multiplying()
    for _ in range(50):
        t.kernel("generated_gemm", MS, stack=t.at(50))
    assert cuprof.process(t)["steps"]["operations"] is None


def test_a_call_is_one_row_though_its_kernels_come_through_two_libraries(cuprof):
    t = Multiplying()
    for _ in range(10):
        t.multiply(MS, through="/lib/libcudnn_ops.so.9")
        t.multiply(3 * MS, through="/lib/libcublasLt.so.13", flags=0)
    (row,) = cuprof.process(t)["products"]
    assert (row["count"], row["total_ns"]) == (10, 40 * MS)


def test_keep_changes_nothing(cuprof):
    trace = padded(loop(others_ns=MS, rounds=400))
    assert comparable(cuprof, keep(cuprof, trace).path) == comparable(cuprof, trace)


def test_the_example_on_an_h100_is_priced_at_what_its_fix_gained(cuprof):
    (finding,) = slow_matmuls(cuprof, FIXTURES / "slow-matmul.cuprofz")
    assert "slow_matmul.cu:36" in finding["evidence"]
    assert finding["saving_ns"] == pytest.approx((270 - 31) * MS, rel=0.1)


def test_pytorch_on_an_h100_has_each_product_of_its_script_once(cuprof):
    rows = cuprof.process(FIXTURES / "pytorch.cuprofz")["products"]
    convolution = "8x32x20x20 * 48x32x3x3 = 8x48x20x20"
    assert sorted((row["shape"], row["count"]) for row in rows) == [
        ("128, batch 193", 3),
        ("256x128x384 TN", 3),
        ("256x40x384 TN", 7),
        ("384, batch 128", 3),
        ("384x256x128 NN", 3),
        ("4x32x20x20 * 48x32x3x3 = 4x48x20x20", 1),
        ("64x64x96 TN, batch 5", 3),
        (convolution, 3),
        (convolution + ", data gradient", 3),
        (convolution + ", filter gradient", 3),
    ]
