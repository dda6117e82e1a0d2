#!/usr/bin/env python3
"""Measures what --light costs on a GPU, and how close its times come to CUPTI's.

Usage: tests/bench/light.py PATH/TO/cuprof [--rounds N] [--program COMMAND] [GROUP...]
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from side_by_side import HERE, Bench, microseconds

# isort: split
from nvcc_programs import build

LIGHT = "cuprof -q --light"


def step(bench: Bench, what: str, script: str, bound: str) -> None:
    command = [sys.executable, str(HERE / script)]
    bench.step_ratio(f"--light, {what} over native", command, LIGHT, "native", bound)


def torch(bench: Bench) -> None:
    step(bench, "PyTorch step", "torch_step.py", "<=1.05")


def replayed(bench: Bench) -> None:
    step(bench, "graph-replayed step", "torch_graph_step.py", "<=1.03")


def launches(bench: Bench) -> None:
    native, light, nsys = bench.workload("launches", "native", LIGHT, "nsys")
    for threads in 1, 8:
        key = f"launch/{threads}"
        bench.target(
            f"--light, added per launch over nsys's, {threads} thread(s)",
            (light[key] - native[key]) / max(nsys[key] - native[key], 1e-9),
            "<=0.25",
            microseconds(key, native=native, light=light, nsys=nsys),
        )


def accuracy(bench: Bench) -> None:
    program = str(build(bench.programs, "tests/bench/event_bias.cu"))
    reports = []
    for name, tool in ("full", "cuprof -q"), ("light", LIGHT):
        bench.once(f"{tool} -o {bench.scratch / name}", [program])
        reports.append({row["name"]: row for row in bench.report(bench.scratch / name)["kernels"]})
    full, light = reports
    for name, row in sorted(full.items()):
        estimate = light[name]
        bench.target(
            f"--light, {name}, off over its stated error",
            abs(estimate["total_ns"] - row["total_ns"]) / estimate["error_ns"],
            "<=1",
            f"CUPTI {row['mean_ns'] / 1e3:.2f}, light {estimate['mean_ns'] / 1e3:.2f} us",
        )


def whole_run(bench: Bench, command: list[str]) -> None:
    """The first run is not timed: it fills the caches of files and of compiled PTX."""
    bench.once("native", command)
    tools = "native", LIGHT, "cuprof -q", "nsys"
    native, light, default, nsys = (run["wall"] for run in bench.compare(command, *tools))
    bench.target(
        f"--light, {Path(command[0]).name} over native",
        light / native,
        "<=1.03",
        f"native {native / 1e6:.2f} s, default {default / native:.3f}, nsys {nsys / native:.3f}",
    )


GROUPS: list[Callable[[Bench], None]] = [torch, replayed, launches, accuracy]


def main() -> int:
    groups = {group.__name__: group for group in GROUPS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cuprof")
    parser.add_argument("groups", nargs="*", help=" ".join(groups))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each; the median counts")
    parser.add_argument("--program", action="append", default=[], help="time this command too")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.groups) - set(groups):
        parser.error(f"no group named {', '.join(sorted(unknown))}")
    programs = Path(os.environ.get("CUPROF_BUILD", "build")).resolve() / "nvcc"
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.cuprof, programs, Path(scratch), arguments.rounds)
        for name in arguments.groups or ([] if arguments.program else groups):
            groups[name](bench)
        for command in arguments.program:
            whole_run(bench, shlex.split(command))
    return 1 if bench.misses else 0


if __name__ == "__main__":
    sys.exit(main())
