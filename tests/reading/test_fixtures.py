"""Traces written by earlier releases still give the figures that they gave then."""

import json
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
MIB = 1 << 20


def process_of(cuprof, name):
    report = cuprof.run("report", "--format", "json", FIXTURES / name)
    (process,) = json.loads(report.stdout)["processes"]
    return process


@pytest.mark.parametrize("name", ["format-1.cuprof", "format-1.cuprofz"])
def test_format_1_opens_whole(cuprof, name):
    process = process_of(cuprof, name)
    assert (process["complete"], process["simulated"], process["records"]) == (True, True, 6678)
    device = process["memory"]["device"]
    assert (device["allocations"], device["frees"], device["bytes"]) == (1001, 1000, 1004 * MIB)
    assert (device["peak_bytes"], device["leaked_bytes"]) == (5 * MIB, 4 * MIB)
    kernels = [(each["name"], each["launches"], each["total_ns"]) for each in process["kernels"]]
    assert kernels == [("bump", 20, 114894563), ("inspect", 1000, 51125019)]
    assert (process["uvm"]["htod_bytes"], process["uvm"]["cpu_faults"]) == (160 * MIB, 672)
    assert (process["pool"]["hits"], process["sampling"]["samples"]) == (999, 1200)


def test_a_format_1_pack_keeps_its_source_lines(cuprof):
    sites = [site["site"] for site in process_of(cuprof, "format-1.cuprofz")["sites"]]
    assert sites == ["solve, tour.c:52", "relax, tour.c:65", "build_table, tour.c:86"]


def test_format_1_from_a_real_gpu_opens_whole(cuprof):
    process = process_of(cuprof, "format-1-h100.cuprof")
    assert (process["complete"], process["simulated"], process["records"]) == (True, False, 7517)
    device = process["memory"]["device"]
    assert (device["allocations"], device["frees"], device["bytes"]) == (42, 41, 182_407_128)
    assert [each["launches"] for each in process["kernels"]] == [40, 160, 40, 40]
    assert (process["uvm"]["htod_bytes"], process["uvm"]["dtoh_bytes"]) == (160 * MIB, 156 * MIB)


def test_format_2_from_pytorch_on_a_real_gpu_opens_whole(cuprof):
    process = process_of(cuprof, "format-2-pytorch.cuprofz")
    assert (process["complete"], process["simulated"], process["records"]) == (True, False, 10650)
    assert sum(row["launches"] for row in process["operators"]) == 2286
    assert sum(row["held_at_peak_bytes"] for row in process["tensors"]) == 221_686_272


def test_format_3_opens_whole(cuprof):
    process = process_of(cuprof, "format-3.cuprof")
    assert (process["complete"], process["simulated"], process["records"]) == (True, True, 525)
    device = process["memory"]["device"]
    assert (device["allocations"], device["frees"], device["leaked_bytes"]) == (51, 50, 3 * MIB)
    assert [(each["launches"], each["total_ns"]) for each in process["kernels"]] == [(200, 212097)]
    assert (process["copies"]["dtoh"]["count"], process["ranges"][0]["count"]) == (50, 50)


@pytest.mark.parametrize("name", ["format-2-kept-rest.cuprofz", "format-3-kept.cuprofz"])
def test_rare_totals_come_out_of_a_digest(cuprof, name):
    process = cuprof.json(FIXTURES / name)["processes"][0]
    assert (process["complete"], process["records"]) == (True, 1197)
    device = process["memory"]["device"]
    assert (device["allocations"], device["ended_with_context_bytes"]) == (5, MIB)
    assert (process["uvm"]["htod_bytes"], process["uvm"]["dtod_bytes"]) == (2 * MIB, 2048)
    assert [each["total_ns"] for each in process["kernels"]] == [4_100_000, *[100_000] * 3]


def test_digests_of_format_3_open_whole(cuprof):
    _, tensors, layers = cuprof.json(FIXTURES / "format-3-kept.cuprofz")["processes"]
    assert {finding["rule"] for finding in tensors["findings"]} >= {"out-of-memory", "growth"}
    assert tensors["tensors"][0]["held_at_failure_bytes"] == 21 * MIB
    assert [each["launches"] for each in layers["kernels"]] == [360, 360, 180, 30]
    assert layers["steps"]["median_ns"] > 0


def test_so_do_those_of_every_program(cuprof):
    processes = cuprof.json("--run", "all", FIXTURES / "format-3-kept-all.cuprofz")["processes"]
    kernels = [row for process in processes for row in process["kernels"]]
    assert [process["complete"] for process in processes] == [True] * 36
    assert sum(process["records"] for process in processes) == 25826
    assert sum(row["launches"] for row in kernels) == 8801
    assert sum(row["total_ns"] for row in kernels) == 6_742_325_796
    assert sum(process["memory"]["device"]["allocations"] for process in processes) == 886
    calls = [row for process in processes for row in process["communication"] or []]
    assert sorted((row["operation"], row["count"]) for row in calls) == [
        ("AllReduce", 40),
        ("MPI_Allreduce", 40),
    ]
