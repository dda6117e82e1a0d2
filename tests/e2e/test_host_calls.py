"""Time in CUDA calls, polling, and the copies that need not happen."""

import pytest
from harness import CUPROF, MIB, pick, simulation_only
from host_samples import SAMPLED, is_at, timed_by_program

SOURCE = "host_calls.c"


def measure(shell, *words, flags=()):
    return shell.run(CUPROF, "-q", *flags, SAMPLED, *words).stdout, shell.process()


def findings(process, rule):
    return [finding for finding in process["findings"] if finding["rule"] == rule]


@pytest.mark.parametrize("polled", ["event", "stream"])
def test_polling_is_waiting(shell, polled):
    output, process = measure(shell, "polls", polled)
    took = timed_by_program(output)
    (wait,) = process["waits"]
    assert is_at(wait, SOURCE, "poll") and wait["call"] == f"cu{polled.title()}Query"
    assert took["cpu"] * 0.6 <= wait["total_ns"] <= took["wall"]


def test_a_query_between_pieces_of_work_is_not(shell):
    _, process = measure(shell, "looks_up_from_work")
    assert process["kernels"] and not process["waits"]


def test_calls_are_timed_by_line(shell):
    output, process = measure(shell, "slow_calls")
    for mark, name in ("wait", "cudaStreamSynchronize"), ("build", "cuGraphInstantiateWithFlags"):
        took = [int(line.split()[2]) for line in output.splitlines() if mark in line]
        (row,) = (row for row in process["calls"] if is_at(row, SOURCE, mark))
        assert pick(row, "call", "count") == (name, 5)
        assert (25_000 if mark == "build" else 50e6) <= row["total_ns"] <= sum(took) * 1.01


@simulation_only
@pytest.mark.parametrize("flags", [[], ["--light"]])
def test_quick_queries_hide_no_slow_one(shell, flags):
    one_gpu = {"SIM_DEVICES": 1}
    output = shell.run(CUPROF, "-q", *flags, SAMPLED, "queries", env=one_gpu).stdout
    assert output == shell.run(SAMPLED, "queries", env=one_gpu).stdout
    process = shell.process()
    (asked,) = (row for row in process["calls"] if is_at(row, SOURCE, "ask"))
    # A query that had to wait for a processor may have a row too.
    rows = [row for row in process["startup"] if row["what"].startswith("loading: queries")]
    loads = max(rows, key=lambda row: row["count"])
    assert asked["count"] >= 100 and asked["total_ns"] >= 100e6
    assert loads["count"] >= 10 and loads["total_ns"] >= 20e6


def test_a_repeated_upload_is_found_by_default(shell):
    output, process = measure(shell, "uploads")
    (found,) = findings(process, "repeated-upload")
    repeats = int(output) - 1
    assert is_at(found, SOURCE, "upload")
    assert pick(found, "count", "bytes", "removable") == (repeats, repeats * 4 * MIB, None)
    assert not findings(process, "pageable-copy")


def test_one_changed_word_makes_an_upload_necessary(shell):
    _, process = measure(shell, "uploads", "one-word-differs")
    assert process["copies"] and not findings(process, "repeated-upload")


def test_a_round_trip_is_found_by_default(shell):
    output, process = measure(shell, "round_trips")
    (found,) = findings(process, "round-trip")
    assert is_at(found, SOURCE, "download")
    assert pick(found, "count", "bytes") == (int(output), int(output) * 8 * MIB)


def test_data_that_the_host_rewrites_makes_no_round_trip(shell):
    _, process = measure(shell, "round_trips", "all-changed")
    assert process["copies"] and not findings(process, "round-trip")


@pytest.mark.parametrize(("use", "removable"), [("read", True), ("changed", False)])
def test_deep_settles_an_asynchronous_upload_from_pageable_memory(shell, use, removable):
    output, process = measure(shell, "uploads_in_a_stream", use, flags=["--deep"])
    (found,) = findings(process, "repeated-upload")
    assert output == shell.run(SAMPLED, "uploads_in_a_stream", use).stdout
    assert is_at(found, SOURCE, "in stream")
    assert pick(found, "count", "removable") == (59, removable)
