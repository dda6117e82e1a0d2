"""Measures long runs on the simulated driver. Exits 1 if a target is missed.

Usage: python3 tests/bench/long_runs.py BUILD [--launches N]
"""

from __future__ import annotations

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from reader import best, check, peak_mib, report

KEEP_MIB, STACKS = 64, 1_000_000

# Offsets in a trace's header.
HEAD, TAIL, FINISHED, ENDING, KEEPING, DIGESTS = 1024, 1088, 1112, 1120, 1280, 1296


def start(build: Path, folder: Path, *flags: str, scenario: str) -> subprocess.Popen[bytes]:
    program = [str(build / "tests/e2e/scenarios"), *scenario.split()]
    return subprocess.Popen(
        [str(build / "cuprof"), "-q", "-o", str(folder), *flags, *program],
        env={**os.environ, "LD_LIBRARY_PATH": str(build / "tests/sim")},
    )


def figures(build: Path, folder: Path) -> Any:
    words = [str(build / "cuprof"), "report", "--format=json", str(folder)]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["processes"][0]


def users_of(trace: Path) -> dict[str, tuple[float, float]]:
    """Private MiB and CPU seconds of the processes that write the trace, by name."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            name = (entry / "comm").read_text().strip()
            if name in ("scenarios", "cuprof-digest") and any(
                descriptor.readlink() == trace for descriptor in (entry / "fd").iterdir()
            ):
                kib = (entry / "status").read_text().split("RssAnon:")[1].split()[0]
                ticks = sum(map(int, (entry / "stat").read_text().split()[13:15]))
                found[name] = int(kib) / 1024, ticks / os.sysconf("SC_CLK_TCK")
    return found


def kept_run(build: Path, folder: Path, launches: int) -> list[bool]:
    program = start(
        build, folder, "--keep", f"{KEEP_MIB}M", scenario=f"counted_launches {launches}"
    )
    looks, disk = [], 0
    while program.poll() is None:
        time.sleep(1)
        for trace in folder.glob("*.cuprof"):
            disk = max(disk, trace.stat().st_blocks * 512, trace.stat().st_size)
            looks.append(users_of(trace))
    looks = [look for look in looks if len(look) == 2]
    # The least of a few looks, since the digester holds more while it works.
    early, late = (
        {name: min(look[name] for look in some) for name in some[0]}
        for some in (looks[len(looks) // 10 :][:5], looks[-5:])
    )
    cost = best([report(build / "cuprof-report", folder, True) for _ in range(3)])
    process = figures(build, folder)
    counted = sum(kernel["launches"] for kernel in process["kernels"])
    print(f"{launches:,} launches, reported in {cost}", *process["notes"], sep="\n")
    for name, (mib, cpu_s) in late.items():
        print(f"{name}: {early[name][0]:.1f} MiB at a tenth, {mib:.1f} at the end; {cpu_s} s CPU")
    return [
        check("MiB on disk", disk / 2**20, most=KEEP_MIB),
        check("Launches miscounted", abs(counted - launches), most=0),
        check("Seconds to report", cost.wall_s, most=2),
        *(check(f"Growth of {name}", late[name][0] / early[name][0], most=1.5) for name in late),
    ]


def fill_log(trace: Path) -> None:
    """Makes a whole trace the older half of a full log, all of which one digest must take."""
    unknown = struct.pack("<BBH", 29, 0, 30_005) + bytes(30_000)
    filler = unknown + bytes([(0x5A + sum(unknown)) % 256])
    with trace.open("r+b") as file:
        header = bytearray(file.read(4096))
        tail, log_offset = struct.unpack_from("<2Q", header, TAIL)
        file.seek(log_offset + tail)
        file.writelines([filler] * (tail // len(filler) + 1))
        size = file.tell() - log_offset
        for offset, value in (HEAD, size), (TAIL, size), (FINISHED, 0), (ENDING, 0):
            struct.pack_into("<Q", header, offset, value)
        struct.pack_into("<2Q", header, KEEPING, size, size // 2)
        file.seek(0)
        file.write(header)


def digest_mib(build: Path, trace: Path) -> float:
    with (
        subprocess.Popen([build / "cuprof-report", "digest", trace]) as digester,
        trace.open("rb") as file,
    ):
        while not any(os.pread(file.fileno(), 8, DIGESTS)):
            if digester.poll() is not None:
                sys.exit("the digester gave up")
            time.sleep(0.05)
        peak = peak_mib(digester.pid)
        digester.kill()
    return peak


def many_stacks(build: Path, folder: Path) -> list[bool]:
    start(build, folder, "--max-size=4G", scenario=f"many_stacks {STACKS}").wait()
    (trace,) = folder.glob("*.cuprof")
    fill_log(trace)
    digest = digest_mib(build, trace)
    cost = report(build / "cuprof-report", folder, True)
    words = [str(build / "cuprof"), "report", "--format=csv", "--section=call-paths", str(folder)]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as listing:
        rows = sum(1 for _ in listing.stdout or []) - 1
    print(f"{rows:,} distinct stacks, reported from their digest in {cost}")
    return [
        check("Distinct stacks", rows, least=STACKS),
        check("MiB to digest them", digest, most=400),
        check("MiB to report them", cost.peak_mib, most=400),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description="Measures long runs on the simulated driver.")
    parser.add_argument("build", type=Path, help="a Meson build folder, with tests")
    parser.add_argument("--launches", type=int, default=100_000_000, help="at least 20 million")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    with tempfile.TemporaryDirectory(prefix="cuprof-bench-") as folder:
        results = many_stacks(build, Path(folder, "stacks"))
        results += kept_run(build, Path(folder, "kept"), arguments.launches)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
