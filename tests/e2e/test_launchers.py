"""Jobs under real MPI launchers, all on this host."""

import os
import shutil

import pytest
from harness import CUPROF, LIBRARY, SCENARIOS, pick, reports_in

HYDRA = "mpiexec.hydra -launcher fork -localhost 127.0.0.1"
LAUNCHERS = {
    "Open MPI": "mpirun.openmpi --oversubscribe --bind-to none --mca oob_tcp_if_include lo"
    + " --mca plm_rsh_agent false"  # it insists on a remote shell, though it needs none
    + (" --allow-run-as-root" if os.geteuid() == 0 else ""),
    "MPICH": HYDRA,
    # Two names for this host get a proxy each, as two hosts would.
    "MPICH with two proxies": f"{HYDRA} -hosts localhost,127.0.0.1",
}
# As a script that binds a rank to a GPU may be. Its last line keeps it from turning into an exec.
SCRIPT = ["sh", "-c", '"$@"; exit $?', "sh"]
WAYS: dict[str, list] = {
    "wrapped": [CUPROF],
    "behind two scripts": [*SCRIPT, *SCRIPT, CUPROF],
    "around a script": [CUPROF, *SCRIPT],
    "preloaded behind a script": [*SCRIPT, "env", f"LD_PRELOAD={LIBRARY}"],
}


@pytest.fixture(params=LAUNCHERS)
def launcher(request):
    words = LAUNCHERS[request.param].split()
    if not shutil.which(words[0]):
        pytest.skip(f"needs {words[0]}")
    return [*words, "-n", 3]


def jobs_in(shell):
    reports = [shell.report(folder) for folder in shell.folder.iterdir()]
    return [(len(each["processes"]), *pick(each["job"], "missing_ranks")) for each in reports]


@pytest.mark.parametrize("way", WAYS)
def test_two_jobs_in_a_row_get_a_folder_and_a_report_each(shell, launcher, way):
    for _ in range(2):
        terminal = shell.run(*launcher, *WAYS[way], SCENARIOS, "rank").stderr
        assert reports_in(terminal) == 1 and "3 of 3 ranks" in terminal
    assert jobs_in(shell) == [(3, [])] * 2


def test_two_jobs_in_one_folder_are_not_summed(shell, launcher):
    for role in "heavy", "usual":
        shell.run(*launcher, CUPROF, "-q", "-o", "out", SCENARIOS, "rank", role)
    assert pick(shell.report("out")["job"]["sites"][0], "allocations", "bytes") == (3, 3 << 20)


def test_a_ranks_script_may_run_cuprof_several_times(shell, launcher):
    script = '"$0" true; "$0" "$1" rank; "$0" "$1" rank'
    terminal = shell.run(*launcher, "sh", "-c", script, CUPROF, SCENARIOS).stderr
    assert reports_in(terminal) == 2
    assert jobs_in(shell) == [(3, [])] * 2
