"""Threads that never finish a CUDA call, or finish it in another process."""

import pytest
from harness import (
    KIB,
    LIBRARY,
    device_totals,
    launches,
    not_sanitized,
    notes,
    pick,
    reports_in,
    simulation_only,
)

INTERRUPTS_SANITIZER = "the handler may interrupt AddressSanitizer's allocator, which exit needs"
LEFT = "left a CUDA call by a jump or by being cancelled"


def allocations_of_size(process, size):
    return sum(
        site["allocations"]
        for site in process["sites"]
        if site["bytes"] == size * site["allocations"]
    )


# The real driver's and CUPTI's own exit handlers are not safe in a signal handler.
@simulation_only
@not_sanitized(INTERRUPTS_SANITIZER)
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("wrapped", [True, False], ids=["wrapper", "preload"])
def test_exit_from_a_handler_ends_with_a_whole_trace(shell, wrapped, seed):
    if wrapped:
        run = shell.profile(f"exit_in_handler {seed}", *["--deep"][: seed % 3 == 0], status=7)
    else:
        run = shell.native(f"exit_in_handler {seed}", status=7, env={"LD_PRELOAD": LIBRARY})
    process = shell.process()
    assert reports_in(run.stderr) == 1
    assert pick(process, "running", "exit_status") == (False, 7)
    assert "damaged" not in notes(process) and "Partial" not in run.stderr
    assert device_totals(process)[0] >= 1


@pytest.mark.parametrize("attempt", range(4))
def test_recording_goes_on_after_a_jump_out_of_a_hook(shell, attempt):
    # During a fill the driver calls back into cuprof, and a jump from there would keep its lock.
    process = shell.measure("jump_from_handler", "--pool-fill", "none")
    assert LEFT in notes(process) and "pool was switched off" in notes(process)
    assert "damaged" not in notes(process)
    assert allocations_of_size(process, 3000) == 20
    assert launches(process) == {"inspect": 3}


@simulation_only
@not_sanitized(INTERRUPTS_SANITIZER)
def test_a_child_forked_inside_a_hook_leaves_the_trace_alone(shell):
    rounds = int(shell.profile("fork_from_handler").stdout)
    process = shell.process()
    assert pick(process, "complete", "lost_records") == (True, 0)
    assert device_totals(process) == (rounds, rounds, rounds * 4 * KIB)


@simulation_only
def test_cuprof_adds_no_cancellation_point(shell):
    assert shell.native("cancel_pending").stdout == "not cancelled in a call\n"
    assert shell.profile("cancel_pending").stdout == "not cancelled in a call\n"
    assert device_totals(shell.process())[:2] == (2000, 2000)


@simulation_only
@not_sanitized("AddressSanitizer misreads the stack that a cancellation has unwound")
def test_a_thread_cancelled_in_a_free_holds_nobody_up(shell):
    process = shell.measure("cancel_in_free")
    assert LEFT in notes(process)
    assert allocations_of_size(process, 3000) == 20
    assert launches(process)["inspect"] == 3


def test_a_library_may_allocate_under_the_lock_that_it_takes_at_fork(shell):
    process = shell.measure("fork_with_lock")
    assert process["complete"]
    assert device_totals(process) == (50, 50, 50 * KIB)


def test_threads_that_start_cuda_together_are_all_recorded(shell):
    assert device_totals(shell.measure("racing_starts")) == (8, 8, 8 * KIB)
