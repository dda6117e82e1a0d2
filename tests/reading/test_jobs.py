"""Several ranks, and several GPUs."""

import scenarios
from synthetic import GIB, MIB, MS, Trace
from tracefile import Ending


def rank(index: int, ranks=5, kernel_ms=100, size=64 * MIB, gpu=None, **header) -> Trace:
    gpu = index if gpu is None else gpu
    t = Trace(gpus=(gpu,), rank=index, ranks=ranks, pid=100 + index, **header)
    block = t.alloc(size, t.at(42), device=gpu)
    t.kernel(ns=kernel_ms * MS, device=gpu)
    t.free(block)
    return t


def test_ranks_merge_with_their_spread_and_the_worst(cuprof):
    times, sizes = [103, 101, 105, 102, 104], [61, 65, 62, 63, 64]
    ranks = [rank(i, kernel_ms=times[i], size=sizes[i] * MIB) for i in range(5)]
    report = cuprof.json(ranks[::-1])
    (kernel,), (site,) = report["job"]["kernels"], report["job"]["sites"]
    spread = ("min", "median", "max")
    assert [kernel[f"{key}_ns"] for key in spread] == [101 * MS, 103 * MS, 105 * MS]
    assert (kernel["launches"], kernel["total_ns"], kernel["worst_rank"]) == (5, 515 * MS, 2)
    assert [site[f"{key}_peak_bytes"] for key in spread] == [61 * MIB, 63 * MIB, 65 * MIB]
    assert (site["allocations"], site["worst_rank"]) == (5, 1)
    assert report["job"]["remarks"] == []
    assert [process["rank"] for process in report["processes"]] == [0, 1, 2, 3, 4]


def test_a_rank_that_lacks_a_kernel_counts_as_zero(cuprof):
    ranks = [rank(i, 3) for i in range(3)]
    ranks[1].kernel("output", MS, device=1)
    kernel = cuprof.json(ranks)["job"]["kernels"][1]
    assert [kernel[key] for key in ("min_ns", "median_ns", "max_ns", "processes")] == [0, 0, MS, 1]


def test_outliers_are_named(cuprof):
    folder = cuprof.save([rank(0), rank(1, size=GIB), rank(2), rank(3, kernel_ms=400), rank(4)])
    assert {row["rank"] for row in cuprof.json(folder)["job"]["ranks"] if row["outlier"]} == {1, 3}
    text = cuprof.text(folder)
    assert "rank 3 has 0.40 s of kernels (median 0.10 s)" in text
    assert "rank 1 has a peak of 1.0 GiB (median 64 MiB)" in text


def test_an_excess_that_is_nothing_beside_the_run_makes_no_outlier(cuprof):
    ranks = [rank(i, 3, kernel_ms=ms) for i, ms in enumerate((10, 10, 20))]
    for each in ranks:
        each.now += 5000 * MS
    assert "Outlier" not in cuprof.text(ranks)


def test_of_two_ranks_the_heavy_one_is_the_outlier(cuprof):
    assert "Outlier: rank 1" in cuprof.text([rank(0, 2), rank(1, 2, kernel_ms=400)])


def test_turns_on_a_shared_gpu_make_no_outlier(cuprof):
    ranks = [rank(i, 4, kernel_ms=ms, gpu=0) for i, ms in enumerate((160, 150, 2100, 300))]
    assert [row["rank"] for row in cuprof.json(ranks)["job"]["ranks"] if row["outlier"]] == [2]


def test_only_ranks_on_one_gpu_of_one_host_share_it(cuprof):
    ranks = [rank(0, 4), rank(1, 4), rank(2, 4, gpu=0), rank(3, 4, gpu=0, host=b"node1")]
    job = cuprof.json(ranks)["job"]
    shared = [remark for remark in job["remarks"] if remark.startswith("Shared")]
    assert shared == [
        "Shared GPU: GPU 0 on node0 is used by rank 0, rank 2."
        " A kernel's time includes the others' turns."
    ]
    assert sorted((row["rank"], row["host"], row["gpus"]) for row in job["ranks"]) == [
        *((0, "node0", "0"), (1, "node0", "1"), (2, "node0", "0"), (3, "node1", "0"))
    ]


def test_missing_and_dead_ranks_are_named(cuprof):
    killed = rank(2, finished=0, ending=Ending.SIGNAL, ending_code=11)
    folder = cuprof.save([rank(0), killed, rank(3, ending_code=1)])
    assert cuprof.json(folder)["job"]["missing_ranks"] == [1, 4]
    text = cuprof.text(folder)
    assert "rank 2 (killed by SIGSEGV), rank 3 (exit 1)" in text and "Missing: ranks 1, 4" in text


def test_one_rank_can_be_asked_for_without_the_rest_going_missing(cuprof):
    report = cuprof.json([rank(i) for i in range(5)], "--rank=3")
    assert [process["pid"] for process in report["processes"]] == [103]
    assert report["job"] is None


def test_a_large_job_gets_one_short_report(cuprof):
    ranks = [scenarios.leak(rank=i, ranks=64, pid=i + 1) for i in range(64)]
    lines = cuprof.run("report", ranks).stdout.splitlines()
    assert len(lines) < 60 and max(map(len, lines)) <= 100
    assert sum("Never freed: 12 MiB" in line for line in lines) == 1


def test_each_gpu_of_a_process_has_its_own_figures(cuprof):
    t = scenarios.everything()
    t.kernel(ns=5 * MS, device=1)
    t.alloc(3 * MIB, t.at(1), device=1)
    process = cuprof.process(t)
    keys = ("launches", "peer_sent_bytes", "peer_received_bytes", "peak_bytes")
    first, second = ([device[key] for key in keys] for device in process["devices"])
    assert first == [12, 4 * MIB, 0, 12 * MIB + 3]
    assert second == [1, 0, 4 * MIB, 3 * MIB]
    assert process["devices"][1]["busy_ns"] == 5_020_000
    assert process["copies"]["peer"]["bytes"] == 4 * MIB
