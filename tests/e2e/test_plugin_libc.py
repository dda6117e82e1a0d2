"""A plugin opened with RTLD_DEEPBIND finds the C library ahead of cuprof's hooks of it."""

import subprocess

import pytest
from compiling import DRIVER, SHARED, compile_c
from harness import CUPROF, LIBRARY, not_sanitized, notes, simulation_only

pytestmark = [simulation_only, not_sanitized("AddressSanitizer refuses RTLD_DEEPBIND")]

HOST = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
int cuInit(unsigned);
int main(int argc, char **argv)
{
    int when = strcmp(argv[1], "lazy") ? RTLD_NOW : RTLD_LAZY;
    int (*work)(void) = dlsym(dlopen("./plugin", when | RTLD_DEEPBIND), "work");
    return (argc > 2 && cuInit(0)) || work();
}
"""
NEEDS_ONE_THREAD = """
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
int work(void) { return printf("%d", unshare(CLONE_THREAD)) < 0; }
"""
EXECS = """
#include <unistd.h>
int work(void) { return execlp("true", "true", (char *)0); }
"""
NAMES_OWNERS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
static const char *owner(void *function)
{
    Dl_info found;
    return dladdr(function, &found) ? found.dli_fname : "nothing";
}
#define SHOW(name) { extern char its_##name[] __asm__(#name); puts(owner(its_##name)); }
int work(void) { CALLS return 0; }
"""


def build(shell, plugin, *flags):
    compile_c(shell, "plugin", plugin, *SHARED, *flags, "-ldl")
    return compile_c(shell, "host", HOST, *DRIVER, "-ldl")


def exports(library):
    lines = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1].split("@")[0] for line in lines.splitlines()}


def test_every_hook_of_the_c_library_is_bound_and_nothing_else(shell):
    libc = subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True).strip()
    hooks = sorted(exports(LIBRARY) & exports(libc))
    assert {"execve", "prctl", "setns", "sigaltstack", "syscall", "unshare"} <= set(hooks)
    calls = " ".join(f"SHOW({name})" for name in [*hooks, "getpid", "flock"])
    host = build(shell, NAMES_OWNERS.replace("CALLS", calls))
    owners = [path.rsplit("/")[-1] for path in shell.run(CUPROF, "-q", host, "now").stdout.split()]
    assert owners == ["libcuprof.so"] * len(hooks) + ["libc.so.6"] * 2


@pytest.mark.parametrize("when", ["now", "lazy"])
def test_the_sampler_makes_way_for_its_unshare(shell, when):
    host = build(shell, NEEDS_ONE_THREAD)
    assert shell.run(CUPROF, "-q", host, when).stdout == shell.run(host, when).stdout


@pytest.mark.parametrize("when", ["now", "lazy"])
def test_its_exec_leaves_a_whole_trace(shell, when):
    shell.run(CUPROF, "-q", build(shell, EXECS), when, "after cuInit")
    process = shell.process()
    assert process["complete"] and "by exec" in notes(process)


@pytest.mark.parametrize("when", ["now", "lazy"])
def test_a_wrapper_that_comes_with_it_is_left_alone(shell, when):
    wrapper = compile_c(shell, "wrapper", "int unshare(int flags) { return 7; }", *SHARED)
    assert shell.run(CUPROF, "-q", build(shell, NEEDS_ONE_THREAD, wrapper), when).stdout == "7"
