"""Programs that fork, replace parts of the C library, close descriptors or use CUPTI themselves."""

import shutil
import sys

import pytest
from harness import (
    BUILD,
    CUPROF,
    KIB,
    LIBRARY,
    ON_GPU,
    PROGRAMS,
    SCENARIOS,
    SOURCES,
    device_totals,
    launches,
    not_sanitized,
    notes,
    pick,
    reports_in,
    simulation_only,
    user_frame,
    warnings_in,
)


def bytes_by_process(shell):
    return sorted(each["memory"]["device"]["bytes"] for each in shell.report()["processes"])


def test_children_forked_before_cuda_get_a_trace_each(shell):
    run = shell.profile("fork_first")
    assert run.stdout == "child 0\nchild 0\n"
    assert reports_in(run.stderr) == 1
    assert bytes_by_process(shell) == [1000, 2000]
    assert shell.report()["job"]["kernels"][0]["launches"] == 4


def test_forks_beside_an_allocating_thread_leave_the_trace_alone(shell):
    assert shell.profile("fork_later").stdout == "7" * 10
    process = shell.process()
    assert pick(process, "complete", "exit_status") == (True, 0)
    assert device_totals(process) == (20_000, 20_000, 20_000 * KIB)


def test_a_launcher_script_gets_one_report(shell):
    run = shell.run(CUPROF, "sh", "-c", '"$0" rank; cd /; "$0" stale_bytes; true', SCENARIOS)
    assert reports_in(run.stderr) == 1
    assert bytes_by_process(shell) == [1 << 20, 2 << 20]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(shell, method):
    run = shell.run(CUPROF, sys.executable, SOURCES / "caller.py", method)
    assert run.stdout == "0\n0\n"
    assert reports_in(run.stderr) == 1
    assert bytes_by_process(shell) == [1000, 2000]


def test_dlsym_keeps_its_caller_and_its_errors(shell):
    assert shell.profile("next_symbol").stdout == "next 1\nerror 1\n"


@not_sanitized("AddressSanitizer wraps dlopen, which loses the caller's RUNPATH")
def test_dlopen_keeps_the_runpath(shell):
    assert shell.profile("run_path").stdout == "found 1\n"


@pytest.mark.skipif(not (PROGRAMS / "exceptions").exists(), reason="needs a C++ compiler")
def test_exceptions_destructors_and_the_header_in_cpp(shell):
    native = shell.run(PROGRAMS / "exceptions").stdout
    assert native.count("caught diverged") == 3
    assert shell.run(CUPROF, PROGRAMS / "exceptions").stdout == native
    sites = shell.process()["sites"]
    assert {site["name"]: pick(site, "allocations", "frees") for site in sites} == {
        "scratch": (3, 3),
        "lasting": (1, 1),
    }
    assert all("solver::Field::Field" in user_frame(site)["function"] for site in sites)


@not_sanitized("AddressSanitizer needs malloc for itself")
def test_a_program_with_its_own_malloc(shell):
    shell.run(CUPROF, "--level", "3", "--deep", PROGRAMS / "own-malloc", "known")
    assert launches(shell.process()) == {"bump": 6, "inspect": 3}


@pytest.mark.parametrize(("order", "seen"), [("{other}:{ours}", 5), ("{ours}:{other}", 1)])
def test_another_interposer_works_on_either_side(shell, order, seen):
    preload = order.format(other=PROGRAMS / "libinterposer.so", ours=LIBRARY)
    assert shell.native("reuse", env={"LD_PRELOAD": preload}).stdout == f"interposer saw {seen}\n"
    assert device_totals(shell.process())[:2] == (5, 5)


@not_sanitized("AddressSanitizer needs larger stacks")
def test_threads_with_small_stacks(shell):
    # The real driver needs more than cuprof does to start and to compile PTX.
    process = shell.measure(f"small_stacks {1024 if ON_GPU else 64}")
    assert device_totals(process) == (5, 5, 5 * KIB)
    assert launches(process) == {"inspect": 5}


def test_the_trace_stays_where_the_program_started(shell):
    run = shell.native("change_folder", env={"LD_PRELOAD": LIBRARY, "CUPROF_OUTPUT": "out"})
    assert reports_in(run.stderr) == 1
    assert [trace.parent for trace in shell.traces()] == [shell.folder / "out"]
    assert launches(shell.process("out")) == {"inspect": 2}


