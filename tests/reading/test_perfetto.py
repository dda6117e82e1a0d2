"""The Perfetto export, read as the Trace Event format says. test_exports.py checks its totals."""

import json
import random
from collections import defaultdict, namedtuple

import pytest
import sampled
import scenarios
from sampled import PERIOD, SampledTrace
from synthetic import MIB, MS, US, Trace
from test_keep import keep
from tracefile import State, Work

Slice = namedtuple("Slice", "start end name category track event")


def slices(cuprof, *arguments) -> list:
    """In time order. Fails unless each track is named and its slices nest, as Perfetto demands."""
    events = json.loads(cuprof.run("export", "-fperfetto", *arguments).stdout)["traceEvents"]
    names = {e["tid"]: e["args"]["name"].removesuffix(", track") for e in events if e["ph"] == "M"}
    found, begun = [], defaultdict(list)
    around: defaultdict[int, list] = defaultdict(list)
    for event in sorted(events, key=lambda event: event["ts"]):
        start = end = round(event["ts"] * 1000)
        if event["ph"] == "B":
            begun[event["tid"]].append((start, event["name"]))
        elif event["ph"] == "E":
            start, name = begun[event["tid"]].pop()
            assert name == event["name"]
        if event["ph"] in "XE":
            end += round(event.get("dur", 0) * 1000)
            found.append(Slice(start, end, event["name"], event["cat"], names[event["tid"]], event))
    assert not any(begun.values())
    found.sort(key=lambda each: (each.start, -each.end))
    for each in found:
        ends = around[each.event["tid"]]
        while ends and ends[-1] <= each.start:
            ends.pop()
        assert not ends or each.end <= ends[-1], each
        ends.append(each.end)
    return found


def of(category: str, found: list) -> list:
    return [each for each in found if each.category == category]


@pytest.mark.parametrize("cut", [(), ("--from=6ms", "--to=13ms"), ("--range=solve",)])
def test_slices_nest_on_named_tracks(cuprof, cut):
    job = [scenarios.everything(steps=3 + i, rank=i, ranks=2) for i in range(2)]
    tracks = {each.track for each in slices(cuprof, job, *cut)}
    assert {"GPU 0 stream 7", "GPU 0 stream 8", "thread 1 NVTX"} <= tracks


@pytest.mark.parametrize("seed", range(5))
def test_overlapping_ranges_keep_their_own_ends(cuprof, seed):
    """Started ranges share a name, and pushed ones are of several domains on one thread."""
    t, dice, running, expected = Trace(), random.Random(seed), {}, []
    for turn in range(1, 400):
        t.now += US
        key = dice.choice([("a:pushed", 0), ("b:pushed", 0), ("c:pushed", 0), ("request", turn)])
        if running and dice.random() < 0.4:
            key = dice.choice(list(running))
        path = t.define("path", name=t.string(key[0]))
        t.event("range", path=path, thread=1, token=key[1], is_end=int(key in running))
        if key in running:
            expected.append((running.pop(key), t.now, key[0]))
        else:
            running[key] = t.now
    t.now += US
    expected += [(start, t.now, key[0]) for key, start in running.items()]
    ranges = of("nvtx", slices(cuprof, t))
    assert [each[:3] for each in ranges] == sorted(expected)
    assert sum("never_ended" in each.event["args"] for each in ranges) == len(running)


def test_samples_become_a_flame_chart(cuprof):
    t = SampledTrace()
    outer = ("train", "/src/train.py", 17)
    t.host(40 * MS, t.script(("load", "/src/train.py", 11), outer))
    t.host(20 * MS, t.script(("nap", "/src/train.py", 5), outer), State.SLEEPING)
    t.now += 50 * MS
    t.host(10 * MS, t.script(outer))
    t.round()
    chart = of("sample", slices(cuprof, t))
    assert {each.track for each in chart} == {f"thread {t.thread} sampled"}
    assert sorted((each.name, each.end - each.start) for each in chart) == [
        ("load, train.py:11", 40 * MS),
        ("nap, train.py:5", 20 * MS),
        ("sleep", 20 * MS),
        ("train, train.py:17", 10 * MS),
        ("train, train.py:17", 60 * MS),
    ]
    assert max(each.end for each in of("sample", slices(cuprof, t, "--to=110ms"))) == 110 * MS
    assert chart[0].start - 101 * MS < PERIOD


