"""Runs the built programs under the built cuprof, on the simulated driver or the real one.

CUPROF_BUILD names the build folder. CUPROF_TEST_DRIVER=gpu chooses the real driver.
"""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

SOURCES = Path(__file__).resolve().parent / "programs"
BUILD = Path(os.environ.get("CUPROF_BUILD") or SOURCES.parents[2] / "build").resolve()
CUPROF = BUILD / "cuprof"
LIBRARY = BUILD / "libcuprof.so"
PROGRAMS = BUILD / "tests/e2e"
SCENARIOS = PROGRAMS / "scenarios"
ON_GPU = os.environ.get("CUPROF_TEST_DRIVER") == "gpu"
SANITIZED = re.search(rb"libasan\.so\.\d+", LIBRARY.read_bytes() if LIBRARY.exists() else b"")
# In a program built without it, AddressSanitizer's runtime works fully only if it is loaded first.
RUNTIME_FIRST = [SANITIZED.group().decode()] if SANITIZED else []
PATIENCE = 60
KIB, MIB = 1 << 10, 1 << 20

simulation_only = pytest.mark.skipif(ON_GPU, reason="needs the simulated driver")


def not_sanitized(reason):
    return pytest.mark.skipif(bool(SANITIZED), reason=reason)


def base_environment():
    foreign = ("CUPROF_", "SIM_", "OMPI_", "PMI", "SLURM_", "LD_PRELOAD", "RANK", "WORLD_SIZE")
    variables = {name: text for name, text in os.environ.items() if not name.startswith(foreign)}
    if not ON_GPU:
        variables["LD_LIBRARY_PATH"] = str(BUILD / "tests/sim")
        variables["SIM_SERIAL"] = str(os.getpid())
    # The programs crash and leak on purpose, and the shim is preloaded ahead of the runtime.
    variables["ASAN_OPTIONS"] = (
        "detect_leaks=0:handle_segv=0:verify_asan_link_order=0:protect_shadow_gap=0"
    )
    variables["UBSAN_OPTIONS"] = "halt_on_error=1:print_stacktrace=1"
    return variables


class Shell:
    """Commands run in one empty folder, where their traces land."""

    def __init__(self, folder):
        self.folder = folder

    @contextmanager
    def start(self, *words, env=None, **options):
        """A running command, in a process group of its own that ends with the block."""
        variables = {name: str(value) for name, value in (env or {}).items()}
        with subprocess.Popen(
            [str(word) for word in words],
            cwd=self.folder,
            env={**base_environment(), **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        ) as process:
            try:
                yield process
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def run(self, *words, status=0, stdin="", **options):
        with self.start(*words, **options) as process:
            return finish(process, status, stdin)

    def native(self, scenario, **options):
        return self.run(SCENARIOS, *scenario.split(), **options)

    def profile(self, scenario, *flags, **options):
        return self.run(CUPROF, *flags, SCENARIOS, *scenario.split(), **options)

    def report(self, *flags):
        return json.loads(self.run(CUPROF, "report", "--format", "json", *flags).stdout)

    def process(self, *flags):
        (only,) = self.report(*flags)["processes"]
        return only

    def measure(self, scenario, *flags, **options):
        self.profile(scenario, *flags, **options)
        return self.process()

    def events(self, *flags):
        return self.run(CUPROF, "events", *flags).stdout.splitlines()

    def traces(self):
        return sorted(self.folder.rglob("*.cuprof"))


def finish(process, status=0, stdin=""):
    stdout, stderr = process.communicate(stdin, timeout=PATIENCE)
    assert "Sanitizer" not in stderr and "runtime error:" not in stderr, stderr
    assert process.returncode == status, stdout + stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def await_ready(process):
    assert process.stdout.readline() == "ready\n", process.stderr.read()


def resume(process):
    process.stdin.write("\n")
    process.stdin.flush()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE / 4
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


def launches(process):
    return {kernel["name"]: kernel["launches"] for kernel in process["kernels"]}


def pick(table, *keys):
    return tuple(table[key] for key in keys)


def device_totals(process):
    return pick(process["memory"]["device"], "allocations", "frees", "bytes")


def site_in(process, function):
    (site,) = (site for site in process["sites"] if user_frame(site)["function"] == function)
    return site


def user_frame(row):
    return next(frame for frame in row["stack"] if frame["user"])


def notes(process):
    return "\n".join(process["notes"])


def reports_in(text):
    return sum(line.startswith("cuprof  ") for line in text.splitlines())


def warnings_in(text):
    return [line for line in text.splitlines() if line.startswith("cuprof: ")]


def marked_line(source, mark):
    """The number of the line that carries the comment `line: MARK`."""
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if f"line: {mark}" in line)
    return number
