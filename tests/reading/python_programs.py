"""Imaginary Python programs that use packages, workers, and allocators other than PyTorch's."""

from __future__ import annotations

from sampled import SampledTrace
from synthetic import GIB, MIB, MS
from tracefile import State

ROOT = "/home/ada/project/.venv/lib/python3.12/site-packages"
MAIN = "main", "/home/ada/project/train.py", 12
CALL = "_call_impl", f"{ROOT}/torch/nn/modules/module.py", 1790
LINEAR = "forward", f"{ROOT}/torch/nn/modules/linear.py", 134
TRAIN = "train", f"{ROOT}/transformers/trainer.py", 2300
JAX, CUPY = 1, 2
FETCHING, IDLE, STARTING = range(3)


def llama(line: int) -> tuple[str, str, int]:
    return "forward", f"{ROOT}/transformers/models/llama/modeling_llama.py", line


def trainer(outer=(CALL, TRAIN, MAIN)) -> SampledTrace:
    t = SampledTrace()
    for _ in range(40):
        for line, ns in (150, 3 * MS), (260, MS):
            t.kernel("gemm", ns, label="mm", stack=t.script(LINEAR, CALL, llama(line), *outer))
    return t


def kept_arrays(allocator=JAX, package="jax", fails=True) -> SampledTrace:
    t = SampledTrace()
    stack = t.script(("call", f"{ROOT}/{package}/core.py", 5), MAIN)
    t.event("alloc_failed", bytes=90 * GIB, stack=stack, error=2, api=1)
    segment = t.alloc(101 * MIB, stack)
    for step in range(50):
        place = {"address": segment + 2 * MIB * step, "stack": stack}
        t.event("tensor", bytes=2 * MIB, allocator=allocator, **place)
        t.kernel(ns=MS, stack=stack)
    if fails:
        t.host(10_000 * MS if allocator == JAX else 0, stack, State.ON_LOCK)
        t.event("tensor_failed", bytes=2 * MIB, stack=stack, allocator=allocator)
    return t


def slow_workers(
    cores=16, cpu=1.0, runnable=True, other=FETCHING, own=True, steps=40, late=False
) -> SampledTrace:
    """Two workers give a batch each 50 ms, and a step takes 20. `other` fills half their time.

    That follows the first step; or if one worker is `late`, it is the first half of the steps.
    """
    t = SampledTrace()
    data = f"{ROOT}/torch/utils/data"
    waiting = t.script(("_try_get_data", f"{data}/dataloader.py", 1275), MAIN)
    below = (
        ("fetch", f"{data}/_utils/fetch.py", 52),
        ("_worker_loop", f"{data}/_utils/worker.py", 349),
        MAIN,
    )
    item = [("__getitem__", "/home/ada/project/data.py", 31)] if own else []
    decoding = t.script(("load", f"{ROOT}/PIL/ImageFile.py", 390), *item, *below)
    for step in range(steps):
        t.host(30 * MS, waiting, State.ON_PEER)
        t.round(20 * MS, stack=t.script(("main", MAIN[1], 14)))
        for stage in FETCHING, other if (step < steps / 2 if late else step) else FETCHING:
            load = {"is_runnable": runnable, "cpu": int(50 * MS * cpu), "cores": cores}
            stack = decoding if stage == FETCHING else 0
            t.event("worker_sample", period=50 * MS, stage=stage, stack=stack, workers=2, **load)
    return t
