"""What NVML's readings of a whole GPU say about each kernel, and what they cannot say."""

import random

import pytest
from chained import BFLOAT, MEASURED_PRODUCTS, OPENS_PRODUCT
from gauged import Gauged
from pytest import approx
from synthetic import MS, US, S
from test_gates import fields_of
from test_gpu_verdicts import SLUGGISH, STREAMING, loop
from test_keep import FIXTURES, comparable, keep
from tracefile import Direction, Note

POWER, H200_BYTES_PER_NS = 1, 4814


def bounds(process: dict) -> dict:
    return {row["name"]: (row["bound_by"], row["bound_share"]) for row in process["kernels"]}


def metered(t: Gauged, watts=400, **fields) -> Gauged:
    fields = {"has_energy": 1, "has_reasons": 1, **fields}
    t.event("gpu_power", time=0)
    for end in range(S // 4, t.now + 1, S // 4):
        t.event("gpu_power", time=end, duration=S // 4, millijoules=watts * 250, **fields)
    return t


def steady(uses=STREAMING, **fields) -> Gauged:
    return metered(loop(("stencil", 50 * MS, uses)), **fields)


@pytest.mark.parametrize(
    ("uses", "bound", "share", "unit"),
    [
        ({"memory": 0.92, "fp32": 0.01}, "memory", 0.92, "memory"),
        ({"fp64": 0.59, "integer": 0.2}, "arithmetic", 0.59, "fp64"),
        ({"tensor": 0.94, "memory": 0.27}, "tensor", 0.94, "tensor"),
        ({"tensor": 0.9, "fp16": 0.9}, "arithmetic", 0.9, "fp16"),
        ({"memory": 0.56, "occupancy": 0.99}, "none", 0.56, "memory"),
    ],
)
def test_the_busiest_unit_is_the_bound(cuprof, uses, bound, share, unit):
    (row,) = cuprof.process(steady(uses))["kernels"]
    assert (row["bound_by"], row["bound_unit"], row["bound_basis"]) == (bound, unit, "kernel")
    assert row["bound_share"] == approx(share, abs=0.001)


def test_idle_time_lowers_no_share(cuprof):
    t = Gauged()
    for _ in range(500):
        t.kernel("stencil", MS, uses=STREAMING)
        t.now += 3 * MS
    process = cuprof.process(t.read(lag=30 * MS))
    assert bounds(process) == {"stencil": ("memory", approx(0.83, abs=0.02))}
    assert process["gpu_use"][0]["memory_share"] == approx(0.83, abs=0.02)


@pytest.mark.parametrize(
    ("kernel_ns", "share"), [(200 * US, None), (20 * MS, approx(0.2, abs=0.02))]
)
def test_the_traffic_of_uploads_is_not_taken_for_a_kernels(cuprof, kernel_ns, share):
    t, size = Gauged(), 250 * 10**6
    for _ in range(200):
        t.gpu_copy(Direction.HTOD, size, t.at(10), 5 * MS)
        t.kernel("relax", kernel_ns, uses={"memory": 0.2 + size / 3000 / kernel_ns})
    assert bounds(cuprof.process(t.read()))["relax"][1] == share


def test_unlike_kernels_in_a_fixed_mix_get_only_the_figure_of_the_mix(cuprof):
    t = loop(("push", 500 * US, {"memory": 0.9}), ("pull", 500 * US, {"memory": 0.1}), steps=1000)
    for row in cuprof.process(t)["kernels"]:
        assert (row["bound_by"], row["bound_basis"], row["mix_bound_by"]) == (None, "mix", "none")
        assert row["mix_bound_share"] == approx(0.5, abs=0.01)


@pytest.mark.parametrize("lag", range(0, 100, 15))
def test_launches_as_long_as_a_reading_are_not_given_each_others_work(cuprof, lag):
    t, truth = Gauged(), {"long": 0.53, "short": 0.2}
    for _ in range(8):
        t.kernel("long", 115 * MS, uses={"memory": truth["long"]})
        t.kernel("short", 28 * MS, uses={"memory": truth["short"]})
        t.now += 30 * MS
    for name, found in bounds(cuprof.process(t.read(lag=lag * MS))).items():
        assert found in [(None, None), ("none", approx(truth[name], abs=0.1))]


@pytest.mark.parametrize(
    ("read", "found"), [(0.85, ("tensor", approx(0.85, abs=0.1))), (0.2, (None, None))]
)
def test_a_products_operations_divide_a_mix_unless_the_readings_disagree(cuprof, read, found):
    t = Gauged()
    t.header.measured |= MEASURED_PRODUCTS
    shape = {"m": 8192, "n": 8192, "k": 8192, "batch": 1, "operations": 2 * 8192**3}
    product = t.define("product", call=t.string("cublas"), input=BFLOAT, output=BFLOAT, **shape)
    for _ in range(400):
        t.kernel("gemm", 1300 * US, uses={"tensor": read}, product=product, flags=OPENS_PRODUCT)
        t.kernel("softmax", 1300 * US, uses={"memory": 0.8})
    assert bounds(cuprof.process(t.read()))["gemm"] == found


def test_on_a_real_gpu_kernels_that_take_turns_are_told_apart_by_their_code(cuprof):
    process = cuprof.process(FIXTURES / "units-h200.cuprofz")
    kernels = {row["short_name"]: row for row in process["kernels"]}
    assert {name: (row["bound_by"], row["bound_unit"]) for name, row in kernels.items()} == {
        "copy": ("memory", "memory"),
        "add": ("memory", "memory"),
        "crawl": ("none", "memory"),
        "spin<float>": ("arithmetic", "fp32"),
        "spin<double>": ("arithmetic", "fp64"),
    }
    for name, arrays in ("copy", 2), ("add", 3), ("crawl", 2):
        share = arrays * (256 << 20) / kernels[name]["mean_ns"] / H200_BYTES_PER_NS
        assert kernels[name]["bound_basis"] == "code"
        assert kernels[name]["bound_share"] == approx(share, abs=0.03)
    assert process["gpu_use"][0]["watts"] == approx(272, abs=1)


def test_kernels_that_run_side_by_side_are_not_told_apart(cuprof):
    t = Gauged()
    for _ in range(20):
        t.kernel("beside", 50 * MS, time=t.now, uses={"multiprocessors": 0}, stream=2)
        t.kernel("stencil", 50 * MS, uses=STREAMING)
    assert set(bounds(cuprof.process(t.read())).values()) == {(None, None)}


def random_program(seed: int) -> tuple[Gauged, dict]:
    """Phases of a few kernels each, with pauses, under readings that are noisy and late."""
    chance, t = random.Random(seed), Gauged()
    kernels = {
        f"k{i}": {unit: 0.93 * chance.random() ** 0.7 for unit in ("memory", "fp32")}
        for i in range(chance.randint(1, 5))
    }
    for _ in range(chance.randint(1, 8)):
        names = chance.sample(sorted(kernels), chance.randint(1, len(kernels)))
        lengths = {name: int(MS * 10 ** chance.uniform(0, 2.2)) for name in names}
        pause, end = chance.choice([0, 0, MS, 30 * MS]), t.now + chance.randrange(S // 5, 2 * S)
        while t.now < end:
            for name, ns in lengths.items():
                t.kernel(name, ns, uses=kernels[name])
            t.now += pause
    return t.read(noise=0.01, lag=chance.randrange(100 * MS)), kernels


def test_a_share_that_is_given_is_right_to_ten_points(cuprof):
    misses = []
    for seed in range(160, 200):
        t, truth = random_program(seed)
        for row in cuprof.process(t)["kernels"]:
            if row["bound_by"]:
                misses.append(abs(row["bound_share"] - truth[row["name"]][row["bound_unit"]]))
    assert len(misses) > 30 and max(misses) <= 0.1


@pytest.mark.parametrize("seed", range(3))
def test_under_keep_every_figure_is_that_of_the_whole_trace(cuprof, seed):
    t = metered(random_program(seed)[0], reasons=POWER, megahertz=1500, top_megahertz=1980)
    t.events.sort(key=lambda event: fields_of(event)["time"])
    whole = comparable(cuprof, t)
    assert whole["gpu_use"][0]["memory_share"] and whole["gpu_use"][0]["joules"]
    assert comparable(cuprof, keep(cuprof, t).path) == whole


@pytest.mark.parametrize("sign", [{"is_shared": 1}, {"multiprocessors": 10_000}])
def test_another_process_voids_the_readings_even_if_nvml_does_not_list_it(cuprof, sign):
    t = Gauged()
    for _ in range(200):
        t.kernel("stencil", MS, uses=STREAMING)
        t.now += 9 * MS
    process = cuprof.process(metered(t.read(**sign), is_shared=sign.get("is_shared", 0)))
    assert bounds(process) == {"stencil": (None, None)}
    assert (process["gpu_use"][0]["memory_share"], process["gpu_use"][0]["joules"]) == (None, None)
    assert process["gpu_time"]["why_unjudged"] == "another process used the GPU"


def test_a_cut_has_its_own_shares_and_energy(cuprof):
    t = loop(("stencil", S, STREAMING), ("bend", S, SLUGGISH), steps=1)
    (gpu,) = cuprof.process(metered(t), "--from", "1s")["gpu_use"]
    assert (gpu["memory_share"], gpu["joules"]) == (approx(0.2, abs=0.01), approx(400))


@pytest.mark.parametrize(("megahertz", "is_said"), [(1500, True), (1965, False)])
def test_a_lowered_clock_is_named_if_it_costs_time(cuprof, megahertz, is_said):
    t = steady(reasons=POWER, megahertz=megahertz, top_megahertz=1980)
    assert cuprof.process(t)["gpu_use"][0]["throttled_by"] == "power"
    assert ("throttled for 100% of its work, to 1" in cuprof.text(t)) == is_said


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ("bound_share<-10%", 1),
        ("bound_share<-20%", 0),
        ("bound_share<-0.1", 1),
        ("bound_share<0.75", 1),
        ("bound_share<65%", 0),
        ("joules>+20%", 1),
        ("joules>+30%", 0),
        ("joules>999.5", 1),
        ("joules>+200", 0),
        ("bound_share<75", 2),
        ("joules>nan", 2),
    ],
)
def test_diff_gates_on_the_share_and_on_energy(cuprof, limit, status):
    before, after = steady(), steady({"memory": 0.7}, watts=500)
    said = cuprof.run("diff", before, after, "--fail-if", limit, status=status)
    assert status != 2 or "expected an amount" in said.stderr


@pytest.mark.parametrize("limit", ["bound_share<-5%", "joules>+5%"])
def test_no_such_gate_passes_without_readings(cuprof, limit):
    blind = Gauged()
    blind.event("note", kind=Note.NO_GAUGES, text=blind.string("GPU 0 is a MIG instance"))
    blind.kernel("stencil", 2 * S)
    said = cuprof.run("diff", steady(), blind, "--fail-if", limit, status=2)
    assert "was not measured" in said.stdout + said.stderr
