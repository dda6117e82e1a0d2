"""NVIDIA's compiler and disassembler, for the tests that need real machine code."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

# CI puts them in the second.
FOLDERS = [os.environ["PATH"], str(Path(__file__).parents[2] / ".deps/compiler/bin")]
NVCC, NVDISASM = (shutil.which(name, path=":".join(FOLDERS)) for name in ("nvcc", "nvdisasm"))
needs_toolkit = pytest.mark.skipif(not (NVCC and NVDISASM), reason="needs nvcc and nvdisasm")


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def architectures():
    return [int(name[3:]) for name in output_of(NVCC, "--list-gpu-code").split()] if NVCC else []


def sections(cubin):
    """Each section's contents, by its name."""
    (start,), (count, names_index) = (
        struct.unpack_from("<Q", cubin, 40),
        struct.unpack_from("<HH", cubin, 60),
    )
    headers = [struct.unpack_from("<I20xQQ", cubin, start + 64 * i) for i in range(count)]
    names = cubin[headers[names_index][1] :]
    return {
        names[name : names.index(0, name)].decode(): cubin[offset : offset + size]
        for name, offset, size in headers
    }
