"""Measures the commands that read a large simulated job, and what recording adds to a call of MPI.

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
import time
from pathlib import Path
from subprocess import DEVNULL

from reader import check, peak_mib, report

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/reading"))
from exchanging import Rank  # noqa: E402
from sampled import CULPRIT  # noqa: E402
from synthetic import MS, S  # noqa: E402
from tracefile import Ending  # noqa: E402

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


def write_job(folder: Path, ranks: int, late: int | None, is_running: bool = False) -> None:
    """A step's work varies by 3%, and the hosts' clocks are up to 10 s apart."""
    noise = random.Random(1)
    work = [[int(noise.gauss(20, 0.6) * MS) for _ in range(STEPS)] for _ in range(ranks)]
    own = [[ns + LATE_NS * (rank == late) for ns in steps] for rank, steps in enumerate(work)]
    slowest = [max(step) for step in zip(*own, strict=True)]
    # Ahead of the clock, so that a running rank is not taken for a dead one.
    started = time.time_ns() + 3600 * S if is_running else 1_700_000_000 * S
    for rank in range(ranks):
        trace = Rank(rank, ranks, started_unix_ns=started + noise.randrange(10 * S))
        for step in range(STEPS):
            trace.work(work[rank][step])
            if rank == late:
                trace.host(LATE_NS, trace.at(CULPRIT))
            trace.exchange("AllReduce", slowest[step] - own[rank][step] + MS)
        if is_running:
            trace.header.finished, trace.header.ending = 0, Ending.UNKNOWN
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


def command(tool: Path, name: str, words: list[str | Path], status: int) -> bool:
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen([tool, *words], stdout=DEVNULL, stderr=DEVNULL) as child:
        while child.poll() is None:
            peak = max(peak, peak_mib(child.pid))
            time.sleep(0.005)
    what = f"  {name}, {time.perf_counter() - started:.1f} s: MiB"
    return check(what, peak, most=300) and child.returncode == status


def other_commands(tool: Path, even: Path, late: Path) -> bool:
    out = even.with_name("export")
    commands: dict[str, tuple[list[str | Path], int]] = {
        "report --fail-on": (["report", "--fail-on=any", late], 1),
        "report --steps": (["report", "--steps", late], 0),
        "diff": (["diff", "--fail-if=findings>+0", even, late], 1),
        "export perfetto": (["export", "-fperfetto", late], 0),
        "export folded": (["export", "-ffolded", "--weight=gpu-time", late], 0),
        "export sqlite": (["export", "-fsqlite", "-o", out, late], 0),
    }
    results = [command(tool, name, *rest) for name, rest in commands.items()]
    return all(results)


def watch(tool: Path, folder: Path, ranks: int) -> bool:
    """Of a job that still runs, with 128 descriptors."""
    write_job(folder, ranks, None, is_running=True)
    words = ["prlimit", "--nofile=128", str(tool), "watch", "-n10ms", str(folder)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout
        heads = (line for line in child.stdout if line.startswith("cuprof watch"))
        screens = [(next(heads), time.perf_counter()) for _ in range(3)]
        peak = peak_mib(child.pid)
        child.kill()
    what = f"  watch, {screens[2][1] - screens[1][1]:.1f} s a screen: MiB"
    return check(what, peak, most=300) and f"{ranks:,} of {ranks} running" in screens[2][0]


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
            other_commands(tool, Path(scratch, "even"), Path(scratch, "late")),
            watch(tool, Path(scratch, "running"), ranks),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
