"""What preload/libraries declares of cuBLAS, cuDNN and cuFFT is what their headers say."""

import re
import subprocess

import pytest
from compiling import include_flags
from harness import SOURCES

ROOT = SOURCES.parents[2]
HEADERS = "".join(f"#include <{name}.h>\n" for name in "cublas_v2 cublasLt cudnn cufftXt".split())
INCLUDES = [*include_flags(), f"-isystem{ROOT}/.deps/libraries/include"]
INCLUDES += [f"-isystem{folder}" for folder in ROOT.glob(".deps/libraries/targets/*/include")]
PREPROCESS = ["cc", "-E", "-P", *INCLUDES, "-xc++", "-"]  # only C++ is shown the Hgemms
NUMBERS = "arguments flags x w y convolution rank type output_type batch".split()
WIDE, TYPES, COMPUTE, POINTERS, STRIDES, MAKES_HANDLE = (1 << bit for bit in range(6))


@pytest.fixture(scope="module")
def declared():
    """Each function's parameters, as pairs of a type and a name."""
    try:
        text = subprocess.check_output(PREPROCESS, input=HEADERS, text=True)
    except subprocess.CalledProcessError:
        pytest.skip("the headers of cuBLAS, cuDNN and cuFFT are not installed")
    found = re.findall(r"\b(cu(?:blas|dnn|fft)\w+)\s*\(([^()]+)\)\s*;", text)
    return {
        name: re.findall(r"\s*([^,]*?)\s*(\w+)(?:\[\])?\s*(?:,|$)", words)
        for name, words in reversed(found)  # the first is the library's, and the rest are C++'s
    }


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    text = (ROOT / "preload/libraries/library_call.h").read_text()
    hooks = re.findall(r"^int (\w+)\(struct library_call", text, re.MULTILINE)
    members = ", ".join("row->" + name for name in NUMBERS)
    source = f"""
    #include "preload/libraries/library_call.h"
    #include <stdio.h>
    {"".join(f"int {hook}(struct library_call *call) {{ return !call; }}" for hook in hooks)}
    static const struct library_function rows[] = {{
    #define FUNCTION(name, ...) {{#name, __VA_ARGS__}},
    #include "preload/libraries/functions.def"
    {{0}}}};
    int main(void)
    {{
        for (const struct library_function *row = rows; row->name; row++)
            printf("%s{" %d" * len(NUMBERS)}\\n", row->name, {members});
    }}"""
    program = tmp_path_factory.mktemp("table") / "print"
    subprocess.run(
        ["cc", f"-I{ROOT}", "-xc", "-", "-o", program], input=source, text=True, check=True
    )
    lines = map(str.split, subprocess.check_output([program], text=True).splitlines())
    return {name: dict(zip(NUMBERS, map(int, numbers))) for name, *numbers in lines}


def names_of(parameters):
    return [name for _, name in parameters]


@pytest.mark.usefixtures("declared")
def test_every_value_is_the_headers():
    text = (ROOT / "preload/libraries/nvidia_values.h").read_text()
    values = re.findall(r"(\w+) = (\w+),", text)
    checks = "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in values)
    words = ["cc", "-fsyntax-only", "-w", *INCLUDES, "-xc", "-"]
    done = subprocess.run(words, input=HEADERS + checks, text=True, capture_output=True)
    assert len(values) > 70 and done.returncode == 0, done.stderr


def test_every_argument_is_one_word(declared, table):
    for name, row in table.items():
        assert len(declared[name]) == row["arguments"] <= 23, name
        assert not [
            kind for kind, _ in declared[name] if re.search("(float|double|Complex)$", kind)
        ]


def gemm_parameters(flags):
    def matrix(letter):
        yield letter + "array" * bool(flags & POINTERS)
        yield from [letter + "type"] * bool(flags & TYPES)
        yield "ld" + letter.lower()
        yield from ["stride" + letter] * bool(flags & STRIDES)

    names = [*"handle transa transb m n k alpha".split(), *matrix("A"), *matrix("B")]
    names += ["beta", *matrix("C")] + ["batchCount"] * bool(flags & (POINTERS | STRIDES))
    return names + ["computeType", "algo"] * bool(flags & COMPUTE)


def test_every_gemm_is_read_in_its_order(declared, table):
    gemms = {name for name in declared if re.match("cublas[A-Z]?[gG]emm(?!Grouped)", name)}
    assert len(gemms) >= 50
    for name in gemms:
        flags = table[name]["flags"]
        assert names_of(declared[name]) == gemm_parameters(flags), name
        sizes = {kind for kind, what in declared[name] if re.fullmatch("[mnk]|ld.|batch.*", what)}
        assert sizes == {"int64_t" if flags & WIDE else "int"}, name


def test_numbered_arguments_are_the_ones_meant(declared, table):
    meant = {"x": "d?xDesc", "w": "d?wDesc", "y": "d?yDesc", "convolution": "convDesc"}
    meant |= {"rank": "rank", "type": "(input)?type", "output_type": "outputtype", "batch": "batch"}
    for name, row in table.items():
        for member, pattern in meant.items():
            if row[member]:
                assert re.fullmatch(pattern, declared[name][row[member] - 1][1]), (name, member)
        if row["type"]:
            assert ("*" in declared[name][0][0]) == bool(row["flags"] & MAKES_HANDLE), name
            assert ("long" in declared[name][2][0]) == bool(row["flags"] & WIDE), name
            assert ("batch" in names_of(declared[name])) == bool(row["batch"]), name


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("cublasGetMathMode", "handle mode"),
        ("cublasLtMatmul", "lightHandle computeDesc alpha A Adesc B Bdesc beta C Cdesc D Ddesc"),
        ("cublasLtMatmulDescGetAttribute", "matmulDesc attr buf sizeInBytes sizeWritten"),
        ("cublasLtMatrixLayoutGetAttribute", "matLayout attr buf sizeInBytes sizeWritten"),
        ("cudnnGetTensorNdDescriptor", "tensorDesc nbDimsRequested dataType nbDims dimA strideA"),
        (
            "cudnnGetFilterNdDescriptor",
            "filterDesc nbDimsRequested dataType format nbDims filterDimA",
        ),
        ("cudnnGetConvolutionMathType", "convDesc mathType"),
        ("cudnnBackendCreateDescriptor", "descriptorType descriptor"),
        ("cudnnBackendExecute", "handle executionPlan"),
        (
            "cudnnBackendSetAttribute",
            "descriptor attributeName attributeType elementCount arrayOfElements",
        ),
        (
            "cudnnBackendGetAttribute",
            "descriptor attributeName attributeType requestedElementCount elementCount "
            "arrayOfElements",
        ),
    ],
)
def test_the_hooks_know_the_order_of_other_arguments(declared, name, start):
    assert names_of(declared[name])[: len(start.split())] == start.split()
