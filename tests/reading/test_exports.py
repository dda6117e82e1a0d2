"""Every export's totals equal the report's, and names stay plain text in all of them."""

import csv
import io
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing

import modelled
import pytest
import sampled
import scenarios
from exchanging import MEASURED_EXCHANGES
from sampled_kernels import add_a_sampled_kernel
from tracefile import State

HOSTILE = b"=2+3\"',;<b id=planted></script><!--&amp;\x1b[2J\r\n\xc2\x9b\xff\xe2\x80\xae\\"
HARMFUL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u202e]")
CUTS = pytest.mark.parametrize("cut", [(), ("--from=6ms", "--to=13ms"), ("--range=solve",)])


@pytest.fixture
def job(cuprof):
    return cuprof.save([scenarios.everything(steps=3 + i, rank=i, ranks=2) for i in range(2)])


@pytest.fixture
def hostile(cuprof):
    names = {"program": HOSTILE, "host": HOSTILE, "ranks": 2, "version": 3}
    ranks = [scenarios.everything(HOSTILE, steps=12, rank=i, **names) for i in range(2)]
    for t in ranks:
        t.event("tensor", address=512, bytes=512, stack=t.at(12, HOSTILE, HOSTILE), reserved=1024)
        modelled.add_a_step(t, HOSTILE)
        scenarios.add_a_product(t, HOSTILE)
        add_a_sampled_kernel(t, HOSTILE + b"2")
        t.header.measured |= MEASURED_EXCHANGES
        t.kernel(b"nccl" + HOSTILE, stack=t.at(60, HOSTILE))
    return cuprof.save(ranks)


def totals(report: dict) -> Counter:
    sums: Counter[str] = Counter()
    for process in report["processes"]:
        for memory in process["memory"].values():
            sums.update({key: memory[key] for key in ("allocations", "frees", "bytes")})
        for kernel in process["kernels"]:
            sums.update(launches=kernel["launches"], kernel_ns=kernel["total_ns"])
        for copies in process["copies"].values():
            sums.update(copies=copies["count"], copy_bytes=copies["bytes"])
        sums.update(migrated=process["uvm"]["htod_bytes"] + process["uvm"]["dtoh_bytes"])
    return sums


def database(cuprof, *arguments):
    cuprof.run("export", "-fsqlite", "-o", "out.db", *arguments)
    return closing(sqlite3.connect(cuprof.folder / "out.db"))


def rows(cuprof, section: str, *arguments) -> list:
    text = cuprof.run("report", "-fcsv", "--section", section, *arguments).stdout
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def sections(cuprof) -> list:
    refusal = cuprof.run("report", "--section=?", status=2).stderr
    return refusal.partition("expected ")[2].replace(" or ", ", ").strip().split(", ")


@CUTS
def test_sqlite_totals(cuprof, job, cut):
    queries = {
        "allocations bytes": "count(*), total(bytes) FROM allocations",
        "frees": "count(*) FROM frees",
        "launches kernel_ns": "count(*), total(duration_ns) FROM kernels",
        "copies copy_bytes": "total(count), total(bytes) FROM copies",
        "migrated": "total(bytes) FROM uvm",
    }
    found = Counter()
    with database(cuprof, job, *cut) as db:
        for keys, query in queries.items():
            found.update(dict(zip(keys.split(), db.execute(f"SELECT {query}").fetchone())))
    assert +found == +totals(cuprof.json(job, *cut))


def test_sqlite_joins_allocations_to_their_lines(cuprof, job):
    with database(cuprof, job) as db:
        found = db.execute(
            "SELECT rank, function, line FROM allocations JOIN frames USING (process, stack)"
            " JOIN processes USING (process) WHERE is_site AND memory = 'managed' ORDER BY rank"
        )
        assert list(found) == [(0, "Field::Field", 11), (1, "Field::Field", 11)]


@CUTS
def test_perfetto_totals(cuprof, job, cut):
    found = Counter()
    for event in json.loads(cuprof.run("export", "-fperfetto", job, *cut).stdout)["traceEvents"]:
        size = event["args"].get("bytes", 0)
        found.update(
            {
                "kernel": {"launches": 1, "kernel_ns": round(event.get("dur", 0) * 1000)},
                "copy": {"copies": event["args"].get("count", 1), "copy_bytes": size},
                "alloc": {"allocations": 1, "bytes": size},
                "free": {"frees": 1},
                "uvm": {"migrated": size},
            }.get(event["cat"], {})
        )
    assert +found == +totals(cuprof.json(job, *cut))


def test_perfetto_counts_live_memory(cuprof):
    t = scenarios.everything()
    events = json.loads(cuprof.run("export", "-fperfetto", t).stdout)["traceEvents"]
    live = [e["args"]["bytes"] for e in events if (e["ph"], e["name"]) == ("C", "device")]
    device = cuprof.process(t)["memory"]["device"]
    assert (max(live), live[-1]) == (device["peak_bytes"], device["leaked_bytes"])


