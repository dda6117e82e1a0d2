"""Launches kernels through ctypes, as `script.py SCENARIO`. It is written for Python 3.7 on."""

import copy
import ctypes
import functools
import multiprocessing
import os
import sys
import threading
import time
import warnings

# Long enough for assert_charged in host_samples.py.
PHASE_S = 0.4

PTX = b""".version 7.0
.target sm_50
.address_size 64
.visible .entry inspect(.param .u64 data, .param .u64 bytes, .param .u64 ns) { ret; }
"""


class Gpu:
    def __init__(self):
        self.driver = driver = ctypes.CDLL("libcuda.so.1")
        self.context, module, self.kernel = (ctypes.c_void_p() for _ in range(3))
        self.zero = ctypes.c_uint64()
        self.arguments = (ctypes.c_void_p * 3)(*[ctypes.addressof(self.zero)] * 3)
        assert driver.cuInit(0) == 0
        assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(self.context), 0) == 0
        assert driver.cuCtxSetCurrent(self.context) == 0
        assert driver.cuModuleLoadData(ctypes.byref(module), PTX) == 0
        assert driver.cuModuleGetFunction(ctypes.byref(self.kernel), module, b"inspect") == 0
        # A partial adds no Python frame, so a launch's innermost line is the caller's.
        words = self.kernel, 1, 1, 1, 32, 1, 1, 0, None, self.arguments, None
        self.launch = functools.partial(driver.cuLaunchKernel, *words)

    def finish(self):
        assert self.launch() == 0
        assert self.driver.cuCtxSynchronize() == 0

    def allocate(self, size):
        block = ctypes.c_uint64()
        assert self.driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(size)) == 0


def timed(name, work, *arguments):
    start = time.monotonic_ns()
    work(*arguments)
    print("took", name, time.monotonic_ns() - start, flush=True)


def compute(seconds):
    """Not by a CPU clock: on a shared core, Linux switches threads where one is read."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(20000))  # line: sum


def in_worker(gpu):
    assert gpu.driver.cuCtxSetCurrent(gpu.context) == 0
    gpu.finish()
    timed("worker", compute, PHASE_S)  # line: worker
    gpu.finish()


def spends():
    timed("early", compute, PHASE_S)  # line: early
    gpu = Gpu()
    gpu.finish()
    timed("compute", compute, PHASE_S)  # line: compute
    timed("sleep", time.sleep, PHASE_S)  # line: sleep
    timed("lock", threading.Event().wait, PHASE_S)  # line: lock
    gpu.finish()
    worker = threading.Thread(target=in_worker, args=(gpu,))
    worker.start()
    worker.join()


def launches():
    gpu = Gpu()
    for step in range(300):
        gpu.launch()  # line: every step
        if step == 100:
            gpu.launch()  # line: only once
        if step == 200:
            gpu.launch()  # line: once more
    gpu.driver.cuCtxSynchronize()


def cells():
    """Each cell's code is freed before the next is made, and often takes its address."""
    gpu = Gpu()
    for _ in range(20):
        gpu.launch()  # line: warm-up
    for number in range(1, 11):
        name = "<string>" if sys.argv[2] == "unnamed" else f"cell{number}.py"
        source = "\n" * (number - 1) + "gpu.allocate(size); gpu.launch()"
        exec(compile(source, name, "exec"), {"gpu": gpu, "size": 1000 * number})
    gpu.driver.cuCtxSynchronize()


def frequent():
    """Each line's native stack is the same, and is met often enough to be remembered."""
    gpu = Gpu()
    for _ in range(100):
        gpu.allocate(100)  # line: small
        gpu.allocate(1000)  # line: large
    for number in range(1, 4):
        names = {"gpu": gpu}
        exec("\n" * number + f"def made(): gpu.allocate({7 * number})", names)
        for _ in range(100):
            names["made"]()
        names.clear()


def deep():
    """The standard library recurses far below the script's last frame."""

    class Leaf:
        def __deepcopy__(self, memo):
            gpu.allocate(4321)

    gpu = Gpu()
    nested = [Leaf()]
    for _ in range(60):
        nested = [nested]
    copy.deepcopy(nested)  # line: deep


def in_child():
    gpu = Gpu()
    gpu.finish()
    timed("child", time.sleep, PHASE_S)  # line: child
    gpu.finish()


def forks_first():
    warnings.simplefilter("always")
    compute(0.05)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join()
    print("status", child.exitcode)


def forks_later():
    warnings.simplefilter("ignore")
    gpu = Gpu()
    gpu.finish()
    for _ in range(20):
        compute(0.003)
        child = os.fork()
        if child == 0:
            compute(0.001)
            os._exit(7)
        assert os.waitpid(child, 0)[1] == 7 << 8
    timed("parent", time.sleep, PHASE_S)  # line: parent
    gpu.finish()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
