"""The real runtime, driver and CUPTI."""

import json
import os
import shutil
import subprocess

import pytest
from nvcc_programs import ROOT

CASES = "tests/gpu/programs/cases.cu"
MIB = 1 << 20


def line_with(source, text):
    lines = (ROOT / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("flags", [(), ("-cudart=shared",), ("--default-stream=per-thread",)])
def test_every_kind_of_allocation(nvcc, native, profile, flags):
    program = nvcc(CASES, *flags)
    done = profile(program, "kinds")
    assert (done.returncode, done.stdout) == (0, native(program, "kinds").stdout)
    memory = {
        kind: (each["allocations"], each["frees"], each["bytes"])
        for kind, each in done.process["memory"].items()
    }
    assert memory == {"device": (9, 9, 39000), "managed": (3, 3, 15000), "pinned": (3, 3, 21000)}
    assert (done.launches, done.process["pool"]["hits"]) == (3, 6)
    (named,) = [site for site in done.process["sites"] if site["name"]]
    assert (
        named["site"] == f'"first" kinds, cases.cu:{line_with(CASES, "cudaMalloc(&device, 1000)")}'
    )
    assert (
        done.process["launch_sites"][0]["site"]
        == f"launch, cases.cu:{line_with(CASES, 'by_size<<<1, 1>>>')}"
    )


def test_a_stripped_program_shows_its_own_offsets(nvcc, profile, tmp_path):
    stripped = tmp_path / "stripped"
    subprocess.run(["strip", "-o", stripped, nvcc(CASES)], check=True)

    def offsets(program):
        sites = profile(program, "kinds").process["sites"]
        return {next(frame["offset"] for frame in site["stack"] if frame["user"]) for site in sites}

    assert offsets(stripped) == offsets(nvcc(CASES))


def test_padding_and_idle_blocks_do_not_show(nvcc, native, profile):
    assert profile(nvcc(CASES), "queries").stdout == native(nvcc(CASES), "queries").stdout


def test_idle_blocks_go_back(nvcc, profile):
    pool = profile(nvcc(CASES), "expiry").process["pool"]["device"]
    assert (pool["evictions"], pool["idle_bytes"], pool["peak_idle_bytes"]) == (1, 0, 64 * MIB)


@pytest.mark.parametrize(("fill", "printed"), [("zero", "1\n1\n"), ("poison", "0\n0\n")])
def test_fill(nvcc, profile, fill, printed):
    done = profile("--pool-fill", fill, nvcc(CASES), "fill")
    assert (done.stdout, done.process["copies"]["memset"]["count"]) == (printed, 0)


@pytest.mark.parametrize(
    ("options", "case", "launches"),
    [
        ((), "windows", 15),
        (("--paused",), "windows", 12),
        (("--range", "solve"), "windows", 7),
        (("--delay", "4.5s", "--duration", "1s"), "timed", 3),
    ],
)
def test_windows(nvcc, profile, options, case, launches):
    assert profile(*options, nvcc(CASES), case).launches == launches


def test_a_running_kernel_hides_no_earlier_one(nvcc, profile):
    done = profile(nvcc(CASES), "stuck")
    assert (done.returncode, done.launches, done.process["launches_without_record"]) == (-9, 51, 51)
    assert "Kernel spin" in done.stderr


def test_occupancy_agrees_with_the_runtime(nvcc, profile):
    done = profile(nvcc(CASES), "occupancy")
    rows = done.process["occupancy"]
    ours = {f"{row['kernel']} {row['block']} {row['blocks_per_multiprocessor']}" for row in rows}
    assert ours == set(done.stdout.splitlines())
    limits = {row["kernel"]: row["limit"] for row in rows if row["block"] == "96"}
    assert limits == {
        "by_size": "block size",
        "by_shared": "shared memory",
        "by_registers": "registers",
    }


def test_sampling_finds_the_built_in_stalls(nvcc, profile):
    source = "examples/stalls.cu"
    process = profile("--level", "3", nvcc(source)).process

    def top(table, kernel, key):
        return next(row[key] for row in process[table] if row["kernel"] == kernel)

    assert top("stalls", "memory_bound", "reason") == "long_scoreboard"
    assert top("stalls", "compute_bound", "reason") == "wait"
    assert top("hot_lines", "memory_bound", "line") == line_with(source, "hot: every hop")
    assert top("hot_lines", "compute_bound", "line") == line_with(source, "hot: arithmetic")


def test_one_of_two_processes_samples(nvcc, native, cuprof, tmp_path):
    native(
        cuprof,
        "-o",
        tmp_path,
        "--level",
        "3",
        "sh",
        "-c",
        '"$0" & "$0"; wait',
        nvcc("examples/stalls.cu"),
    )
    processes = json.loads(native(cuprof, "report", "--format", "json", tmp_path).stdout)[
        "processes"
    ]
    assert sorted(bool(each["sampling"] and each["sampling"]["samples"]) for each in processes) == [
        False,
        True,
    ]
    assert [sum(kernel["launches"] for kernel in each["kernels"]) for each in processes] == [
        400,
        400,
    ]


def test_cublas_allocations_are_its_own(nvcc, profile):
    done = profile(nvcc("tests/gpu/programs/blas.cu", "-lcublas"))
    assert (done.returncode, done.stdout) == (0, "1024\n")
    own = [site["allocations"] for site in done.process["sites"] if not site["library"]]
    assert own == [1, 1]
    assert {site["library"] for site in done.process["sites"]} == {None, "cuBLAS"}


def test_a_program_linked_with_the_driver(nvcc, profile):
    done = profile(nvcc("tests/gpu/programs/linked.cu", "-lcuda"))
    device = done.process["memory"]["device"]
    assert (done.returncode, done.stdout) == (0, "42\n")
    assert (device["allocations"], device["frees"], device["peak_bytes"]) == (2, 2, 2 * MIB + 4096)


def test_thrust_storage_belongs_to_the_calling_line(nvcc, profile):
    source = "tests/gpu/programs/sorted.cu"
    done = profile(nvcc(source))
    assert (done.returncode, done.stdout) == (0, f"{199 - MIB + 1}\n")
    assert (
        done.process["sites"][0]["site"]
        == f"main, sorted.cu:{line_with(source, 'thrust::sort(')} (through thrust::sort)"
    )


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_an_mpi_job_prints_one_report(nvcc, native, cuprof, tmp_path):
    root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    done = native(
        "mpirun", *root, "--oversubscribe", "-n", "4", cuprof, nvcc(CASES), "rank", cwd=tmp_path
    )
    print(done.stderr)
    assert (done.returncode, done.stderr.count("\ncuprof  ")) == (0, 1)
    assert "4 of 4 ranks" in done.stderr
    assert [line.split()[3] for line in done.stderr.splitlines() if "Outlier:" in line] == ["2"]
    (folder,) = tmp_path.iterdir()
    assert len(list(folder.iterdir())) == 4


def test_doctor(native, cuprof):
    lines = native(cuprof, "doctor").stdout.splitlines()
    print(*lines, sep="\n")
    assert [line.split()[0] for line in lines[:4]] == ["ok"] * 4
