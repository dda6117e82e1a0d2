"""--mine, and a package's line beside the user's."""

import pytest
from python_programs import CALL, MAIN, ROOT, TRAIN, trainer
from sampled import SampledTrace
from synthetic import MIB, MS, S
from test_account import spent
from test_keep import keep

BESIDE = {
    "main, train.py:12 (in transformers, modeling_llama.py:150)": 120 * MS,
    "main, train.py:12 (in transformers, modeling_llama.py:260)": 40 * MS,
}
INSIDE = {"forward, modeling_llama.py:150": 120 * MS, "forward, modeling_llama.py:260": 40 * MS}
PLAIN = {"main, train.py:12": 160 * MS}


def places(cuprof, *arguments):
    return {row["site"]: row["total_ns"] for row in cuprof.process(*arguments)["operators"]}


def test_a_line_that_hands_the_loop_to_a_package_has_its_line_beside_it(cuprof):
    assert places(cuprof, trainer()) == BESIDE
    no_grad = "decorate_context", f"{ROOT}/torch/utils/_contextlib.py", 124
    assert places(cuprof, trainer((CALL, TRAIN, no_grad, MAIN))) == BESIDE


def test_a_line_that_calls_the_model_itself_stands_alone(cuprof):
    assert places(cuprof, trainer((CALL, MAIN))) == PLAIN


def test_a_packages_work_on_the_host_is_named_too(cuprof):
    t = SampledTrace()
    for _ in range(40):
        t.host(30 * MS, t.script(("_save", TRAIN[1], 3900), TRAIN, MAIN))
        t.round(10 * MS, stack=t.script(CALL, TRAIN, MAIN))
    assert "in main, train.py:12, 100% of it in _save, trainer.py:3900" in cuprof.text(t)


@pytest.mark.parametrize(
    "pattern",
    [
        "transformers",
        "Transformers",
        "transformers/",
        "'transformers'",
        " transformers\u00a0",
        "transformers==5.17",
        "transformers.models.llama",
        "transformers/*",
        "transf*",
        "llama",
        "modeling-llama",
        "modeling_llama.py",
        "site-packages/transformers",
        f"{ROOT}/transformers",
        "~/project/.venv/lib/python3.12/site-packages/transformers",
        "transformers, train.py",
    ],
)
def test_a_package_is_named_as_people_type_it(cuprof, pattern):
    cuprof.environment["HOME"] = "/home/ada"
    run = cuprof.save(trainer((CALL, MAIN)))
    assert places(cuprof, run, f"--mine={pattern}") == INSIDE
    assert not cuprof.run("report", run, "--mine", pattern).stderr


@pytest.mark.parametrize("pattern", ["project", "/home/ada/project", "/home/ada/project/.venv"])
def test_a_project_does_not_take_in_the_environment_inside_it(cuprof, pattern):
    assert places(cuprof, trainer((CALL, MAIN)), "--mine", pattern) == PLAIN


def test_a_framework_must_be_named_from_its_top(cuprof):
    assert places(cuprof, trainer((CALL, MAIN)), "--mine=modules") == PLAIN
    for pattern in "torch", "PyTorch", "torch.nn":
        assert places(cuprof, trainer(), "--mine", pattern) == {"forward, linear.py:134": 160 * MS}


@pytest.mark.parametrize("command", [["report"], ["export", "-ffolded"]])
def test_each_pattern_that_matches_nothing_is_named(cuprof, command):
    cuprof.environment["CUPROF_MINE"] = "transformers:timm"
    said = cuprof.run(*command, trainer(), "--mine=transformer", "--mine=llama").stderr
    assert sorted(line.split()[2] for line in said.splitlines()) == ["timm", "transformer"]
    assert (
        "matches nothing in this run's stacks; among their packages are transformers, torch" in said
    )
    assert "--mine needs" in cuprof.run(*command, trainer(), "--mine= ,", status=2).stderr


@pytest.mark.parametrize(
    "pattern", ["nccl", "NCCL", "libnccl", "libnccl.so.2", "-lnccl", "/nccl/src"]
)
def test_a_library_is_named_as_people_type_it(cuprof, pattern):
    t = SampledTrace()
    inner = t.frame("std::vector::resize", 7, "/usr/include/c++/12/vector", "/lib/libnccl.so.2")
    outer = t.frame("make_buffers", 88, "/nccl/src/init.cc", "/lib/libnccl.so.2")
    t.alloc(MIB, t.at(10, below=inner + outer))
    assert cuprof.process(t)["sites"][0]["library"] == "NCCL"
    assert cuprof.process(t, f"--mine={pattern}")["sites"][0]["site"] == "make_buffers, init.cc:88"


def test_importing_ones_package_is_still_set_up(cuprof):
    t = SampledTrace()
    importing = "_find_and_load", "<frozen importlib._bootstrap>", 1
    t.host(2 * S, t.script(("<module>", TRAIN[1], 40), importing, MAIN))
    t.round()
    assert spent(cuprof.process(t, "--mine=transformers"))["imports"] == pytest.approx(
        2 * S, rel=0.01
    )


def test_folded_stacks_keep_the_models_frames(cuprof):
    folded = cuprof.run("export", "-ffolded", "--weight=gpu-time", trainer()).stdout
    assert "train.py:12;train, trainer.py:2300;" in folded
    assert ";forward, modeling_llama.py:150;" in folded


def test_a_digest_keeps_the_patterns_that_it_was_made_with(cuprof):
    plain = keep(cuprof, trainer()).path.rename(cuprof.folder / "plain.cuprof")
    assert places(cuprof, plain, "--mine=transformers") == BESIDE
    assert "--mine stays as it was" in cuprof.text(plain, "--mine=transformers")

    cuprof.environment["CUPROF_MINE"] = "transformers"
    kept = keep(cuprof, trainer()).path
    assert "--mine stays" not in cuprof.text(kept)
    del cuprof.environment["CUPROF_MINE"]
    assert places(cuprof, kept) == INSIDE


def test_a_packages_own_python_between_launches_is_launching(cuprof):
    t = SampledTrace()
    for _ in range(3000):
        t.host(30_000, t.script(TRAIN, MAIN))
        t.kernel(ns=2000, stack=t.script(CALL, TRAIN, MAIN))
    assert [row["rule"] for row in cuprof.process(t)["findings"]] == ["launch-bound"]
