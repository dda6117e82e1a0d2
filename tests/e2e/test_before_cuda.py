"""The sampler's thread may start before the first CUDA call, and nothing must depend on that."""

import pytest
from harness import CUPROF, await_ready, simulation_only
from host_samples import SAMPLED, assert_charged, sources

SOURCE = "before_cuda.c"
LATER = {"later": "sleep"}


def test_a_program_that_never_uses_cuda_leaves_no_file(shell):
    assert shell.run(CUPROF, SAMPLED, "never_uses_cuda").stdout == "2 thread(s)\n"
    assert not list(shell.folder.iterdir())


def test_only_a_scripts_gpu_programs_get_a_thread_and_only_those_that_use_cuda_a_file(shell):
    script = f"ls /proc/$$/task | wc -l; {SAMPLED} never_uses_cuda; {SAMPLED} in_a_worker >&2; true"
    assert shell.run(CUPROF, "-q", "sh", "-c", script).stdout == "1\n2 thread(s)\n"
    assert len(shell.traces()) == 1


@sources("usual", "refused")
def test_a_fork_leaves_one_thread_on_each_side_and_both_are_sampled_later(shell, launcher):
    lines = shell.run(*launcher, CUPROF, "-q", SAMPLED, "forks").stdout.splitlines()
    assert lines[::2] == ["1 thread(s)"] * 2
    parent, child = sorted(
        shell.report()["processes"], key=lambda process: -process["time"]["wall_ns"]
    )
    assert_charged(shell, lines[1], SOURCE, LATER, child)
    assert_charged(shell, lines[3], SOURCE, LATER, parent)


def test_a_program_can_make_a_user_namespace(shell):
    native = shell.run(SAMPLED, "unshares").stdout
    assert shell.run(CUPROF, "-q", SAMPLED, "unshares").stdout == native


def test_a_program_can_enter_a_user_namespace(shell):
    if shell.run(SAMPLED, "unshares").stdout != "unshare: done\n":
        pytest.skip("this system has no user namespaces")
    with shell.start("unshare", "--user", "sh", "-c", "echo ready; read line") as holder:
        await_ready(holder)
        words = SAMPLED, "enters", f"/proc/{holder.pid}/ns/user"
        assert shell.run(CUPROF, "-q", *words).stdout == shell.run(*words).stdout


def test_sampling_resumes_with_cuda_after_a_call_that_needs_one_thread(shell):
    native = shell.run(SAMPLED, "unshares_then_works").stdout
    output = shell.run(CUPROF, "-q", SAMPLED, "unshares_then_works").stdout
    assert output.splitlines()[0] == native.splitlines()[0]
    assert_charged(shell, output, SOURCE, LATER)


# The real driver's own threads would keep the process alive.
@pytest.mark.parametrize("when", ["no-cuda", pytest.param("after-init", marks=simulation_only)])
def test_a_process_ends_with_its_last_thread(shell, when):
    words = SAMPLED, "first_thread_exits", when
    output = shell.run(CUPROF, "-q", *words).stdout
    assert output == shell.run(*words).stdout == "the last thread says goodbye"
    assert when == "no-cuda" or shell.process()["complete"]


@sources("usual", "refused")
def test_descriptors_keep_their_numbers_and_the_sampler_its_own(shell, launcher):
    output = shell.run(*launcher, CUPROF, "-q", SAMPLED, "opens_files").stdout
    assert output.splitlines()[0] == "pipe 3 4, 0 moved, read 0"
    assert_charged(shell, output, SOURCE, LATER)
