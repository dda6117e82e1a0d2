"""Calls of cuBLAS, cuDNN and cuFFT, on simulated copies of those libraries."""

import math
import shutil
import subprocess

import pytest
from compiling import DRIVER, SHARED, compile_c, include_flags
from harness import (
    CUPROF,
    RUNTIME_FIRST,
    SOURCES,
    marked_line,
    not_sanitized,
    notes,
    pick,
    simulation_only,
    user_frame,
)

pytestmark = simulation_only

ROOT = SOURCES.parents[2]
SIMULATED = ROOT / "tests/sim/libraries"
LIBRARIES = {
    "libcublasLt.so.13": "cublas_lt.c",
    "libcublas.so.12": "cublas.c",
    "libcublas.so.13": "cublas.c",
    "libcudnn.so.9": "cudnn.c",
    "libcufft.so.12": "cufft.c",
}


def build(*words):
    subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{ROOT}", *include_flags(), *words], check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The libraries, whose symbols have versions as NVIDIA's do, and a program that uses them."""
    made = tmp_path_factory.mktemp("libraries")
    build("-c", "-fPIC", SIMULATED / "launch.c", "-o", made / "launch.o")
    for name, source in LIBRARIES.items():
        link = f"-Wl,-soname,{name},--default-symver,-Bsymbolic,-rpath,{made}"
        version = "-DVERSION=" + name.rpartition(".")[2]
        inputs = SIMULATED / source, made / "launch.o", *DRIVER, "-ldl"
        build(*SHARED, link, version, *inputs, "-o", made / name)
    used = [made / name for name in LIBRARIES if name != "libcublas.so.12"]
    inputs = SOURCES / "products.c", SOURCES / "support.c", *used, *DRIVER, "-pthread"
    build("-g", *inputs, f"-Wl,-rpath,{made},-z,lazy", "-o", made / "products")
    return made


def measure(shell, *command, flags=(), env=None):
    """The report of a run that prints just what it does alone."""
    alone = shell.run(*command, env=env).stdout
    env = {"LD_PRELOAD": "".join(RUNTIME_FIRST), **(env or {})}
    assert shell.run(CUPROF, "-q", *flags, *command, env=env).stdout == alone
    return shell.process()


def rows(process):
    keys = "call", "shape", "type", "count", "operations"
    return sorted(pick(row, *keys) for row in process["products"])


@pytest.mark.parametrize("flags", [[], ["--light"]])
def test_matrix_products_are_counted_once_with_their_shapes(shell, folder, flags):
    process = measure(shell, folder / "products", "matrices", flags=flags)
    assert rows(process) == [
        (
            "cublasGemmStridedBatchedEx_64",
            "4294967296x2x3 NN, batch 7",
            "float16, float16 sums",
            1,
            2 * 2**32 * 2 * 3 * 7,
        ),
        ("cublasLtMatmul", "48x24x80 TN, batch 3", "bfloat16 to float32", 1, 2 * 48 * 24 * 80 * 3),
        ("cublasSgemm_v2", "64x32x16 TN", "float32", 5, 5 * 2 * 64 * 32 * 16),
        ("cublasSgemm_v2", "64x32x16 TN", "float32 as tf32", 1, 2 * 64 * 32 * 16),
        ("cublasZgemmBatched", "8x9x10 NC, batch 11", "complex128", 1, 8 * 8 * 9 * 10 * 11),
    ]
    theirs = sum(row["total_ns"] for row in process["kernels"] if row["name"] != "inspect")
    assert sum(row["total_ns"] for row in process["products"]) == theirs
    (plain,) = (row for row in process["products"] if row["count"] == 5)
    assert user_frame(plain)["line"] == marked_line("products.c", "gemm")
    assert "statically" not in notes(process)


def test_the_share_is_of_the_peak_that_the_driver_tells_of(shell, folder):
    process = measure(shell, folder / "products", "matrices")
    (plain,) = (row for row in process["products"] if row["count"] == 5)
    rate = plain["operations"] / plain["total_ns"] * 1e9
    assert plain["operations_per_second"] == pytest.approx(rate, rel=1e-3)
    assert (plain["unit"], plain["peak_share"] < 0.001) == ("fp32", True)


def test_refused_calls_give_their_errors_and_no_product(shell, folder):
    assert rows(measure(shell, folder / "products", "refused")) == []


