"""Tests that need a real GPU and nvcc. They skip themselves where there is none."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import nvcc_programs
import pytest

BUILD = Path(os.environ.get("CUPROF_BUILD", nvcc_programs.ROOT / "build")).resolve()
CUPROF = os.environ.get("CUPROF_TEST_INSTALLED", str(BUILD / "cuprof"))


def run(*words, **options):
    return subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        timeout=180,
        check=False,
        **options,
    )


@pytest.fixture(scope="session", autouse=True)
def gpu():
    if (
        not shutil.which("nvidia-smi")
        or run("nvidia-smi", "-L").returncode
        or not shutil.which("nvcc")
    ):
        pytest.skip("needs a GPU and nvcc")


@pytest.fixture(scope="session")
def nvcc():
    return lambda source, *flags: nvcc_programs.build(BUILD / "nvcc", source, *flags)


@pytest.fixture
def native():
    return run


@pytest.fixture
def cuprof():
    return CUPROF


@pytest.fixture
def profile(tmp_path):
    """Runs a command under cuprof. The result also has the JSON report, as `process`."""

    def profiled(*words, **options):
        folder = tempfile.mkdtemp(dir=tmp_path)
        done = run(CUPROF, "-o", folder, *words, **options)
        print(done.stdout, done.stderr)
        done.process = json.loads(run(CUPROF, "report", "--format", "json", folder).stdout)[
            "processes"
        ][0]
        done.launches = sum(kernel["launches"] for kernel in done.process["kernels"] or [])
        return done

    return profiled
