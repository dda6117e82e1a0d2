"""The code of kernels that matter gets into the trace, from real cubins on the simulated driver."""

import os
import random
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from harness import CUPROF, MIB, SCENARIOS, await_ready, eventually, notes, pick, simulation_only

pytestmark = simulation_only

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/code"
EVERY_WAY = pytest.mark.parametrize("flags", ["", "--level=3", "--light", "--keep=1M"])


def variables(image, registers=64, **more):
    path = FIXTURES / image
    return {"SIM_CUBIN": path, "IMAGE": path, "SIM_REGISTERS": registers, **more}


def by_kernel(process):
    return {row["kernel"]: row for row in process["kernel_code"]}


def code_of(shell, image, kernels, flags="", **more):
    scenario = "loaded_code " + ",".join(f"{name}:5000" for name in kernels.split())
    return by_kernel(shell.measure(scenario, *flags.split(), env=variables(image, **more)))


@EVERY_WAY
def test_spills_are_told_from_an_array(shell, flags):
    rows = code_of(shell, "plain.cubin", "bounded outside indexed roomy", flags)
    assert {name: row["local_use"] for name, row in rows.items()} == {
        "bounded": "spills",
        "outside": "spills",
        "indexed": "arrays",
        "roomy": "none",
    }
    assert [name for name, row in rows.items() if row["spill_instructions_in_loops"]] == ["bounded"]
    assert pick(rows["bounded"], "max_registers", "registers_limited_by") == (32, "launch bounds")
    assert pick(rows["roomy"], "architecture", "debug", "loops") == ("sm_90", False, 1)
    assert pick(rows["roomy"]["classes"], "global", "fp32", "local", "unknown") == (80, 40, 0, 0)


def test_a_limit_from_the_command_line_is_named(shell):
    row = code_of(shell, "capped.cubin", "roomy")["roomy"]
    assert pick(row, "local_use", "registers_limited_by") == ("spills", "option")


def test_an_older_compiler_marks_no_spills_and_they_are_inferred(shell):
    cubin = (FIXTURES / "plain.cubin").read_bytes()
    toolkit = b"\x04\x37\x04\0"
    cubin = cubin.replace(toolkit + bytes([130]), toolkit + bytes([120]))
    (shell.folder / "old").write_bytes(cubin.replace(b"\x20\0\x04\x55", b"\x20\0\x04\xee"))
    rows = code_of(shell, shell.folder / "old", "bounded indexed")
    assert (rows["bounded"]["local_use"], rows["indexed"]["local_use"]) == ("spills", "arrays")


@EVERY_WAY
def test_a_debug_build_is_known_and_brings_the_functions_that_it_calls(shell, flags):
    row = code_of(shell, "debug.cubin", "calling", flags)["calling"]
    assert (row["debug"], row["classes"]["fp64"], row["classes"]["float_double"]) == (True, 1, 2)


def test_a_kernel_with_little_of_the_time_is_left_out(shell):
    scenario = "loaded_code roomy:300000,indexed:1200,bounded:10"
    assert list(by_kernel(shell.measure(scenario, env=variables("plain.cubin")))) == ["roomy"]
    (trace,) = shell.traces()
    assert b"ld.volatile" in (FIXTURES / "plain.cubin").read_bytes()
    assert b"ld.volatile" not in trace.read_bytes()


def test_a_killed_process_has_its_code_and_so_has_a_pack(shell):
    command = CUPROF, SCENARIOS, "loaded_code", "bounded:5000"
    with shell.start(*command, env=variables("plain.cubin")) as process:
        await_ready(process)
        eventually(lambda: shell.process()["kernel_code"])
        os.killpg(process.pid, signal.SIGKILL)
    shell.run(CUPROF, "pack", "-o", "run.cuprofz")
    assert by_kernel(shell.process("run.cuprofz"))["bounded"]["local_use"] == "spills"


def test_light_takes_the_gpus_own_cubin_from_a_fat_binary(shell):
    row = code_of(shell, "plain.fatbin", "calling", "--light")["calling"]
    assert (row["architecture"], row["classes"]["fp64"]) == ("sm_90", 1)


def test_light_knows_only_that_compressed_code_is_a_debug_build(shell):
    row = code_of(shell, "debug.fatbin", "calling", "--light")["calling"]
    assert pick(row, "debug", "architecture", "instructions") == (True, None, None)


@pytest.mark.parametrize(("image", "found"), [("debug.fatbin", ["calling"]), ("plain.fatbin", [])])
def test_light_knows_a_debug_build_from_ptx_where_no_cubin_fits(shell, image, found):
    fatbin, at = bytearray((FIXTURES / image).read_bytes()), 16
    while at < len(fatbin):
        _, _, header_size, size = struct.unpack_from("<HHIQ", fatbin, at)
        struct.pack_into("<I", fatbin, at + 28, 75)
        at += header_size + size
    (shell.folder / "older").write_bytes(fatbin)
    rows = code_of(shell, shell.folder / "older", "calling", "--light")
    assert [name for name, row in rows.items() if row["debug"]] == found


