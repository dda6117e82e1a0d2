"""The same small computation in CuPy, JAX or Numba."""

import sys


def with_cupy() -> float:
    import cupy

    large = cupy.ones(1 << 24, dtype="float32")  # the largest allocation
    return float((large[:1000] * 2).sum())


def with_jax() -> float:
    import jax.numpy

    return float((jax.numpy.ones(1000) * 2).sum())


def with_numba() -> float:
    import numpy
    from numba import cuda

    device = cuda.to_device(numpy.full(1000, 2.0))
    return float(device.copy_to_host().sum())


print({"cupy": with_cupy, "jax": with_jax, "numba": with_numba}[sys.argv[1]]())
