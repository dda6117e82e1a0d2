"""GPU work that no launch on the host stands for."""

import pytest
from harness import CUPROF, launches, marked_line, notes, simulation_only, user_frame

ABOUT_IDLE_TIME = {"host-wait", "host-bound"}


def rules(process):
    return {row["rule"] for row in process["findings"]}


@simulation_only
def test_idle_time_is_not_judged_after_a_kernel_that_can_launch_others(shell):
    process = shell.measure("waits_for_each bump", env={"SIM_PARENT": 1})
    assert "Kernel bump can launch work from the GPU" in notes(process)
    assert not rules(process) & ABOUT_IDLE_TIME
    shell.run(CUPROF, "report", "--fail-on", "host-wait", status=2)


@simulation_only
def test_another_kernel_of_the_same_module_is_judged(shell):
    process = shell.measure("waits_for_each inspect", env={"SIM_PARENT": 1})
    assert "can launch work" not in notes(process)
    assert rules(process) & ABOUT_IDLE_TIME


IN_DOUBT = "could not be matched with its launch"


@pytest.mark.parametrize("how", ["queued", "waited"])
def test_work_in_a_conditional_node_has_its_launchs_range_and_line(shell, how):
    process = shell.measure(f"conditional {how}")
    ranges = {row["path"]: row["launches"] for row in process["ranges"]}
    assert ranges == {"first": 2, "second": 4, "third": 6}
    lines = {user_frame(row)["line"] for row in process["launch_sites"]}
    assert lines == {marked_line("indirect_work.c", "conditional")}
    assert launches(shell.process("--range", "second")) == {"bump": 2, "inspect": 2}
    assert IN_DOUBT not in notes(process)


def test_a_window_takes_conditional_work_by_its_launch(shell):
    process = shell.measure("conditional queued", "--range", "second")
    assert launches(process) == {"bump": 2, "inspect": 2}


@simulation_only
def test_work_that_runs_while_the_next_launch_is_held_up_keeps_its_range(shell):
    process = shell.measure("conditional queued", env={"SIM_QUERY_US": 40_000})
    ranges = {row["path"]: row["launches"] for row in process["ranges"]}
    assert ranges == {"first": 2, "second": 4, "third": 6}


def test_beside_the_programs_host_functions_the_match_is_in_doubt(shell):
    process = shell.measure("conditional host_function")
    assert launches(process) == {"bump": 6, "inspect": 6} and IN_DOUBT in notes(process)
