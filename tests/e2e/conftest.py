import os
import resource
import signal
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "host_samples")

from harness import SCENARIOS, Shell  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def session():
    if not SCENARIOS.exists():
        pytest.exit(f"{SCENARIOS} is missing: build it, or set CUPROF_BUILD", returncode=2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # nohup and a shell's & leave these ignored, which every program under test would inherit.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    yield
    # cuprof leaves one lock for each GPU that it samples, and the simulated ones are this run's.
    serial = os.getpid().to_bytes(8, "little").hex()
    for lock in Path("/tmp").glob(f".cuprof-sampling-{serial}*"):
        lock.unlink()


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    # Each trace holds a ring of some megabytes, and pytest keeps its last few runs.
    for trace in shell.traces():
        trace.unlink()
