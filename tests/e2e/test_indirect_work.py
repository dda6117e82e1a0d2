"""GPU work that no launch on the host stands for."""

from harness import CUPROF, notes, simulation_only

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
