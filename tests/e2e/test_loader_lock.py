"""A program may hold the loader's lock while it waits or exits, so cuprof must do without it."""

import pytest
from compiling import LOADER, SHARED, compile_c
from harness import CUPROF, device_totals, launches, not_sanitized, notes, pick, simulation_only
from host_samples import is_at
from test_python_sites import FUTURE_PYTHON

pytestmark = simulation_only

PLUGIN = """
void in_constructor(void);
__attribute__((constructor)) static void start(void) { in_constructor(); }
"""


@pytest.mark.parametrize("flags", [[], ["--light"], ["--deep"], ["--level", "3"]], ids=" ".join)
def test_a_constructor_can_wait_for_a_thread_that_makes_its_first_calls(shell, flags):
    plugin = compile_c(shell, "plugin", PLUGIN, *SHARED)
    process = shell.measure(f"constructor_waits_for_thread {plugin}", *flags)
    assert launches(process) == {"inspect": 1}
    assert device_totals(process) == (1, 1, 3000)
    assert [row["path"] for row in process["ranges"]] == ["warm-up"]


def test_exit_from_a_handler_inside_dlopen_keeps_the_last_gpu_work(shell):
    shell.profile("exit_while_opening", status=7)
    process = shell.process()
    assert pick(process, "running", "exit_status") == (False, 7)
    assert launches(process) == {"inspect": 1}
    assert "missing" not in notes(process)


def test_a_thread_is_sampled_inside_dlopen(shell):
    shell.profile("exit_while_opening late", status=7)
    assert any(is_at(row, "loader_lock.c", "opens") for row in shell.process()["time_spent"])


def test_an_interpreter_that_is_opened_late_is_noticed(shell):
    library = compile_c(shell, "libpython", FUTURE_PYTHON, *SHARED)
    assert "Python 3.99" in notes(shell.measure(f"opens_late {library}"))


@not_sanitized("AddressSanitizer wraps dlopen, and so hides its caller")
@pytest.mark.parametrize("path", ["libnear.so", "$ORIGIN/near/libnear.so"])
def test_dlopen_searches_from_the_library_that_calls_it(shell, path):
    (shell.folder / "near").mkdir()
    compile_c(shell, "near/libnear.so", "int near;", *SHARED)
    source = f'#include <dlfcn.h>\nint main(void) {{ return dlopen("{path}", RTLD_NOW) ? 7 : 1; }}'
    plugin = compile_c(shell, "plugin", source, *SHARED, "-Wl,-rpath,$ORIGIN/near")
    loader = compile_c(shell, "loader", LOADER, "-DBINDING=RTLD_NOW", "-ldl")
    shell.run(CUPROF, loader, plugin, status=7)