@pytest.mark.parametrize("cut", [(), ("--from=300ms", "--to=700ms")])
def test_steps_are_those_of_the_report(cuprof, cut):
    run = cuprof.save(sampled.host_bound())
    found, steps = slices(cuprof, run, *cut), cuprof.process(run, *cut)["steps"]
    shown = of("step", found)
    assert [each.event["args"]["number"] for each in shown] == [*range(1, steps["count"] + 1)]
    assert (shown[0].start, shown[-1].end) == (steps["start_ns"], steps["end_ns"])
    assert {each.name for each in of("call", found)} == {"cudaMemcpy"}


def test_a_step_holds_a_whole_graph(cuprof):
    t = SampledTrace()
    node = {"shape": t.define("shape", name=t.string("node")), "flags": Work.IN_GRAPH}
    for launch in range(1, 21):
        for _ in range(3):
            t.timed("kernel", MS, queue=t.define("queue", stream=7), correlation=launch, **node)
    assert [each.end - each.start for each in of("step", slices(cuprof, t))] == [3 * MS] * 20


def with_tensors() -> SampledTrace:
    t = SampledTrace()
    t.event("tensor", address=1, bytes=MIB, stack=t.at(7), reserved=8 * MIB)
    for _ in range(20):
        t.event("tensor", address=2, bytes=4 * MIB, stack=t.at(8), reserved=8 * MIB)
        t.round()
        t.event("tensor", address=2)
        t.now += MS
    return t


def test_tensors_have_a_counter(cuprof):
    events = json.loads(cuprof.run("export", "-fperfetto", with_tensors()).stdout)["traceEvents"]
    live = [e["args"]["bytes"] for e in events if (e["ph"], e["name"]) == ("C", "tensors")]
    assert live == [MIB] + [5 * MIB, MIB] * 20


def named_late() -> SampledTrace:
    t = sampled.host_bound()
    t.event("mark", name=t.string("checkpoint"), thread=t.thread, time=500 * MS)
    for name in "worker", "loader":
        t.event("thread_name", thread=t.thread, name=t.string(name))
        t.now += US
    return t


def test_marks_and_the_last_name_of_a_thread(cuprof):
    events = json.loads(cuprof.run("export", "-fperfetto", named_late()).stdout)["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    (mark,) = [event for event in events if event["ph"] == "i"]
    assert (mark["name"], mark["ts"]) == ("checkpoint", 500_000)
    assert names[mark["tid"]] == "thread 4121 (loader) NVTX, track"
    assert {"thread 4121 (loader), track", "thread 4121 (loader) sampled, track"} < {
        *names.values()
    }


def test_steps_under_keep_are_the_last_and_have_no_numbers(cuprof):
    whole = of("step", slices(cuprof, sampled.host_bound()))
    kept = of("step", slices(cuprof, keep(cuprof, sampled.host_bound()).path))
    assert 0 < len(kept) < len(whole) and not kept[0].event["args"]
    assert [each[:2] for each in kept] == [each[:2] for each in whole[-len(kept) :]]


def test_an_arrow_leads_from_each_launch_to_its_work(cuprof):
    t = SampledTrace()
    t.kernel("queued", lead=301 * US)
    t.kernel("prompt", lead=5 * US)
    t.kernel("of_unknown_origin")
    launched, queue = t.now, t.define("queue", context=1, stream=7, thread=t.thread)
    for node in "first_node", "second_node":
        t.now += US
        fields = {"shape": t.define("shape", name=t.string(node)), "flags": Work.IN_GRAPH}
        t.timed("kernel", US, queue=queue, correlation=99, lead=t.now - launched, **fields)
    found = slices(cuprof, t)
    starts = {each.event["bind_id"]: each for each in found if each.event.get("flow_out")}
    ends = {each.event["bind_id"]: each for each in found if each.event.get("flow_in")}
    assert starts.keys() == ends.keys()
    assert [(starts[i].name, ends[i].name, ends[i].start - starts[i].start) for i in ends] == [
        ("queued", "queued", 301 * US),
        ("prompt", "prompt", 5 * US),
        ("graph", "first_node", US),
    ]
    assert {each.track for each in starts.values()} == {f"thread {t.thread} launches"}
