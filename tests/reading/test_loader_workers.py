"""What host-bound says of a DataLoader's workers."""

import pytest
import sampled
from python_programs import IDLE, STARTING, slow_workers
from synthetic import MS, S


def test_the_workers_lines_are_named(cuprof):
    assert "its 2 workers: 100% in __getitem__, data.py:31 (mostly PIL's load)" in cuprof.text(
        slow_workers(steps=200)
    )
    rows = cuprof.process(slow_workers(other=IDLE))["workers"]
    assert {row["site"]: row["total_ns"] for row in rows} == {
        "__getitem__, data.py:31": 2 * S + 50 * MS,
        "(idle)": 2 * S - 50 * MS,
    }


def test_without_a_line_of_the_users_it_is_the_librarys_and_not_the_parents(cuprof):
    assert ": 100% in load, ImageFile.py:390" in cuprof.text(slow_workers(own=False))


def test_shares_from_few_samples_are_called_rough(cuprof):
    assert "its 2 workers, roughly, from 80 samples: 100% in" in cuprof.text(slow_workers())
    assert "Estimated from 80 samples." in cuprof.text(slow_workers(), "--section", "workers")


@pytest.mark.parametrize(
    ("workers", "advice"),
    [
        ({}, "More workers would help: num_workers=6 would hide it"),
        ({"cores": 2, "cpu": 0.05, "runnable": False}, "More workers would help: num_workers=6"),
        ({"cores": 4}, "would help, but num_workers=3 is about the most that fits"),
        ({"cores": 3}, "would not help on 3 cores"),
        ({"cores": 16, "cpu": 8}, "would not help on 16 cores"),
        ({"cpu": 0.5}, "would not help: these already wait for a core 50% of the time"),
        ({"other": IDLE}, "unlikely to help"),
        ({"other": STARTING}, "persistent_workers=True"),
    ],
)
def test_it_says_whether_more_workers_would_help(cuprof, workers, advice):
    assert advice in cuprof.process(slow_workers(**workers))["findings"][0]["advice"]


def test_a_worker_that_is_slow_to_start_once_is_not_starting_again(cuprof):
    process = cuprof.process(slow_workers(other=STARTING, late=True))
    assert {row["site"]: row["total_ns"] for row in process["workers"]} == {
        "__getitem__, data.py:31": 3 * S,
        "(starting at first)": S,
    }
    assert "persistent_workers" not in process["findings"][0]["advice"]


def test_with_no_samples_of_workers_their_table_is_null(cuprof):
    assert cuprof.process(sampled.host_bound())["workers"] is None
