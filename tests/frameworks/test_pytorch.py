"""Modules, phases, labels and kinds of memory, as real PyTorch gives rise to them."""

import re
from pathlib import Path

import pytest
from harness import CUPROF, Shell, notes, user_frame

SCRIPT = Path(__file__).resolve().parent / "programs/models.py"
CASES = ["training", "recomputing", "reentering", "on_another_thread", "with_a_graph"]
CASES += ["changing", "labelling", "filling"]
WIDTH, BLOCKS, STEPS = 64, 3, 6
BLOCK_BYTES = 4 * (4 * WIDTH * WIDTH + 3 * WIDTH)
WEIGHT_BYTES = BLOCKS * BLOCK_BYTES + 4 * 8 * WIDTH


@pytest.fixture(scope="module")
def run(python, tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("pytorch"))
    shell.output = shell.run(CUPROF, "-q", python, SCRIPT, *CASES).stdout
    return shell


def launches_by_module(process):
    """The simulated kernels are all about as long, so a time tells how many there were."""
    (kernel,) = process["kernels"]
    mean = kernel["total_ns"] / kernel["launches"]
    return {
        row["path"]: (round(row["forward_ns"] / mean), round(row["backward_ns"] / mean))
        for row in process["modules"]
        if row["forward_ns"] and row["path"]
    }


def line_of(mark):
    return 1 + next(
        n for n, s in enumerate(SCRIPT.read_text().splitlines()) if f"line: {mark}" in s
    )


def test_it_computes_the_same(run, python):
    assert run.output.startswith(run.run(python, SCRIPT, "training").stdout)
    assert len(run.output.splitlines()) == STEPS + 2
    assert "PyTorch" not in notes(run.process())


def test_each_product_and_its_two_gradients_count_for_one_module(run):
    process, calls = run.process("--range=training"), STEPS * BLOCKS
    assert launches_by_module(process) == {
        "blocks.*": (2 * calls, 4 * calls),
        "blocks.*.up": (calls, 2 * calls),
        "blocks.*.down": (calls, 2 * calls),
        "head": (STEPS, 2 * STEPS),
        "(Tanh)": (STEPS, 0),
    }
    assert [row["class"] for row in process["modules"][:3]] == ["Net", "Mlp", "Linear"]
    assert [row["phase"] for row in process["phases"][:3]] == ["forward", "backward", "optimizer"]


def test_backward_work_has_the_line_of_its_operator_even_if_that_launched_nothing(run):
    rows = run.process("--range=training")["operators"]
    launches = {user_frame(row)["line"]: row["launches"] for row in rows}
    assert launches[line_of("up")] == launches[line_of("down")] == 3 * STEPS * BLOCKS
    assert launches[line_of("select")] == STEPS


@pytest.mark.parametrize("case", ["recomputing", "reentering"])
def test_a_module_that_runs_again_in_the_backward_pass_counts_there(run, case):
    assert launches_by_module(run.process(f"--range={case}"))["blocks.*.up"] == (BLOCKS, 3 * BLOCKS)


def test_another_thread_may_run_the_backward_pass(run):
    process = run.process("--range=on_another_thread")
    assert launches_by_module(process) == {"up": (1, 1), "down": (1, 2)}


def test_a_module_that_only_the_backward_pass_calls_works_for_the_forward_one(run):
    modules = run.process("--range=with_a_graph")["modules"]
    assert {row["class"] for row in modules if row["backward_ns"]} == {
        "Sequential",
        "Linear",
        "Compiled",
    }


def test_a_new_module_does_not_get_an_old_ones_name(run):
    assert launches_by_module(run.process("--range=changing")) == {
        **{f"try{number}": (1, 0) for number in range(12)},
        "0": (2, 0),
        "late": (1, 0),
    }


def test_the_users_labels_are_ranges_and_pytorchs_own_are_not(run):
    ranges = {row["path"]: (row["count"], row["launches"]) for row in run.process()["ranges"]}
    assert ranges["training > step > update"] == (STEPS, STEPS * (4 * BLOCKS + 1))
    assert ranges["labelling > decorated"] == (1, 2)
    assert ranges["labelling > decorated > first > second"] == (1, 1)
    assert not any("Optimizer" in name for name in ranges)


def test_memory_is_of_the_right_kind_at_the_peak(run):
    process = run.process("--range=training")
    held = {row["kind"]: row["held_at_peak_bytes"] for row in process["tensor_kinds"]}
    assert held["weights"] == WEIGHT_BYTES
    assert held["gradients"] == pytest.approx(WEIGHT_BYTES, rel=0.03)
    assert held["optimizer"] == pytest.approx(2 * WEIGHT_BYTES, rel=0.001)
    assert held["temporaries"] > 0
    assert process["modules"][1]["weights_bytes"] == BLOCKS * BLOCK_BYTES


def test_and_at_a_failure(run):
    rows = run.process("--range=filling")["tensor_kinds"]
    held = {row["kind"]: row["held_at_failure_bytes"] for row in rows}
    assert (held["weights"], held["gradients"]) == (WEIGHT_BYTES, 0)
    assert held["activations"] > 4 * WEIGHT_BYTES
    assert re.search(
        r"Tensors held [^:]*activations", " ".join(run.run(CUPROF, "report").stdout.split())
    )


def test_light_has_phases_and_labels_but_no_modules(python, tmp_path):
    shell = Shell(tmp_path)
    shell.run(CUPROF, "-q", "--light", python, SCRIPT, "training")
    process = shell.process()
    assert process["modules"] is None and process["tensor_kinds"] is None
    assert {row["phase"] for row in process["phases"]} >= {"forward", "backward", "optimizer"}
    assert "training > step" in [row["path"] for row in process["ranges"]]
