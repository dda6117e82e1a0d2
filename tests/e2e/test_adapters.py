"""The adapters for PyTorch and Kokkos, against stand-ins that call them as the real ones do."""

import signal
import sys

import pytest
from harness import CUPROF, MIB, PROGRAMS, launches, not_sanitized, notes, pick, user_frame

START_TORCH = f"""\
import ctypes, sys
sys.path.insert(0, "site-packages")
from torch.autograd import backward
torch = ctypes.CDLL("{PROGRAMS}/libc10_cuda.so")
torch.tensor.argtypes = ctypes.c_size_t, ctypes.c_int64, ctypes.c_int8
torch.support_start()"""
SCRIPT = f"""\
{START_TORCH}
for _ in range(3):
    torch.tensor(1 << 20, 1 << 20, 1)
    torch.tensor(1 << 20, -1 << 20, 1)
torch.tensor(2 << 20, 2 << 20, 1)
torch.tensor(4 << 20, 0, 0)
backward(torch)
torch.fail(1 << 30)
"""
BUSY_SCRIPT = f"""\
import ctypes, os, sys, time
torch = ctypes.CDLL("{PROGRAMS}/libc10_cuda.so")
torch.tensor.argtypes = ctypes.c_size_t, ctypes.c_int64, ctypes.c_int8
torch.support_start()
torch.support_kernels(ctypes.c_void_p.in_dll(torch, "bump"), 1)
for step in range(20):
    time.sleep(0.01)
    for _ in range(500):
        torch.tensor(1 << 20, 1 << 20, 1)
        torch.tensor(1 << 20, -1 << 20, 1)
    torch.tensor(step + 16 << 20, 1 << 20, 1)
if sys.argv[1] == "killed":
    torch.fail(1 << 30)
    os.kill(os.getpid(), 9)
"""
TWO_LOSSES = f"""\
{START_TORCH}
for step in range(40):
    backward(torch)
    if step % 4 == 0:
        backward(torch)
"""
AUTOGRAD = """\
def backward(torch):
    torch.tensor(8 << 20, 512, 1)
    torch.run_backward()
"""


def write_training(shell, script):
    package = shell.folder / "site-packages/torch/autograd"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "__init__.py").write_text(AUTOGRAD)
    (shell.folder / "train.py").write_text(script)


@not_sanitized("Python is not built with the sanitizer")
def test_tensors_and_backward_work_belong_to_the_scripts_lines(shell):
    write_training(shell, SCRIPT)
    native = shell.run(sys.executable, "train.py").stdout
    assert shell.run(CUPROF, sys.executable, "train.py").stdout == native
    assert native.count("usage") == 10

    process, held = shell.process(), {}
    for row in process["tensors"]:
        bytes_at_line = held.setdefault(user_frame(row)["line"], [0, 0])
        bytes_at_line[0] += row["bytes"]
        bytes_at_line[1] += row["held_at_peak_bytes"]
    assert held == {8: [3 * MIB, 0], 10: [2 * MIB] * 2, 12: [4 * MIB + 512] * 2}
    assert [(user_frame(row)["line"], row["launches"]) for row in process["operators"]] == [(12, 3)]
    failure = process["findings"][0]
    assert (failure["rule"], user_frame(failure)["line"]) == ("out-of-memory", 13)


@not_sanitized("Python is not built with the sanitizer")
def test_each_backward_pass_belongs_to_its_own_line(shell):
    write_training(shell, TWO_LOSSES)
    shell.run(CUPROF, "--light", sys.executable, "train.py")
    rows = shell.process()["operators"]
    assert {user_frame(row)["line"]: row["launches"] for row in rows} == {8: 120, 10: 30}


@not_sanitized("Python is not built with the sanitizer")
@pytest.mark.parametrize(("ending", "status"), [("exits", 0), ("killed", -signal.SIGKILL)])
def test_light_keeps_every_tensor_of_a_busy_program(shell, ending, status):
    (shell.folder / "train.py").write_text(BUSY_SCRIPT)
    shell.run(CUPROF, "--light", sys.executable, "train.py", ending, status=status)

    process = shell.process()
    rows = {user_frame(row)["line"]: row for row in process["tensors"]}
    assert pick(rows[9], "allocations", "bytes") == (10_000, 10_000 * MIB)
    assert rows[11]["allocations"] == 20
    assert rows[9]["held_at_peak_bytes"] + rows[11]["held_at_peak_bytes"] == 20 * MIB
    if status:
        assert [rows[line]["held_at_failure_bytes"] for line in (9, 11)] == [0, 20 * MIB]
        assert "GPU activity and tensors from its last" in notes(process)


@pytest.mark.parametrize("tool", [{}, {"KOKKOS_TOOLS_LIBS": PROGRAMS / "libtool.so"}])
def test_kokkos_labels_with_and_without_the_users_own_tool(shell, tool):
    native = shell.run(PROGRAMS / "kokkos", "kokkos", env=tool).stdout
    assert shell.run(CUPROF, PROGRAMS / "kokkos", "kokkos", env=tool).stdout == native
    assert ("end 7" in native, "fences 1" in native) == (bool(tool), bool(tool))

    process = shell.process()
    assert launches(process) == {"bump": 2, "inspect": 1}
    assert {row["short_name"] for row in process["kernels"]} == {"Force::compute", "inspect"}
    assert [row["name"] for row in process["sites"]] == ["positions"]


@pytest.mark.parametrize("flags", [[], ["--light"]], ids=["default", "light"])
def test_a_repeated_launch_takes_each_label_in_turn(shell, flags):
    shell.run(CUPROF, *flags, PROGRAMS / "kokkos", "changing_labels")
    rows = shell.process()["operators"]
    counts = {row["name"]: row["launches"] for row in rows}
    assert counts == {"pack": 3000, "unpack": 2000, rows[0]["site"]: 1000}


def test_a_program_without_kokkos_is_given_no_tool(shell):
    assert "KOKKOS" not in shell.run(CUPROF, "env").stdout
