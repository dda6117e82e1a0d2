#!/usr/bin/env python3
"""Measures what sampling host threads adds to a run: the default against --no-host.

Usage: tests/bench/host.py PATH/TO/cuprof [c_program] [switches] [torch_step]
CUPROF_BUILD names the build folder, which holds the C program.
"""

import statistics
import sys

from side_by_side import BUILD, HERE, Bench, main


def measure(bench: Bench, what: str, command: list[str], label: str, bound: str = "<=1.01") -> None:
    """Two processes of each kind, since twins differ too. Both are shown."""
    tools = "cuprof -q", "cuprof -q --no-host"
    runs = bench.interleave(*((tool, command) for tool in 2 * tools))
    sampled, plain = ([run[label] for run in runs[first::2]] for first in (0, 1))
    bench.target(
        f"sampling, {what}, over --no-host",
        statistics.mean(sampled) / statistics.mean(plain),
        bound,
        "sampled {:.1f} and {:.1f}, not {:.1f} and {:.1f} us".format(*sampled, *plain),
    )


def c_program(bench: Bench) -> None:
    command = [str(BUILD / "tests/e2e/host-bound"), "relax"]
    measure(bench, "host-bound C program", command, "round")


def switches(bench: Bench) -> None:
    command = [str(BUILD / "tests/e2e/host-bound"), "alternate"]
    measure(bench, "threads that alternate", command, "round", "<=1.1")


def torch_step(bench: Bench) -> None:
    measure(bench, "PyTorch step", [sys.executable, str(HERE / "torch_step.py")], "step")


def host(bench: Bench) -> None:
    c_program(bench)
    switches(bench)
    torch_step(bench)


if __name__ == "__main__":
    sys.exit(main(__doc__, c_program, switches, torch_step))
