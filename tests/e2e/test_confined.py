"""The sampler kills no program, whatever its seccomp filter, its stacks or its kernel."""

import pytest
from harness import CUPROF, not_sanitized, notes, simulation_only
from host_samples import FILTERED, SAMPLED, time_at

pytestmark = simulation_only
# Its runtime makes many such calls itself, and needs more stack.
plain_runtime = not_sanitized("the sanitizer's runtime would not survive either")

REPLACEABLE = "process_vm_readv,close_range,sched_getaffinity,tgkill,fallocate"
TIMERS = "timer_create,timer_settime,timer_delete"
EVERYTHING = f"{REPLACEABLE},{TIMERS},unshare,sigaltstack,sendfile"
NO_PERF = [FILTERED, "refuse"]

OTHER_KERNEL = """
#include <string.h>
#include <sys/utsname.h>
int uname(struct utsname *names)
{
    *names = (struct utsname){.nodename = "host", .release = RELEASE};
    return 0;
}
"""


def spin_is_sampled(process):
    return time_at(process, "confined.c", "spin", "host code") > 0


def profile(shell, *words, before=(), between=()):
    shell.run(*before, CUPROF, "-q", *between, SAMPLED, *words)
    process = shell.process()
    assert process["complete"] and process["kernels"] and process["host"]
    return process


@plain_runtime
@pytest.mark.parametrize("place", ["before", "between"])
@pytest.mark.parametrize(
    "how", ["kill:process_vm_readv,close_range,fallocate", "refuse:process_vm_readv"]
)
def test_calls_that_have_a_substitute_cost_nothing(shell, how, place):
    process = profile(shell, "copies_and_works", **{place: [FILTERED, how]})
    assert spin_is_sampled(process) and "Host time" not in notes(process)


@plain_runtime
@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ("trap:timer_create", "neither perf events nor quiet timers"),
        (f"kill:{EVERYTHING}", "descriptors of its own"),
        ("kill:writev", "a seccomp filter forbids"),
    ],
)
def test_an_inherited_filter_is_survived_and_the_loss_named(shell, how, reason):
    assert reason in notes(profile(shell, "copies_and_works", before=[FILTERED, how]))
    assert not list(shell.folder.glob("core*"))


@plain_runtime
@pytest.mark.parametrize("way", ["prctl", "all_threads", "unseen"])
@pytest.mark.parametrize("when", ["first", "later"])
def test_a_filter_that_the_program_installs_is_survived(shell, when, way):
    calls = f"{EVERYTHING},uname" + ("" if way == "unseen" else ",flock,fstatfs")
    profile(shell, f"confines_itself_{when}", f"{way} kill:{calls}", before=NO_PERF)


@plain_runtime
@pytest.mark.parametrize("calls", ["rt_sigreturn", "writev,ioctl"])
def test_sampling_that_is_under_way_ends_before_a_filter_that_forbids_it(shell, calls):
    process = profile(shell, "confines_itself_later", f"all_threads kill:{calls}", before=NO_PERF)
    assert "Host time is partly" in notes(process)


def test_a_mild_filter_that_the_program_installs_costs_nothing(shell):
    process = profile(shell, "confines_itself_first", "all_threads refuse:process_vm_readv")
    assert spin_is_sampled(process) and "Host time" not in notes(process)


def test_a_small_signal_stack_gets_no_signal(shell):
    process = profile(shell, "small_signal_stack_first", before=NO_PERF)
    assert "no signal stack large enough" in notes(process)


@pytest.mark.parametrize("then", ["removed", "enlarged"])
def test_sampling_resumes_once_a_small_signal_stack_is_gone(shell, then):
    assert spin_is_sampled(profile(shell, "small_signal_stack_for_a_while", then, before=NO_PERF))


@plain_runtime
def test_a_full_stack_is_survived_and_still_sampled(shell):
    assert spin_is_sampled(profile(shell, "full_stacks", before=NO_PERF))


def test_the_program_sees_only_its_own_signal_stack(shell):
    words = SAMPLED, "asks_about_its_signal_stack"
    assert shell.run(CUPROF, "-q", *words).stdout == shell.run(*words).stdout


@pytest.mark.parametrize("release", ["6.16.0", "6.17.6-300.fc43.x86_64"])
def test_kernels_that_a_perf_event_can_deadlock_get_a_timer(shell, release):
    words = "cc", "-shared", "-fPIC", f'-DRELEASE="{release}"', "-xc", "-", "-o", "uname.so"
    shell.run(*words, stdin=OTHER_KERNEL)
    variables = {"LD_PRELOAD": shell.folder / "uname.so"}
    assert "source timer" in shell.run(CUPROF, "-q", SAMPLED, "own_profiler", env=variables).stderr


@plain_runtime
def test_doctor_says_when_host_threads_cannot_be_sampled(shell):
    run = shell.run(FILTERED, "kill:timer_create", CUPROF, "doctor", status=1)
    assert [line[:18] for line in run.stdout.splitlines() if "FAIL" in line] == [
        "FAIL  host threads"
    ]
    shell.run(FILTERED, "kill:process_vm_readv,close_range", CUPROF, "doctor")
