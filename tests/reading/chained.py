"""Imaginary PyTorch programs, whose host launches each step well ahead of the GPU."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sampled import SampledTrace
from synthetic import GIB, MIB, MS, US
from tracefile import Api, record

STEPS, TORCH = 10, "/env/site-packages/torch"
MEASURED_PRODUCTS, OPENS_PRODUCT, BFLOAT, FLOAT, AS_TF32 = 1 << 10, 1 << 4, 2, 3, 1

ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::{}>(int)"
MUL, ADD, TANH = (ELEMENTWISE.format(name) for name in ("MulFunctor", "AddFunctor", "tanh_kernel"))
MASK = ELEMENTWISE.format("masked_fill_kernel")
NCHW_NORM = "void at::native::batch_norm_transform_input_kernel<float>(int)"
CAST = ELEMENTWISE.format("bfloat16_copy_kernel_cuda")
CONTIGUOUS = "void at::native::elementwise_kernel<128, 4, at::native::direct_copy_kernel_cuda>(int)"
FOREACH = "void at::native::multi_tensor_apply_kernel<{}>(int)"
SOFTMAX, TO_NHWC = "void softmax_warp_forward<float>(int)", "void cudnn::nchwToNhwcKernel<half>()"
Frame = tuple[str, str, int]


class ModelTrace(SampledTrace):
    """On a GPU with the peaks of an H100. A launch takes the host `launch_ns`."""

    def __init__(self, launch_ns: int = 10 * US):
        super().__init__(version=3)
        self.header.measured |= MEASURED_PRODUCTS
        self.launch_ns, self.busy_until = launch_ns, 0
        self._queued: list[Callable[[], None]] = []

    def _add_device(self, ordinal: int) -> None:
        size = {"memory": 80 * GIB, "major": 9, "multiprocessors": 132}
        speed = {"clock_khz": 1_980_000, "bandwidth": 3 * 10**12}
        name = self.string("Simulated GPU")
        self.definitions.append(record("device", ordinal=ordinal, name=name, **size, **speed))

    def op(self, name, ns, line, makes=0, inside: Frame | None = None, stream=7, **fields) -> int:
        """Returns the address of its result, if it `makes` one of so many bytes."""
        inside = inside or ("linear", f"{TORCH}/nn/functional.py", 1)
        stack = self.script(inside, ("forward", "/src/model.py", line))
        self._next_address += GIB
        if makes:
            self.event("tensor", address=self._next_address, bytes=makes, stack=stack)
        self.now += self.launch_ns
        start = max(self.now + 5 * US, self.busy_until)
        self.busy_until = start + ns * (stream == 7)
        fields |= {"time": start, "lead": start - self.now, "stack": stack, "stream": stream}
        self._queued.append(partial(self.kernel, name, ns, **fields))
        self.now += US
        return self._next_address

    def product(self, ns, line, m=4096, n=4096, k=4096, batch=1, kind=BFLOAT, math=0) -> None:
        shape = {"m": m, "n": n, "k": k, "batch": batch, "operations": 2 * m * n * k * batch}
        types = {"input": kind, "output": kind, "math": math, "alignment": 16}
        size = (m * n + m * k + n * k) * batch * (2 if kind == BFLOAT else 4)
        product = self.define("product", call=self.string("cublas"), bytes=size, **shape, **types)
        self.op(f"gemm_{line}", ns, line, product=product, flags=OPENS_PRODUCT)

    def drop(self, address: int) -> None:
        self.event("tensor", address=address)

    def loop(self, step: Callable[[ModelTrace], None]) -> ModelTrace:
        for _ in range(STEPS):
            step(self)
            self.op("finish", MS, 90)
            self.call(Api.DEVICE_SYNC, self.at(91), max(self.busy_until - self.now, 0) + US)
            for launch in self._queued:
                launch()
            self._queued.clear()
        return self


def attend(t, before=MUL, middle=SOFTMAX, head=64, heads_after=64, inside=None, **types) -> None:
    """Scores at line 11, and 4 ms of passes over them."""
    t.product(MS, 11, k=head, batch=64, **types)
    scaled = t.op(before, MS, 11, 2 * GIB)
    t.op(middle, 3 * MS, 12, 2 * GIB, inside)
    t.drop(scaled)
    t.product(MS, 13, m=head, batch=heads_after, **types)


def attend_backward(t) -> None:
    t.product(MS, 13, k=64, batch=64)
    t.product(MS, 13, m=64, batch=64)
    t.op(SOFTMAX, 3 * MS, 12, 2 * GIB)
    t.product(MS, 11, m=64, batch=64)
    t.product(MS, 11, n=64, batch=64)


def activate(t, size=256 * MIB, is_dropped=True, between=lambda: None) -> None:
    """Four passes, of which the longest is at line 22."""
    last = t.op(MUL, MS, 20, size)
    for name, ns, line in (TANH, MS, 21), (ADD, 2 * MS, 22), (MUL, MS, 23):
        between()
        result = t.op(name, ns, line, size)
        if is_dropped:
            t.drop(last)
        last = result


def update(t, functors=("Mul", "Lerp", "Sqrt", "Div", "Add"), file="optim/adam.py") -> None:
    for functor in functors:
        t.op(FOREACH.format(functor), MS, 30, inside=("step", f"{TORCH}/{file}", 5))


def convert(t, name, ns=MS, makes=64 * MIB) -> None:
    for _ in range(2):
        t.op(name, ns, 40, makes)
        t.product(MS, 41)


def everything() -> ModelTrace:
    def step(t):
        attend(t)
        attend_backward(t)
        for _ in range(3):
            activate(t)
            t.product(MS, 25)
        for name in TO_NHWC, CAST, CONTIGUOUS:
            convert(t, name, 4 * MS)
        update(t)
        update(t)

    return ModelTrace().loop(step)
