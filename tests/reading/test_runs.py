"""Which traces make up the run that a command reads."""

import shutil
import subprocess

import pytest
import scenarios
from synthetic import S, Trace

DATE = b"20260101-120000-"


def pids(cuprof, *arguments) -> list[int]:
    return sorted(process["pid"] for process in cuprof.json(*arguments)["processes"])


def two_runs(cuprof):
    started = [(1, b"old", 10), (2, b"new", 20), (3, b"new", 30)]
    return cuprof.save([Trace(pid=pid, run=run, started_unix_ns=s * S) for pid, run, s in started])


def test_a_folder_gives_its_newest_run_and_says_so(cuprof):
    folder = two_runs(cuprof)
    assert pids(cuprof, folder) == pids(cuprof) == [2, 3]
    assert "holds 2 runs, and only the newest, new, is read" in cuprof.run("report", folder).stderr
    cuprof.run("pack", "-o", "pack", folder)
    assert pids(cuprof, "pack") == [2, 3]


def test_other_runs_are_read_when_they_are_named(cuprof):
    folder = two_runs(cuprof)
    assert pids(cuprof, folder, "--run=old") == [1]
    assert pids(cuprof, folder, "--run=all") == pids(cuprof, *folder.iterdir()) == [1, 2, 3]
    cuprof.run("pack", "-o", "pack", "--run=all", folder)
    assert (pids(cuprof, "pack"), pids(cuprof, "pack", "--run=old")) == ([1, 2, 3], [1])
    assert "no trace of run odd" in cuprof.run("report", "--run=odd", folder, status=2).stderr


def test_a_gate_does_not_guess_which_run_is_meant(cuprof):
    folder = two_runs(cuprof)
    assert "several runs" in cuprof.run("report", "--fail-on=leak", folder, status=2).stderr
    cuprof.run("report", "--fail-on=leak", "--run=new", folder)


def test_preloaded_processes_that_overlap_are_one_run(cuprof):
    traces = []
    for pid, start, end in [(1, 0, 5), (2, 10, 30), (3, 12, 14), (4, 20, 22)]:
        traces.append(Trace(pid=pid, run=DATE + b"%d" % pid, started_unix_ns=(1 + start) * S))
        traces[-1].now = (end - start) * S
    assert pids(cuprof, traces) == [2, 3, 4]


def test_a_process_counts_once_however_it_is_named(cuprof):
    folder = cuprof.save([scenarios.leak()])
    trace = folder / "0.cuprof"
    copy = shutil.copy(trace, cuprof.folder / "copy")
    cuprof.run("pack", "-o", "pack", folder)
    early = trace.read_bytes()[:-1]
    assert cuprof.process(folder, trace, trace, copy, "pack")["sites"][0]["allocations"] == 3
    assert cuprof.process(early, trace)["complete"]


@pytest.mark.parametrize("name, content", [("._0.cuprof", b"\0\5\26\7"), ("1.cuprof", b"")])
def test_litter_beside_good_traces_is_no_failure(cuprof, name, content):
    folder = cuprof.save([scenarios.leak(frees=True)])
    (folder / name).write_bytes(content)
    assert ("empty trace" in cuprof.run("report", folder).stderr) == (not content)
    cuprof.run("pack", "-o", "pack", folder)
    assert pids(cuprof, "pack") == [4121]
    # The empty file was a process, whose leaks nobody knows.
    for run in folder, "pack":
        cuprof.run("report", "--fail-on=leak", run, status=0 if content else 2)


@pytest.mark.parametrize("name", ["my run", "it's $HOME", "-dash", "tab\there", "größe"])
def test_the_hint_after_a_run_can_be_pasted(cuprof, name):
    folder = cuprof.save([scenarios.leak()]).rename(cuprof.folder / name)
    hint = cuprof.run("epilogue", folder, "run").stderr.splitlines()[-1]
    script = hint.replace("More: cuprof", '"$0"')
    words = ["bash", "-c", script, cuprof.build / "cuprof-report"]
    assert b"Never freed" in subprocess.check_output(words, cwd=cuprof.folder)
    assert hint.isprintable()
