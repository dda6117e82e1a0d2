"""The variables that slow a run are recorded as the driver sees them, and no others."""

import sys

import pytest
from harness import CUPROF, not_sanitized

PROGRAM = """
import ctypes, os
os.environ["CUDA_LAUNCH_BLOCKING"] = "set by the program"
del os.environ["CUDA_FORCE_PTX_JIT"]
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == 0
os.environ["CUDA_DEVICE_MAX_CONNECTIONS"] = "set before the context"
assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
os.environ["NVIDIA_TF32_OVERRIDE"] = "set too late"
"""


@not_sanitized("Python is not built with the sanitizer")
@pytest.mark.parametrize("flags", [[], ["--light"]])
def test_only_listed_variables_are_recorded_and_as_cuda_starts(shell, flags):
    variables = {
        "CUDA_CACHE_DISABLE": "set outside",
        "CUDA_FORCE_PTX_JIT": "taken away",
        "CUDA_SERVICE_TOKEN": "a secret",
    }
    shell.run(CUPROF, *flags, sys.executable, "-", env=variables, stdin=PROGRAM)
    (trace,) = shell.traces()
    values = ["set by the program", "set before the context", "set too late", *variables.values()]
    assert [value for value in values if value.encode() in trace.read_bytes()] == [
        "set by the program",
        "set before the context",
        "set outside",
    ]
