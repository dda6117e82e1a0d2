"""The queries of docs/clusters.md on real engines, in the Python of CUPROF_TEST_ENGINES."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/reading"))
from exchanging import late_on_host, lockstep  # noqa: E402
from sampled import CULPRIT, costly_call  # noqa: E402
from synthetic import MS, S  # noqa: E402

TOOL = Path(os.environ.get("CUPROF_BUILD", ROOT / "build")).resolve() / "cuprof-report"
PYTHON = os.environ.get("CUPROF_TEST_ENGINES")
pytestmark = pytest.mark.skipif(not PYTHON, reason="CUPROF_TEST_ENGINES is not set")

DAY_NS = 86400 * S
LINE = f"step, solver.cu:{CULPRIT}"


def block(language):
    text = (ROOT / "docs/clusters.md").read_text()
    (code,) = re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)
    return code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two jobs of this week, one of last month, and a process with a smaller waste elsewhere."""
    made, now = tmp_path_factory.mktemp("fleet"), time.time_ns()
    runs = [lockstep(4, late_on_host, started_unix_ns=now - days * DAY_NS) for days in (1, 3, 30)]
    alone = costly_call()
    alone.header.started_unix_ns = now
    for number, traces in enumerate([*runs, [alone]]):
        for rank, trace in enumerate(traces):
            trace.header.program = b"alone" if trace is alone else b"job"
            trace.write(made / f"run{number}/{rank}.cuprof")
        words = [TOOL, "export", "--format=dataset", "-o", "fleet", f"run{number}"]
        subprocess.run(words, cwd=made, check=True)
    return made


def hours_by_program(folder, script):
    (folder / "query.py").write_text(script)
    lines = subprocess.check_output([PYTHON, "query.py"], cwd=folder, text=True, timeout=120)
    found = re.findall(rf"(job|alone)\W+{LINE}\W+([0-9.e-]+)", lines)
    return [(program, float(hours) * 3600 * S) for program, hours in found]


EXPECTED = [
    ("job", pytest.approx(2 * 4 * 40 * 8 * MS, rel=0.05)),
    ("alone", pytest.approx(100 * MS, rel=0.1)),
]


def test_dask_runs_the_query_on_a_local_cluster(folder):
    assert hours_by_program(folder, block("python")) == EXPECTED


def test_duckdb_reads_every_table_with_its_days(folder):
    script = """
import duckdb, os
for table in os.listdir("fleet"):
    source = f"read_json('fleet/{table}/*/*.jsonl', hive_partitioning = true)"
    print(table, *duckdb.sql(f"SELECT count(*), count(DISTINCT day) FROM {source}").fetchone())
"""
    lines = subprocess.check_output([PYTHON, "-c", script], cwd=folder, text=True).splitlines()
    assert {"processes 13 4", "job_findings 3 3", "communication 12 3"} <= set(lines)
