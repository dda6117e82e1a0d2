"""The trace of an imaginary program on a GPU whose activity NVML reads."""

from __future__ import annotations

import random
from collections import Counter

from synthetic import GIB, KIB, MS, Trace
from tracefile import Measured, record

WHOLE_GAUGE, BANDWIDTH = 10_000, 3 * 10**12


class Gauged(Trace):
    """Give each kernel the shares that it keeps busy, as `uses={"memory": 0.9}`, then `read`."""

    def __init__(self, **header):
        super().__init__(**{"version": 3, **header})
        self.header.measured |= Measured.GAUGES
        self._loads: list[tuple[int, int, int, dict[str, float]]] = []

    def _add_device(self, ordinal: int) -> None:
        size = {"memory": 80 * GIB, "major": 9, "multiprocessors": 132, "bandwidth": BANDWIDTH}
        size |= {"clock_khz": 1_980_000}
        limits = {"max_threads": 2048, "max_blocks": 32, "registers": 65536, "shared": 228 * KIB}
        name = self.string("Simulated GPU")
        self.definitions.append(record("device", ordinal=ordinal, name=name, **size, **limits))

    def kernel(self, name="relax", ns=MS, device=0, stream=7, label="", **fields) -> None:
        uses = fields.pop("uses", None)
        start = fields.get("time", self.now)
        self._loads.append((device, start, start + ns, {"multiprocessors": 1, **(uses or {})}))
        super().kernel(name, ns, device, stream, label, **fields)

    def read(self, device=0, start=0, noise=0.0, lag=0, **fields) -> Gauged:
        """Readings of all the work so far, in intervals of 100 to 130 ms that are `lag` late."""
        chance = random.Random(1)
        loads = sorted((load[1:] for load in self._loads if load[0] == device), key=lambda x: -x[0])
        running: list[tuple[int, int, dict[str, float]]] = []
        self.event("gpu_use", time=start, device=device)
        while (end := start + chance.randrange(100 * MS, 130 * MS)) <= self.now:
            while loads and loads[-1][0] + lag < end:
                running.append(loads.pop())
            running = [load for load in running if load[1] + lag > start]
            work: Counter[str] = Counter()
            for first, last, uses in running:
                for unit, share in uses.items():
                    work[unit] += share * (min(last + lag, end) - max(first + lag, start))
            shares = {
                unit: ns / (end - start) * chance.gauss(1, noise) for unit, ns in work.items()
            }
            gauges = {unit: round(WHOLE_GAUGE * min(share, 1)) for unit, share in shares.items()}
            self.event("gpu_use", time=end, duration=end - start, device=device, **gauges | fields)
            start = end
        return self
