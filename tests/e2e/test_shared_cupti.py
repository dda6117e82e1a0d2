"""A profiler that the program loads late, linked to a copy of CUPTI of its own as PyTorch's is."""

import shutil

import pytest
from compiling import DRIVER, SHARED, compile_c
from harness import BUILD, CUPROF, launches, not_sanitized, notes, simulation_only, warnings_in

pytestmark = [simulation_only, not_sanitized("AddressSanitizer refuses RTLD_DEEPBIND")]

PROFILER = """
#include <stdlib.h>
enum { KERNELS = 10 };
int cuptiActivityRegisterCallbacks(), cuptiActivityEnable(), cuptiActivityFlushAll();
int cuptiActivityGetNextRecord();
static int seen;
static void lend(void **bytes, size_t *size, size_t *most)
{
    *bytes = malloc(*size = 1 << 20), *most = 0;
}
static void count(void *context, int stream, void *bytes, size_t size, size_t valid)
{
    for (int *record = 0; !cuptiActivityGetNextRecord(bytes, valid, &record);)
        seen += *record == KERNELS;
}
int profile(void (*work)(void))
{
    cuptiActivityRegisterCallbacks(lend, count), cuptiActivityEnable(KERNELS);
    work();
    cuptiActivityFlushAll(1);
    return seen;
}
"""
PROGRAM = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuCtxSynchronize();
int cuModuleLoadData(), cuModuleGetFunction(), cuLaunchKernel();
static void *context, *module, *kernel, *zero, *none[] = {&zero, &zero, &zero};
static void work(void)
{
    for (int i = 0; i < 5; i++)
        cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, zero, none, zero);
    cuCtxSynchronize();
}
int main(int argc, char **argv)
{
    int flags = (strstr(argv[1], "lazy") ? RTLD_LAZY : RTLD_NOW) |
                (strstr(argv[1], "deep") ? RTLD_DEEPBIND : 0);

    for (int i = 2; i < argc; i++)
        dlopen(argv[i], RTLD_NOW);
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ""), cuModuleGetFunction(&kernel, module, "inspect");
    work();
    printf("%d", ((int (*)())dlsym(dlopen("./profiler", flags), "profile"))(work));
}
"""


@pytest.fixture
def program(shell):
    """The copy has another name, as one of another major version has, so both get loaded."""
    (original,) = (BUILD / "tests/sim").glob("libcupti.so.??")
    copy = shell.folder / "libcupti.so.99"
    copy.write_bytes(original.read_bytes().replace(original.name.encode(), copy.name.encode()))
    compile_c(shell, "profiler", PROFILER, "-std=gnu11", *SHARED, copy, "-Wl,-rpath,$ORIGIN")
    (shell.folder / "bin").mkdir()
    return compile_c(shell, "bin/program", PROGRAM, "-std=gnu11", "-ldl", *DRIVER)


@pytest.mark.parametrize("how", ["now", "lazy", "now,deep", "lazy,deep"])
def test_it_gets_every_record(shell, program, how):
    run = shell.run(CUPROF, program, how)
    assert (run.stdout, warnings_in(run.stderr)) == ("5", [])
    assert launches(shell.process()) == {"inspect": 10}


def test_cuprof_stays_out_of_a_program_that_has_two_copies(shell, program):
    copies = BUILD / "tests/sim/libcupti.so", "./libcupti.so.99"
    shell.run(CUPROF, program, "now", *copies)
    assert "two copies of CUPTI" in notes(shell.process())
    assert launches(shell.process()) == {"inspect": 10}


def test_the_copy_in_the_programs_own_environment_is_chosen(shell, program):
    (original,) = (BUILD / "tests/sim").glob("libcupti.so.??")
    package = "cuda_cupti" if original.suffix == ".12" else "cu13"
    folder = shell.folder / f"lib/python3.12/site-packages/nvidia/{package}/lib"
    folder.mkdir(parents=True)
    shutil.copy(original, folder)
    loaded = shell.run(CUPROF, "env", "LD_DEBUG=files", program, "now").stderr
    assert any("calling init" in line and "site-packages" in line for line in loaded.splitlines())
