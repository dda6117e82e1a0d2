"""Runs on which `diff` must not pass, as the real library and wrapper record them."""

import pytest
from harness import CUPROF, PROGRAMS, SCENARIOS, simulation_only

pytestmark = simulation_only

FALLS_BACK = {"SIM_REFUSE": "subscribe"}


def record_graph(shell, folder, kernels, *flags, env=None):
    words = "-q", "-o", folder, *flags, PROGRAMS / "trace-hazards", "graph_of", kernels
    shell.run(CUPROF, *words, env=env)


def diff(shell, *words, status):
    return shell.run(CUPROF, "diff", *words, "before", "after", status=status)


@pytest.mark.parametrize("earlier", [{}, FALLS_BACK], ids=["one", "both"])
def test_a_fall_back_does_not_hide_a_larger_graph(shell, earlier):
    record_graph(shell, "before", 10, env=earlier)
    record_graph(shell, "after", 100, env=FALLS_BACK)
    for limit in [], ["--fail-if=launches>+10%"]:
        done = diff(shell, *limit, status=2)
        assert "fall back to --light" in done.stderr
        assert not any("launches" in row and "%" in row for row in done.stdout.splitlines())
    diff(shell, "--fail-if=peak_bytes>+0", status=0)


@pytest.mark.parametrize("flags", [["--light"], ["--graphs", "whole"]])
def test_whole_graphs_are_compared_only_with_whole_graphs(shell, flags):
    record_graph(shell, "before", 10)
    record_graph(shell, "after", 10, *flags)
    for metric in "launches", "kernel_ns":
        assert "each graph as one" in diff(shell, f"--fail-if={metric}>+10%", status=2).stderr
    shell.run(CUPROF, "diff", "--fail-if=launches>+0", "after", "after")


def test_a_silent_cupti_passes_nothing_though_only_graphs_are_launched(shell):
    record_graph(shell, "before", 10)
    record_graph(shell, "after", 100, env={"SIM_SILENT": 1})
    assert "left no record" in diff(shell, "--fail-if=launches>+10%", status=2).stderr
    shell.run(CUPROF, "report", "--fail-on=launch-bound", "after", status=2)


def test_a_script_that_fails_after_its_programs_is_a_failed_run(shell):
    for folder, status in ("before", 0), ("after", 3):
        script = f'"$0" counted_launches 100; exit {status}'
        shell.run(CUPROF, "-q", "-o", folder, "sh", "-c", script, SCENARIOS, status=status)
    assert "its command failed (exit 3)" in diff(shell, status=2).stderr


def test_a_trace_that_was_deleted_is_missed(shell):
    script = '"$0" counted_launches 100; "$0" counted_launches 100; :'
    shell.run(CUPROF, "-q", "-o", "out", "sh", "-c", script, SCENARIOS)
    gate = CUPROF, "report", "--fail-on=leak"
    shell.run(*gate, "out")
    kept, deleted = shell.traces()
    deleted.unlink()
    for source, status in ("out", 2), (kept, 0):
        shell.run(CUPROF, "pack", "-o", f"{status}.cuprofz", source)
        for path in source, f"{status}.cuprofz":
            assert ("1 of them is gone" in shell.run(*gate, path, status=status).stderr) == bool(
                status
            )
