"""Contexts that end by the rarer calls, or die of the rarer errors."""

import pytest
from harness import MIB, notes, simulation_only


@pytest.mark.parametrize(("scenario", "hits"), [("detach", 1), ("green_context", 0)])
def test_the_pool_drops_the_blocks_of_a_context_that_has_ended(shell, scenario, hits):
    assert shell.profile(scenario).stdout == "read 7\n"
    process = shell.process()
    assert sum(line.split()[1:] == ["context", "ended"] for line in shell.events()) == 1
    assert process["pool"]["hits"] == hits
    # The block that was still held has gone with its context.
    assert process["memory"]["device"]["peak_bytes"] == 3 * MIB


@simulation_only
@pytest.mark.parametrize("error", [226, 700, 721, 810, 911])
def test_after_a_fatal_error_the_pool_hides_nothing(shell, error):
    variables = {"SIM_FAULT_WITH": error}
    assert shell.native("fatal_error", env=variables).stdout == f"{error} {error}\n"
    assert shell.profile("fatal_error", env=variables).stdout == f"{error} {error}\n"
    assert "The GPU faulted" in notes(shell.process())