def test_convolutions_are_known_by_either_interface(shell, folder):
    grouped, each = "2x16x10x10 * 24x8x3x3 = 2x24x8x8", 2 * (2 * 24 * 8 * 8) * (8 * 3 * 3)
    assert rows(measure(shell, folder / "products", "convolutions")) == [
        ("cudnnBackendExecute", grouped, "float32", 3, 3 * each),
        ("cudnnBackendExecute", grouped, "float32 as tf32", 2, 2 * each),
        (
            "cudnnConvolutionBackwardData",
            "4x3x9x9 * 6x3x3x3 = 4x6x7x7, data gradient",
            "float16",
            1,
            2 * (4 * 6 * 7 * 7) * (3 * 3 * 3),
        ),
    ]


ATTENDING = "100x300x64, batch 16, fused 2", 2 * 16 * 100 * 300 * (64 + 32)
ITS_GRADIENT = "100x300x64, batch 16, fused 5", 2 * 16 * 100 * 300 * (3 * 64 + 2 * 32)


def test_attention_is_the_same_as_one_operation_or_as_two_products(shell, folder):
    process = measure(shell, folder / "products", "fused")
    assert rows(process) == [
        ("cudnnBackendExecute", ATTENDING[0], "float16", 3, 3 * ATTENDING[1]),
        ("cudnnBackendExecute", ITS_GRADIENT[0], "float16", 1, ITS_GRADIENT[1]),
    ]
    assert {row["peak_share"] for row in process["products"]} == {None}


def test_a_transform_is_that_of_its_latest_plan(shell, folder):
    assert rows(measure(shell, folder / "products", "transforms")) == [
        ("cufftXtExec", "1000, batch 30", "complex64", 1, 30 * round(5000 * math.log2(1000))),
        ("cufftXtExec", "64x16", "float64 to complex128", 2, 2 * 2.5 * 1024 * 10),
    ]


@pytest.mark.parametrize("how", ["kept", "updated"])
def test_a_graph_repeats_its_products_until_it_is_updated(shell, folder, how):
    process = measure(shell, folder / "products", "graph", how)
    assert [row[1:4:2] for row in rows(process)] == [("64x32x16 TN", 4), ("64x32x32 TN", 4)]
    assert ("Not all products are listed" in notes(process)) == (how == "updated")


@pytest.mark.parametrize("flags", [["--light"], ["--graphs", "whole"]])
def test_a_graph_that_is_timed_whole_admits_its_products(shell, folder, flags):
    process = measure(shell, folder / "products", "graph", flags=flags)
    assert (rows(process), "captured into graphs are missing" in notes(process)) == ([], True)
    shell.run(CUPROF, "report", "--fail-on", "slow-matmul", status=2)


def test_past_the_limit_a_product_has_no_shape(shell, folder):
    process = measure(shell, folder / "products", "many_shapes")
    assert rows(process) == [("cublasSgemm_v2", None, "float32", 1, None)]
    assert "over 65536 shapes" in notes(process)


def test_a_lower_level_measures_none(shell, folder):
    assert measure(shell, folder / "products", "matrices", flags=["--level=1"])["products"] is None


COMMON = """
#define _GNU_SOURCE
#include "tests/sim/libraries/libraries.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuCtxSynchronize();
static int start(void)
{
    void *context;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context);
}
static int multiply(__typeof__(cublasSgemm_v2) *gemm, int version)
{
    return start() ||
           gemm(&(struct blas_handle){version}, 0, 0, version, 8, 8, 0, 0, 8, 0, 8, 0, 0, 8) ||
           cuCtxSynchronize();
}
"""
PLUGIN = """
static int linked(const struct blas_handle *h, int a, int b, int m, int n, int k, const void *c,
                  uintptr_t d, int e, uintptr_t f, int g, const void *i, uintptr_t j, int l)
{
    return cublasSgemm_v2(h, a, b, m, n, k, c, d, e, f, g, i, j, l);
}
int run(void) { return multiply(linked, VERSION); }
"""
HOST = """
int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        if (((int (*)())dlsym(dlopen(argv[i], atoi(argv[1])), "run"))())
            return 1;
}
"""
LAZY, NOW, DEEP, GLOBAL = 1, 2, 8, 0x100


def program(shell, name, source, *flags):
    return compile_c(shell, name, COMMON + source, f"-I{ROOT}", *flags, *DRIVER, "-ldl")


