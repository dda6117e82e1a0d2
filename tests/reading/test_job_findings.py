"""A job's own rules: their findings, prices, suppression and gates."""

import pytest
from sampled import CULPRIT, SampledTrace
from synthetic import MS, S
from tracefile import Ending

STEPS = 20
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


def rank_of(rank: int, ranks: int, shared=False, **header) -> SampledTrace:
    host = b"node0" if shared else b"node%d" % rank
    return SampledTrace(**{"rank": rank, "ranks": ranks, "pid": 100 + rank, "host": host, **header})


def job(work_ms, on_host=False, nccl=False, steps=STEPS, **options) -> list[SampledTrace]:
    """Each step, a rank works for its share of time and then waits for the slowest."""
    ranks = [rank_of(rank, len(work_ms), **options) for rank in range(len(work_ms))]
    for t, ms in zip(ranks, work_ms):
        for _ in range(steps):
            t.round(4 * MS if on_host else ms * MS)
            if on_host:
                t.host((ms - 4) * MS, t.at(CULPRIT))
            wait = (max(work_ms) - ms + 2) * MS
            if nccl:
                t.round(wait, NCCL, t.at(60))
            else:
                t.host(wait, t.inside("PMPI_Allreduce", "/lib/libmpi.so.40", 60))
    return ranks


def found(cuprof, ranks, *options) -> list[dict]:
    return cuprof.json(ranks, *options)["job"]["findings"]


@pytest.mark.parametrize("nccl", [False, True])
@pytest.mark.parametrize("on_host, line", [(False, 50), (True, CULPRIT)])
def test_a_straggler_is_named_and_priced(cuprof, nccl, on_host, line):
    (finding,) = found(cuprof, job([6, 6, 20, 6], on_host, nccl))
    assert (finding["rule"], finding["rank"]) == ("straggler", 2)
    assert finding["stack"][0]["line"] == line
    assert finding["saving_ns"] == pytest.approx(STEPS * 14 * MS, rel=0.1)


def test_a_jobs_finding_has_a_processs_keys_and_rank(cuprof):
    report = cuprof.json(job([6, 20], on_host=True))
    assert {*report["job"]["findings"][0]} == {*report["processes"][1]["findings"][0], "rank"}
    assert "rank" not in report["processes"][1]["findings"][0]


def test_the_price_is_set_by_the_next_slowest_rank(cuprof):
    (finding,) = found(cuprof, job([6, 10, 30, 6, 30], nccl=True))
    assert (finding["count"], finding["title"]) == (
        2,
        "The other ranks wait for rank 2 and 1 more in every step",
    )
    assert finding["saving_ns"] == pytest.approx(STEPS * 20 * MS, rel=0.1)


def test_on_a_shared_gpu_only_host_work_makes_a_straggler(cuprof):
    assert [f["rank"] for f in found(cuprof, job([6, 20], on_host=True, shared=True))] == [1]
    report = cuprof.json(job([6, 20], shared=True))["job"]
    assert (report["awaited_rank"], report["findings"]) == (1, [])


def late_start() -> list[SampledTrace]:
    ranks = [rank_of(rank, 2) for rank in range(2)]
    ranks[1].now += S
    for t, first in zip(ranks, (S, MS)):
        for step in range(STEPS):
            t.round(5 * MS)
            t.round(MS if step else first, NCCL)
    return ranks


def with_a_bystander() -> list[SampledTrace]:
    bystander = SampledTrace(pid=7, host=b"other")
    for _ in range(STEPS):
        bystander.round(8 * MS)
    return [*job([6, 6], nccl=True), bystander]


def one_ends_sooner() -> list[SampledTrace]:
    return [job([6, 6], nccl=True, steps=100)[0], job([6, 6], nccl=True)[1]]


SOUND = {
    "even": lambda: job([10, 10, 10], nccl=True),
    "nearly-even": lambda: job([40, 42], nccl=True),
    "shared-gpu": lambda: job([6, 20], nccl=True, shared=True),
    "coordinator": lambda: job([5, 20, 20, 20], nccl=True),
    "late-start": late_start,
    "bystander": with_a_bystander,
    "one-ends-sooner": one_ends_sooner,
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_job_passes(cuprof, name):
    cuprof.run("report", "--fail-on=straggler", SOUND[name]())


def test_a_straggler_is_on_the_first_screen_fails_a_gate_and_can_be_suppressed(cuprof):
    folder = cuprof.save(job([6, 20], nccl=True))
    for gate in "straggler", "any":
        done = cuprof.run("report", f"--fail-on={gate}", folder, status=1)
        assert "failed on straggler: The other ranks wait for rank 1" in done.stderr
        assert "[straggler]" in done.stdout
    assert "wait for rank 1" in cuprof.run("report", "--format=html", folder).stdout
    rows = cuprof.run("report", "--format=csv", "--section=job-findings", folder).stdout.split()
    assert rows[0].endswith(",rank") and "straggler" in rows[1]

    (cuprof.folder / "known.txt").write_text("straggler solver.cu:50\n")
    report = cuprof.json(folder, "--suppress=known.txt", "--fail-on=any")["job"]
    assert [report[key] for key in ("findings", "suppressed_findings")] == [[], 1]
    assert report["awaited_rank"] == 1


def test_a_killed_job_keeps_its_straggler_and_never_passes(cuprof):
    killed = {"finished": 0, "ending": Ending.SIGNAL, "ending_code": 9}
    cuprof.run("report", "--fail-on=straggler", job([6, 20], nccl=True, **killed), status=1)
    cuprof.run("report", "--fail-on=straggler", job([6, 6], nccl=True, **killed), status=2)


def test_a_jobs_rule_cannot_be_judged_on_one_rank(cuprof):
    done = cuprof.run("report", "--fail-on=straggler", "--rank=0", job([6, 20]), status=2)
    assert "several processes" in done.stderr


def test_notes_that_differ_only_in_a_percentage_are_one(cuprof):
    ranks = [rank_of(rank, 3) for rank in range(3)]
    for trace, percent in zip(ranks, (9, 40, 12), strict=True):
        trace.kernel()
        trace.event("note", text=trace.string(f"{percent}% of the samples were lost"))
    text = cuprof.text(ranks)
    assert text.count("of the samples were lost") == 1
    assert "rank 1, the worst of 3: Note: 40% of the samples were lost" in text
