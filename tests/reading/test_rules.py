"""Each rule on a clear case and on clear near misses; suppression files; the gate."""

import pytest
import sampled
import scenarios as s
from synthetic import GIB, MIB, MS, US, S
from tracefile import Api, Ending, Host, Measured, SpanFlag

CASES = {
    "out-of-memory": (2, 16 * GIB),
    "allocation-in-loop": (200, 200 * 8 * MIB),
    "regrow": (40, sum(range(1, 41)) * MIB),
    "leak": (3, 12 * MIB),
    "growth": (100, 100 * MIB),
    "late-free": (1, 512 * MIB),
    "ping-pong": (20, 40 * 16 * MIB),
    "fault-storm": (320, 64 * MIB),
    "repeated-upload": (29, 29 * 32 * MIB),
    "needless-download": (29, 29 * 32 * MIB),
    "pageable-copy": (50, 50 * 64 * MIB),
    "small-copies": (1000, 64000),
    "host-wait": (200, 0),
    "launch-bound": (5000, 0),
    "slow-start": (1, 0),
    "host-bound": (100, 0),
    "costly-call": (100, 0),
    "recompile": (20, 0),
    "serialized-streams": (399, 0),
    "round-trip": (50, 100 * 16 * MIB),
}

JOB_RULES = ["stalled-job", "straggler", "exposed-communication"]  # in test_communication.py
IN_FILES_OF_THEIR_OWN = ["unfused", "layout-change", "slow-matmul", "debug-setting", "small-grid"]
IN_FILES_OF_THEIR_OWN += ["debug-build", "spills"]
IN_FILES_OF_THEIR_OWN += ["scattered-access", "bank-conflict"]
IN_FILES_OF_THEIR_OWN += ["contended-atomic", "double-precision"]

NEAR_MISSES = {
    "out-of-memory-another-error": lambda: s.out_of_memory(error=1),
    "allocation-in-loop-few": lambda: s.allocation_in_loop(rounds=3),
    "allocation-in-loop-stream-ordered": lambda: s.allocation_in_loop(api=Api.MALLOC_ASYNC),
    "allocation-in-loop-all-live-at-once": lambda: s.allocation_in_loop(overlap=True),
    "regrow-doubles": lambda: s.regrow((1, 2, 4, 8, 16)),
    "regrow-shrinks": lambda: s.regrow(tuple(range(15, 0, -1))),
    "leak-freed": lambda: s.leak(frees=True),
    "leak-by-a-library": lambda: s.leak(library="/usr/lib/libcublas.so.13"),
    "leak-killed": lambda: s.leak(finished=0, ending=Ending.SIGNAL, ending_code=9),
    "leak-frees-were-lost": lambda: s.leak(lost=[3, 0, 0, 0]),
    "leak-after-a-fault": lambda: s.faulted(s.leak()),
    "growth-after-a-fault": lambda: s.faulted(s.growth()),
    "growth-levels-off": lambda: s.growth(levels_off=True),
    "growth-fluctuates": s.fluctuation,
    "growth-fluctuates-briefly": lambda: s.fluctuation(calm_steps=3),
    "late-free-used-again": lambda: s.late_free(is_used_again=True),
    "late-free-unseen-arguments": lambda: s.late_free(unseen_arguments=True),
    "ping-pong-one-trip": lambda: s.ping_pong(trips=1),
    "ping-pong-different-chunks": lambda: s.ping_pong(chunks=True),
    "fault-storm-prefetched": lambda: s.fault_storm(prefetches=True),
    "repeated-upload-new-bytes": lambda: s.repeated_upload(changes=True),
    "repeated-upload-not-deep": lambda: s.repeated_upload(deep=False),
    "needless-download-new-bytes": lambda: s.needless_download(changes=True),
    "pageable-copy-pinned": lambda: s.pageable_copy(host=Host.PINNED),
    "pageable-copy-once": lambda: s.pageable_copy(count=1),
    "small-copies-between-kernels": lambda: s.small_copies(kernel_between=True),
    "small-copies-between-host-work": lambda: s.small_copies_on_a_shared_gpu(host_ns=MS),
    "host-wait-gpu-stays-busy": lambda: s.host_wait(idle_ns=100),
    "launch-bound-long-kernels": lambda: s.launch_bound(kernel_ns=500 * US),
    "launch-bound-in-a-graph": lambda: s.launch_bound(flags=1),
    "slow-start-needed-load": lambda: s.slow_start(jit=False),
    "slow-start-ptx-on-purpose": lambda: s.slow_start(flags=SpanFlag.SOURCE),
    "host-bound-behind-a-busy-gpu": lambda: sampled.host_bound(hidden=True),
    "host-bound-briefly": lambda: sampled.host_bound(ns=60 * US),
    "costly-call-once": lambda: sampled.costly_call(rounds=1),
    "costly-call-behind-a-busy-gpu": lambda: sampled.costly_call(hidden=True),
    "recompile-only-in-warm-up": lambda: sampled.recompile(rounds=8, steps_between=10),
    "serialized-streams-all-named": lambda: sampled.serialized_streams(flags=0),
    "serialized-streams-each-fills-the-gpu": lambda: sampled.serialized_streams(blocks=4096),
    "serialized-streams-that-depend": lambda: sampled.serialized_streams(stream_waits=True),
    "round-trip-much-changes": lambda: sampled.round_trip(changed=8 * MIB),
    "repeated-upload-sampled-new-bytes": lambda: sampled.sampled_upload(changes=True),
}


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_fires_alone_at_the_users_line(cuprof, rule):
    process = cuprof.process((s.WASTEFUL | sampled.WASTEFUL)[rule]())
    assert [(f["rule"], f["count"], f["bytes"]) for f in process["findings"]] == [
        (rule, *CASES[rule])
    ]
    (finding,) = process["findings"]
    frame = next(frame for frame in finding["stack"] if frame["user"])
    assert (frame["file"], frame["line"]) == ("/src/solver.cu", 42)
    assert "step, solver.cu:42" in finding["evidence"]
    assert finding["saving_ns"] is None or 0 < finding["saving_ns"] <= process["time"]["wall_ns"]


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_does_not_fire(cuprof, name):
    fired = [finding["rule"] for finding in cuprof.process(NEAR_MISSES[name]())["findings"]]
    assert [rule for rule in fired if name.startswith(rule)] == []


