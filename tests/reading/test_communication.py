"""How a job's time in MPI and NCCL is split, and the rules that judge it."""

import random

import pytest
from exchanging import EXCHANGE_LINE, Rank, late_on_host, lockstep
from sampled import CULPRIT
from synthetic import KIB, MIB, MS, US, S
from tracefile import Ending

STEPS = 40
BOTH = pytest.mark.parametrize("operation", ["AllReduce", "MPI_Allreduce"])


def found(cuprof, ranks):
    return cuprof.json(ranks)["job"]["findings"]


def spent(process, kind):
    return sum(row["total_ns"] for row in process["time_spent"] if row["kind"] == kind)


def even(trace, _rank, _number):
    trace.work(10 * MS)


@BOTH
def test_time_is_waiting_until_the_last_rank_has_come(cuprof, operation):
    ranks = lockstep(3, late_on_host, operation)
    ranks[2].header.started_unix_ns += 7 * S
    report = cuprof.json(ranks)
    for process, waits in zip(report["processes"], (8, 0, 8)):
        (row,) = process["communication"]
        assert (row["operation"], row["count"], row["bytes"]) == (operation, STEPS, STEPS * MIB)
        assert row["wait_ns"] == pytest.approx(STEPS * waits * MS, abs=MS)
        assert row["transfer_ns"] == pytest.approx(STEPS * MS, rel=0.01)
        assert row["bytes_per_second"] == pytest.approx(MIB * 1000, rel=0.01)
        assert spent(process, "rank-wait") == pytest.approx(row["wait_ns"], abs=MS)
        assert spent(process, "communication") == pytest.approx(row["transfer_ns"], rel=0.01)
        assert process["time"]["gpu_busy_ns"] == STEPS * 10 * MS
        assert sum(row["total_ns"] for row in process["time_spent"]) == process["time"]["wall_ns"]
    assert report["job"]["steps"]["median_ns"] == 19 * MS
    assert report["job"]["gpus"][0]["busy_share"] == pytest.approx(10 / 19, abs=0.02)


def test_one_rank_alone_cannot_tell_waiting_from_transfer(cuprof):
    (process,) = cuprof.json(lockstep(2, late_on_host), "--rank=0")["processes"]
    assert process["communication"][0]["wait_ns"] is None
    assert spent(process, "communication") == pytest.approx(STEPS * 9 * MS, rel=0.01)


def overlapped():
    ranks = [Rank(rank, 2) for rank in range(2)]
    for trace in ranks:
        for _ in range(STEPS):
            trace.kernel(ns=9 * MS, time=trace.now, stack=trace.at(50))
            trace.exchange("AllReduce", 10 * MS)
    return ranks


def test_time_is_the_gpus_while_other_work_runs_beside_an_exchange(cuprof):
    report = cuprof.json(overlapped())
    assert report["job"]["communication_time"]["hidden_share"] == pytest.approx(0.9, abs=0.01)
    assert spent(report["processes"][0], "gpu") == STEPS * 9 * MS


@pytest.mark.parametrize("job", [overlapped, lambda: lockstep(2, even)])
def test_a_kernel_that_communicates_takes_no_part_of_the_busy_time(cuprof, job):
    (process,) = cuprof.json(job(), "--rank=0")["processes"]
    assert process["gpu_time"]["unjudged_ns"] == process["time"]["gpu_busy_ns"]
    text = cuprof.text(job(), "--rank=0")
    assert "GPU, not judged" in text
    assert text.count("ncclDevKernel") == 1, "it belongs in the table of kernels alone"


def test_the_median_of_two_ranks_lies_between_them(cuprof):
    ranks = lockstep(2, lambda trace, rank, _: trace.work((10 + 10 * rank) * MS))
    assert cuprof.json(ranks)["job"]["spread"]["gpu_busy_ns"]["median"] == STEPS * 15 * MS


def own_line(trace, rank, _number):
    trace.work(6 * MS)
    for _ in range(4 * (rank == 1)):
        trace.work(2 * MS, CULPRIT)


def more_rows(trace, rank, _number):
    trace.work(16 * MS if rank == 1 else 8 * MS, CULPRIT, 8192 if rank == 1 else 4096)


def slower(trace, rank, _number):
    trace.work(16 * MS if rank == 1 else 8 * MS, CULPRIT)


def throttled(trace, rank, number):
    slower(trace, rank, number)
    clock = {"megahertz": 990 if rank == 1 else 1980, "top_megahertz": 1980, "has_reasons": 1}
    trace.event("gpu_power", duration=17 * MS if number else 0, reasons=2 * (rank == 1), **clock)


CAUSES = {
    "its host spends": late_on_host,
    "from a line where the others launch it 0 times": own_line,
    "2.0 times their threads": more_rows,
    "the same launches of relax": slower,
    "50% of its top clock": throttled,
}


@pytest.mark.parametrize("words", CAUSES)
def test_a_straggler_is_named_with_what_it_did(cuprof, words):
    (finding,) = found(cuprof, lockstep(4, CAUSES[words]))
    assert (finding["rule"], finding["rank"], finding["stack"][0]["line"]) == (
        "straggler",
        1,
        CULPRIT,
    )
    assert words in finding["evidence"] and "node1, GPU 0" in finding["evidence"]
    assert finding["title"].endswith("in every step")
    assert finding["saving_ns"] == pytest.approx(STEPS * 8 * MS, rel=0.05)


def test_work_that_can_only_be_spread_has_that_gain_too(cuprof):
    (finding,) = found(cuprof, lockstep(4, more_rows))
    assert "over all ranks would save 0.24 s" in finding["advice"]


