"""What a program makes without end must not grow the trace's definitions."""

from harness import launches, notes


def test_numbered_names_become_one_row(shell):
    process = shell.measure("numbered_steps 5000")
    assert {row["path"]: (row["count"], row["launches"]) for row in process["ranges"]} == {
        "step #": (5000, 5000),
        "step # > layer 0": (2500, 2500),
        "step # > layer 1": (2500, 2500),
    }
    assert b"step 127" in shell.traces()[0].read_bytes()
    assert b"step 128" not in shell.traces()[0].read_bytes()
    assert launches(shell.process("--range", "step #")) == {"inspect": 5000}


def test_a_few_numbered_names_stay_apart(shell):
    assert len(shell.measure("numbered_steps 128")["ranges"]) == 2 * 128


def test_recording_finds_a_range_whose_name_is_folded(shell):
    assert launches(shell.measure("numbered_steps 500", "--range", "step 400")) == {"inspect": 1}


def test_launches_past_the_limit_of_shapes_are_counted(shell):
    process = shell.measure("growing_grids 3000")
    assert launches(process) == {"inspect": 3000}
    assert not process["kernels"][0]["grid"].startswith("0")
    assert "over 1024 shapes" in notes(process)
    assert sum(" grid=0,0,0 " in line for line in shell.events()) == 3000 - 1024


def test_work_past_the_limit_of_streams_is_counted(shell):
    process = shell.measure("short_streams 17000")
    assert launches(process) == {"inspect": 17000}
    assert "later ones all appear as stream" in notes(process)
