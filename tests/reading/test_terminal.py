"""Colour, the progress bar, and following a run, on a pseudo-terminal."""

import os
import re
import signal
import subprocess
import time

import pytest
import scenarios
from report_tool import Terminal
from synthetic import MIB, MS, Trace
from tracefile import HEADER_SIZE, Ending

CLEAR = "\x1b[2J"
ENTER, LEAVE = "\x1b[?1049h", "\x1b[?1049l"
CONTROL = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


class Running:
    """A trace that grows, as if this process were the profiled one."""

    def __init__(self, path):
        self.path = path
        self.trace = Trace(pid=os.getpid(), finished=0, ending=Ending.UNKNOWN)
        # Ahead of the clock, so that a slow test does not look like a dead writer.
        self.trace.header.started_unix_ns = time.time_ns() + 3600 * 10**9
        self.stack = self.trace.at(42, "a_function_with_quite_a_long_name")
        self.trace.kernel()
        path.parent.mkdir(exist_ok=True)
        self.trace.write(path.with_suffix(".draft")).rename(path)

    def step(self, is_last=False) -> None:
        self.trace.alloc(MIB, self.stack)
        self.trace.kernel(ns=10 * MS)
        if is_last:
            self.trace.header.finished, self.trace.header.ending = 1, Ending.EXIT
        content = self.trace.to_bytes()
        with self.path.open("r+b") as file:
            os.pwrite(file.fileno(), content[HEADER_SIZE:], HEADER_SIZE)
            os.pwrite(file.fileno(), content[:HEADER_SIZE], 0)


@pytest.fixture
def running(cuprof) -> Running:
    return Running(cuprof.folder / "live" / "solver.cuprof")


@pytest.mark.parametrize(
    "variables, has_colour",
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour_is_only_decoration(cuprof, variables, has_colour):
    path = cuprof.save(scenarios.everything())
    cuprof.environment.update(variables)
    piped = cuprof.run("report", path).stdout
    with Terminal(cuprof, "report", path) as terminal:
        text = terminal.finish().replace("\r\n", "\n")
    assert ("\x1b" in text) == has_colour
    assert CONTROL.sub("", text) == piped
    assert max(map(len, piped.splitlines())) <= 100


def test_a_file_gets_no_colour_from_the_terminal(cuprof):
    with Terminal(cuprof, "report", "-o", "out", scenarios.leak()) as terminal:
        assert terminal.finish() == ""
    text = (cuprof.folder / "out").read_text()
    assert "Never freed" in text and "\x1b" not in text


def test_a_long_read_shows_a_progress_bar_and_erases_it(cuprof):
    generator = cuprof.build / "tests/reading/reader-traces"
    subprocess.run([generator, cuprof.folder / "large", "200000", "8"], check=True)
    with Terminal(cuprof, "report", "-o", "out", "large") as terminal:
        # Short turns between long stops make the read slow on any machine.
        while terminal.child.poll() is None and not terminal.has_output():
            terminal.child.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            terminal.child.send_signal(signal.SIGCONT)
            time.sleep(0.002)
        text = terminal.finish()
    assert re.fullmatch(r"(\rcuprof: reading \[#* *\] +\d+%)+\r\x1b\[K", text)
    shares = [int(share) for share in re.findall(r"(\d+)%", text)]
    assert max(shares) <= 100
    assert cuprof.run("report", "large").stderr == ""


def test_watch_follows_a_run_to_its_end(cuprof, running):
    with Terminal(cuprof, "watch", "-n", "20ms", "live") as terminal:
        terminal.expect(ENTER)
        terminal.expect("still running")
        terminal.expect("no news since the last screen")
        running.step()
        terminal.expect("1.0 MiB device")
        running.step(is_last=True)
        last_screen = terminal.finish().partition(LEAVE)[2]
        assert terminal.echoes()
    assert "exit 0" in last_screen and "2.0 MiB device" in last_screen
    assert "solver.cu:42" in last_screen and "relax" in last_screen


@pytest.mark.parametrize("key", [b"q", b"\x03", None])
def test_watch_gives_the_terminal_back(cuprof, running, key):
    with Terminal(cuprof, "watch", running.path) as terminal:
        terminal.expect("still running")
        assert not terminal.echoes()
        if key:
            terminal.type(key)
        else:
            terminal.child.terminate()
        last_screen = terminal.finish().partition("\x1b[?25h" + LEAVE)[2]
        assert terminal.echoes()
    assert "9% busy" in last_screen


def test_watch_fits_a_resized_terminal_at_once(cuprof, running):
    running.step()
    with Terminal(cuprof, "watch", "-n", "1h", running.path) as terminal:
        terminal.expect("relax")
        terminal.resize(14, 50)
        terminal.expect(CLEAR)
        terminal.type(b"q")
        lines = CONTROL.sub("", terminal.expect(LEAVE)).splitlines()
    assert len(lines) < 14 and max(map(len, lines)) <= 50
    assert any("relax" in line for line in lines)


def test_watch_waits_for_a_trace_to_appear(cuprof):
    with Terminal(cuprof, "watch", "-n", "20ms", "later") as terminal:
        terminal.expect("waiting for a trace in later")
        Running(cuprof.folder / "later" / "solver.cuprof").step(is_last=True)
        assert "exit 0" in terminal.finish()


def test_events_can_follow_a_run(cuprof, running):
    with Terminal(cuprof, "events", "--follow", running.path) as terminal:
        terminal.expect("kernel    relax")
        running.step()
        terminal.expect(" alloc ")
        running.step(is_last=True)
        rest = terminal.finish()
    assert (rest.count(" alloc "), rest.count("kernel ")) == (1, 2)