def test_closed_descriptors_never_lead_into_the_programs_files(shell):
    run = shell.profile("close_all spare-driver" if ON_GPU else "close_all")
    process = shell.process()
    assert run.stdout == "intact 64\n"
    assert [path.read_bytes() for path in shell.folder.glob("own-*")] == [b"mine"] * 64
    assert process["complete"]
    assert device_totals(process) == (1002, 1002, 1002 * KIB)
    assert "libunwind is not in use" not in notes(process)


def test_errno_handlers_and_signals_stay_the_programs(shell):
    scenario = "process_state" if ON_GPU else "process_state signal"
    native = shell.native(scenario).stdout
    assert shell.profile(scenario).stdout.splitlines()[1:] == native.splitlines()[1:]
    assert shell.profile(scenario).stdout.startswith("errno kept 1\n")


def test_cuprof_steps_aside_when_the_program_starts_cupti(shell):
    assert shell.profile("own_cupti later").stdout == "kernels seen 5\n"
    process = shell.process()
    assert launches(process) == {"bump": 3, "inspect": 5}
    assert device_totals(process) == (2, 2, 2 * KIB)
    assert process["gpu_missing_from_ns"] is None
    assert "on, GPU work was recorded as with --light" in notes(process)
    assert "unified" in process["incomplete"]


@pytest.fixture
def second_cupti(shell):
    (shell.folder / "second").mkdir()
    shutil.copy(BUILD / "tests/sim/libcupti.so", shell.folder / "second")


@simulation_only
@pytest.mark.parametrize("how", ["", "graph"])
def test_a_second_copy_of_cupti_is_served_by_the_first(shell, second_cupti, how):
    run = shell.profile(f"second_cupti {how}")
    assert (run.stdout, warnings_in(run.stderr)) == ("kernels seen 5\n", [])
    assert launches(shell.process()) == {"bump": 2 if how else 1, "inspect": 5}


def test_a_program_that_has_cupti_first_keeps_it(shell):
    assert shell.profile("own_cupti first").stdout == "kernels seen 5\n"
    process = shell.process()
    assert launches(process) == {"inspect": 5}
    assert device_totals(process) == (1, 1, KIB)
    assert "the program has been using CUPTI from the start" in notes(process)


def test_another_tool_around_the_program_keeps_cupti(shell):
    process = shell.measure("rank", env={"CUDA_INJECTION64_PATH": "libm.so.6"})
    assert launches(process) == {"inspect": 2}
    assert "another tool" in notes(process)


def test_a_planted_link_is_not_followed(shell):
    (shell.folder / "out").mkdir()
    (shell.folder / "victim").write_text("mine")
    script = 'ln -s ../victim "out/scenarios-$(uname -n | cut -c-47)-$$.cuprof"; exec "$0" rank'
    run = shell.run(CUPROF, "-o", "out", "sh", "-c", script, SCENARIOS)
    (link,) = (path for path in shell.traces() if path.is_symlink())
    (trace,) = (path for path in shell.traces() if not path.is_symlink())
    assert (shell.folder / "victim").read_text() == "mine"
    assert trace.stem == f"{link.stem}-2"
    assert reports_in(run.stderr) == 1


def test_the_trace_holds_no_environment_or_buffer_contents(shell):
    shell.profile("wasteful read", "--deep", env={"TOKEN": "never-to-be-stored"})
    contents = shell.traces()[0].read_bytes()
    assert b"never-to-be-stored" not in contents
    assert b"\7" * 16 not in contents


@pytest.fixture
def copied_program(shell):
    return shutil.copy(SCENARIOS, shell.folder / "solver")


def frames_of_program(process):
    frames = [frame for site in process["sites"] for frame in site["stack"]]
    return [frame for frame in frames if frame["module"].endswith("solver")]


@pytest.mark.skipif(not shutil.which("strip"), reason="needs binutils")
def test_a_stripped_binary_gives_module_and_offset(shell, copied_program):
    shell.run("strip", copied_program)
    run = shell.run(CUPROF, copied_program, "reuse")
    frames = frames_of_program(shell.process())
    assert frames and all(frame["offset"] and frame["line"] is None for frame in frames)
    assert "solver+0x" in run.stderr


@pytest.mark.parametrize("change", ["rebuilt", "missing"])
def test_a_changed_binary_gives_a_warning_and_no_lines(shell, copied_program, change):
    shell.run(CUPROF, copied_program, "reuse")
    assert any(frame["line"] for frame in frames_of_program(shell.process()))
    copied_program.unlink()
    if change == "rebuilt":
        shutil.copy(PROGRAMS / "routes", copied_program)
    process = shell.process()
    frames = frames_of_program(process)
    assert frames and all(frame["line"] is None for frame in frames)
    assert any(note.startswith("Warning") and "solver" in note for note in process["notes"])
