"""Measures `cuprof report` on simulated traces. Exits 1 if a target is missed.

Usage: python3 tests/bench/reader.py BUILD [--repeats N]

It writes about 2.5 GB of traces under TMPDIR, and needs two idle cores.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SMALL, LARGE = 2_000_000, 20_000_000
RANKS, RANK_RECORDS = 1024, 100_000


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s wall, {self.cpu_s:.2f} s CPU, {self.peak_mib:.1f} MiB"


def peak_mib(pid: int) -> float:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) / 1024
    return 0.0


def report(tool: Path, traces: Path, watches_memory: bool) -> Cost:
    """Memory is polled, because the peak that wait4 gives includes this script's from the fork."""
    started, peak = time.perf_counter(), 0.0
    child = subprocess.Popen([tool, "report", traces], stdout=subprocess.DEVNULL)
    while True:
        peak = max(peak, peak_mib(child.pid)) if watches_memory else 0.0
        pid, status, usage = os.wait4(child.pid, os.WNOHANG if watches_memory else 0)
        if pid:
            break
        time.sleep(0.005)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"the report of {traces} failed")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def one_by_one(tool: Path, folder: Path) -> Cost:
    costs = [report(tool, trace, False) for trace in sorted(folder.iterdir())]
    return Cost(sum(cost.wall_s for cost in costs), sum(cost.cpu_s for cost in costs), 0)


def best(costs: list[Cost]) -> Cost:
    return Cost(
        min(cost.wall_s for cost in costs),
        min(cost.cpu_s for cost in costs),
        max(cost.peak_mib for cost in costs),
    )


def check(what: str, value: float, *, least: float = 0, most: float = float("inf")) -> bool:
    is_met = least <= value <= most
    target = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"{what:<48}{value:8.2f}   {target:<14}{'met' if is_met else 'MISSED'}")
    return is_met


def measure(build: Path, folder: Path, repeats: int) -> bool:
    tool, cores = build / "cuprof-report", sorted(os.sched_getaffinity(0))
    runs = {"small": (SMALL, 1), "large": (LARGE, 1), "job": (RANK_RECORDS, RANKS)}
    for name, (records, ranks) in runs.items():
        generator = build / "tests/reading/reader-traces"
        subprocess.run([generator, folder / name, str(records), str(ranks)], check=True)
    os.sync()

    os.sched_setaffinity(0, cores[:1])
    small = best([report(tool, folder / "small", True) for _ in range(repeats)])
    large = best([report(tool, folder / "large", True) for _ in range(repeats)])
    os.sched_setaffinity(0, cores[:2])
    merged = best([report(tool, folder / "job", True) for _ in range(repeats)])
    apart = best([one_by_one(tool, folder / "job") for _ in range(repeats)])

    print(f"{SMALL:,} records: {small}\n{LARGE:,} records: {large}")
    print(f"{RANKS:,} ranks of {RANK_RECORDS:,} records, merged: {merged}")
    print(f"The same, one by one: {apart.wall_s:.2f} s wall, {apart.cpu_s:.2f} s CPU\n")
    results = [
        check("Million records a CPU second", LARGE / large.cpu_s / 1e6, least=5),
        check("CPU time for ten times the records", large.cpu_s / small.cpu_s, most=11),
        check("Memory for ten times the records", large.peak_mib / small.peak_mib, most=1.5),
        check("Wall time merged, over one by one", merged.wall_s / apart.wall_s, most=0.65),
        check("MiB to merge", merged.peak_mib, most=1024),
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description="Measures cuprof report on simulated traces.")
    parser.add_argument("build", type=Path, help="a Meson build folder, with tests")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many counts")
    arguments = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("this needs two cores")
    with tempfile.TemporaryDirectory(prefix="cuprof-bench-") as folder:
        return 0 if measure(arguments.build.resolve(), Path(folder), arguments.repeats) else 1


if __name__ == "__main__":
    sys.exit(main())
