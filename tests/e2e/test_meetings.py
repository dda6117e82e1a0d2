"""Ranks whose scripts run cuprof several times agree on each run, however they are scheduled."""

import itertools
import os
import shutil
import signal
from contextlib import ExitStack

import pytest
from harness import CUPROF, PROGRAMS, SCENARIOS, finish, reports_in

JOB = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2}
NO_CUDA, CUDA = ["true"], [SCENARIOS, "counted_launches", 1]
TELLS_ITS_RUN = ["sh", "-c", 'echo "$CUPROF_INTERNAL_RUN"; exec "$@"', "sh"]


class Script:
    """One rank's commands. They move only within `advance`."""

    def __init__(self, shell, stack, rank, commands, stops=None):
        self.process, self.ended = None, []
        variables = {**JOB, "SLURM_PROCID": rank, "LD_PRELOAD": PROGRAMS / "libstopper.so"}
        self.waiting = [
            shell.start(CUPROF, *words, env={**variables, "STOP_AT": (stops or {}).get(index, 0)})
            for index, words in enumerate(commands)
        ]
        self.stack = stack

    def advance(self):
        """Until the present command ends, sleeps or reaches its stop."""
        if self.process:
            self.process.send_signal(signal.SIGCONT)
        elif self.waiting:
            self.process = self.stack.enter_context(self.waiting.pop(0))
        else:
            return
        state = os.waitid(os.P_PID, self.process.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        if state.si_code != os.CLD_STOPPED:
            self.ended.append(finish(self.process))
            self.process = None


def play(shell, commands, turns, stops=(None, None)):
    """After the given turns, the ranks alternate. Returns what each rank's commands printed."""
    with ExitStack() as stack:
        scripts = [Script(shell, stack, rank, commands[rank], stops[rank]) for rank in range(2)]
        for rank in itertools.chain(turns, itertools.cycle([0, 1])):
            scripts[rank].advance()
            if not any(script.waiting or script.process for script in scripts):
                break
    first, second = ([command.stdout for command in script.ended] for script in scripts)
    assert first == second, (turns, stops)
    assert not list(shell.folder.rglob(".*")), (turns, stops)
    return [script.ended for script in scripts]


def quiet(programs, *flags):
    return [["-q", *flags, *TELLS_ITS_RUN, *program] for program in programs]


def take_folders(shell):
    """The number of traces in each."""
    folders = list(shell.folder.iterdir())
    counts = [len(list(folder.iterdir())) for folder in folders]
    for folder in folders:
        shutil.rmtree(folder)
    return counts


@pytest.mark.parametrize(("flags", "folders"), [([], [2, 2]), (["-o", "out"], [4])])
def test_in_every_order_of_whole_commands(shell, flags, folders):
    commands = quiet([NO_CUDA, CUDA, CUDA], *flags)
    for places in itertools.combinations(range(5), 2):
        turns = [0, *(int(place not in places) for place in range(5))]
        ended, _ = play(shell, [commands, commands], turns)
        assert ended[1].stdout != ended[2].stdout
        assert take_folders(shell) == folders


def test_a_rank_that_is_held_up_as_it_moves_on(shell):
    """Meanwhile the other closes the meeting that it has left, and starts the next commands."""
    commands = quiet([NO_CUDA] * 3)
    for call in itertools.count(1):
        ended, _ = play(shell, [commands, commands], [0, 0, 1, 1, 1], [{1: call}, None])
        assert take_folders(shell) == []
        if "stopped" not in ended[1].stderr:
            break
    assert call > 10


def test_a_rank_that_is_held_up_as_it_closes_a_meeting(shell):
    """The other's next run may get the same id, and is neither closed nor reported in its place."""
    commands = quiet([NO_CUDA, CUDA])
    reporting = [commands[0][1:], commands[1]]
    for call in itertools.count(1):
        _, ended = play(shell, [commands, reporting], [0, 1, 0], [None, {0: call}])
        assert take_folders(shell) == [2] and reports_in(ended[0].stderr) == 0
        if "stopped" not in ended[0].stderr:
            break
    assert call > 10


@pytest.mark.slow
def test_a_lock_that_a_killed_wrapper_left_is_taken_over(shell):
    (shell.folder / ".job7.0.lock").touch()
    for rank in range(2):
        shell.run(CUPROF, "-q", *CUDA, env={**JOB, "SLURM_PROCID": rank})
    assert take_folders(shell) == [2]
