"""Every section, whichever there are, is in every format and holds the same figures in each."""

import csv
import io
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import modelled
import pytest
import scenarios
from exchanging import MEASURED_EXCHANGES
from page_text import Page
from sampled_kernels import add_a_sampled_kernel
from synthetic import MS, Trace

ROWS = (Path(__file__).parents[2] / "report/tables/sections.def").read_text()
SECTIONS = re.findall(r'^SECTION\("(.+?)", "(.*?)", (\w+), \w+, (.+)\)$', ROWS, re.MULTILINE)
EVENT_TABLES = {"kernels", "copies", "calls", "uvm", "ranges"}


@pytest.fixture
def job(cuprof):
    """It has something to show in every section."""
    common = {"steps": 1, "ranks": 3, "version": 3}
    ranks = [scenarios.everything(rank=i, host=b"n%d" % i, **common) for i in range(2)]
    for t, work_ms in zip(ranks, (5, 20)):
        t.event("tensor", address=512, bytes=512, stack=t.at(12), reserved=1024)
        t.header.measured |= MEASURED_EXCHANGES
        modelled.add_a_step(t)
        scenarios.add_a_product(t)
        for _ in range(12):
            t.kernel("work", work_ms * MS, stack=t.at(50))
            t.kernel("ncclDevKernel_AllReduce", (22 - work_ms) * MS, stack=t.at(60))
        add_a_sampled_kernel(t, "roomy")
    return cuprof.save(ranks)


def database(cuprof, run):
    cuprof.run("export", "-fsqlite", "-o", "out.db", run)
    db = sqlite3.connect(cuprof.folder / "out.db")
    db.row_factory = sqlite3.Row
    return closing(db)


def sql_table(name: str) -> str:
    return name.replace("-", "_") + ("_totals" if name in EVENT_TABLES else "")


def json_rows(owner, key, flags, first_column):
    value = owner[key] if key else owner
    if "KEYED" in flags:
        return [{first_column: k, **row} for k, row in value.items() if isinstance(row, dict)]
    if "LIST" in flags:
        return [{first_column: item} for item in value]
    return [value] if "ONE_ROW" in flags else value


def figure(row: dict, column: str):
    group, _, member = column.partition(".")
    return (row[group] or {}).get(member) if member else row[group]


def test_the_program_offers_these_sections(cuprof):
    refusal = cuprof.run("report", "--section=?", status=2).stderr
    offered = re.split(", | or ", refusal.partition("expected ")[2].strip())
    assert offered == [name for name, *_ in SECTIONS]


def test_json_csv_and_sqlite_agree_on_every_section(cuprof, job):
    with database(cuprof, job) as db:
        for name, key, source, flags in SECTIONS:
            text = cuprof.run("report", "-fcsv", "--section", name, job).stdout
            header, *lines = csv.reader(io.StringIO(text, newline=""))
            skipped = 0 if source == "job" or name == "processes" else 2
            columns = header[skipped:]
            report = cuprof.json("--section", name, job)
            owners = [report["job"]] if source == "job" else report["processes"]
            rows = [row for each in owners for row in json_rows(each, key, flags, columns[0])]
            stored = db.execute(f"SELECT * FROM {sql_table(name)} ORDER BY rowid").fetchall()
            assert len(rows) == len(lines) == len(stored) > 0, name
            for row, line, sql in zip(rows, lines, stored):
                for column, cell in zip(columns, line[skipped:]):
                    value, kept = figure(row, column), sql[column.replace(".", "_")]
                    if column == "stack":
                        frames = db.execute(
                            "SELECT function FROM frames WHERE process = ? AND stack = ?"
                            " ORDER BY depth",
                            (sql["process"], kept),
                        )
                        assert [f[0] for f in frames] == [f["function"] for f in value], name
                    elif isinstance(value, str) or value is None:
                        assert (cell.lstrip("'"), kept) == (value or "", value), (name, column)
                    elif isinstance(kept, float):
                        assert [float(cell), kept] == pytest.approx([value] * 2, rel=1e-5), name
                    else:
                        assert int(cell) == kept == value, (name, column)


def test_the_text_and_the_page_draw_every_section(cuprof, job):
    for name, _, source, flags in SECTIONS:
        whose = () if source == "job" else ("--rank=0",)
        text = cuprof.run("report", "--section", name, *whose, job).stdout
        # The headline, the summary and the notes come first, and a job's report ends with a hint.
        parts = [part for part in text.split("\n\n")[2:] if not part.startswith(("  !", "For one"))]
        assert len(parts) == 1 and len(parts[0].splitlines()) > 1, text
        assert ("What to fix" in text) == ("FINDINGS" in flags), name
        page = Page(cuprof, "--section", name, *whose, job)
        assert set(re.findall(r"data-section=([\w-]+)", page.body)) == {name}


def test_a_table_of_one_row_is_drawn_upright(cuprof, job):
    words = "Steps value count 12 start_ns"
    assert words in cuprof.text("--section=steps", "--rank=0", job)
    assert words in Page(cuprof, "--section=steps", "--rank=0", job).words


def test_a_run_with_no_loop_has_no_steps_in_any_format(cuprof):
    t = Trace()
    t.kernel(ns=MS)
    run = cuprof.save(t)
    assert cuprof.process("--section=steps", run)["steps"] is None
    assert cuprof.text("--section=steps", run).endswith("steps: none")
    assert "steps: none" in Page(cuprof, "--section=steps", run).words
    (header,) = cuprof.run("report", "-fcsv", "--section=steps", run).stdout.splitlines()
    assert header.startswith("pid,rank,count,")
    with database(cuprof, run) as db:
        assert not db.execute("SELECT median_ns FROM steps").fetchall()
        measured = dict(db.execute("SELECT name, measured FROM sections").fetchall())
    assert set(measured) == {sql_table(name) for name, *_ in SECTIONS}
    assert (measured["steps"], measured["sampling"]) == (1, 0)


def test_a_lone_process_has_a_job_only_on_request(cuprof):
    run = cuprof.save(scenarios.leak())
    assert cuprof.json(run)["job"] is None
    assert len(cuprof.json("--section=ranks", run)["job"]["ranks"]) == 1
    assert "data-section=ranks" in Page(cuprof, "--section=ranks", run).body


def test_json_has_the_facts_whichever_section_is_asked_for(cuprof, job):
    whole, part = (cuprof.process(*asked, "--rank=0", job) for asked in ((), ["--section=marks"]))
    for key in "pid", "notes", "time", "steps", "uvm", "pool_uvm", "sampling":
        assert part[key] == whole[key]
    assert "kernels" not in part and "pool" not in part


def test_sqlite_keeps_its_released_columns_first(cuprof, job):
    released = {
        "processes": "program pid rank host started_unix_ns wall_ns complete simulated"
        " lost_records",
        "notes": "note",
        "findings": "rule count bytes saving_ns title evidence advice stack",
    }
    with database(cuprof, job) as db:
        for table, columns in released.items():
            found = db.execute(f"SELECT * FROM {table}").fetchone().keys()
            assert " ".join(found).startswith(f"process {columns}")


def test_the_help_of_diff_names_every_metric(cuprof, job):
    totals = cuprof.run("diff", "-fjson", job, job, status=2).stdout
    named = cuprof.run("diff", "--help").stdout.partition("Metrics:")[2].split()
    assert named == re.findall(r'"(\w+)": \{\s*"before"', totals)
