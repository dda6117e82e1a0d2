"""Python callers, under each interpreter in CUPROF_TEST_PYTHONS (colon-separated) or on PATH."""

import os
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from harness import CUPROF, RUNTIME_FIRST, SOURCES, marked_line, pick, user_frame
from host_samples import assert_charged, is_at

SCRIPT = "script.py"
KNOWN_VERSIONS = [f"3.{minor}" for minor in range(8, 15)]


def find_interpreters():
    names = [sys.executable, "python3", *(f"python3.{minor}" for minor in range(7, 20))]
    found = set()
    if listed := os.environ.get("CUPROF_TEST_PYTHONS"):
        return listed.split(":")
    for path in filter(None, map(shutil.which, names)):
        # A version manager's shim exists even for versions that it will not run.
        asked = [path, "-c", "import ctypes, sys; print(sys.executable)"]
        answer = subprocess.run(asked, capture_output=True, text=True)
        if answer.returncode == 0:
            found.add(os.path.realpath(answer.stdout.strip()))
    return sorted(found)


@pytest.fixture(params=find_interpreters())
def python(request):
    return request.param


@pytest.fixture
def script(shell, python):
    """Runs a scenario of script.py."""
    asked = "import sys; print('{}.{}'.format(*sys.version_info), end='')"
    if shell.run(python, "-S", "-c", asked).stdout not in KNOWN_VERSIONS:
        pytest.skip("this version gets only C frames")
    variables = {"LD_PRELOAD": ":".join(RUNTIME_FIRST)}
    return lambda *words: shell.run(CUPROF, "-q", python, SOURCES / SCRIPT, *words, env=variables)


def test_a_site_is_the_scripts_own_line(shell, python):
    variables = {"LD_PRELOAD": ":".join(RUNTIME_FIRST)}
    version = shell.run(CUPROF, python, SOURCES / "caller.py", env=variables).stdout.strip()
    (site,) = shell.process()["sites"]
    frames = [frame for frame in site["stack"] if (frame["file"] or "").endswith("caller.py")]
    assert site["bytes"] == 4321
    if version not in KNOWN_VERSIONS:
        assert site["stack"] and not frames
        return
    assert user_frame(site) == frames[0]
    assert [frame["function"] for frame in frames] == ["make_array", "work", "main", "<module>"]
    assert [pick(frame, "function", "line") for frame in frames[:2]] == [
        ("make_array", marked_line("caller.py", "allocate")),
        ("work", marked_line("caller.py", "call")),
    ]


def test_samples_have_the_scripts_own_lines(shell, script):
    output = script("spends").stdout
    process = shell.process()
    running = dict.fromkeys(["early", "compute", "worker"], "host code")
    assert_charged(shell, output, SCRIPT, {**running, "sleep": "sleep", "lock": "lock"}, process)
    computing = [row for row in process["time_spent"] if is_at(row, SCRIPT, "compute")]
    assert is_at(computing[0], SCRIPT, "sum")


def test_light_keeps_lines_and_leaves_cupti_alone(shell, python, script):
    variables = {"LD_PRELOAD": ":".join(RUNTIME_FIRST), "CUPROF_LIGHT": 1}
    shell.run(CUPROF, "-q", python, SOURCES / SCRIPT, "launches", env=variables)
    process = shell.process()
    lines = {user_frame(site)["line"] for site in process["launch_sites"]}
    assert marked_line(SCRIPT, "every step") in lines and len(lines) > 1
    assert all(user_frame(wait)["file"].endswith(SCRIPT) for wait in process["waits"])
    assert process["waits"] and process["uvm"] is None


def test_a_launch_from_a_new_line_gets_its_own_stack(shell, script):
    script("launches")
    sites = shell.process()["launch_sites"]
    seen = {user_frame(site)["line"]: site["sampled_launches"] for site in sites}
    usual = seen.pop(marked_line(SCRIPT, "every step"))
    assert seen == {marked_line(SCRIPT, mark): 1 for mark in ("only once", "once more")}
    assert 8 <= usual < 50


@pytest.mark.parametrize("files", ["named", "unnamed"])
def test_ten_cells_are_ten_lines(shell, script, files):
    script("cells", files)
    process = shell.process()
    places = {n: (f"cell{n}.py" if files == "named" else "<string>", n) for n in range(1, 11)}
    found = {path["bytes"] // 1000: cell_of(path) for path in process["call_paths"]}
    assert found == places
    launching = [site for site in process["launch_sites"] if not is_at(site, SCRIPT, "warm-up")]
    assert sorted(map(cell_of, launching)) == sorted(places.values())


def test_frequent_stacks_keep_their_lines(shell, script):
    script("frequent")
    found = Counter()
    for path in shell.process()["call_paths"]:
        frames = path["stack"]
        caller = frames[[frame["function"] for frame in frames].index("allocate") + 1]
        found[caller["line"]] += path["bytes"]
    lines = {marked_line(SCRIPT, "small"): 10_000, marked_line(SCRIPT, "large"): 100_000}
    assert found == {**lines, 2: 700, 3: 1400, 4: 2100}


def cell_of(row):
    frame = next(frame for frame in row["stack"] if frame["function"] == "<module>")
    return os.path.basename(frame["file"]), frame["line"]


def test_a_deep_stack_keeps_both_its_ends(shell, script):
    script("deep")
    (site,) = shell.process()["sites"]
    frames = [pick(frame, "function", "line") for frame in site["stack"]]
    functions = [function for function, _ in frames]
    assert frames[-2] == ("deep", marked_line(SCRIPT, "deep"))
    assert (
        functions.index("__deepcopy__") < functions.index("(frames left out)") == len(frames) - 16
    )


def test_a_fork_before_cuda_draws_no_warning_about_threads(shell, script):
    run = script("forks_first")
    assert run.stdout.endswith("status 0\n") and run.stderr == ""
    assert_charged(shell, run.stdout, SCRIPT, {"child": "sleep"})


def test_forks_after_cuda_leave_the_parent_sampled(shell, script):
    output = script("forks_later").stdout
    assert_charged(shell, output, SCRIPT, {"parent": "sleep"})