def test_every_rule_has_a_case_and_a_near_miss(cuprof):
    refusal = cuprof.run("report", "--fail-on=?", status=2).stderr
    rules = refusal.partition("expected any, ")[2].replace(" or ", ", ").strip().split(", ")
    assert sorted(rules) == sorted([*CASES, *JOB_RULES, *IN_FILES_OF_THEIR_OWN])
    assert all(any(name.startswith(rule) for name in NEAR_MISSES) for rule in CASES)


def test_a_well_written_program_has_nothing_to_fix(cuprof):
    assert "No rule fired" in cuprof.text(s.leak(frees=True))


def test_out_of_memory_says_what_was_free_and_who_held_the_rest(cuprof):
    text = cuprof.text(s.out_of_memory())
    assert "asked for 16 GiB, with 9.0 GiB of 80 GiB free" in text
    assert "70 GiB from load, solver.cu:10" in text


def test_ping_pong_names_the_kernel_and_the_host_code(cuprof):
    evidence = cuprof.process(s.ping_pong())["findings"][0]["evidence"]
    assert "kernel relax" in evidence and "check, solver.cu:70" in evidence


@pytest.mark.parametrize("on_device, removable", [("same", True), ("other", False), (None, None)])
def test_removable_follows_the_check_of_the_device_copy(cuprof, on_device, removable):
    (finding,) = cuprof.process(s.repeated_upload(on_device=on_device))["findings"]
    assert finding["removable"] is removable


def test_small_copies_are_found_on_a_shared_gpu(cuprof):
    findings = cuprof.process(s.small_copies_on_a_shared_gpu())["findings"]
    assert [(each["rule"], each["count"]) for each in findings] == [("small-copies", 1000)]


def test_a_wait_for_an_upload_gets_advice_about_uploads(cuprof):
    findings = cuprof.process(s.small_copies_on_a_shared_gpu(host_ns=MS))["findings"]
    advice = {finding["rule"]: finding["advice"].split()[0] for finding in findings}
    assert advice == {"host-wait": "Upload", "host-bound": "Shorten"}


def test_a_leak_cannot_be_checked_after_a_fault(cuprof):
    path = cuprof.save(s.faulted(s.leak()))
    assert "fault" in cuprof.run("report", "--fail-on=leak", path, status=2).stderr


def test_without_deep_a_likely_repeat_gets_a_hint(cuprof):
    assert "Rerun with --deep" in cuprof.text(s.repeated_upload(deep=False))


def test_bytes_that_go_back_up_are_one_finding_not_two(cuprof):
    (finding,) = cuprof.process(s.needless_download(changes=True, goes_back=True))["findings"]
    assert (finding["rule"], finding["count"]) == ("needless-download", 30)


@pytest.mark.parametrize("cause", [{"flags": SpanFlag.EAGER}, {"is_used": False}])
def test_eager_and_unused_loads_are_slow_starts(cuprof, cause):
    (finding,) = cuprof.process(s.slow_start(jit=False, **cause))["findings"]
    assert (finding["rule"], finding["saving_ns"]) == ("slow-start", 900 * MS)


def test_failures_come_first_then_savings_then_leaks(cuprof):
    t = s.allocation_in_loop()
    t.alloc(GIB, t.at(1))
    t.timed("alloc_failed", US, bytes=MIB, stack=t.at(2), api=1, error=s.OUT_OF_MEMORY)
    rules = [finding["rule"] for finding in cuprof.process(t)["findings"]]
    assert rules == ["out-of-memory", "allocation-in-loop", "leak"]