def test_one_cause_is_one_finding(cuprof):
    text = cuprof.run("report", lockstep(4, late_on_host, "MPI_Allreduce")).stdout
    assert "[straggler]" in text and "[host-bound]" not in text and "Outlier" not in text


def test_a_rank_may_be_late_now_and_then(cuprof):
    def checkpoint(trace, rank, number):
        trace.work(10 * MS)
        if rank == 0 and number % 5 == 4:
            trace.host(40 * MS, trace.at(CULPRIT))

    (finding,) = found(cuprof, lockstep(3, checkpoint))
    assert finding["title"] == "The other ranks wait for rank 0 now and then"


def test_the_ranks_may_take_turns(cuprof):
    ranks = lockstep(4, lambda trace, rank, step: trace.work((30 if step % 4 == rank else 6) * MS))
    (finding,) = found(cuprof, ranks)
    assert (finding["rule"], finding["rank"]) == ("straggler", None)
    assert finding["saving_ns"] == pytest.approx(STEPS * 18 * MS, rel=0.1)
    assert "take turns" in cuprof.run("report", ranks).stdout


def test_on_a_shared_gpu_work_can_be_removed_but_not_spread(cuprof):
    (finding,) = found(cuprof, lockstep(2, own_line, shared=True))
    assert "spreading it gains nothing" in finding["advice"]
    assert found(cuprof, lockstep(2, more_rows, shared=True)) == []


def test_a_shared_gpu_has_one_account(cuprof):
    ranks = [Rank(rank, 2, shared=True) for rank in range(2)]
    ranks[1].now += 5 * MS
    for trace in ranks:
        for _ in range(STEPS):
            trace.now += 6 * MS
            trace.kernel(ns=4 * MS, stack=trace.at(50), lead=7 * MS)
    report = cuprof.json(ranks)
    (gpu,) = report["job"]["gpus"]
    assert (gpu["processes"], gpu["busy_share"]) == (2, pytest.approx(0.8, abs=0.03))
    assert spent(report["processes"][0], "other-turn") == pytest.approx(STEPS * 4 * MS, rel=0.1)
    assert "the shared GPU busy" in cuprof.run("report", ranks).stdout


def test_a_transfer_that_nothing_hides_is_priced(cuprof):
    (finding,) = found(cuprof, lockstep(2, even, "MPI_Sendrecv", transfer=4 * MS))
    assert (finding["rule"], finding["stack"][0]["line"]) == (
        "exposed-communication",
        EXCHANGE_LINE,
    )
    assert finding["saving_ns"] == pytest.approx(STEPS * 4 * MS, rel=0.05)
    assert "nonblocking" in finding["advice"]


def test_so_are_many_small_calls(cuprof):
    def chatter(trace, _rank, _number):
        trace.work(MS)
        for _ in range(19):
            trace.exchange("AllReduce", 50 * US, KIB)

    (finding,) = found(cuprof, lockstep(2, chatter, transfer=50 * US, size=KIB))
    assert finding["title"] == "Each step makes 20 calls of AllReduce, of 1.0 KiB each"
    assert finding["saving_ns"] == pytest.approx(STEPS * 19 * 48 * US, rel=0.1)


def noisy(seed):
    noise = random.Random(seed)
    return lockstep(16, lambda trace, *_: trace.work(int(noise.gauss(20, 1) * MS)), steps=20)


SOUND = {
    "short transfers": lambda: lockstep(2, even),
    "hidden transfers": overlapped,
    "one scalar": lambda: lockstep(2, even, transfer=4 * MS, size=8),
    "noise": lambda: noisy(1),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_job_has_no_finding(cuprof, name):
    assert found(cuprof, SOUND[name]()) == []


def hung(last_acts, ns=8 * S):
    """A job that is killed `ns` after each rank's last act."""
    ranks = lockstep(len(last_acts), even, "MPI_Allreduce", steps=10)
    for trace, act in zip(ranks, last_acts):
        if act:
            trace.enter(*act)
        trace.host(20 * MS, trace.at(EXCHANGE_LINE if act else CULPRIT))
        trace.now += ns
        trace.header.ending, trace.header.ending_code = Ending.SIGNAL, 9
    return ranks


@BOTH
def test_a_stalled_job_names_the_missing_rank_and_its_line(cuprof, operation):
    (finding,) = found(cuprof, hung([[operation], None, [operation]]))
    assert (finding["rule"], finding["rank"], finding["stack"][0]["line"]) == (
        "stalled-job",
        1,
        CULPRIT,
    )
    assert finding["title"] == f"The job stood still for 8.02 s: {operation} waits for rank 1"
    assert "rank 0, rank 2 have entered" in finding["evidence"]


HANGS = {
    "different collectives": [["AllReduce"], ["AllGather"]],
    "MPI_Bcast with different sizes": [["MPI_Bcast", KIB], ["MPI_Bcast", 2 * KIB]],
    "every rank waits": [["MPI_Recv"], ["MPI_Recv"]],
    "MPI_Recv waits for rank 0": [None, ["MPI_Recv"]],
    "MPI_Barrier waits for rank 2": [["MPI_Barrier"], ["MPI_Recv"], None],
}


@pytest.mark.parametrize("words", HANGS)
def test_so_are_other_hangs_explained(cuprof, words):
    ranks = hung(HANGS[words])
    (finding,) = found(cuprof, ranks)
    assert words in finding["title"]
    cuprof.run("report", "--fail-on=stalled-job", ranks, status=1)


def test_a_short_wait_or_a_long_transfer_is_no_stall(cuprof):
    assert found(cuprof, hung([["AllReduce"], None], ns=2 * S)) == []
    assert found(cuprof, hung([["AllReduce"], ["AllReduce"]])) == []
