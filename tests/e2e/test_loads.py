"""Loads and unloads of GPU code, however quick."""

import sys

from harness import CUPROF, RUNTIME_FIRST, SOURCES

PROGRAM = """
import ctypes
from script import PTX, Gpu
gpu, module = Gpu(), ctypes.c_void_p()
for _ in range(20):
    assert gpu.driver.cuModuleLoadData(ctypes.byref(module), PTX) == 0
    assert gpu.driver.cuModuleUnload(module) == 0
    gpu.finish()
"""


def test_each_load_and_unload_has_its_line(shell):
    (shell.folder / "reload.py").write_text(PROGRAM)
    variables = {"PYTHONPATH": SOURCES, "LD_PRELOAD": "".join(RUNTIME_FIRST)}
    shell.run(CUPROF, sys.executable, "-B", "reload.py", env=variables)
    events = shell.events()
    assert sum(" load " in line and line.endswith("reload.py:6") for line in events) == 20
    assert sum("cuModuleUnload" in line and "reload.py:7" in line for line in events) == 20
