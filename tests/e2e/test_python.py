"""Python callers, under each interpreter on PATH or in CUPROF_TEST_PYTHONS (colon-separated)."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import CUPROF, RUNTIME_FIRST, SOURCES, marked_line, pick, user_frame

KNOWN_VERSIONS = [f"3.{minor}" for minor in range(8, 15)]


def find_interpreters():
    names = [sys.executable, "python3", *(f"python3.{minor}" for minor in range(7, 20))]
    listed = os.environ.get("CUPROF_TEST_PYTHONS", "").split(":")
    found = {os.path.realpath(path) for path in listed if path}
    for path in filter(None, map(shutil.which, names)):
        # A version manager's shim exists even for versions that it will not run.
        asked = [path, "-c", "import ctypes, sys; print(sys.executable)"]
        answer = subprocess.run(asked, capture_output=True, text=True)
        if answer.returncode == 0:
            found.add(os.path.realpath(answer.stdout.strip()))
    return sorted(found)


@pytest.mark.parametrize("python", find_interpreters())
def test_a_site_is_the_scripts_own_line(shell, python):
    variables = {"LD_PRELOAD": ":".join(RUNTIME_FIRST)}
    version = shell.run(CUPROF, python, SOURCES / "caller.py", env=variables).stdout.strip()
    (site,) = shell.process()["sites"]
    script = [frame for frame in site["stack"] if (frame["file"] or "").endswith("caller.py")]
    assert site["bytes"] == 4321
    if version not in KNOWN_VERSIONS:
        assert site["stack"] and not script
        return
    assert user_frame(site) == script[0]
    assert [frame["function"] for frame in script] == ["make_array", "work", "main", "<module>"]
    assert [pick(frame, "function", "line") for frame in script[:2]] == [
        ("make_array", marked_line("caller.py", "allocate")),
        ("work", marked_line("caller.py", "call")),
    ]
