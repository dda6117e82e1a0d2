"""Lets processes take turns, so that a machine whose speed drifts slows them all alike.

BENCH_TURNS names a Unix socket. Before each timed round a process writes a byte there, and waits
for one in return. An exit slows every other process on the GPU, so one that has finished may write
DONE instead, and wait for the socket to close.
"""

import atexit
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from itertools import chain

PATIENCE = 120
READY, DONE = b".", b"!"
Finished = subprocess.CompletedProcess[str]


def exchange(line: socket.socket, byte: bytes) -> bytes:
    line.send(byte)
    return line.recv(1)


@cache
def connection() -> socket.socket:
    line = socket.socket(socket.AF_UNIX)
    line.connect(os.environ["BENCH_TURNS"])
    atexit.register(await_exit)
    return line


@cache
def await_exit() -> None:
    if "BENCH_TURNS" in os.environ:
        exchange(connection(), DONE)


def await_turn() -> None:
    if "BENCH_TURNS" in os.environ:
        exchange(connection(), READY)


def take_turns(waiting: list[socket.socket]) -> None:
    while waiting:
        waiting = [line for line in waiting if exchange(line, READY) == READY]


def run_in_turns(commands: list[list[str]], rounds: int = 1) -> list[Finished]:
    """All rounds start at once, to save time. Then they run one after another."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        listeners, started = [], []
        for number in range(rounds):
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(f"{folder}/{number}")
            listener.listen(len(commands))
            listener.settimeout(PATIENCE)
            listeners.append(listener)
            variables = {**os.environ, "BENCH_TURNS": f"{folder}/{number}"}
            for words in commands:
                log = stack.enter_context(tempfile.TemporaryFile("w+"))
                process = subprocess.Popen(words, env=variables, stdout=log, stderr=log)
                started.append((process, log))
        try:
            lines = [
                [stack.enter_context(each.accept()[0]) for _ in commands] for each in listeners
            ]
        except TimeoutError:
            sys.exit(f"one of these never asked for a turn: {commands}")
        for line in chain(*lines):
            line.recv(1)
        for waiting in lines:
            take_turns(waiting)
        for line in chain(*lines):
            line.close()
        done = []
        for process, log in started:
            status = process.wait()
            log.seek(0)
            done.append(subprocess.CompletedProcess(process.args, status, log.read(), ""))
        return done
