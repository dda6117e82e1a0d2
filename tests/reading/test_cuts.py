"""Cuts through work that the host queued long before."""

import pytest
from page_text import Page
from sampled import SampledTrace
from synthetic import MS, US
from tracefile import Api


def queued(kernel_ns):
    """The GPU is full from 0.2 s to 1.2 s, and the host waits throughout."""
    t = SampledTrace()
    t.now = launched = 200 * MS
    t.call(Api.DEVICE_SYNC, t.at(60), 1000 * MS, time=launched + US)
    for _ in range(1000 * MS // kernel_ns):
        t.kernel(ns=kernel_ns, lead=t.now - launched, stack=t.at(50))
    return t


def spent(process):
    return {row["kind"]: row["total_ns"] for row in process["time_spent"]}


@pytest.mark.parametrize("kernel_ns", [5 * MS, 250 * MS, 1000 * MS])
def test_a_full_gpu_is_full_in_any_stretch(cuprof, kernel_ns):
    run, cut = cuprof.save(queued(kernel_ns)), ("--from=402ms", "--to=803ms")
    process = cuprof.process(run, *cut)
    assert spent(process) == {"gpu": 401 * MS}
    assert process["time"]["gpu_busy_ns"] == 401 * MS
    assert [row["total_ns"] for row in process["waits"]] == [401 * MS]
    assert Page(cuprof, run, *cut).column_ns("GPU 0", "gpu") == pytest.approx(401 * MS, rel=0.01)


def test_two_stretches_share_out_the_launches_and_the_busy_time(cuprof):
    run = cuprof.save(queued(5 * MS))
    halves = [cuprof.process(run, cut) for cut in ("--to=402ms", "--from=402ms")]
    assert [half["kernels"][0]["launches"] for half in halves] == [41, 159]
    assert [half["time"]["gpu_busy_ns"] for half in halves] == [202 * MS, 798 * MS]
    assert cuprof.run("events", run, "--from=402ms").stdout.count("relax") == 159


def test_a_range_behind_earlier_work_is_not_idle(cuprof):
    t = SampledTrace()
    t.kernel("earlier", 500 * MS, time=t.now)
    with t.range("inner"):
        t.host(400 * MS, t.at(42))
        t.kernel("own", MS, time=t.now + 100 * MS, lead=100 * MS)
    t.now += 200 * MS
    process = cuprof.process(t, "--range=inner")
    assert list(spent(process)) == ["gpu"]
    assert [row["name"] for row in process["kernels"]] == ["own"]
