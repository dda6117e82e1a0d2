"""The addresses that the report works out from real machine code, against the source's own."""

import struct
from collections import Counter

import pytest
from sampled_kernels import launch, sample_code
from synthetic import Trace
from toolkit import NVCC, architectures, needs_toolkit, output_of, sections

pytestmark = needs_toolkit

BLOCK = (8, 2, 2)
N, M, U, BIG, SHORT = 37, 11, 5, 3_000_000_019, -3
PARAMETERS = "float *a, int n, int m, unsigned u, short h, bool b, long big, const int *keys"
ARGUMENTS = struct.pack("<QiiIh?xqQ", 0x7F00_FFFF_F000, N, M, U, SHORT, True, BIG, 1 << 40)
PRELUDE = "int x = threadIdx.x, t = x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);"

# An index in C++, and the same in Python. None stands for a thread that does not store.
INDEXES = [
    ("t", lambda t: t),
    ("t * n + m", lambda t: t * N + M),
    ("x * 64 + threadIdx.z * gridDim.x", lambda t: t % 8 * 64 + t // 16),
    ("t * 29 % m * n + t * 29 / m", lambda t: t * 29 % M * N + t * 29 // M),
    ("t * 91u / u", lambda t: t * 91 // U),
    ("t * 100 / 7", lambda t: t * 100 // 7),
    ("t * big", lambda t: t * BIG),
    ("(t + 5) * big / n % 1009", lambda t: (t + 5) * BIG // N % 1009),
    ("t * h + 100", lambda t: t * SHORT + 100),
    ("b ? t * n : t", lambda t: t * N),
    ("min(t, m) * n + max(t - 20, 0) * 9", lambda t: min(t, M) * N + max(t - 20, 0) * 9),
    ("abs(t - m) * 24", lambda t: abs(t - M) * 24),
    ("(t ^ u) << u | t >> 3", lambda t: (t ^ U) << U | t >> 3),
    ("t * big > 20000000000 ? t * 40 : t", lambda t: t * 40 if t > 6 else t),
    ("keys[blockIdx.x] + t * n", lambda t: t * N),
]
GUARDED = ("t % 4 == 1 && t < n - m", "t * n", lambda t: t * N if t % 4 == 1 and t < 26 else None)
# The type of a tile's elements, an index, and the passes through the banks: actual and least.
TILES = [
    ("float", "t", 1, 1),
    ("float", "t * 32", 32, 1),
    ("float", "t * 33", 1, 1),
    ("float", "t * (u + 1)", 2, 1),
    ("float", "t / 8 * 32", 4, 1),
    ("char", "t", 1, 1),
    ("double", "t", 2, 2),
    ("double", "t * 16", 32, 2),
    ("float4", "t * 2", 8, 4),
    ("float4", "t / 2", 2, 2),
    ("float4", "t / 8 * 8", 4, 2),
    ("double", "t / 2", 1, 1),
]
UNKNOWN = ["keys[t]", "t * keys[0]", "keys[0] > 0 ? t * n : t"]


def bodies():
    yield from (f"a[{index}] = 1;" for index, _ in INDEXES)
    yield f"if ({GUARDED[0]}) a[{GUARDED[1]}] = 1;"
    yield from (f"a[{index}] = 1;" for index in UNKNOWN)
    for kind, index, _, _ in TILES:
        yield f"extern __shared__ {kind} of_{kind}[]; *({kind} *)a = of_{kind}[{index}];"
    yield "if (t >= m) return; a[t] *= 2;"
    yield """
        #pragma unroll 1
        for (long k = 0; k < big; k++) a[k * 32 + t] = 0;
        a[t * 64] = 1;"""


@pytest.fixture(scope="module", params=sorted({75, 89, 90, 100, 120} & set(architectures())))
def compiled(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("addresses") / "kernels.cu"
    source.write_text(
        "\n".join(
            f'extern "C" __global__ void k{number}({PARAMETERS}) {{ {PRELUDE} {body} }}'
            for number, body in enumerate(bodies())
        )
    )
    cubin = source.with_suffix(".cubin")
    output_of(NVCC, "-w", "-cubin", f"-arch=sm_{request.param}", source, "-o", cubin)
    return request.param, sections(cubin.read_bytes())


def report_on(cuprof, compiled, arguments=ARGUMENTS):
    architecture, parts = compiled
    trace, names = Trace(version=3, level=3), [f"k{number}" for number, _ in enumerate(bodies())]
    for name in names:
        launch(trace, name, arguments, block=BLOCK)
        sample_code(trace, name, parts[f".text.{name}"], architecture)
    process = cuprof.process(trace)
    rows = sorted(process["accesses"], key=lambda row: row["offset"])
    return process, [[row for row in rows if row["kernel"] == name] for name in names]


def pattern_of(index):
    addresses = [4 * index(t) for t in range(32) if index(t) is not None]
    stride = next(abs(other - addresses[0]) for other in addresses if other != addresses[0])
    sectors, lines = (len({at // unit for at in addresses}) for unit in (32, 128))
    in_one_bank = max(Counter(at // 4 % 32 for at in set(addresses)).values())
    return stride, sectors, max(in_one_bank, -(-lines // 4))


def test_each_access_has_the_pattern_that_its_source_gives(cuprof, compiled):
    process, kernels = report_on(cuprof, compiled)
    kernels = iter(kernels)
    for *words, index in [*INDEXES, GUARDED]:
        store = next(kernels)[-1]
        assert (store["stride"], store["sectors"], store["passes"]) == pattern_of(index), words
    for words in UNKNOWN:
        assert next(kernels)[-1]["passes"] is None, words
    for *words, passes, least in TILES:
        load = next(kernels)[0]
        assert (load["passes"], load["least_passes"]) == (passes, least), words
    exiting, looping = kernels
    (threads,) = (row for row in process["kernel_threads"] if row["kernel"] == exiting[0]["kernel"])
    assert threads["exit_share"] == pytest.approx((32 - M) / 32, abs=1e-3)
    assert [row["passes"] for row in looping] == [1, 32]


def test_without_arguments_only_what_the_shape_gives_is_known(cuprof, compiled):
    _, kernels = report_on(cuprof, compiled, arguments=None)
    assert [rows[-1]["stride"] for rows in kernels[:3]] == [4, None, 256]