def test_an_unknown_architecture_gives_no_figures(shell):
    cubin = bytearray((FIXTURES / "plain.cubin").read_bytes())
    cubin[49] = 200
    (shell.folder / "future").write_bytes(cubin)
    row = code_of(shell, shell.folder / "future", "bounded")["bounded"]
    assert pick(row, "architecture", "instructions", "local_use") == ("sm_200", None, None)
    assert row["classes"] is None


def test_code_that_needs_more_registers_than_the_launch_had_is_anothers(shell):
    assert code_of(shell, "plain.cubin", "roomy", registers=32) == {}


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_large_cubin_is_read_late_and_only_if_it_is_unchanged(shell, is_kept):
    cubin = bytearray((FIXTURES / "plain.cubin").read_bytes())
    (table,) = struct.unpack_from("<Q", cubin, 40)
    struct.pack_into("<Q", cubin, 40, table + 3 * MIB)
    (shell.folder / "large").write_bytes(cubin[:table] + bytes(3 * MIB) + cubin[table:])
    more = {"KEEP_IMAGE": 1} if is_kept else {}
    assert bool(code_of(shell, shell.folder / "large", "roomy", "--light", **more)) == is_kept


def test_a_bounded_trace_gives_code_only_a_part_of_its_room(shell):
    cubin = bytearray((FIXTURES / "plain.cubin").read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", cubin, 40), struct.unpack_from("<H", cubin, 60)
    for header in range(table, table + 64 * count, 64):
        if struct.unpack_from("<Q", cubin, header + 8) == (6,):
            struct.pack_into("<Q", cubin, header + 32, 70000)
    (shell.folder / "long").write_bytes(cubin + bytes(70000))
    row = code_of(shell, shell.folder / "long", "bounded", "--keep=1M")["bounded"]
    assert pick(row, "instructions", "max_registers") == (None, 32)
    assert "64 KiB in all" in notes(shell.process())


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_cubin_harms_neither_the_program_nor_the_report(shell, seed):
    cubin, chance = bytearray((FIXTURES / "debug.cubin").read_bytes()), random.Random(seed)
    for _ in range(300):
        cubin[chance.randrange(64, len(cubin))] = chance.randrange(256)
    (shell.folder / "damaged").write_bytes(cubin)
    assert set(code_of(shell, shell.folder / "damaged", "calling waiting")) <= {
        "calling",
        "waiting",
    }
    assert len(shell.process()["kernels"]) == 2


def finding_of(shell, image, kernel, flags):
    process = shell.measure(f"loaded_code {kernel}:200000", *flags.split(), env=variables(image))
    (finding,) = [row for row in process["findings"] if row["rule"] in ("debug-build", "spills")]
    return finding["rule"], finding["stack"][0]["file"], finding["stack"][0]["line"]


@EVERY_WAY
def test_a_debug_build_is_found_at_its_kernel(shell, flags):
    assert finding_of(shell, "debug.cubin", "calling", flags) == (
        "debug-build",
        "/src/kernels.cu",
        54,
    )


def test_a_kernel_that_waits_for_a_clock_would_be_no_faster_optimized(shell):
    process = shell.measure("loaded_code waiting:200000", env=variables("debug.cubin"))
    assert by_kernel(process)["waiting"]["debug"]
    assert "debug-build" not in [row["rule"] for row in process["findings"]]


def test_a_kernel_that_is_first_sampled_at_exit_gets_its_lines(shell):
    scenario = "loaded_code roomy:200000,roomy:200000,bounded:5000"
    process = shell.measure(scenario, "--level=3", env=variables("plain.cubin"))
    assert {row["kernel"] for row in process["hot_lines"] if row["file"]} == {"roomy", "bounded"}


@pytest.mark.parametrize("flags", ["", "--light", "--keep=1M"])
def test_spills_are_found_at_their_line_with_no_samples(shell, flags):
    assert finding_of(shell, "plain.cubin", "bounded", flags) == ("spills", "/src/kernels.cu", 16)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_pack_carries_the_text_of_a_line_that_had_no_samples(shell):
    source, cubin = shell.folder / "kernels.cu", shell.folder / "cubin"
    source.write_bytes((FIXTURES / "kernels.cu").read_bytes())
    os.utime(source, (0, 0))
    subprocess.run(["nvcc", "-arch=sm_90", "-lineinfo", "-cubin", source, "-o", cubin], check=True)
    shell.profile("loaded_code bounded:200000", env=variables(cubin))
    shell.run(CUPROF, "pack", "--source", "-o", "run.cuprofz")
    source.unlink()
    assert "16 | held[k] = held[k] * 0.5F" in shell.run(CUPROF, "report", "run.cuprofz").stdout
