"""Launches of one kernel go to their own lines, however alike their stacks are."""

import sqlite3
import sys
from collections import Counter

import pytest
from compiling import DRIVER, SHARED, compile_c
from harness import CUPROF, PROGRAMS, marked_line, not_sanitized, simulation_only, user_frame

both_ways = pytest.mark.parametrize("flags", [[], ["--light"]], ids=["default", "light"])

EXTENSION = """#line 1 "extension.c"
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuCtxSynchronize();
int cuModuleLoadData(), cuModuleGetFunction(), cuLaunchKernel();
static void *context, *module, *kernel, *zero, *none[] = {&zero, &zero, &zero};
#define LAUNCH(count) for (int i = 0; i < count; i++) \\
    cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, zero, none, zero)
void work(void)
{
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ""), cuModuleGetFunction(&kernel, module, "inspect");
    LAUNCH(900);
    LAUNCH(600);
    LAUNCH(3);
    cuCtxSynchronize();
}
"""


@both_ways
def test_lines_within_one_function_are_told_apart(shell, flags):
    shell.run(CUPROF, *flags, PROGRAMS / "launches", "lines_in_turn")
    process = shell.process()
    wanted = {"first": 1000, "second": 1000, "once": 1, "later": 700}
    assert {int(row["site"].split(":")[-1]): row["launches"] for row in process["operators"]} == {
        marked_line("launch_lines.c", mark): count for mark, count in wanted.items()
    }
    assert ("operators" in process["estimated"]) == bool(flags)


@both_ways
def test_the_callers_of_a_helper_are_told_apart(shell, flags):
    shell.run(CUPROF, *flags, PROGRAMS / "launches", "lines_through_a_helper")
    shell.run(CUPROF, "export", "--format", "sqlite", "-o", "run.db")
    stacks = Counter(sqlite3.connect(shell.folder / "run.db").execute("select stack from kernels"))
    assert list(stacks.values()) == [1, 1000, 1000, 1000]


@simulation_only
@not_sanitized("Python is not built with AddressSanitizer")
@both_ways
def test_a_users_extension_under_python_has_its_own_lines(shell, flags):
    compile_c(shell, "extension.so", EXTENSION, "-g", "-std=gnu11", *SHARED, *DRIVER)
    script = "import ctypes; ctypes.CDLL('./extension.so').work()"
    shell.run(CUPROF, *flags, sys.executable, "-c", script)
    assert sorted(row["launches"] for row in shell.process()["operators"]) == [3, 600, 900]


SCRIPT = f"""\
from ctypes import *
support = CDLL("{PROGRAMS}/libc10_cuda.so")
support.support_start()
launch, zero = CDLL("libcuda.so.1").cuLaunchKernel, c_int64()
none = (c_void_p * 3)(*[addressof(zero)] * 3)
arguments = c_void_p.in_dll(support, "inspect"), 1, 1, 1, 32, 1, 1, 0, None, none, None
for _ in range(900): launch(*arguments)
for _ in range(600): launch(*arguments)
for _ in range(3): launch(*arguments)
support.support_kernels(None, 0)
"""


@simulation_only
@not_sanitized("Python is not built with AddressSanitizer")
@both_ways
def test_a_scripts_lines_are_told_apart(shell, flags):
    (shell.folder / "lines.py").write_text(SCRIPT)
    shell.run(CUPROF, *flags, sys.executable, "lines.py")
    found = {user_frame(row)["line"]: row["launches"] for row in shell.process()["operators"]}
    assert found == {7: 900, 8: 600, 9: 3}
