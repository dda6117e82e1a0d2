"""Programs and folders that make recording hard. cuprof records, or says truly what happened."""

import os
import shutil
import signal

import pytest
from compiling import compile_c
from harness import (
    CUPROF,
    LIBRARY,
    MIB,
    RUNTIME_FIRST,
    SCENARIOS,
    await_ready,
    device_totals,
    eventually,
    finish,
    launches,
    pick,
    reports_in,
    simulation_only,
    warnings_in,
)

NO_SHARED_MAPPING = """
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fd >= 0 && (flags & MAP_SHARED)) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}
"""


def on_a_terminal(shell, *words):
    """What the command writes to a terminal on its standard error."""
    screen, terminal = os.openpty()
    shell.run(*words, preexec_fn=lambda: os.dup2(terminal, 2))
    os.write(terminal, b"the end")
    text = b""
    while not text.endswith(b"the end"):
        text += os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    return text.decode()


@pytest.fixture
def unmappable(shell):
    """The variables under which every file system refuses a shared mapping."""
    refuser = compile_c(shell, "refuser", NO_SHARED_MAPPING, "-shared", "-fPIC")
    return {"LD_PRELOAD": ":".join([*RUNTIME_FIRST, str(refuser)])}


@simulation_only
def test_a_folder_that_refuses_a_shared_mapping_gets_the_same_trace(shell, unmappable):
    usual = shell.measure("known")
    assert warnings_in(shell.profile("known", env=unmappable).stderr) == []
    process = shell.process()
    assert process["pid"] != usual["pid"]
    assert pick(process, "complete", "exit_status", "lost_records") == (True, 0, 0)
    assert (device_totals(process), launches(process)) == (device_totals(usual), launches(usual))


@simulation_only
def test_without_a_shared_mapping_a_trace_is_read_live_and_survives_a_kill(shell, unmappable):
    with shell.start(CUPROF, SCENARIOS, "held", env=unmappable) as program:
        await_ready(program)
        eventually(lambda: shell.process()["kernels"])
        assert shell.process()["running"]
        assert shell.traces()[0].stat().st_blocks * 512 < MIB, "the file has a ring"
        os.kill(shell.process()["pid"], signal.SIGKILL)
        finish(program, -signal.SIGKILL)
    process = shell.process()
    assert (device_totals(process), process["signal"]) == ((1, 0, 1111), signal.SIGKILL)


@simulation_only
def test_doctor_tries_the_output_folder(shell, unmappable):
    assert "ok    output folder" in shell.run(CUPROF, "doctor", "-o", "not/yet").stdout
    assert "refuses shared mappings" in shell.run(CUPROF, "doctor", env=unmappable).stdout
    run = shell.run(CUPROF, "doctor", env={"CUPROF_OUTPUT": "/proc/traces"}, status=1)
    assert "FAIL  output folder" in run.stdout and "/proc/traces" in run.stdout
    assert [path.name for path in shell.folder.iterdir()] == ["refuser"]


@pytest.mark.parametrize("is_mapped", [True, pytest.param(False, marks=simulation_only)])
def test_a_trace_whose_folder_is_deleted_is_written_again(shell, unmappable, is_mapped):
    variables = {} if is_mapped else unmappable
    with shell.start(CUPROF, "-o", "out/run", SCENARIOS, "held", env=variables) as program:
        await_ready(program)
        shutil.rmtree(shell.folder / "out")
        assert reports_in(finish(program).stderr) == 1
    process = shell.process("out/run")
    assert (device_totals(process), process["complete"]) == ((2, 0, 3333), True)


def test_the_wrapper_tells_a_deleted_trace_from_none(shell):
    assert "no CUDA call was recorded, so" in on_a_terminal(shell, CUPROF, "true")
    script = 'sleep 0.05; "$0" rank; rm -r out'
    said = on_a_terminal(shell, CUPROF, "-o", "out", "sh", "-c", script, SCENARIOS)
    assert "or the trace was removed" in said


def test_a_daemon_is_recorded_after_the_wrapper_has_said_where(shell):
    os.mkfifo(shell.folder / "go")
    daemon = 'timeout 30 cat go && exec "$0" rank'
    script = '(setsid sh -c "$1" "$0" </dev/null >/dev/null 2>&1 &); sleep 0.1'
    said = on_a_terminal(shell, CUPROF, "-o", "out", "sh", "-c", script, SCENARIOS, daemon)
    (shell.folder / "go").write_text("")
    assert "no report yet" in said and str(shell.folder / "out") in said
    eventually(lambda: any(trace.stat().st_size for trace in shell.traces()))
    eventually(lambda: shell.process("out")["complete"])
    assert launches(shell.process("out")) == {"inspect": 2}


@pytest.mark.parametrize("program", [(SCENARIOS, "ranges"), (SCENARIOS, "known")])
def test_two_preloaded_copies_record_a_process_once(shell, program):
    second = shutil.copy(LIBRARY, shell.folder)
    shell.run(CUPROF, "-o", "alone", *program)
    variables = {"LD_PRELOAD": f"{LIBRARY}:{second}", "CUPROF_OUTPUT": "both"}
    assert reports_in(shell.run(*program, env=variables).stderr) == 1
    alone, both = shell.process("alone"), shell.process("both", "--run=all")
    assert (device_totals(both), launches(both)) == (device_totals(alone), launches(alone))
    assert len(both["ranges"]) == len(alone["ranges"])


def test_a_signal_ends_the_report_of_a_preloaded_program(shell):
    library = shutil.copy(LIBRARY, shell.folder)
    tool = shell.folder / "cuprof-report"
    tool.write_text("#!/bin/sh\necho ready\nexec sleep 100\n")
    tool.chmod(0o755)
    with shell.start(SCENARIOS, "rank", env={"LD_PRELOAD": library}) as program:
        await_ready(program)
        program.terminate()
        finish(program)
