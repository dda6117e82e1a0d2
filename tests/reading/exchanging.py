"""Imaginary jobs whose calls of MPI and NCCL are recorded."""

from __future__ import annotations

from collections import Counter

from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS, US
from tracefile import Api

MEASURED_EXCHANGES = 1 << 16
IS_MPI, IS_COLLECTIVE, HAS_ONE_SIZE = 1, 2, 4
WORLD, EXCHANGE_LINE = 0x5EED, 60


class Rank(SampledTrace):
    def __init__(self, rank: int, ranks: int, shared=False, **header):
        host = b"node0" if shared else b"node%d" % rank
        super().__init__(version=3, rank=rank, ranks=ranks, pid=100 + rank, host=host, **header)
        self.header.measured |= MEASURED_EXCHANGES
        self.entered: Counter[int] = Counter()

    def enter(self, operation, size=MIB, line=EXCHANGE_LINE, group=WORLD, members=0) -> dict:
        """A call that has not ended yet."""
        is_collective = not operation.endswith(("Send", "Recv", "recv"))
        flags = (
            IS_MPI * operation.startswith("MPI") + (IS_COLLECTIVE | HAS_ONE_SIZE) * is_collective
        )
        exchange = self.define(
            "exchange",
            operation=self.string(operation),
            flags=flags,
            communicator=group,
            members=members or self.header.ranks,
            stack=self.at(line),
        )
        self.entered[group] += is_collective
        call = {
            "exchange": exchange,
            "sequence": self.entered[group] * is_collective,
            "bytes": size,
        }
        self.event("exchange_start", thread=self.thread, **call)
        return call

    def exchange(self, operation, ns, size=MIB, line=EXCHANGE_LINE, **where) -> None:
        call = self.enter(operation, size, line, **where)
        if operation.startswith("MPI"):
            self.call(Api.MPI, self.at(line), ns, **call)
        else:
            self.now += 2 * US
            fields = {"exchange": call["exchange"], "stack": self.at(line), "lead": US}
            self.kernel(f"ncclDevKernel_{operation}", ns - 2 * US, stream=9, **fields)

    def work(self, ns, line=50, blocks=4096, name="relax") -> None:
        size = {"gx": blocks, "gy": 1, "gz": 1, "bx": 256, "by": 1, "bz": 1}
        self.header.launches += 1
        shape = self.define("shape", name=self.string(name), **size)
        self._work("kernel", ns, 0, 7, shape=shape, stack=self.at(line))


def lockstep(count, step, operation="AllReduce", transfer=MS, steps=40, size=MIB, **options):
    """`step(trace, rank, number)` does a rank's work. All then wait for the slowest."""
    ranks = [Rank(rank, count, **options) for rank in range(count)]
    for number in range(steps):
        for rank, trace in enumerate(ranks):
            step(trace, rank, number)
        end = max(trace.now for trace in ranks) + transfer
        for trace in ranks:
            trace.exchange(operation, end - trace.now, size)
    return ranks


def late_on_host(trace, rank, _number):
    trace.work(10 * MS)
    if rank == 1:
        trace.host(8 * MS, trace.at(CULPRIT))
