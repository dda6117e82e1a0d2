"""MPI's calls, with the real Open MPI and MPICH on the simulated driver."""

import re
import shutil
import subprocess

import pytest
from compiling import DRIVER, LOADER, SHARED, compile_c, include_flags
from harness import CUPROF, SOURCES, eventually, not_sanitized, pick, simulation_only, user_frame
from test_launchers import LAUNCHERS

pytestmark = [simulation_only, not_sanitized("MPI leaks, and replaces the allocator")]

ROOT = SOURCES.parents[2]
SUFFIXES = {"Open MPI": "openmpi", "MPICH": "mpich"}
# Shared memory only, so that no library looks for a network.
LOCAL = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "UCX_TLS": "self,sm"}

C_PROGRAM = r"""
#include "tests/e2e/programs/support.h"
#include <dlfcn.h>
#include <mpi.h>
static int rank;
static double values[64], others[64];
static void start(void) { MPI_Init(NULL, NULL); MPI_Comm_rank(MPI_COMM_WORLD, &rank); }
static void on_error(MPI_Comm *where, int *code, ...) { puts("the handler ran"); }
SCENARIO(calls) {
    MPI_Comm half; MPI_Datatype type; MPI_Request requests[2]; MPI_Errhandler handler;
    start();
    int counts[] = {1, 2, 3}, own[] = {rank + 1, rank + 1, rank + 1}, places[] = {0, 8, 16};
    for (int size = 2; size <= 3; size++) {
        MPI_Comm_split(MPI_COMM_WORLD, rank < size, rank, &half);
        MPI_Type_contiguous(size, MPI_DOUBLE, &type); MPI_Type_commit(&type);
        MPI_Bcast(values, 1, type, 0, half);
        MPI_Type_free(&type); MPI_Comm_free(&half);
    }
    for (int i = 0; i < 5; i++) {
        support_kernels(inspect, 1);
        values[0] = rank;
        MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // reduce
        MPI_Sendrecv(values, 8, MPI_INT, (rank + 1) % 3, 0, others, 8, MPI_INT, (rank + 2) % 3, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Gather(rank ? values : MPI_IN_PLACE, 1, rank ? MPI_INT : MPI_DATATYPE_NULL, others, 1,
               MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Alltoallv(values + 8, own, places, MPI_INT, others, counts, places, MPI_INT,
                  MPI_COMM_WORLD);
    MPI_Irecv(others, 2, MPI_CHAR, (rank + 2) % 3, 0, MPI_COMM_WORLD, requests);
    MPI_Isend(values, 2, MPI_CHAR, (rank + 1) % 3, 0, MPI_COMM_WORLD, requests + 1);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    if (!rank) {
        printf("%d\n", !MPI_Send(values, 1, MPI_DATATYPE_NULL, 1, 0, MPI_COMM_WORLD));
        printf("%d %g\n", !MPI_Barrier(MPI_COMM_NULL), values[0]);
    }
    MPI_Finalize();
}
SCENARIO(looked_up) {
    start();
    support_kernels(inspect, 1);
    __typeof__(MPI_Bcast) *broadcast = dlsym(dlopen(NULL, RTLD_NOW), "MPI_Bcast");
    for (int i = 0; i < 4; i++)
        broadcast(values, 2, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}
SCENARIO(late) {
    start();
    for (int i = 0; i < 25; i++) {
        support_kernels(inspect, 2);
        if (rank == 2)
            usleep(30000); // late
        MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
SCENARIO(stall) {
    start();
    for (int i = 0; i < 8; i++) {
        support_kernels(inspect, 2);
        if (rank == 1 && i == 6)
            sleep(50); // stall
        MPI_Barrier(MPI_COMM_WORLD);
    }
}
void fortran_(void) __attribute__((weak));
SCENARIO(in_fortran) { support_kernels(inspect, 1); fortran_(); }
"""

FORTRAN = """
subroutine fortran
  {interface}
  double precision :: values(4), sums(4)
  integer :: i, error
  call MPI_Init(error)
  values = 1
  do i = 1, 3
    call MPI_Allreduce(values, sums, 4, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end subroutine
"""

TOOL = r"""
#include <mpi.h>
#include <stdio.h>
static int calls;
int MPI_Allreduce(const void *a, void *b, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c)
{ calls++; return PMPI_Allreduce(a, b, n, t, o, c); }
int MPI_Finalize(void) { printf("the tool saw %d\n", calls); return PMPI_Finalize(); }
"""


class Mpi:
    def __init__(self, name, folder):
        self.folder, self.suffix = folder, SUFFIXES[name]
        self.launcher = *LAUNCHERS[name].split(), "-n", 3
        flags = "-c", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", *include_flags()
        self.objects = [
            self.build("mpicc", "ranks.c", C_PROGRAM, *flags),
            self.build("mpicc", "support.c", (SOURCES / "support.c").read_text(), *flags),
            *DRIVER,
        ]
        self.program = self.build("mpicc", "linked.c", "", *self.objects)

    def build(self, compiler, name, text, *flags):
        source, made = self.folder / name, self.folder / f"{name}.o"
        source.write_text(text)
        subprocess.run([f"{compiler}.{self.suffix}", "-g", source, *flags, "-o", made], check=True)
        return made

    def run(self, shell, *command):
        return shell.run(*self.launcher, *command, env=LOCAL).stdout


@pytest.fixture(scope="module", params=SUFFIXES)
def mpi(request, tmp_path_factory):
    if not shutil.which(f"mpicc.{SUFFIXES[request.param]}"):
        pytest.skip(f"needs {request.param} and its headers")
    return Mpi(request.param, tmp_path_factory.mktemp("mpi"))


def line_of(mark):
    return C_PROGRAM[: C_PROGRAM.index(f"// {mark}")].count("\n") + 1


