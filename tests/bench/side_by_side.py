"""Runs a command under several tools, and compares ratios with their targets."""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate, cycle
from pathlib import Path
from typing import Any

from turns import run_in_turns

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "gpu"))
from nvcc_programs import build  # noqa: E402

BUILD = Path(os.environ.get("CUPROF_BUILD", "build")).resolve()
Figures = dict[str, float]

# A PyTorch process takes over a GiB of the host's memory, and nearly as much of the GPU's.
ROUNDS_AT_ONCE = 20


def figures_of(tool: str, done: subprocess.CompletedProcess[str]) -> Figures:
    if done.returncode and tool != "nsys":
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    pairs = (line.partition(" ") for line in done.stdout.splitlines())
    return {label: float(value) for label, _, value in pairs if value.replace(".", "", 1).isdigit()}


def medians(rounds: list[list[Figures]]) -> list[Figures]:
    return [
        {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for runs in zip(*rounds, strict=True)
    ]


def interval_of_median(ordered: list[float]) -> tuple[float, float]:
    """By rank, at 95%. Under six values cannot reach that, and give their whole range."""
    count = len(ordered)
    chances = accumulate(math.comb(count, below) / 2**count for below in range(count))
    skipped = max(sum(chance <= 0.025 for chance in chances) - 1, 0)
    return ordered[skipped], ordered[-1 - skipped]


class Bench:
    """Runs a command under several tools, and counts the targets that are missed."""

    def __init__(self, cuprof: str, programs: Path, scratch: Path, rounds: int) -> None:
        self.cuprof, self.programs, self.scratch, self.rounds = cuprof, programs, scratch, rounds
        self.misses = 0

    def program(self, source: str, *flags: str) -> str:
        return str(build(self.programs, source, *flags))

    @property
    def workloads(self) -> str:
        return self.program("tests/bench/workloads.cu")

    def prefix(self, tool: str) -> list[str]:
        """A tool is "native", "nsys", "cupti", or "cuprof" or "before" with any options."""
        output = tempfile.mkdtemp(dir=self.scratch)
        if tool == "cupti":
            flags = "-shared", "-Xcompiler=-fPIC", "-lcupti"
            library = self.program("tests/bench/bare_cupti.cu", *flags)
            return ["env", f"CUDA_INJECTION64_PATH={library}"]
        if tool == "nsys":
            bundled = sorted(
                Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-x64/nsys")
            )
            nsys = shutil.which("nsys") or (str(bundled[-1]) if bundled else None)
            if not nsys:
                sys.exit("nsys is not on PATH; these targets are ratios to it")
            return [
                nsys,
                "profile",
                "-t",
                "cuda",
                "-s",
                "none",
                "--cpuctxsw=none",
                "-o",
                f"{output}/r",
            ]
        cuprof = os.environ["CUPROF_BEFORE"] if tool.startswith("before") else self.cuprof
        return [] if tool == "native" else [cuprof, "-o", output, *tool.split()[1:]]

    def once(self, tool: str, command: list[str]) -> Figures:
        words = self.prefix(tool) + command
        start = time.perf_counter()
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        return {"wall": (time.perf_counter() - start) * 1e6, **figures_of(tool, done)}

    def compare(self, command: list[str], *tools: str, rounds: int = 0) -> list[Figures]:
        """For whole runs: one after another."""
        return medians(
            [[self.once(tool, command) for tool in tools] for _ in range(rounds or self.rounds)]
        )

    def interleave(self, *runs: tuple[str, list[str]], rounds: int = 0) -> list[Figures]:
        """For programs that time themselves: all alive at once, taking turns."""
        results = []
        for _ in range(rounds or self.rounds):
            done = run_in_turns([self.prefix(tool) + command for tool, command in runs])
            results.append([figures_of(run[0], each) for run, each in zip(runs, done, strict=True)])
        return medians(results)

    def step_ratio(self, what: str, command: list[str], tool: str, peer: str, bound: str) -> None:
        """Equal processes differ by 2%, and a machine drifts more, so each round gives a ratio."""
        tools = [tool, peer]
        times = []
        for first in range(0, self.rounds, ROUNDS_AT_ONCE):
            rounds = min(ROUNDS_AT_ONCE, self.rounds - first)
            done = run_in_turns([self.prefix(each) + command for each in tools], rounds)
            times += [figures_of(each, run)["step"] for each, run in zip(cycle(tools), done)]
        ratios = sorted(ours / theirs for ours, theirs in zip(times[::2], times[1::2], strict=True))
        low, high = interval_of_median(ratios)
        self.target(
            what,
            statistics.median(ratios),
            bound,
            f"interval {low:.3f} to {high:.3f}; "
            f"{statistics.median(times[::2]):.0f} and {statistics.median(times[1::2]):.0f} us; "
            f"rounds: {' '.join(f'{ratio:.3f}' for ratio in ratios)}",
        )

    def workload(self, name: str, *tools: str) -> list[Figures]:
        return self.interleave(*((tool, [self.workloads, name]) for tool in tools))

    def report(self, folder: Path) -> Any:
        output = subprocess.check_output([self.cuprof, "report", "--format", "json", folder])
        return json.loads(output)["processes"][0]

    def target(self, what: str, value: float, bound: str, detail: str) -> None:
        limit = float(bound[2:])
        holds = value <= limit if bound.startswith("<=") else value >= limit
        self.misses += not holds
        print(
            f"{'ok  ' if holds else 'MISS'} {what:<52} {value:8.3f} {bound:<7} {detail}", flush=True
        )


def microseconds(label: str, **runs: Figures) -> str:
    return ", ".join(f"{name} {run[label]:.2f}" for name, run in runs.items()) + " us"


def main(description: str, *known: Callable[[Bench], None]) -> int:
    groups = {group.__name__: group for group in known}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cuprof")
    parser.add_argument("groups", nargs="*", help=" ".join(groups))
    parser.add_argument(
        "--rounds", type=int, default=3, help="runs of each tool; the median counts"
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.groups) - set(groups):
        parser.error(f"no group named {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.cuprof, BUILD / "nvcc", Path(scratch), arguments.rounds)
        for name in arguments.groups or groups:
            groups[name](bench)
    return 1 if bench.misses else 0
