"""A Kokkos tool that the program registers itself gets its calls and fences as without cuprof."""

import pytest
from compiling import SHARED, compile_c
from harness import CUPROF, PROGRAMS, RUNTIME_FIRST

REGIONS_TOOL = """
int puts(const char *);
void kokkosp_push_profile_region(const char *name) { puts(name); }
"""
SETTER = "_ZN6Kokkos5Tools12Experimental21set_finalize_callbackEPFvvE"
SHARED_CORE = f"""
const char *names[] = {{"KOKKOS_TOOLS_LIBS", "kokkosp_request_tool_settings"}};
void {SETTER}(void) {{}}
"""
USER_OF_CORE = f"""
#include <stdlib.h>
extern const char *names[];
void {SETTER}(void);
int main(void)
{{
#ifdef REGISTERS
    {SETTER}();
#endif
    return getenv(names[0]) != NULL;
}}
"""


def run_both(shell, how, **options):
    command = PROGRAMS / "launches", "linked_tool", how
    native = shell.run(*command, **options).stdout
    assert shell.run(CUPROF, *command, **options).stdout == native
    return native, {row["short_name"] for row in shell.process()["kernels"]}


@pytest.mark.parametrize(
    ("how", "fences", "name"),
    [
        ("none", 0, "Force::compute"),
        ("before,kernels", 5, "Force::compute"),
        ("before,kernels,unfenced", 0, "Force::compute"),
        ("before", 1, "bump"),
        ("after,kernels,at once", 5, "bump"),
        ("after,kernels,late", 5, "bump"),
        ("after,late", 1, "bump"),
    ],
)
def test_a_linked_tool_keeps_its_calls_and_fences(shell, how, fences, name):
    output, names = run_both(shell, how)
    assert (output.count("fence\n"), "push step" in output) == (fences, how != "none")
    assert names - {"inspect"} == {name}


def test_a_loaded_tool_that_hears_only_regions_keeps_its_fences(shell):
    tool = compile_c(shell, "tool", REGIONS_TOOL, *SHARED)
    assert run_both(shell, "none", env={"KOKKOS_TOOLS_LIBS": tool})[0] == "fence\nstep\n"


def test_a_program_that_registers_with_a_shared_kokkos_is_given_no_tool(shell):
    core = compile_c(shell, "libkokkoscore.so", SHARED_CORE, *SHARED)
    for name, flags, status in ("plain", [], 1), ("with-tool", ["-DREGISTERS"], 0):
        program = compile_c(shell, name, USER_OF_CORE, *flags, core)
        shell.run(CUPROF, program, status=status, env={"LD_PRELOAD": "".join(RUNTIME_FIRST)})