def rows(process):
    return sorted(pick(row, "operation", "count", "bytes") for row in process["communication"])


@pytest.mark.parametrize("flags", [[], ["--light"]])
def test_every_call_is_counted_and_none_is_changed(shell, mpi, flags):
    alone = mpi.run(shell, mpi.program, "calls")
    assert alone.count("the handler ran") == 2
    assert mpi.run(shell, CUPROF, "-q", *flags, mpi.program, "calls") == alone
    second = shell.report()["processes"][1]
    assert rows(second) == [
        ("MPI_Allreduce", 5, 160),
        ("MPI_Alltoallv", 1, 24),
        ("MPI_Bcast", 1, 16),
        ("MPI_Bcast", 1, 24),
        ("MPI_Gather", 1, 4),
        ("MPI_Irecv", 1, 2),
        ("MPI_Isend", 1, 2),
        ("MPI_Sendrecv", 5, 160),
        ("MPI_Waitall", 1, 0),
    ]
    (row,) = (row for row in second["communication"] if row["operation"] == "MPI_Allreduce")
    assert user_frame(row)["line"] == line_of("reduce")
    assert row["wait_ns"] + row["transfer_ns"] == row["total_ns"]


@pytest.mark.parametrize("interface", ["include 'mpif.h'", "use mpi", "use mpi_f08"])
def test_fortran_is_counted_once(shell, mpi, interface):
    program = mpi.build("mpif90", "solver.f90", FORTRAN.format(interface=interface), *mpi.objects)
    mpi.run(shell, CUPROF, "-q", program, "in_fortran")
    first = shell.report()["processes"][0]
    assert rows(first) == [("MPI_Allreduce", 3, 96)]
    assert user_frame(first["communication"][0])["line"] == 9


@pytest.mark.parametrize("is_preloaded", [False, True])
def test_another_tool_sees_every_call_too(shell, mpi, is_preloaded):
    if is_preloaded:
        tool = mpi.build("mpicc", "tool.c", TOOL, *SHARED)
        command = "env", f"LD_PRELOAD={tool}", CUPROF, "-q", mpi.program
    else:
        command = CUPROF, "-q", mpi.build("mpicc", "tool.c", TOOL, *mpi.objects)
    assert mpi.run(shell, *command, "calls").count("the tool saw 5") == 3
    assert ("MPI_Allreduce", 5, 160) in rows(shell.report()["processes"][1])


@pytest.mark.slow
def test_a_late_rank_is_named_once_with_its_line(shell, mpi):
    mpi.run(shell, CUPROF, "-q", mpi.program, "late")
    report = shell.report()
    (finding,) = report["job"]["findings"]
    assert pick(finding, "rule", "rank") == ("straggler", 2)
    assert user_frame(finding)["line"] == line_of("late")
    assert report["processes"][0]["findings"] == []
    assert re.findall(r"\[([a-z-]+)\]", shell.run(CUPROF, "report").stdout) == ["straggler"]


@pytest.mark.slow
def test_a_hang_is_explained_while_it_lasts(shell, mpi):
    def stall():
        report = len(shell.traces()) == 3 and shell.report("job")
        return report and [row for row in report["job"]["findings"] if row["rule"] == "stalled-job"]

    command = CUPROF, "-q", "-o", "job", mpi.program, "stall"
    with shell.start(*mpi.launcher, *command, env=LOCAL) as launcher:
        try:
            eventually(stall)
            (finding,) = stall()
            watched = shell.run(CUPROF, "watch", "--once", "job").stdout
        finally:
            launcher.terminate()
            launcher.communicate()
    assert (finding["rank"], user_frame(finding)["line"]) == (1, line_of("stall"))
    assert "MPI_Barrier waits for rank 1" in finding["title"]
    assert "MPI_Barrier waits for rank 1" in watched
    assert [row["rank"] for row in stall()] == [1]


def test_the_table_has_the_headers_arguments(mpi):
    header = mpi.build("mpicc", "header.c", "#include <mpi.h>", "-E", "-P").read_text()
    declared = dict(re.findall(r"\bint\s+(MPI_\w+)\s*\(([^()]*)\)", header))
    table = (ROOT / "preload/libraries/exchanges.def").read_text()
    table = "#define FUNCTION(name, ...) @name __VA_ARGS__\n" + table
    text = subprocess.check_output(["cc", "-E", "-P", "-xc", "-"], input=table, text=True)
    found = [row.split(None, 1) for row in text.split("@") if row.startswith("MPI_")]
    assert len(found) > 50
    for name, row in found:
        parameters = declared[name].split(",")
        fields = [*row.split(","), "", ""]
        count, places = fields[0], fields[4:]
        assert len(parameters) == sum(map(int, re.findall(r"\d+", count))), name
        for kind, place in zip(("MPI_Comm ", "count", "MPI_Datatype "), places):
            number = int(place.strip(" }\n") or 0)
            assert not number or kind in parameters[number - 1], name


def test_a_plugins_calls_are_counted_too(shell, mpi):
    plugin = mpi.build("mpicc", "plugin.c", "", *SHARED, *mpi.objects)
    for binding in "RTLD_NOW", "RTLD_LAZY":
        loader = compile_c(shell, "loader", LOADER, f"-DBINDING={binding}")
        mpi.run(shell, CUPROF, "-q", "-o", binding, loader, plugin, "calls")
        assert ("MPI_Allreduce", 5, 160) in rows(shell.report(binding)["processes"][1])


def test_calls_through_dlsym_are_counted_too(shell, mpi):
    mpi.run(shell, CUPROF, "-q", "-o", "job", mpi.program, "looked_up")
    assert rows(shell.report("job")["processes"][1]) == [("MPI_Bcast", 4, 64)]