@pytest.mark.parametrize(
    "lines, is_silent",
    [
        ("leak", True),
        ("leak step", True),
        ("leak main", True),
        ("leak solver.cu:42", True),
        ("* src/*.cu", True),
        ("leak step, solver.cu:42", True),
        ("\ufeff# known\r\n\r\n  LEAK:\tstep  # until the end\r\n", True),
        ("late_free\rleak step\r", True),
        ("leak solver.cu:4", False),
        ("leak ste", False),
        ("growth step", False),
        ("# leak\n", False),
    ],
)
def test_a_suppression_file_silences_what_it_lists(cuprof, lines, is_silent):
    (cuprof.folder / "known.txt").write_bytes(lines.encode())
    gate = ("--suppress=known.txt", "--fail-on=any")
    process = cuprof.process(s.leak(), *gate, status=0 if is_silent else 1)
    assert (len(process["findings"]), process["suppressed_findings"]) == (not is_silent, is_silent)


@pytest.mark.parametrize(
    "content, message",
    [
        (b"leak\nleaks step\n", "known.txt:2:"),
        ("leak".encode("utf-16"), "UTF-8"),
        (None, "No such"),
    ],
)
def test_a_bad_suppression_file_stops_the_report(cuprof, content, message):
    if content:
        (cuprof.folder / "known.txt").write_bytes(content)
    done = cuprof.run("report", s.leak(), "--suppress=known.txt", status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize(
    "rules, status, message",
    [
        ("leak", 1, "failed on leak: Never freed: 12 MiB"),
        ("Growth, leak", 1, "solver.cu:42"),
        ("growth,out_of_memory", 0, ""),
        ("leek", 2, "expected any"),
        ("late-free", 2, "was not run with --deep"),
        ("ping-pong", 2, "did not record"),
    ],
)
def test_fail_on(cuprof, rules, status, message):
    trace = s.leak(measured=Measured.STACKS | Measured.GPU)
    assert message in cuprof.run("report", trace, "--fail-on", rules, status=status).stderr


@pytest.mark.parametrize("flaw", [{"finished": 0}, {"lost": [3, 0, 0, 0]}, {"ending_code": 1}])
def test_a_gate_on_leaks_does_not_pass_a_run_whose_leaks_are_unknown(cuprof, flaw):
    done = cuprof.run("report", s.leak(**flaw), "--fail-on=leak", status=2)
    assert "cannot be checked" in done.stderr


def test_a_finding_fails_the_gate_even_in_a_partial_run(cuprof):
    trace = s.out_of_memory()
    trace.header.finished = 0
    done = cuprof.run("report", trace, "--fail-on=leak,out-of-memory", status=1)
    assert "failed on out-of-memory" in done.stderr


IDLE_RULES = "host-wait", "launch-bound", *sampled.WASTEFUL


def killed(trace, missing=1, **header):
    """The process dies before the records of its last launches have arrived."""
    trace.header.launches += missing
    for name, value in {"finished": 0, "ending": Ending.SIGNAL, "ending_code": 9, **header}.items():
        setattr(trace.header, name, value)
    return trace


def long_host_bound():
    return sampled.host_bound(ns=99 * MS + 7 * US)


def fired(cuprof, trace, *options):
    return [finding["rule"] for finding in cuprof.process(trace, *options)["findings"]]


def test_a_long_run_that_is_killed_keeps_its_finding(cuprof):
    (whole,) = cuprof.process(long_host_bound())["findings"]
    assert whole["rule"] == "host-bound"
    assert cuprof.process(killed(long_host_bound()))["findings"] == [whole]


@pytest.mark.parametrize("rule", IDLE_RULES)
def test_a_saving_that_the_missing_end_could_explain_is_no_finding(cuprof, rule):
    assert rule not in fired(cuprof, killed((s.WASTEFUL | sampled.WASTEFUL)[rule]()))


@pytest.mark.parametrize("rule", IDLE_RULES)
def test_a_cut_before_the_missing_end_is_judged(cuprof, rule):
    trace = (s.WASTEFUL | sampled.WASTEFUL)[rule]()
    cut = f"--to={trace.now // US}us"
    trace.now += S
    assert fired(cuprof, killed(trace), cut) == [rule]


@pytest.mark.parametrize(
    "flaw",
    [
        {"finished": 1},
        {"lost": [0, 1, 0, 0]},
        {"missing": 50},
        {"unfinished_name": 1, "unfinished_ns": 2 * S},
    ],
    ids=["ended-in-order", "lost-records", "a-third-missing", "an-old-launch-missing"],
)
def test_more_than_the_end_missing_silences_the_idle_rules(cuprof, flaw):
    assert fired(cuprof, killed(long_host_bound(), **flaw)) == []


def test_a_long_end_without_records_is_not_host_time(cuprof):
    trace = sampled.host_bound(hidden=True)
    trace.host(10 * S, trace.at(sampled.CULPRIT))
    assert fired(cuprof, trace) == ["host-bound"]
    assert fired(cuprof, killed(trace)) == []


def test_a_gate_on_idle_time_never_passes_a_killed_run(cuprof):
    trace = killed(long_host_bound())
    cuprof.run("report", trace, "--fail-on=host-bound", status=1)
    assert (
        "cannot be checked" in cuprof.run("report", trace, "--fail-on=host-wait", status=2).stderr
    )
