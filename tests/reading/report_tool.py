"""Runs the report tool in a scratch folder, with pipes or on a terminal."""

from __future__ import annotations

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from synthetic import Trace

PATIENCE_S = 60


class ReportTool:
    """An argument may be a Trace, or a list of them for a folder."""

    def __init__(self, build: Path, folder: Path):
        self.build, self.folder = build, folder
        self._saved = 0
        self.environment = {
            "TERM": "xterm",
            "TMPDIR": str(folder),
            # No command exits with this status by itself.
            "ASAN_OPTIONS": "exitcode=99",
            "UBSAN_OPTIONS": "halt_on_error=1:exitcode=99:print_stacktrace=1",
        }

    def save(self, traces: Trace | list[Trace] | bytes) -> Path:
        self._saved += 1
        path = self.folder / f"run{self._saved}"
        if isinstance(traces, list):
            for index, trace in enumerate(traces):
                trace.write(path / f"{index}.cuprof")
            return path
        path = path.with_suffix(".cuprof")
        path.write_bytes(traces if isinstance(traces, bytes) else traces.to_bytes())
        return path

    def command(self, *arguments) -> list[str]:
        words = [self.save(a) if isinstance(a, (Trace, list, bytes)) else a for a in arguments]
        return [str(word) for word in (self.build / "cuprof-report", *words)]

    def run(self, *arguments, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Output that is not UTF-8 is a failure."""
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_S,
        )
        out, err = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, err
        return subprocess.CompletedProcess(done.args, status, out, err)

    def text(self, *arguments, status: int = 0) -> str:
        """The text report, with each run of spaces and line ends as one space."""
        return " ".join(self.run("report", *arguments, status=status).stdout.split())

    def json(self, *arguments, status: int = 0) -> dict:
        return json.loads(self.run("report", "--format=json", *arguments, status=status).stdout)

    def process(self, *arguments, status: int = 0) -> dict:
        (process,) = self.json(*arguments, status=status)["processes"]
        return process


class Terminal:
    """A command on a pseudo-terminal that it controls."""

    def __init__(self, tool: ReportTool, *arguments, rows: int = 30, columns: int = 100):
        self.master, self.slave = pty.openpty()
        self.output = b""
        self.resize(rows, columns)
        self.child = subprocess.Popen(
            tool.command(*arguments),
            cwd=tool.folder,
            env=tool.environment,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *_) -> None:
        self.child.kill()
        self.child.wait()
        os.close(self.master)
        os.close(self.slave)

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def echoes(self) -> bool:
        return bool(termios.tcgetattr(self.slave)[3] & termios.ECHO)

    def has_output(self) -> bool:
        return bool(select.select([self.master], [], [], 0)[0])

    def _read(self) -> bool:
        is_ready = bool(select.select([self.master], [], [], 0.02)[0])
        self.output += os.read(self.master, 1 << 16) if is_ready else b""
        return is_ready

    def expect(self, text: str) -> str:
        """Returns the output up to and including the text, and forgets it."""
        deadline = time.monotonic() + PATIENCE_S
        while text.encode() not in self.output:
            assert time.monotonic() < deadline, self.output[-2000:]
            is_running = self.child.poll() is None
            assert self._read() or is_running, self.output[-2000:]
        before, _, self.output = self.output.partition(text.encode())
        return before.decode() + text

    def finish(self) -> str:
        """Returns the rest of the output, once the command has ended well."""
        deadline = time.monotonic() + PATIENCE_S
        while self.child.poll() is None:
            assert time.monotonic() < deadline, self.output[-2000:]
            self._read()
        while self._read():
            pass
        assert self.child.returncode == 0, self.output[-2000:]
        return self.output.decode()