@CUTS
def test_folded_totals(cuprof, job, cut):
    expected = totals(cuprof.json(job, *cut))
    keys = {"bytes": "bytes", "count": "allocations", "migration": "migrated"}
    for weight, key in {**keys, "gpu-time": "kernel_ns"}.items():
        lines = cuprof.run("export", "-ffolded", "--weight", weight, job, *cut).stdout.splitlines()
        assert sum(int(line.rpartition(" ")[2]) for line in lines) == expected[key]


@pytest.mark.parametrize("name", [*sampled.WASTEFUL, "everything"])
def test_folded_idle_time_is_the_account_without_the_gpu(cuprof, name):
    run = cuprof.save(sampled.WASTEFUL.get(name, scenarios.everything)())
    lines = cuprof.run("export", "-ffolded", "--weight=idle-time", run).stdout.splitlines()
    idle = [row["total_ns"] for row in cuprof.process(run)["time_spent"] if row["kind"] != "gpu"]
    assert sum(int(line.rpartition(" ")[2]) for line in lines) == sum(idle)


def test_folded_idle_time_ends_in_what_the_host_did(cuprof):
    run = sampled.host_bound(state=State.SLEEPING)
    text = cuprof.run("export", "-ffolded", "--weight=idle-time", run).stdout
    assert re.search(r"^main, solver.cu:9;step, solver.cu:42;sleep 90\d{7}$", text, re.MULTILINE)


def test_folded_stacks_start_at_the_outermost_frame(cuprof):
    text = cuprof.run("export", "-ffolded", "--weight=count", scenarios.leak()).stdout
    assert text == "main, solver.cu:9;step, solver.cu:42 3\n"


def test_csv_totals(cuprof, job):
    expected = totals(cuprof.json(job))
    for section, column, key in [
        ("kernels", "total_ns", "kernel_ns"),
        ("job-kernels", "launches", "launches"),
        ("sites", "bytes", "bytes"),
        ("job-sites", "allocations", "allocations"),
        ("copies", "bytes", "copy_bytes"),
    ]:
        assert sum(int(row[column]) for row in rows(cuprof, section, job)) == expected[key]


def test_events_are_one_line_each_in_time_order(cuprof):
    t = scenarios.everything()
    lines = [line.split() for line in cuprof.run("events", t).stdout.splitlines() if line[0] != "#"]
    times = [float(line[0]) for line in lines]
    assert times == sorted(times)
    kinds, expected = Counter(line[1] for line in lines), totals(cuprof.json(t))
    assert [kinds[kind] for kind in ("kernel", "alloc", "free")] == [
        expected[key] for key in ("launches", "allocations", "frees")
    ]


def test_hostile_names_are_text_in_every_csv_table(cuprof, hostile):
    cells = []
    for section in sorted(set(sections(cuprof)) - {"missing-ranks"}):
        table = rows(cuprof, section, hostile)
        assert table or section == "job-findings"
        assert all(None not in (*row, *row.values()) for row in table), section
        cells += [cell for row in table for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert not HARMFUL.search("".join(cells))
    assert any(cell.startswith("'=2+3\"',;<b") for cell in cells)


@pytest.mark.parametrize(
    "command",
    ["report --each --stacks", "events", "watch --once", "export -ffolded", "report -fhtml"],
)
def test_hostile_names_never_reach_a_terminal_raw(cuprof, hostile, command):
    text = cuprof.run(*command.split(), hostile).stdout
    assert "=2+3" in text and not HARMFUL.search(text)


def test_hostile_names_are_escaped_in_failures_and_messages(cuprof, hostile):
    diff = cuprof.run("diff", scenarios.leak(frees=True), hostile, status=1).stdout
    gate = cuprof.run("report", "--fail-on=leak", hostile, status=1).stderr
    missing = cuprof.run("report", "=2+3\x1b[2J", status=2).stderr
    assert all("=2+3" in text and not HARMFUL.search(text) for text in (diff, gate, missing))


def test_a_hostile_name_is_one_folded_frame(cuprof, hostile):
    lines = cuprof.run("export", "-ffolded", "--weight=gpu-time", hostile).stdout.splitlines()
    assert {line.count(";") for line in lines if "=2+3" in line} == {3}
    assert all("=2+3" in line.rpartition(";")[2] for line in lines if "planted" in line)


def test_hostile_names_survive_json_and_sqlite(cuprof, hostile):
    name = HOSTILE.decode(errors="replace")
    assert name in [kernel["name"] for kernel in cuprof.json(hostile)["processes"][0]["kernels"]]
    timeline = json.loads(cuprof.run("export", "-fperfetto", hostile).stdout)["traceEvents"]
    assert name in [event["name"] for event in timeline if event["cat"] == "nvtx"]
    with database(cuprof, hostile) as db:
        assert (name,) in db.execute("SELECT name FROM kernels").fetchall()
