"""A model's time and memory by module, phase and kind, in each view of them."""

import json
import re

import modelled
import pytest
from modelled import BLOCKS, FORWARD_NS, LINES, TORCH, Model
from sampled import SampledTrace
from synthetic import MIB, MS, Trace
from test_keep import comparable, keep
from test_perfetto import of, slices
from tracefile import Phase, Work

STEPS = 10
STEP_FORWARD_NS = BLOCKS * (FORWARD_NS["up"] + FORWARD_NS["down"]) + FORWARD_NS["head"]


def by(key, rows, *figures):
    return {row[key]: tuple(row[figure] for figure in figures) for row in rows}


def kinds(process, figure="held_at_peak_bytes"):
    return {row["kind"]: row[figure] / MIB for row in process["tensor_kinds"] if row[figure]}


def test_modules_are_a_tree_whose_times_include_their_children(cuprof):
    rows = cuprof.process(modelled.training())["modules"]
    assert [(row["path"], row["class"], row["depth"], row["forward_ns"]) for row in rows] == [
        ("", "Net", 0, STEPS * STEP_FORWARD_NS),
        ("blocks.*", "Mlp", 1, STEPS * BLOCKS * 3 * MS),
        ("blocks.*.up", "Linear", 2, STEPS * BLOCKS * 2 * MS),
        ("blocks.*.down", "Linear", 2, STEPS * BLOCKS * MS),
        ("head", "Linear", 1, STEPS * MS // 2),
    ]
    assert all(row["backward_ns"] == 2 * row["forward_ns"] for row in rows)
    assert sum(row["own_ns"] for row in rows) == 3 * rows[0]["forward_ns"]


def test_a_step_has_its_phases_and_set_up_is_no_part_of_it(cuprof):
    model = Model(Trace(version=3))
    model.trace.kernel("fill", 5 * MS, stack=model.optimizer())
    model.trace.kernel("random", 3 * MS, stack=model.trace.at(4))
    for _ in range(STEPS):
        model.step()
    assert by("phase", cuprof.process(model.trace)["phases"], "step_ns", "total_ns") == {
        "forward": (STEP_FORWARD_NS, STEPS * STEP_FORWARD_NS),
        "backward": (2 * STEP_FORWARD_NS, 2 * STEPS * STEP_FORWARD_NS),
        "optimizer": (MS, (STEPS + 5) * MS),
        "other": (0, 3 * MS),
    }


def test_a_slow_warm_up_does_not_lengthen_the_phases_of_a_step(cuprof):
    model = Model(Trace(version=3))
    model.step({call: 3 * ns for call, ns in FORWARD_NS.items()})
    for _ in range(STEPS):
        model.step()
    phases = cuprof.process(model.trace)["phases"]
    assert sum(row["step_ns"] for row in phases) == pytest.approx(
        3 * STEP_FORWARD_NS + MS, rel=0.01
    )


def test_without_the_adapter_they_are_not_measured(cuprof):
    trace = modelled.training()
    trace.header.measured &= ~modelled.MEASURED_LAYERS
    process = cuprof.process(trace)
    assert [process[key] for key in ("modules", "phases", "tensor_kinds")] == [None] * 3
    assert "in tensors, 64 MiB held by PyTorch" in cuprof.text(trace)


def test_backward_work_has_its_forward_line_and_hangs_under_it(cuprof):
    trace = modelled.training()
    rows = [row for row in cuprof.process(trace)["operators"] if row["name"] == "AddmmBackward0"]
    assert {row["site"] for row in rows} == {f"forward, train.py:{LINES[n]}" for n in FORWARD_NS}
    folded = cuprof.run("export", "-ffolded", "--weight=gpu-time", trace).stdout.splitlines()
    (line,) = (line for line in folded if "train.py:21;(backward);" in line)
    assert line.startswith("main, train.py:31;forward") and line.endswith(f"gemm {STEPS * MS}")


@pytest.mark.parametrize(
    "sizes, held",
    [
        ({}, {"activations": 20, "optimizer": 10, "weights": 5, "gradients": 1, "temporaries": 1}),
        (
            {"activation": 512, "scratch": 8 * MIB},
            {
                "optimizer": 10,
                "temporaries": 8,
                "weights": 5,
                "gradients": 5,
                "activations": 2**-11,
            },
        ),
    ],
)
def test_what_outlives_its_phase_is_a_gradient_or_state(cuprof, sizes, held):
    process = cuprof.process(modelled.training(**sizes))
    assert kinds(process) == held
    assert sum(held.values()) * MIB == process["memory_totals"]["tensor_peak_bytes"]


def test_memory_has_its_modules_and_the_first_screen_names_them(cuprof):
    trace = modelled.training()
    figures = "weights_bytes", "gradients_bytes", "activations_bytes"
    rows = by("path", cuprof.process(trace)["modules"], *figures)
    assert rows["blocks.*"] == (4 * MIB, 0, 16 * MIB) and rows["head"] == (MIB, MIB, 4 * MIB)
    text = cuprof.text(trace)
    assert "Memory peak 37 MiB in tensors: 20 activations, 10 optimizer, 5.0 weights," in text
    assert re.search(r"Linear: blocks\.\* 8[78]%, head 7%", text)


def test_a_workspace_is_no_activation_and_a_moved_model_has_weights(cuprof):
    model = Model(Trace(version=3))
    frames = [("forward", "/src/train.py", 11)]
    tag = {"layer": model.net, "phase": Phase.FORWARD}
    model.tensor(32 * MIB, model.stack(frames, "at::cuda::getCurrentCUDABlasHandle", **tag))
    model.tensor(MIB, model.stack([("_apply", f"{TORCH}/nn/modules/module.py", 1), *frames]))
    assert kinds(cuprof.process(model.trace)) == {"other": 32, "weights": 6}


def test_what_distributed_training_allocates_in_a_call_is_no_activation(cuprof):
    model = Model(Trace(version=3))
    user, tag = ("main", "/src/train.py", 31), {"layer": model.net, "phase": Phase.FORWARD}
    sharding = "unshard", f"{TORCH}/distributed/fsdp/_runtime_utils.py", 1
    model.tensor(2 * MIB, model.stack([user], "c10d::Reducer::initialize_buckets", **tag))
    model.tensor(4 * MIB, model.stack([sharding, user], **tag))
    model.tensor(MIB, model.stack([("forward", "/src/train.py", 11), sharding, user], **tag))
    assert kinds(cuprof.process(model.trace)) == {"gradients": 2, "weights": 9, "activations": 1}


def test_a_failure_says_what_was_held_and_its_advice_fits(cuprof):
    process = cuprof.process(modelled.failing())
    assert kinds(process, "held_at_failure_bytes") == {
        "optimizer": 10,
        "weights": 5,
        "activations": 1,
    }
    assert by("path", process["modules"], "held_at_failure_bytes")["head"] == (2 * MIB,)
    text = cuprof.text(modelled.failing())
    assert "Tensors held 16 MiB (10 optimizer, 5.0 weights, 1.0 activations)" in text
    assert "smaller batches will not help much" in text


def test_the_report_says_where_the_evidence_ends(cuprof):
    model = Model(Trace(version=3))
    main = "main", "/src/train.py", 31
    compiled = [("__call__", f"{TORCH}/_inductor/output_code.py", 1), main]
    model.trace.kernel(
        "triton", 6 * MS, stack=model.stack(compiled, layer=model.net, phase=Phase.FORWARD)
    )
    replay = model.stack([("replay", f"{TORCH}/cuda/graphs.py", 1), main])
    model.trace.kernel("gemm", 4 * MS, stack=replay, flags=Work.IN_GRAPH)
    assert by("path", cuprof.process(model.trace)["modules"], "compiled_ns")[""] == (6 * MS,)
    text = cuprof.text(model.trace)
    assert "60% ran in compiled code" in text and "40% was replayed from graphs" in text


@pytest.mark.parametrize("parts", [2, 3, 7])
def test_they_are_exact_under_keep(cuprof, parts):
    trace = modelled.failing()
    assert comparable(cuprof, keep(cuprof, trace, parts).path) == comparable(cuprof, trace)


def test_perfetto_has_a_slice_for_each_phase_call_and_operator(cuprof):
    found = slices(cuprof, modelled.training(2))
    assert [each.name for each in of("phase", found)] == ["forward", "backward", "optimizer"] * 2
    blocks = [each for each in of("module", found) if each.name == "blocks.*"]
    assert [round((b.end - b.start) / MS) for b in blocks] == [3, 3, 6, 6] * 2
    assert [o.name for o in of("operator", found)][4:6] == ["addmm", "AddmmBackward0"]


def test_diff_names_the_module_that_moved_and_not_those_around_it(cuprof):
    runs = modelled.training(), modelled.training(forward_ns={**FORWARD_NS, "down": 3 * MS})
    moved = json.loads(cuprof.run("diff", "-fjson", *runs).stdout)["modules"]
    assert by("path", moved, "before_ns", "after_ns") == {"blocks.*.down": (60 * MS, 180 * MS)}
    assert "Modules that moved" in cuprof.run("diff", *runs).stdout
    assert "Modules" not in cuprof.run("diff", runs[0], runs[0]).stdout


def test_layers_that_are_their_own_parents_or_too_deep_do_no_harm(cuprof):
    model = Model(Trace(version=3))
    layer = model.layer(model.layers["head"] + 1, "self", "Loop")
    for _ in range(3000):
        layer = model.layer(layer, "inner", "Deep")
    for each in layer, 1 << 40:
        model.trace.kernel(stack=model.stack([("f", "/a.py", 1)], layer=each, phase=Phase.FORWARD))
    assert max(row["depth"] for row in cuprof.process(model.trace)["modules"]) < 64


@pytest.mark.parametrize("calls, last", [([90], 90), ([90, 95], 31)])
def test_a_backward_operator_also_shows_the_one_call_that_starts_it(cuprof, calls, last):
    trace = modelled.training()
    for line in calls:
        frames = [
            ("backward", "/site-packages/torch/autograd/__init__.py", 5),
            ("main", "/src/train.py", line),
        ]
        trace.kernel("fill", stack=SampledTrace.script(trace, *frames))
    rows = [row for row in cuprof.process(trace)["operators"] if row["name"] == "AddmmBackward0"]
    assert rows and {row["stack"][-1]["line"] for row in rows} == {last}
    assert all(row["site"].startswith("forward") for row in rows)
