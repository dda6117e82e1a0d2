"""The adapters for JAX, CuPy and RMM, against stand-ins with the real ones' names and layouts."""

import shutil
import subprocess
import sys

import pytest
from harness import CUPROF, MIB, PROGRAMS, not_sanitized, notes, pick, user_frame
from test_python import python  # noqa: F401

pytestmark = not_sanitized("Python is not built with the sanitizer")

NATIVE = """\
import ctypes
library = ctypes.CDLL("{path}")
library.take.restype = ctypes.c_void_p
library.give.argtypes = ctypes.c_void_p, ctypes.c_int
getattr(library, "GetPjrtApi", int)()
def take(size, on_host=0):
    return library.take(size, on_host)
def give(block, on_host=0):
    library.give(block, on_host)
"""
CUPY = """\
from cupy.cuda import memory
pool = memory.MemoryPool()
def take(size):
    try:
        return pool.malloc(size)
    except memory.OutOfMemoryError:
        return None
def give(block):
    block.mem.free()
"""
SCRIPT = f"""\
import ctypes, sys
ctypes.CDLL("{PROGRAMS}/libc10_cuda.so").support_start()
sys.path.insert(0, "site-packages")
from adapter import take, give
for _ in range(5):
    give(take(1 << 20))
kept = [take(3 << 20)]
while kept[-1]:
    kept.append(take(2 << 20))
print(len(kept))
"""
FILES = {
    "JAX": ("xla_cuda_plugin.so", "jax_plugins/xla_cuda_plugin.so"),
    "RMM": ("librmm.so", "librmm/librmm.so"),
    "CuPy": ("memory.so", "cupy/cuda/memory.so"),
}


def install(shell, name, script=SCRIPT):
    built, path = PROGRAMS / FILES[name][0], shell.folder / "site-packages" / FILES[name][1]
    if not built.exists():
        pytest.skip("needs a C++ compiler")
    path.parent.mkdir(parents=True)
    shutil.copy(built, path)
    adapter = CUPY if name == "CuPy" else NATIVE.format(path=path)
    (shell.folder / "site-packages/adapter.py").write_text(adapter)
    (shell.folder / "train.py").write_text(script)
    return path


def by_line(process, *keys):
    return {user_frame(row)["line"]: pick(row, *keys) for row in process["tensors"]}


@pytest.mark.parametrize("name", FILES)
def test_arrays_and_their_shortage_belong_to_the_scripts_lines(shell, python, name):  # noqa: F811
    install(shell, name)
    assert shell.run(CUPROF, "-q", python, "train.py").stdout == "8\n"

    process = shell.process()
    assert by_line(process, "allocations", "bytes", "held_at_failure_bytes") == {
        6: (5, 5 * MIB, 0),
        7: (1, 3 * MIB, 3 * MIB),
        9: (6, 12 * MIB, 12 * MIB),
    }
    totals = "tensor_peak_bytes", "tensor_reserved_bytes", "tensor_allocators"
    assert pick(process["memory_totals"], *totals) == (15 * MIB, 16 * MIB, name)
    failure = process["findings"][0]
    assert (failure["rule"], user_frame(failure)["line"]) == ("out-of-memory", 9)
    assert f"{name} could not find 2.0 MiB" in failure["title"]


def profile(shell, name, lines):
    install(shell, name, "\n".join([*SCRIPT.splitlines()[:4], *lines]))
    shell.run(CUPROF, "-q", sys.executable, "train.py")
    return shell.process()


def test_jax_counts_whole_blocks_and_no_pinned_memory(shell):
    process = profile(shell, "JAX", ["take(1000)", "give(take(5000, 1), 1)"])
    assert by_line(process, "bytes") == {5: (1024,)}


def test_cupy_frees_on_any_thread_and_amid_an_exception(shell):
    lines = [
        "import threading; kept = [take(1 << 20)]",
        "other = threading.Thread(target=kept.clear); other.start(); other.join()",
        "try: [take(1 << 20), 1 / 0]",
        "except ZeroDivisionError: last = take(1 << 19)",
    ]
    process = profile(shell, "CuPy", lines)
    assert process["memory_totals"]["tensor_peak_bytes"] == MIB
    assert len(process["tensors"]) == 3


def test_another_exception_of_rmm_is_no_shortage(shell):
    process = profile(shell, "RMM", ["assert not take(1)", "take(512)"])
    assert "out-of-memory" not in [finding["rule"] for finding in process["findings"]]


def test_a_plugin_that_is_not_known_gives_null_and_says_so(shell):
    subprocess.run(["strip", install(shell, "JAX", SCRIPT + "sys.exit(1)")], check=True)
    assert shell.run(CUPROF, "-q", sys.executable, "train.py", status=1).stdout == "8\n"

    process = shell.process()
    assert (process["tensors"], process["memory_totals"]["tensor_peak_bytes"]) == (None, None)
    assert "If it ran out of memory inside JAX, no finding can say so" in notes(process)
