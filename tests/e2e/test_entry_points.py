"""Every call in cuda.h that could matter is hooked, or listed in entries.def as harmless.

CUPROF_TEST_TOOLKIT names a toolkit whose headers to read in place of the build's.
"""

import re

import pytest
from compiling import include_flags, preprocess
from harness import SOURCES

ENTRIES = SOURCES.parents[2] / "preload/intercept/entries.def"
MATTERS = re.compile(
    r"^cu(Mem|Array|MipmappedArray|Multicast|Ipc|Pointer)"
    r"|Alloc|Memcpy|Memset|MemFree|Launch|Instantiate|Capture|Capturing|Ctx"
)
# Between them, these show every version and stream variant that the driver exports.
MODES = [[], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"], ["-D__CUDA_API_VERSION_INTERNAL"]]


def hooked():
    return set(re.findall(r"\bstub_(\w+)", preprocess(ENTRIES.read_text())))


def harmless():
    lists = re.findall(r'^HARMLESS\("[^"]+",([^)]*)\)', ENTRIES.read_text(), re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(lists)))


def plain_name(name):
    return re.sub(r"_pt(ds|sz)$", "", name)


@pytest.fixture(scope="module")
def declared():
    text = "".join(preprocess("#include <cuda.h>", *include_flags(), *mode) for mode in MODES)
    return set(re.findall(r"\bCUresult\s+(cu\w+)\s*\(", text))


def test_every_version_of_a_call_is_read_from_the_header(declared):
    assert {
        "cuMemAlloc",
        "cuMemAlloc_v2",
        "cuMemcpyHtoD_v2_ptds",
        "cuLaunchKernel_ptsz",
    } <= declared


def test_no_call_that_matters_is_overlooked(declared):
    excused = harmless()
    unhooked = filter(MATTERS.search, declared - hooked())
    assert sorted(name for name in unhooked if plain_name(name) not in excused) == []


def test_no_call_is_both_hooked_and_harmless():
    assert harmless() and not harmless() & set(map(plain_name, hooked()))
