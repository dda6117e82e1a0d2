"""--steps cuts each process to its own steady steps."""

import json

import pytest
from sampled import SampledTrace
from synthetic import MS, S
from test_first_screen import STEPS, solver
from test_keep import keep


def launches(process) -> dict:
    return {row["short_name"]: row["launches"] for row in process["kernels"]}


def test_a_report_covers_only_the_steps(cuprof):
    run = cuprof.save(solver())
    steps, cut = cuprof.process(run)["steps"], cuprof.process(run, "--steps")
    assert launches(cut) == {"relax": STEPS}
    assert cut["time"]["wall_ns"] == steps["end_ns"] - steps["start_ns"]
    assert cut["steps"]["count"] == STEPS and [row["recurs"] for row in cut["findings"]] == [True]


def test_it_narrows_another_cut(cuprof):
    assert launches(cuprof.process(solver(), "--steps", "--to=2330ms")) == {"relax": 20}


def test_a_diff_ignores_the_set_up(cuprof):
    before, after = cuprof.save(solver()), cuprof.save(solver(set_up=5 * S))
    limit = "--fail-if=wall_ns>+1%"
    cuprof.run("diff", limit, before, after, status=1)
    cuprof.run("diff", "--steps", limit, before, after)
    cuprof.run("diff", "--steps", limit, before, solver(host=7 * MS), status=1)


def test_a_diff_says_when_its_totals_are_of_unlike_counts(cuprof):
    assert (
        "50 steps before and 51 after"
        in cuprof.run("diff", "--steps", solver(), solver(steps=51)).stderr
    )
    assert not cuprof.run("diff", "--steps", solver(), solver()).stderr


def test_an_export_has_only_the_steps(cuprof):
    folded = cuprof.run("export", "-ffolded", "--weight=gpu-time", "--steps", solver()).stdout
    assert "relax" in folded and "initialise" not in folded
    events = json.loads(cuprof.run("export", "-fperfetto", "--steps", solver()).stdout)
    names = [event.get("name") for event in events["traceEvents"]]
    assert (names.count("relax"), names.count("initialise")) == (STEPS, 0)


@pytest.mark.parametrize("command", ["report", "diff", "export"])
def test_a_run_with_no_steps_is_an_error(cuprof, command):
    run, output = cuprof.save(solver(steps=3)), cuprof.folder / "out"
    words = {"report": [], "diff": [solver()], "export": ["-fperfetto", "-o", output]}[command]
    done = cuprof.run(command, "--steps", *words, run, status=2)
    assert f"{run} has no steady steps" in done.stderr
    assert not done.stdout and not output.exists()


def test_each_rank_is_cut_to_its_own_and_must_have_some(cuprof):
    ranks = [solver(set_up=(1 + rank) * S, rank=rank, ranks=2) for rank in range(2)]
    processes = cuprof.json(ranks, "--steps")["processes"]
    assert [launches(each) for each in processes] == [{"relax": STEPS}] * 2
    ranks[1] = solver(steps=3, rank=1, ranks=2)
    assert "1.cuprof has no steady steps" in cuprof.run("report", "--steps", ranks, status=2).stderr


def test_a_launcher_needs_none(cuprof):
    processes = cuprof.json([SampledTrace(pid=7), solver()], "--steps")["processes"]
    assert sorted(len(launches(each)) for each in processes) == [0, 1]


def test_under_keep_it_covers_the_latest_steps_and_passes_no_gate(cuprof):
    kept = keep(cuprof, solver(steps=2000)).path
    process = cuprof.process(kept, "--steps")
    assert 0 < launches(process)["relax"] < 2000
    assert any("so the cut starts there" in note for note in process["notes"])
    done = cuprof.run("diff", "--steps", "--fail-if=launches>+1%", kept, kept, status=2)
    assert "--keep holds only" in done.stderr
