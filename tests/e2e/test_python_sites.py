"""Python lines that are easily lost or confused, under the same interpreters as test_python.py."""

from collections import Counter

import pytest
from harness import CUPROF, RUNTIME_FIRST, SCENARIOS, SOURCES, marked_line, notes, pick
from host_samples import FILTERED, assert_charged, time_at, timed_by_program
from test_python import KNOWN_VERSIONS, find_interpreters

VARIABLES = {"LD_PRELOAD": ":".join(RUNTIME_FIRST), "PYTHONDONTWRITEBYTECODE": 1}
LAUNCHER = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"

FUTURE_PYTHON = """
#include <stdlib.h>
const unsigned long Py_Version = 0x036300f0;
const char *Py_GetVersion(void) { abort(); }
"""


@pytest.fixture(params=find_interpreters())
def python(request, shell):
    asked = "import sys; print('{}.{}'.format(*sys.version_info), end='')"
    if shell.run(request.param, "-S", "-c", asked).stdout not in KNOWN_VERSIONS:
        pytest.skip("this version gets only C frames")
    return request.param


def measure(shell, python, *words):
    shell.run(CUPROF, "-q", python, SOURCES / "cells.py", *words, env=VARIABLES)
    return shell.process()


def cell_of(row):
    frame = next(frame for frame in row["stack"] if frame["function"] == "<module>")
    return pick(frame, "file", "line")


@pytest.mark.parametrize("name", ["<cell>", "cell.py", "/notebooks/cell.py"])
@pytest.mark.parametrize("scenario", ["alike", "shifted"])
def test_ten_cells_with_one_name_are_ten_sites(shell, python, scenario, name):
    process = measure(shell, python, scenario, name)
    places = {
        number: (name, number) if scenario == "shifted" or number == 1 else (f"{name} #{number}", 1)
        for number in range(1, 11)
    }
    found = Counter()
    for path in process["call_paths"]:
        found[cell_of(path)] += path["bytes"]
    assert found == {place: 2000 * number for number, place in places.items()}
    assert sorted(map(cell_of, process["launch_sites"])) == sorted(places.values())


def test_code_that_is_made_in_a_loop_has_a_bounded_number_of_sites(shell, python):
    paths = measure(shell, python, "countless", "<string>")["call_paths"]
    assert cell_of(paths[0]) == ("<string> #100+", 1) and paths[0]["allocations"] >= 201


def test_a_constructor_is_called_by_the_line_that_names_its_class(shell, python):
    paths = measure(shell, python, "constructs")["call_paths"]
    outer = {tuple(frame["function"] for frame in path["stack"][-4:]) for path in paths}
    assert outer == {("allocate", "__init__", "constructs", "<module>")}
    assert {path["stack"][-2]["line"] for path in paths} == {marked_line("cells.py", "construct")}


def test_a_launchers_child_has_its_lines_from_the_start_without_process_vm_readv(shell, python):
    words = CUPROF, "-q", python, "-c", LAUNCHER, SOURCES / "cells.py", "starts_slowly"
    output = shell.run(FILTERED, "refuse:process_vm_readv", *words, env=VARIABLES).stdout
    assert_charged(shell, output, "cells.py", {"early": "host code"})


def test_a_forked_rank_is_sampled_before_cuda_and_may_still_need_one_thread(shell, python):
    words = python, SOURCES / "cells.py", "forks_ranks"
    run = shell.run(CUPROF, "-q", *words, env=VARIABLES)
    took = timed_by_program(run.stdout)["early"]
    assert time_at(shell.process(), "cells.py", "early", "host code") > took / 4
    assert "Invalid argument" not in run.stdout and run.stderr == ""


def test_the_version_is_not_read_through_the_interpreters_shared_buffer(shell):
    shell.run("cc", "-shared", "-fPIC", "-xc", "-", "-o", "python.so", stdin=FUTURE_PYTHON)
    variables = {"LD_PRELOAD": shell.folder / "python.so"}
    shell.run(CUPROF, "-q", SCENARIOS, "held", env=variables)
    assert "Python 3.99 is not one that cuprof knows" in notes(shell.process())
