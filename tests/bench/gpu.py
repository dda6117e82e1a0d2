#!/usr/bin/env python3
"""Runs native, cuprof and nsys side by side on a GPU, and compares each ratio with its target.

Usage: tests/bench/gpu.py PATH/TO/cuprof [--rounds N] [GROUP...]
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from host import host
from side_by_side import HERE, Bench, main, microseconds

# isort: split
from nvcc_programs import EXAMPLE_OPTIONS

MIB = 1 << 20
SIZES = {256: "256 B", MIB: "1 MiB", 64 * MIB: "64 MiB", 1024 * MIB: "1 GiB"}
UNFILLED = "cuprof -q --pool-fill none"


def pool(bench: Bench) -> None:
    tools = "native", f"{UNFILLED} --level 0", UNFILLED, "cuprof -q"
    native, level0, level2, zeroed, peers = bench.interleave(
        *((tool, [bench.workloads, "allocations"]) for tool in tools),
        ("native", [bench.workloads, "peers"]),
    )
    print("allocate and free, us   threads    native   zeroed  none, 0  none, 2    async      CUB")
    for threads in 1, 8:
        for size, name in SIZES.items():
            key = f"/{size}/{threads}"
            row = [run["malloc" + key] for run in (native, zeroed, level0, level2)] + [
                peers["async" + key],
                peers["cub" + key],
            ]
            print(f"{name:<24}{threads:>7} " + "".join(f"{value:9.2f}" for value in row))
    for level, run, bound in (0, level0, "<=1.2"), (2, level2, "<=2"):
        worst = max(run[f"malloc/{size}/1"] / peers[f"async/{size}/1"] for size in SIZES)
        bench.target(f"unfilled over cudaMallocAsync, level {level}, worst size", worst, bound, "")
    for name, key in ("device", f"malloc/{MIB}/1"), ("pinned", "pinned"):
        detail = microseconds(key, native=native, cuprof=zeroed)
        bench.target(f"zeroed {name} 1 MiB over native", zeroed[key] / native[key], "<=0.1", detail)
    bench.target(
        "unfilled pinned 1 MiB, times faster",
        native["pinned"] / level2["pinned"],
        ">=300",
        microseconds("pinned", native=native, cuprof=level2),
    )
    (live,) = bench.compare([bench.workloads, "live"], UNFILLED, rounds=1)
    bench.target(
        "100,000 live blocks over 100",
        live["live/100000"] / live["live/100"],
        "<=1.2",
        f"{live['live/100']:.2f} us with 100",
    )


def sort(bench: Bench) -> None:
    targets = {"cuprof -q": ">=1.7", UNFILLED: ">=1.8", f"{UNFILLED} --level 0": ">=2"}
    native, *runs = bench.workload("sort", "native", *targets)
    for run, (tool, bound) in zip(runs, targets.items()):
        bench.target(
            f"Thrust sort loop, times faster, {tool}",
            native["sort"] / run["sort"],
            bound,
            microseconds("sort", native=native, cuprof=run),
        )


def managed(bench: Bench) -> None:
    without, pooled = bench.workload("managed", "cuprof -q --no-pool", "cuprof -q")
    for touches, name in enumerate(["GPU only", "host, GPU", "host, GPU, host"]):
        for size in MIB, 16 * MIB:
            key = f"managed/{touches}/{size}"
            bench.target(
                f"managed {size // MIB} MiB, {name}, over --no-pool",
                pooled[key] / without[key],
                "<=1.1" if touches else "<=0.1",
                microseconds(key, without=without, pooled=pooled),
            )


def launches(bench: Bench) -> None:
    native, ours, nsys, cupti = bench.workload("launches", "native", "cuprof -q", "nsys", "cupti")
    for threads in 1, 8:
        key = f"launch/{threads}"
        added = (ours[key] - native[key]) / max(nsys[key] - native[key], 1e-9)
        bench.target(
            f"added per launch over nsys's, {threads} thread(s)",
            added,
            "<=0.8",
            microseconds(key, native=native, cuprof=ours, nsys=nsys, cupti=cupti),
        )
    bench.target(
        "20 us kernels over native",
        ours["short"] / native["short"],
        "<=1.01",
        microseconds("short", native=native, cuprof=ours, nsys=nsys, cupti=cupti),
    )


def graph(bench: Bench) -> None:
    native, whole, nodes = bench.workload(
        "graph", "native", "cuprof -q --graphs whole", "cuprof -q"
    )
    bench.target(
        "100-node graph, --graphs whole, over native",
        whole["graph"] / native["graph"],
        "<=1.05",
        microseconds("graph", native=native, whole=whole, nodes=nodes),
    )


def start(bench: Bench) -> None:
    empty = [bench.program("tests/bench/empty.cu")]
    native, ours = bench.compare(empty, "native", "cuprof", rounds=3 * bench.rounds)
    (nsys,) = bench.compare(empty, "nsys")
    added = ours["wall"] - native["wall"]
    detail = microseconds("wall", native=native, cuprof=ours, nsys=nsys)
    bench.target("empty program with report, ms added", added / 1e3, "<=150", detail)
    bench.target(
        "empty program, added over nsys's", added / (nsys["wall"] - native["wall"]), "<=0.05", ""
    )
    library = Path(bench.cuprof).resolve().with_name("libcuprof.so")
    if not library.exists():
        library = library.parents[1] / "lib/libcuprof.so"
    (plain,) = bench.compare(["env", "/bin/true"], "native", rounds=200)
    (preloaded,) = bench.compare(
        ["env", f"LD_PRELOAD={library}", "/bin/true"], "native", rounds=200
    )
    bare, wrapped = bench.compare(["/bin/true"], "native", "cuprof", rounds=200)
    bench.target(
        "no CUDA call, ms added by the library",
        (preloaded["wall"] - plain["wall"]) / 1e3,
        "<=1",
        f"{(wrapped['wall'] - bare['wall']) / 1e3:.2f} ms with the wrapper too",
    )


def torch(bench: Bench) -> None:
    step = [sys.executable, str(HERE / "torch_step.py")]
    bench.step_ratio("PyTorch step over bare CUPTI", step, "cuprof -q", "cupti", "<=1.05")


def ddp(bench: Bench) -> None:
    step = [sys.executable, str(HERE / "ddp_step.py")]
    bench.step_ratio("DDP step over native", step, "cuprof -q", "native", "<=1.01")


def before(bench: Bench) -> None:
    if "CUPROF_BEFORE" not in os.environ:
        print("     CUPROF_BEFORE names no other build to compare with")
        return
    step = [sys.executable, str(HERE / "torch_step.py")]
    bench.step_ratio("PyTorch step over the other build", step, "cuprof -q", "before -q", "<=1.005")
    empty = [bench.program("tests/bench/empty.cu")]
    old, new = bench.compare(empty, "before", "cuprof", rounds=max(9, bench.rounds))
    added, detail = (new["wall"] - old["wall"]) / 1e3, microseconds("wall", before=old, cuprof=new)
    bench.target("empty program, ms added over the other build", added, "<=20", detail)


def deep(bench: Bench) -> None:
    uploads = [bench.program("examples/repeated_upload.cu"), "wasteful"]
    for command, key in (
        ([bench.workloads, "launches"], "launch/1"),
        ([sys.executable, str(HERE / "torch_step.py")], "step"),
        (uploads, "wall"),
    ):
        native, ours = bench.compare(command, "native", "cuprof -q --deep", rounds=1)
        print(f"     --deep, {key}: {microseconds(key, native=native, deep=ours)}")


def sampling(bench: Bench) -> None:
    command = [bench.program("examples/stalls.cu"), "1000"]
    native, ours = bench.compare(command, "native", "cuprof -q --level 3", rounds=1)
    bench.target(
        "level 3, whole run, over native",
        ours["wall"] / native["wall"],
        "<=1.5",
        microseconds("wall", native=native, cuprof=ours),
    )


def flood(bench: Bench) -> None:
    count, folder = 20_000_000, bench.scratch / "flood"
    run = bench.once(f"cuprof -q -o {folder}", [bench.workloads, "flood", str(count)])
    begin = time.perf_counter()
    process = bench.report(folder)
    seconds = time.perf_counter() - begin
    recorded = sum(kernel["launches"] for kernel in process["kernels"])
    bench.target(
        "20 million launches from 8 threads, miscounted",
        abs(recorded - count),
        "<=0",
        f"reported in {seconds:.1f} s",
    )
    bench.target(
        "trace bytes per launch",
        sum(path.stat().st_size for path in folder.iterdir()) / count,
        "<=32",
        "",
    )
    bench.target(
        "own memory, MiB",
        run["late/own"] / 1024,
        "<=64",
        f"{run['early/own'] / 1024:.1f} after a tenth; "
        f"whole process {run['early/all'] / 1024:.0f}, then {run['late/all'] / 1024:.0f}",
    )


def estimates(bench: Bench) -> None:
    """Each example's predicted saving, over the gain that its fix brings with no profiler."""

    def seconds(program: str, way: str) -> float:
        runs = (subprocess.check_output([program, way], text=True) for _ in range(bench.rounds))
        return statistics.median(float(output.split()[-2]) for output in runs)

    for source in sorted(HERE.parents[1].glob("examples/*.cu")):
        if "mended" not in source.read_text():
            continue
        rule, folder = source.stem.replace("_", "-"), bench.scratch / source.stem
        program = bench.program(f"examples/{source.name}")
        options = " ".join(EXAMPLE_OPTIONS.get(source.stem, []))
        bench.once(f"cuprof -q -o {folder} {options}", [program, "wasteful"])
        findings = bench.report(folder)["findings"]
        predicted = sum(each["saving_ns"] for each in findings if each["rule"] == rule) / 1e9
        gain = seconds(program, "wasteful") - seconds(program, "mended")
        factor = max(predicted / gain, gain / predicted) if predicted and gain > 0 else float("inf")
        bench.target(
            f"{rule}, estimate off by a factor of",
            factor,
            "<=2",
            f"predicted {predicted * 1e3:.1f} ms, measured {gain * 1e3:.1f} ms",
        )


GROUPS: list[Callable[[Bench], None]] = [
    pool,
    sort,
    managed,
    launches,
    graph,
    start,
    torch,
    ddp,
    before,
    host,
    deep,
    sampling,
    flood,
    estimates,
]


if __name__ == "__main__":
    sys.exit(main(__doc__, *GROUPS))
