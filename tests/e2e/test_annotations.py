"""NVTX marks, names of threads, and ranges that end oddly or never."""

import re

import pytest
from harness import notes, pick


def labels(shell, *flags):
    found = (re.search(r"(mark|thread) +thread=(\d+) (.*)", line) for line in shell.events(*flags))
    return [match.groups() for match in found if match]


def launches_by_range(process):
    return {row["path"]: row["launches"] for row in process["ranges"]}


def test_marks_and_thread_names_are_listed_from_before_the_first_cuda_call(shell):
    main = str(shell.measure("marks")["pid"])
    *own, name, mark = labels(shell)
    assert own == [
        ("thread", main, "solver"),
        ("mark", main, "parsed"),
        *[("mark", main, "step > io:saved")] * 3,
        ("mark", main, "terminé"),
    ]
    assert (name[2], mark[2]) == ("chargé", "loaded") and name[1] == mark[1] != main


@pytest.mark.parametrize("when", ["recording", "reading"])
def test_a_cut_leaves_out_marks_but_not_thread_names(shell, when):
    cut = ["--range", "step"]
    shell.profile("marks", *(cut if when == "recording" else []))
    listed = labels(shell, *(cut if when == "reading" else []))
    assert [text for _, _, text in listed] == ["solver", *["step > io:saved"] * 3, "chargé"]


def test_early_marks_past_the_limit_are_counted(shell):
    assert "the last 904 are left out" in notes(shell.measure("marks many"))
    assert sum(text == "parsed" for _, _, text in labels(shell)) == 4096


def test_a_range_ends_through_the_payload_extension(shell):
    native = shell.native("ended_with_payload").stdout
    if not native:
        pytest.skip("these NVTX headers have no payload extension")
    assert shell.profile("ended_with_payload").stdout == native
    assert launches_by_range(shell.process()) == {
        "comm:init": 1,
        "comm:init > comm:(unnamed)": 1,
        "comm:connect": 0,
        "step": 6,
    }


def test_marks_are_counted_by_name(shell):
    rows = shell.measure("marks")["marks"]
    assert [pick(row, "name", "count") for row in rows] == [
        ("parsed", 1),
        ("io:saved", 3),
        ("terminé", 1),
        ("loaded", 1),
    ]
    assert rows[0]["last_ns"] < rows[1]["first_ns"] < rows[1]["last_ns"]


def test_a_librarys_range_that_never_ends_does_not_take_in_the_run(shell):
    process = shell.measure("never_ended")
    assert launches_by_range(process) == {"step": 12, "set-up": 1, "output": 4}
    assert [row["count"] for row in process["ranges"] if row["path"] == "step"] == [6]
    assert "NVTX range comm:init never ended" in notes(process)
