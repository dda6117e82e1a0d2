"""NCCL's calls, on a simulated copy of that library."""

import subprocess

import pytest
from compiling import DRIVER, LOADER, SHARED, compile_c, include_flags
from harness import CUPROF, RUNTIME_FIRST, SOURCES, marked_line, pick, simulation_only, user_frame

pytestmark = simulation_only

ROOT = SOURCES.parents[2]
MS = 10**6


@pytest.fixture(scope="module", params=["lazy", "now"])
def program(tmp_path_factory, request):
    made = tmp_path_factory.mktemp(request.param)
    cc = "cc", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", *include_flags()
    library, source = made / "libnccl.so.2", ROOT / "tests/sim/libraries/nccl.c"
    named = f"-Wl,-soname,{library.name}", "-o", library
    subprocess.run([*cc, *SHARED, source, *DRIVER, *named], check=True)
    cc += (f"-Wl,-rpath,{made}",)
    inputs = SOURCES / "collectives.c", SOURCES / "support.c", library, *DRIVER, "-pthread"
    subprocess.run([*cc, *inputs, f"-Wl,-z,{request.param}", "-o", made / "ranks"], check=True)
    subprocess.run([*cc, *SHARED, *inputs, "-o", made / "ranks.so"], check=True)
    return made / "ranks"


def measure(shell, *command, flags=()):
    alone = shell.run(*command).stdout
    env = {"LD_PRELOAD": "".join(RUNTIME_FIRST)}
    assert shell.run(CUPROF, "-q", *flags, *command, env=env).stdout == alone
    return shell.process()


def rows(process):
    return sorted(pick(row, "operation", "count", "bytes") for row in process["communication"])


@pytest.mark.parametrize("flags", [[], ["--light"]])
def test_every_call_is_counted_with_its_bytes_line_and_kernel(shell, program, flags):
    process = measure(shell, program, "calls", flags=flags)
    assert rows(process) == [
        ("AllReduce", 1, 0),
        ("AllReduce", 6, 24000),
        ("Recv", 6, 120),
        ("ReduceScatter", 6, 240),
        ("Send", 6, 72),
    ]
    by_bytes = {row["bytes"]: row for row in process["communication"]}
    assert user_frame(by_bytes[24000])["line"] == marked_line("collectives.c", "reduce")
    assert pick(by_bytes[24000], "kernel", "ranks") == ("ncclDevKernel_AllReduce", 2)
    assert pick(by_bytes[120], "kernel", "wait_ns") == ("ncclDevKernel_SendRecv", None)
    assert pick(by_bytes[72], "kernel", "total_ns") == (None, None)
    assert process["products"] == []


def test_so_are_those_of_a_library_that_is_opened_later(shell, program):
    binding = "RTLD_LAZY" if "lazy" in program.parent.name else "RTLD_NOW"
    loader = compile_c(shell, "loader", LOADER, f"-DBINDING={binding}")
    process = measure(shell, loader, program.with_suffix(".so"), "calls")
    assert ("AllReduce", 6, 24000) in rows(process)


def test_so_are_calls_through_dlsym(shell, program):
    (row,) = measure(shell, program, "looked_up")["communication"]
    assert pick(row, "operation", "count", "bytes", "ranks") == ("AllReduce", 6, 24000, 2)
    assert row["kernel"] == "ncclDevKernel_AllReduce"


def test_each_replay_of_a_graph_counts_its_calls(shell, program):
    process = measure(shell, program, "replayed")
    assert rows(process) == [("AllReduce", 21, 7 * 240)]
    line = user_frame(process["communication"][0])["line"]
    assert line == marked_line("collectives.c", "captured")


def test_a_rank_that_spins_in_nccl_is_waiting_and_not_busy(shell, program):
    for rank in 0, 1:
        job = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": 2, "PMIX_NAMESPACE": "a"}
        job["SIM_SERIAL"] = rank
        shell.run(CUPROF, "-q", "-o", "job", program, "late", env=job)
    report = shell.report("job")
    punctual, late = report["processes"]
    assert punctual["time"]["gpu_busy_ns"] < late["time"]["gpu_busy_ns"] / 3
    (row,) = punctual["communication"]
    assert row["wait_ns"] > 3 * row["transfer_ns"] > 0
    waited = sum(each["total_ns"] for each in punctual["time_spent"] if each["kind"] == "rank-wait")
    assert waited == pytest.approx(row["wait_ns"], rel=0.05)
    assert [pick(each, "rule", "rank") for each in report["job"]["findings"]] == [("straggler", 1)]
    assert not [each for each in punctual["findings"] if "nccl" in each["title"] + each["evidence"]]
