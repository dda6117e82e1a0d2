"""Source lines, wherever and however the compiler has stored them."""

import re
import subprocess

import pytest
from synthetic import MIB, Trace
from tracefile import number

SOURCE = """void allocate(void);
static inline __attribute__((always_inline)) void inner(void) {
    allocate();
}
int main(void) {
    inner();
    return 0;
}
__attribute__((noinline)) void allocate(void) { __asm__ volatile(""); }
"""
BOTH_FRAMES = [("inner", 3, True), ("main", 6, False)]
STRIP = "objcopy --only-keep-debug app app.debug; objcopy -g --add-gnu-debuglink=app.debug app"


def build(cuprof, flags: str, then: str = "") -> Trace:
    """The trace of a program that allocates inside an inlined function."""
    binary = cuprof.folder / "app"
    (cuprof.folder / "app.c").write_text(SOURCE)
    script = f"cc -g -O1 -fPIE {flags} -c app.c; cc -pie -Wl,--build-id=none app.o -o app; {then}"
    subprocess.run(["sh", "-ec", script], cwd=cuprof.folder, check=True)
    code = subprocess.check_output(["objdump", "-d", binary], text=True)
    (after_call,) = re.findall(r"\t(?:call|bl)\w*\s.*<allocate>\n\s*(\w+):", code)
    offset = int(after_call, 16)
    t, status = Trace(), binary.stat()
    identity = {"file_size": status.st_size, "modified": status.st_mtime_ns}
    module = t.define("module", path=t.string(str(binary)), **identity)
    t.alloc(MIB, t.define("stack", number(module + 1) + number(offset)))
    return t


def frames(process: dict) -> list:
    return [(f["function"], f["line"], f["inlined"]) for f in process["sites"][0]["stack"]]


@pytest.mark.parametrize(
    "flags, then",
    [
        ("", ""),
        ("-gsplit-dwarf", ""),
        ("-gsplit-dwarf -gdwarf-4", ""),
        ("", "objcopy --compress-debug-sections=zlib app"),
        ("", STRIP),
        ("", f"{STRIP}; mkdir .debug; mv app.debug .debug"),
    ],
)
def test_lines_and_inlined_frames_are_found(cuprof, flags, then):
    process = cuprof.process(build(cuprof, flags, then))
    assert frames(process) == BOTH_FRAMES
    assert "-g" not in " ".join(process["notes"])


@pytest.mark.parametrize("then", ["", STRIP])
def test_sections_compressed_by_zstd_are_read(cuprof, then):
    if "zstd" not in subprocess.check_output(["objcopy", "--help"], text=True):
        pytest.skip("needs binutils 2.40")
    t = build(cuprof, "", f"objcopy --compress-debug-sections=zstd app; {then}")
    assert frames(cuprof.process(t)) == BOTH_FRAMES


def test_a_debug_file_of_another_build_is_named_and_not_used(cuprof):
    process = cuprof.process(build(cuprof, "", f"{STRIP}; echo >>app.debug"))
    assert frames(process) == [("main", None, False)]
    assert "does not match its debug file" in " ".join(process["notes"])
    assert "build with -g" not in " ".join(process["notes"])
