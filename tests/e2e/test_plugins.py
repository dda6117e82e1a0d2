"""Plugins that find the driver ahead of cuprof: by RTLD_DEEPBIND, or in another namespace."""

import pytest
from compiling import DRIVER, SHARED, compile_c
from harness import (
    CUPROF,
    LIBRARY,
    device_totals,
    not_sanitized,
    pick,
    simulation_only,
    warnings_in,
)

pytestmark = [simulation_only, not_sanitized("AddressSanitizer refuses RTLD_DEEPBIND")]

COMMON = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#ifdef LOOKS_UP /* as the static runtime does */
#define CUDA(name) ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
#else
#define CUDA(name) name
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuMemAlloc_v2(), cuMemFree_v2();
#endif
static int start(void)
{
    void *context;
    return CUDA(cuInit)(0) || CUDA(cuDevicePrimaryCtxRetain)(&context, 0) ||
           CUDA(cuCtxSetCurrent)(context);
}
"""
PLUGIN = """
int whose(void) { return 'p'; }
int replace(void **block)
{
    return whose() != 'p' || start() || CUDA(cuMemFree_v2)(*block) ||
           CUDA(cuMemAlloc_v2)(block, 100L);
}
#ifdef EARLY
__attribute__((constructor)) static void early(void)
{
    void *block;
    if (start() || CUDA(cuMemAlloc_v2)(&block, 7L) || CUDA(cuMemFree_v2)(block))
        abort();
}
#endif
"""
HOST = """
int whose(void) { return 'h'; }
int main(int argc, char **argv)
{
    int shares = !!strstr(argv[1], "shares"), when = strstr(argv[1], "lazy") ? RTLD_LAZY : RTLD_NOW;
    void *block = 0, *plugin;

    if (shares && start())
        return 1;
    plugin = strstr(argv[1], "apart") ? dlmopen(LM_ID_NEWLM, "./plugin", when)
                                      : dlopen("./plugin", when | RTLD_DEEPBIND);
    for (int i = 0; i < 10; i++)
        if ((shares && CUDA(cuMemAlloc_v2)(&block, 1000L)) ||
            ((int (*)(void **))dlsym(plugin, "replace"))(&block) ||
            (shares && CUDA(cuMemFree_v2)(block)))
            return 2;
    return strstr(argv[1], "close") && dlclose(plugin);
}
"""
LINKED = DRIVER
HARDENED = *DRIVER, "-fno-plt", "-Wl,-z,relro,-z,now"
LOOKS_UP = "-DLOOKS_UP", "-ldl"


def build(shell, *plugin_flags, host_flags=()):
    compile_c(shell, "plugin", COMMON + PLUGIN, "-std=gnu11", *SHARED, *plugin_flags)
    return compile_c(
        shell, "host", COMMON + HOST, "-std=gnu11", "-rdynamic", *LOOKS_UP, *host_flags
    )


@pytest.mark.parametrize("when", ["now", "lazy"])
@pytest.mark.parametrize("way", [LINKED, HARDENED, LOOKS_UP], ids=["linked", "hardened", "dlsym"])
def test_a_deeply_bound_plugin_is_recorded_from_its_constructors_on(shell, way, when):
    host = build(shell, "-DEARLY", *way)
    assert warnings_in(shell.run(CUPROF, "-o", "alone", host, f"{when},close").stderr) == []
    assert device_totals(shell.process("alone")) == (11, 10, 1007)

    shell.run(CUPROF, "-o", "shared", host, f"{when},shares")
    process = shell.process("shared")
    assert device_totals(process) == (21, 21, 11007)
    assert process["memory"]["device"]["leaked_bytes"] == 0
    assert process["pool"]["device"]["hits"] > 0


@pytest.mark.parametrize(
    ("plugin_flags", "host_flags"),
    [(["-nostartfiles"], []), ([], ["-pg"]), ([LIBRARY], [])],
    ids=["no start-up code", "gprof", "linked with cuprof"],
)
def test_a_deeply_bound_plugin_of_an_unusual_build_is_recorded(shell, plugin_flags, host_flags):
    shell.run(CUPROF, build(shell, *plugin_flags, *DRIVER, host_flags=host_flags), "shares")
    assert pick(shell.process()["memory"]["device"], "allocations", "leaked_bytes") == (20, 0)


@pytest.mark.parametrize("steps", ["apart", "apart,close"])
def test_a_driver_in_another_namespace_is_owned_up_to(shell, steps):
    (warning,) = warnings_in(shell.run(CUPROF, build(shell, *LOOKS_UP), steps).stderr)
    assert "dlmopen" in warning
