"""Python code whose sites are easily confused, as `cells.py SCENARIO [ARGUMENT]`."""

import ctypes
import os
import sys
import warnings

from script import PHASE_S, Gpu, compute, timed


def run(gpu, source):
    exec(compile(source, sys.argv[2], "exec"), {"gpu": gpu})


def alike():
    """The cells differ in one number, and each is run twice."""
    gpu = Gpu()
    for number in [*range(1, 11)] * 2:
        run(gpu, f"gpu.allocate({1000 * number}); gpu.launch()")
    gpu.driver.cuCtxSynchronize()


def shifted():
    gpu = Gpu()
    for number in range(1, 11):
        run(gpu, "\n" * (number - 1) + f"gpu.allocate({2000 * number}); gpu.launch()")
    gpu.driver.cuCtxSynchronize()


def countless():
    gpu = Gpu()
    for size in range(1, 301):
        run(gpu, f"gpu.allocate({size})")


def constructs():
    """Once the call is hot, the interpreter enters __init__ through a frame of its own making."""
    gpu = Gpu()

    class Array:
        def __init__(self):
            gpu.allocate(100)

    for _ in range(200):
        Array()  # line: construct


def starts_slowly():
    timed("early", compute, PHASE_S)  # line: early
    Gpu().finish()


def unshares():
    """Linux answers EINVAL to a process that has a second thread."""
    compute(0.02)
    new_user_namespace = 0x10000000
    ctypes.CDLL(None, use_errno=True).unshare(new_user_namespace)
    print(os.strerror(ctypes.get_errno()), flush=True)


def forks_ranks():
    warnings.simplefilter("always")
    compute(0.05)
    for target in starts_slowly, unshares:
        if os.fork() == 0:
            sys.exit(target())
        os.wait()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