def plugins(shell, folder):
    return [
        program(
            shell,
            f"plugin{version}",
            PLUGIN,
            *SHARED,
            f"-DVERSION={version}",
            folder / f"libcublas.so.{version}",
            f"-Wl,-rpath,{folder},-z,lazy",
        )
        for version in (12, 13)
    ]


@not_sanitized("AddressSanitizer refuses RTLD_DEEPBIND")
def test_each_plugin_keeps_its_own_version_of_a_library(shell, folder):
    host, both = program(shell, "host", HOST), plugins(shell, folder)
    for mode in LAZY, NOW, LAZY | GLOBAL, LAZY | DEEP:
        found = [row[1:4] for row in rows(measure(shell, host, mode, *both))]
        assert found == [("12x8x8 NN", "float32", 1), ("13x8x8 NN", "float32", 1)], mode


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_pytorchs_own_attention_is_counted_and_keeps_its_arguments(shell, folder):
    halves = []
    for name, flags in ("libtorch_cpu.so", []), ("libtorch_cuda.so", ["-DCUDA"]):
        link = f"-Wl,-soname,{name},-rpath,{shell.folder},-z,lazy"
        inputs = SIMULATED / "torch.cpp", folder / "launch.o", *halves, *DRIVER
        halves.append(shell.folder / name)
        subprocess.run(
            ["c++", "-std=c++17", *SHARED, *flags, link, *inputs, "-o", halves[-1]], check=True
        )
    host = program(shell, "host", HOST)
    for mode, flags in (NOW, []), (LAZY, ["--light"]):
        process = measure(shell, host, mode, halves[-1], flags=flags)
        assert rows(process) == [
            ("_efficient_attention_backward", ITS_GRADIENT[0], "bfloat16", 1, ITS_GRADIENT[1]),
            ("_flash_attention_forward", ATTENDING[0], "bfloat16", 1, ATTENDING[1]),
        ]
        if not flags:
            (attend,) = (row for row in process["kernels"] if row["name"] == "attend")
            theirs = sum(row["total_ns"] for row in process["products"])
            assert theirs == pytest.approx(attend["total_ns"] / 2, rel=0.1)


@not_sanitized("AddressSanitizer wraps dlopen, which loses the caller's RUNPATH")
def test_a_function_that_is_looked_up_is_measured(shell, folder):
    source = """
    int main(int argc, char **argv)
    {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
        void *by_handle = dlsym(library, "cublasSgemm_v2");
        printf("%d", by_handle == dlsym(RTLD_DEFAULT, "cublasSgemm_v2"));
        printf(" %d", !dlerror());
        printf(" %d", !dlsym(library, "cublasDgemm_v2"));
        printf(" %d\\n", !dlerror());
        return multiply(by_handle, 13);
    }"""
    process = measure(shell, program(shell, "asks", source), folder / "libcublas.so.13")
    assert [row[1] for row in rows(process)] == ["13x8x8 NN"]


def test_a_program_that_probes_finds_nothing(shell):
    source = """
    #pragma weak cublasSgemm_v2
    int main(void)
    {
        return start() || cublasSgemm_v2 || dlsym(RTLD_DEFAULT, "cublasLtMatmul") || !dlerror() ||
               dlsym(dlopen(0, RTLD_NOW), "cufftXtExec");
    }"""
    assert rows(measure(shell, program(shell, "probes", source))) == []


@pytest.mark.parametrize("table", ["gnu", "sysv"])
def test_a_program_that_defines_a_function_keeps_it(shell, folder, table):
    own = "#include <stdio.h>\nint cublasSgemm_v2(void) { return puts(__func__) < 0; }"
    flags = "-rdynamic", f"-Wl,--hash-style={table}"
    unit = compile_c(shell, "own.o", own, "-c")
    host = program(shell, "host", HOST, unit, *flags)
    assert rows(measure(shell, host, LAZY, plugins(shell, folder)[1])) == []


def test_a_static_library_is_said_to_be_unmeasured(shell, folder):
    build("-c", SIMULATED / "cufft.c", "-o", shell.folder / "cufft.o")
    source = "int main(void) { return start() || cufftXtExec(1, 0, 0, 1) || cuCtxSynchronize(); }"
    process = measure(
        shell,
        program(
            shell, "whole", source, "-g", "-xnone", shell.folder / "cufft.o", folder / "launch.o"
        ),
    )
    assert (rows(process), "cuFFT is linked statically" in notes(process)) == ([], True)
