"""Times that come from a sample, and what the report says about the cost of measuring."""

import sqlite3

from pytest import approx
from sampled import SampledTrace
from synthetic import MS, US

IN_GRAPH, ESTIMATED, BY_EVENTS = 1, 1 << 6, 1 << 7


def notes(cuprof, trace):
    return "\n".join(cuprof.process(cuprof.save(trace))["notes"])


def sample(untimed_ns=100 * US):
    t = SampledTrace()
    for number in range(100):
        t.kernel(ns=(90 if number % 2 else 110) * US, flags=BY_EVENTS)
        for _ in range(9):
            t.kernel(ns=untimed_ns, flags=ESTIMATED)
    return t


def paced(pause_ns, flags=0, ns=2 * US):
    t = SampledTrace()
    for _ in range(30_000):
        t.kernel(ns=ns, flags=flags, lead=US)
        t.now += pause_ns
    return t


def test_the_error_follows_from_the_spread_and_size_of_the_sample(cuprof):
    process = cuprof.process(cuprof.save(sample()))
    (row,) = process["kernels"]
    assert (row["launches"], row["timed_launches"], row["total_ns"]) == (1000, 100, 100 * MS)
    spread = 10.05 * US * (900 + 900**2 / 100) ** 0.5
    assert row["error_ns"] == approx(2 * spread + 1000 * US, rel=0.001)
    assert "kernels" in process["estimated"] and not process["incomplete"]


def test_work_with_no_estimate_makes_the_figures_incomplete(cuprof):
    process = cuprof.process(cuprof.save(sample(untimed_ns=0)))
    assert "kernels" in process["incomplete"]
    assert "900 launches or copies count with no time" in "\n".join(process["notes"])


def test_events_and_exports_mark_each_estimate(cuprof, tmp_path):
    path = cuprof.save(sample())
    assert cuprof.run("events", path).stdout.count(" estimated") == 900
    cuprof.run("export", "--format", "sqlite", "-o", tmp_path / "out.db", path)
    rows = sqlite3.connect(tmp_path / "out.db").execute("SELECT sum(estimated) FROM kernels")
    assert rows.fetchone() == (900,)


def test_a_slowed_run_names_the_light_option(cuprof):
    assert "--light counts every launch" in notes(cuprof, paced(6 * US))
    assert "--light" not in notes(cuprof, paced(100 * US))
    assert "slowed" not in notes(cuprof, paced(6 * US, ESTIMATED))


def test_many_short_graph_nodes_name_whole_graphs(cuprof):
    assert "--graphs whole" in notes(cuprof, paced(US, IN_GRAPH))
    assert "--graphs whole" not in notes(cuprof, paced(US, IN_GRAPH, ns=50 * US))


def test_no_bound_is_given_for_time_that_was_never_measured(cuprof):
    process = cuprof.process(sample(untimed_ns=0))
    assert process["kernels"][0]["error_ns"] is None
    assert "good to" not in "\n".join(process["notes"])


def test_the_error_covers_what_the_sample_does_not_explain(cuprof):
    (row,) = cuprof.process(sample(untimed_ns=400 * US))["kernels"]
    assert row["error_ns"] >= 900 * 300 * US
