"""A transformer and a convolutional network that are not ours, against PyTorch's own tools."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from conftest import CUPROF, run

SCRIPT = Path(__file__).resolve().parent / "programs/by_module.py"
MODELS = {"llama": "transformers", "resnet": "torchvision"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each model: the report, and what it printed with cuprof and with PyTorch's tools."""
    folder, started = tmp_path_factory.mktemp("models"), {}
    for package in MODELS.values():
        pytest.importorskip(package)
    for model in MODELS:
        for mode, prefix in ("plain", [CUPROF, "-q", "-o", folder / model]), ("reference", []):
            words = [*prefix, sys.executable, SCRIPT, model, mode]
            started[model, mode] = subprocess.Popen(words, stdout=subprocess.PIPE)
    printed = {key: json.loads(each.communicate(timeout=180)[0]) for key, each in started.items()}

    def report(model):
        done = run(CUPROF, "report", "-fjson", "--range=measured", folder / model)
        return json.loads(done.stdout)["processes"][0]

    return {m: (report(m), printed[m, "plain"], printed[m, "reference"]) for m in MODELS}


@pytest.mark.parametrize("model", MODELS)
def test_the_losses_are_the_same_bit_for_bit(runs, model):
    _, plain, reference = runs[model]
    assert plain["losses"] == reference["losses"] and len(set(plain["losses"])) > 2


@pytest.mark.parametrize("model", MODELS)
def test_the_largest_modules_match_the_profiler(runs, model):
    """The largest hold the others, so the largest that hold none are compared too."""
    process, _, reference = runs[model]
    wanted, totals = reference["times"], Counter()
    for name, ns in wanted.items():
        totals[name.split(" ")[0]] += ns
    paths = [path for path, _ in totals.most_common()]
    leaves = [p for p in paths if p and not any(other.startswith(f"{p}.") for other in paths)]
    rows = {row["path"]: row for row in process["modules"]}
    keys = [(path, key) for path in paths[:5] + leaves[:5] for key in ("forward_ns", "backward_ns")]
    ratios = {(path, key): rows[path][key] / wanted[f"{path} {key}"] for path, key in keys}
    print(ratios)
    assert ratios == pytest.approx(dict.fromkeys(ratios, 1), rel=0.1)


@pytest.mark.parametrize("model", MODELS)
def test_memory_by_kind_matches_pytorchs_figures(runs, model):
    """What a batch adds at its peak is its activations, and what the backward pass has begun."""
    process, plain, _ = runs[model]
    held = {row["kind"]: row["held_at_peak_bytes"] for row in process["tensor_kinds"]}
    held["passing"] = held["activations"] + held["temporaries"]
    kinds = "weights", "gradients", "optimizer", "activations", "passing"
    ratios = {kind: held[kind] / plain[kind] for kind in kinds}
    print(ratios)
    assert ratios == pytest.approx(dict.fromkeys(kinds, 1), rel=0.05)


@pytest.mark.parametrize("model", MODELS)
def test_operations_match_the_flop_counter(runs, model):
    process, _, reference = runs[model]
    operations = sum(row["operations"] for row in process["products"])
    assert operations == pytest.approx(reference["operations"], rel=0.02)
