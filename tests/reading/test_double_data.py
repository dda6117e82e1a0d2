"""double-precision tells floats from doubles in real machine code. The samples are made up."""

import struct

import pytest
from sampled_kernels import FastGpu, busy_stalls, launch, sample_code
from test_keep import comparable, keep
from toolkit import NVCC, architectures, needs_toolkit, output_of, sections

pytestmark = needs_toolkit

PARAMETERS = "float *f, double *d, int n, double dt"
ARGUMENTS = struct.pack("<QQi4xd", 1 << 40, 1 << 41, 1000, 0.5)
SUM = "double v = 0; float w = f[t];"
# What comes before a loop, in it and after it, and whether its doubles are needless.
KERNELS = [
    ("float v = f[t];", "v = 0.3 * v + 0.1;", "f[t] = v;", True),
    ("float v = f[t];", "v = v * dt + v;", "f[t] = v;", True),
    ("float v = f[t];", "v = sin(v * 0.3);" + "v = 0.3 * v + 0.1;" * 9, "f[t] = v;", True),
    (
        "float4 v = ((float4 *)f)[t];",
        "v.x = 0.3 * v.x + v.y * 0.1 + v.z * v.w;",
        "f[t] = v.x;",
        True,
    ),
    ("float v = f[t];", "v = 0.3f * v + 0.1f;", "f[t] = v;", False),
    ("double v = d[t];", "v = 0.3 * v + 0.1;", "d[t] = v;", False),
    ("float v = f[t];", "v = 0.3 * v + d[k];", "f[t] = v;", False),
    ("double v = 0; float w = f[t];", "w = 0.3 * w + 0.1; v += w;", "d[t] = v;", False),
    ("double v = 0; float w = f[t];", "w = 0.3 * w + 0.1; v += w;", "atomicAdd(d, v);", False),
    ("double v = f[t];", "v = 0.3 * v + 0.1;" * 4, "f[t] = v;", True),
    ("float v = 0, w = f[t];", "w *= 0.9f; v += 0.3 * w;" * 3, "f[t] = v;", True),
    (SUM, "w *= 0.9f; v += w;", "f[t] = v;", False),
    (SUM, "w *= 0.9f; v += w; w *= w; v -= w;" * 3, "f[t] = v;", False),
    (SUM, "w *= 0.9f; v += (double)w * (w + 1);" * 3, "f[t] = v;", False),
    (SUM, "w *= 0.9f; if (w > 0.1f) v += w;" * 3, "f[t] = v;", False),
    (SUM, "{ double u = w *= 0.9f; v += u + __shfl_xor_sync(~0, u, 1); }" * 3, "f[t] = v;", False),
    (SUM, "w = 0.3 * w + 0.1;" * 6 + "v += w;", "f[t] = v;", True),
]


@pytest.fixture(scope="module", params=sorted({80, 90, 120} & set(architectures())))
def compiled(request, tmp_path_factory):
    source = tmp_path_factory.mktemp("doubles") / "kernels.cu"
    source.write_text(
        "\n".join(
            f'extern "C" __global__ void k{number}({PARAMETERS}) {{ int t = threadIdx.x; {before}\n'
            f"#pragma unroll 1\nfor (int k = 0; k < n; k++) {{ {loop} }} {after} }}"
            for number, (before, loop, after, _) in enumerate(KERNELS)
        )
    )
    cubin = source.with_suffix(".cubin")
    output_of(NVCC, "-cubin", f"-arch=sm_{request.param}", source, "-o", cubin)
    return request.param, sections(cubin.read_bytes())


def run_of(compiled, name, launches=1):
    architecture, parts = compiled
    trace, text = FastGpu(version=3, level=3), parts[f".text.{name}"]
    for _ in range(launches):
        launch(trace, name, ARGUMENTS, grid=1056, block=(256, 1, 1))
        sample_code(trace, name, text, architecture, busy_stalls(text))
    return trace


def test_it_fires_only_where_no_double_is_loaded_stored_or_summed(cuprof, compiled):
    for number, (*source, is_wasteful) in enumerate(KERNELS):
        findings = cuprof.process(run_of(compiled, f"k{number}"))["findings"]
        assert [row["rule"] for row in findings] == ["double-precision"] * is_wasteful, source
        assert all("-lineinfo would give the line" in row["evidence"] for row in findings)


def test_the_finding_is_the_same_under_keep(cuprof, compiled):
    trace = run_of(compiled, "k0", launches=8)
    whole = comparable(cuprof, trace)
    assert whole["findings"] and whole["slow_lines"]
    assert comparable(cuprof, keep(cuprof, trace).path) == whole
