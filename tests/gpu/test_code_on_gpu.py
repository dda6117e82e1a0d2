"""debug-build and spills, on real builds."""

import pytest


def findings_of(run, rule):
    return [row for row in run.process["findings"] if row["rule"] == rule]


@pytest.mark.parametrize("options", [[], ["--light"], ["--level", "3"]])
def test_a_debug_build_is_found_and_an_optimized_one_is_not(nvcc, profile, options):
    debug, optimized = (
        profile(*options, nvcc("examples/debug_build.cu", *flags)) for flags in (["-G"], [])
    )
    assert debug.stdout == optimized.stdout
    assert [len(findings_of(run, "debug-build")) for run in (debug, optimized)] == [1, 0]


def test_only_kernels_that_lose_time_in_local_memory_are_named(nvcc, profile):
    run = profile("--level", "3", nvcc("tests/gpu/programs/local_memory.cu"), "300")
    named = sorted(row["title"].split()[0] for row in findings_of(run, "spills"))
    assert named == ["casteljau<0>", "filter<0>", "springs<0>", "tally<0>"]
