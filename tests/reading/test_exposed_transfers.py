"""A framework's exposed transfers are one finding, with one change and the price of that change."""

import pytest
from exchanging import Rank, late_on_host, lockstep
from synthetic import MIB, MS, US

STEPS = 20
DDP = "c10d::Reducer::all_reduce_bucket", 0, None, "/site-packages/torch/lib/libtorch_cpu.so"
HOOK = "hook", 9, "/site-packages/torch/distributed/algorithms/ddp_comm_hooks/default_hooks.py"
FSDP = "unshard", 9, "/site-packages/torch/distributed/fsdp/_fully_shard/_fsdp_param_group.py"


class FrameworkRank(Rank):
    """Its exchanges are made inside `frame`, and NCCL's reductions are of `data_type`."""

    def __init__(self, rank, frame, data_type, shared=False):
        super().__init__(rank, 2, shared)
        self.inner, self.data_type = self.frame(*frame), data_type

    def at(self, line, *names, below=b""):
        return super().at(line, *names, below=self.inner if line >= 60 else below)

    def kernel(self, name, *figures, **fields):
        suffix = f"_Sum_{self.data_type}" if "Reduce" in name else ""
        super().kernel(name + suffix, *figures, **fields)


def step_saving(cuprof, ranks):
    (finding,) = cuprof.json(ranks)["job"]["findings"]
    assert finding["rule"] == "exposed-communication"
    return finding["step_saving_ns"] / MS, finding["advice"]


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("frame", "data_type", "change"),
    [(DDP, "f32", "bf16_compress"), (DDP, "bf16", "no_sync"), (HOOK, "f32", "no_sync")],
)
def test_ddp_is_told_to_halve_its_transfer(cuprof, frame, data_type, change, shared):
    ranks = [FrameworkRank(rank, frame, data_type, shared) for rank in range(2)]
    for trace in ranks * STEPS:
        trace.work(2 * MS)
        trace.exchange("AllReduce", 20 * MS, 25 * MIB)
    saving, advice = step_saving(cuprof, ranks)
    assert saving == pytest.approx(10, rel=0.06) and change in advice


@pytest.mark.parametrize(
    ("data_type", "shard_mib", "gathers", "saving_ms", "change"),
    [
        ("f32", 4, 2, 9, "bfloat16"),
        ("f32", 2, 2, 6, "reshard_after_forward"),  # only the gradients are in float32
        ("bf16", 4, 2, 6, "reshard_after_forward"),
        ("bf16", 4, 1, 12, "Prefetch"),
    ],
)
def test_fsdps_lines_are_one_cause(cuprof, data_type, shard_mib, gathers, saving_ms, change):
    """No line takes a tenth of the step."""
    ranks = [FrameworkRank(rank, FSDP, data_type) for rank in range(2)]
    for trace in ranks * STEPS:
        trace.work(20 * MS)
        for unit in range(3):
            for again in range(gathers):
                trace.exchange("AllGather", 2 * MS, shard_mib * MIB, line=60 + 2 * unit + again)
            trace.exchange("ReduceScatter", 2 * MS, 8 * MIB, line=70 + unit)
    saving, advice = step_saving(cuprof, ranks)
    assert saving == pytest.approx(saving_ms, rel=0.06) and change in advice


def test_a_shared_gpu_that_works_for_the_other_rank_meanwhile_has_nothing_to_gain(cuprof):
    ranks = [Rank(rank, 2, shared=True) for rank in range(2)]
    ranks[1].now += 5 * MS
    for trace in ranks * STEPS * 2:
        trace.work(5 * MS)
        trace.exchange("MPI_Sendrecv", 5 * MS + 100 * US)
    assert cuprof.json(ranks)["job"]["findings"] == []
    ranks[1].header.host = b"another"
    assert step_saving(cuprof, ranks)[0] == pytest.approx(5, rel=0.06)


@pytest.mark.parametrize(("size", "is_known"), [(MIB, False), (64 * MIB, True)])
def test_data_that_waited_in_a_buffer_tell_no_speed(cuprof, size, is_known):
    report = cuprof.json(lockstep(2, late_on_host, "AllGather", size=size, steps=STEPS))
    for part in *report["processes"], report["job"]:
        assert (part["communication"][0]["bytes_per_second"] is not None) == is_known


def test_a_few_steps_after_a_long_set_up_are_judged_by_their_own_length(cuprof):
    ranks = [FrameworkRank(rank, DDP, "f32") for rank in range(2)]
    for trace in ranks:
        trace.alloc(MIB, trace.at(40))
        trace.now += 300_000 * MS
    for trace in ranks * STEPS:
        trace.work(2 * MS)
        trace.exchange("AllReduce", 20 * MS, 25 * MIB)
    assert step_saving(cuprof, ranks)[0] == pytest.approx(10, rel=0.06)
