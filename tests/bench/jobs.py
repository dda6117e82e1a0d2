"""Measures the report of a large simulated job, and what recording adds to a call of MPI.

Usage: python3 tests/bench/jobs.py BUILD [--ranks N]

It needs two idle cores and MPICH's compiler. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from reader import check, report

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/reading"))
from exchanging import Rank  # noqa: E402
from sampled import CULPRIT  # noqa: E402
from synthetic import MS, S  # noqa: E402

STEPS, LATE_NS, ROUNDS = 50, 8 * MS, 7

CALLS = r"""
#include <mpi.h>
#include <stdio.h>
int cuInit(unsigned flags);
int main(void)
{
    enum { CALLS = 500000 };
    double value = 1, sum;
    MPI_Init(NULL, NULL);
    cuInit(0);
    double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++)
        MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    printf("%f\n", (MPI_Wtime() - start) / CALLS * 1e6);
    return MPI_Finalize();
}
"""


def write_job(folder: Path, ranks: int, late: int | None) -> None:
    """A step's work varies by 3%, and the hosts' clocks are up to 10 s apart."""
    noise = random.Random(1)
    work = [[int(noise.gauss(20, 0.6) * MS) for _ in range(STEPS)] for _ in range(ranks)]
    own = [[ns + LATE_NS * (rank == late) for ns in steps] for rank, steps in enumerate(work)]
    slowest = [max(step) for step in zip(*own, strict=True)]
    for rank in range(ranks):
        trace = Rank(rank, ranks, started_unix_ns=1_700_000_000 * S + noise.randrange(10 * S))
        for step in range(STEPS):
            trace.work(work[rank][step])
            if rank == late:
                trace.host(LATE_NS, trace.at(CULPRIT))
            trace.exchange("AllReduce", slowest[step] - own[rank][step] + MS)
        trace.write(folder / f"rank{rank}.cuprof")


def large_job(tool: Path, folder: Path, ranks: int, late: int | None) -> bool:
    write_job(folder, ranks, late)
    cost = report(tool, folder, True)
    words = [str(tool), "report", "-fjson", "--section=job-findings", str(folder)]
    findings = json.loads(subprocess.check_output(words))["job"]["findings"]
    subprocess.run([tool, "report", "--summarize", folder], check=True)
    print(f"{ranks:,} ranks, late: {late}. From traces: {cost}")
    print(f"  from summaries: {report(tool, folder, True)}")
    is_right = [each["rank"] for each in findings] == ([] if late is None else [late])
    return all(
        [
            check("  seconds", cost.wall_s, most=10),
            check("  MiB", cost.peak_mib, most=300),
            check("  the findings are right", is_right, least=1),
        ]
    )


def mpi_call(build: Path, folder: Path) -> bool:
    program, driver = folder / "calls", build / "tests/sim"
    words = ["mpicc.mpich", "-O2", "-xc", "-", "-o", str(program), f"-L{driver}", "-l:libcuda.so.1"]
    subprocess.run(words, input=CALLS, text=True, check=True)

    def microseconds(*wrapper: str) -> float:
        variables = {**os.environ, "LD_LIBRARY_PATH": str(driver)}
        return float(subprocess.check_output([*wrapper, program], env=variables))

    cuprof = str(build / "cuprof"), "-q", "-o", str(folder / "calls-run")
    added = statistics.median(microseconds(*cuprof) - microseconds() for _ in range(ROUNDS))
    return check("added to a call of MPI, us", added, most=0.3)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve())
    parser.add_argument("--ranks", type=int, default=10_000)
    arguments = parser.parse_args()
    tool, ranks = arguments.build / "cuprof-report", arguments.ranks
    with tempfile.TemporaryDirectory() as scratch:
        results = [
            mpi_call(arguments.build, Path(scratch)),
            large_job(tool, Path(scratch, "late"), ranks, ranks * 2 // 3),
            large_job(tool, Path(scratch, "even"), ranks, None),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
