"""Where the time went, the main loop, and the rules that build on them."""

import random

import pytest
import sampled
import scenarios
from pytest import approx
from sampled import CULPRIT, SampledTrace
from synthetic import MIB, MS, US, S, Trace
from tracefile import Api, Direction, Span, State

LIBC = "/lib/libc.so.6"
TORCH = "/env/site-packages/torch"


def spent(process, key="what"):
    totals = {}
    for row in process["time_spent"]:
        totals[row[key]] = totals.get(row[key], 0) + row["total_ns"]
    return totals


def rules(process):
    return [finding["rule"] for finding in process["findings"]]


def random_program(seed):
    choose, t = random.Random(seed), SampledTrace(gpus=(0, 1))
    for _ in range(300):
        ns, stack = int(10 ** choose.uniform(3, 7.5)), t.at(choose.randrange(5))
        t.thread = t.header.pid + choose.randrange(3)
        overlaps = {"time": t.now} if choose.random() < 0.4 else {}
        what = choose.randrange(6)
        if what == 0:
            t.kernel(ns=ns, device=choose.randrange(2), lead=choose.randrange(MS), **overlaps)
        elif what == 1:
            t.call(choose.choice(list(Api)[10:]), stack, ns, own=choose.randrange(US), **overlaps)
        elif what == 2:
            t.timed("span", ns, kind=choose.choice(list(Span)), **overlaps)
        elif what == 3:
            t.free(t.alloc(MIB, stack, ns=ns, thread=t.thread), stack=stack, thread=t.thread)
        else:
            t.host(ns, stack * choose.randrange(2), choose.choice(list(State)))
    return t


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("cut", [(), ("--from=0.2s", "--to=0.6s")])
def test_the_rows_add_up_to_the_wall_time_exactly(cuprof, seed, cut):
    process = cuprof.process(random_program(seed), *cut)
    assert sum(spent(process).values()) == process["time"]["wall_ns"]
    assert cut or spent(process)["GPU"] == process["time"]["gpu_busy_ns"]


@pytest.mark.parametrize("rule", scenarios.WASTEFUL)
def test_a_trace_without_samples_has_an_account_too(cuprof, rule):
    process = cuprof.process(scenarios.WASTEFUL[rule]())
    assert sum(spent(process).values()) == process["time"]["wall_ns"]
    assert "time_spent" not in process["estimated"]


def test_without_gpu_times_there_is_no_account(cuprof):
    process = cuprof.process(scenarios.leak(level=0, measured=1))
    assert (process["time_spent"], process["steps"], process["calls"]) == (None, None, None)


def test_time_in_which_the_sampler_was_held_up_is_not_given_to_the_next_sample(cuprof):
    t = SampledTrace()
    t.round()
    t.host(100 * MS, t.at(41))
    t.now += 600 * MS
    fields = {"thread": t.thread, "state": State.RUNNING, "stack": t.at(CULPRIT)}
    t.event("host_sample", period=600 * MS, **fields)
    t.host(100 * MS, t.at(CULPRIT))
    t.round()
    rows = [row for row in cuprof.process(t)["time_spent"] if row["what"] == "host code"]
    assert sum(row["total_ns"] for row in rows) == approx(250 * MS, rel=0.05)


@pytest.mark.parametrize("gap", [311 * US, 3010 * US, 101 * MS])
def test_samples_divide_a_gap_between_two_lines(cuprof, gap):
    t = SampledTrace()
    for _ in range(6 * S // gap // 2):
        t.host(gap // 10 * 9, t.at(CULPRIT, below=t.frame("assemble", 7)))
        t.host(gap // 10, t.at(43, below=t.frame("tidy", 8)))
        t.round(100 * US)
    process = cuprof.process(t)
    by_site = spent(process, "site")
    assert by_site["step, solver.cu:42"] == approx(2.7 * S, rel=0.05)
    assert by_site["step, solver.cu:43"] == approx(0.3 * S, rel=0.25)
    assert "100% of it in assemble, solver.cu:7" in process["findings"][0]["evidence"]
    assert process["estimated"].count("time_spent") == 1


@pytest.mark.parametrize(
    "function, module, state, kind, what",
    [
        ("sin", "/lib/libm.so.6", State.RUNNING, "host", "host code"),
        ("__libc_write", LIBC, State.RUNNING, "host", "file I/O"),
        ("syscall", LIBC, State.ON_FILE, "host", "file I/O"),
        ("read", LIBC, State.ON_PEER, "blocked", "pipe or socket"),
        ("usleep", LIBC, State.SLEEPING, "blocked", "sleep"),
        ("pthread_join", LIBC, State.ON_LOCK, "blocked", "lock"),
        ("PMPI_Allreduce", "/lib/libmpi.so.40", State.RUNNING, "blocked", "MPI"),
        ("PMPI_Init", "/lib/libmpi.so.40", State.SLEEPING, "startup", "MPI start-up"),
        ("nvrtcCompileProgram", "/lib/libnvrtc.so", State.RUNNING, "host", "compiling (NVRTC)"),
        ("cublasCreate_v2", "/lib/libcublas.so", State.RUNNING, "cuda-call", "cublasCreate_v2"),
    ],
)
def test_activities_are_told_apart(cuprof, function, module, state, kind, what):
    t = SampledTrace()
    t.host(S, t.inside(function, module), state)
    t.round()
    top = cuprof.process(t)["time_spent"][0]
    assert (top["kind"], top["what"], top["total_ns"]) == (kind, what, approx(S, rel=0.01))


def test_imports_are_set_up_and_long_work_before_cuda_is_the_programs(cuprof):
    t = SampledTrace()
    t.events.clear()
    t.host(2 * S, t.script(("_load", "<frozen importlib._bootstrap>", 9), ("main", "a.py", 1)))
    t.host(8 * S, t.script(("assemble", "a.py", 7), ("main", "a.py", 20)))
    t.timed("span", 100 * MS, kind=Span.DRIVER)
    t.round(stack=t.script(("main", "a.py", 21)))
    process = cuprof.process(t)
    assert spent(process)["imports"] == approx(2 * S, rel=0.03)
    assert process["time"]["startup_ns"] == approx(2.2 * S, rel=0.05)
    (finding,) = process["findings"]
    assert (finding["rule"], finding["recurs"]) == ("host-bound", False)
    assert finding["saving_ns"] == approx(8 * S, rel=0.03)


def test_a_gap_belongs_to_the_thread_that_ends_it(cuprof):
    t = SampledTrace()
    t.round()
    t.host(S, t.at(CULPRIT), State.SLEEPING, others=[(77, State.RUNNING, t.at(60))])
    t.round()
    assert "step, solver.cu:60" not in spent(cuprof.process(t), "site")


def test_a_thread_that_waits_on_a_lock_is_charged_with_the_one_that_runs(cuprof):
    t = SampledTrace()
    t.round()
    t.host(S, t.at(CULPRIT), State.ON_LOCK, others=[(77, State.RUNNING, t.at(60))])
    t.round()
    assert spent(cuprof.process(t), "site")["step, solver.cu:60"] == approx(S, rel=0.01)


@pytest.mark.parametrize(("gap_ns", "rounds"), [(2 * S, 1), (20 * MS, 100)])
def test_a_thread_with_sparse_samples_keeps_its_gaps(cuprof, gap_ns, rounds):
    """Without perf events, a running thread is sampled at the scheduler's ticks."""
    t = SampledTrace()
    first, t.thread = t.thread, 77
    t.round()
    for look in range(rounds * gap_ns // (5 * MS)):
        t.now += 5 * MS
        fields = {"thread": first, "state": State.SLEEPING, "stack": t.at(60)}
        t.event("host_sample", time=t.now - 2 * US, period=5 * MS, **fields)
        if look % 9 == 0:
            fields = {"thread": 77, "state": State.RUNNING, "stack": t.at(CULPRIT)}
            t.event("host_sample", time=t.now - US, period=45 * MS, **fields)
        if (look + 1) * 5 * MS % gap_ns == 0:
            t.round()
    assert spent(cuprof.process(t), "site")["step, solver.cu:42"] == approx(2 * S, rel=0.02)


def test_without_samples_a_gap_goes_to_the_call_that_ends_it(cuprof):
    t = Trace()
    for _ in range(50):
        t.kernel(ns=MS, stack=t.at(CULPRIT))
        t.now += 10 * MS
    (finding,) = cuprof.process(t)["findings"]
    assert (finding["rule"], finding["evidence"]) == ("host-bound", "before step, solver.cu:42")


def test_a_run_that_is_not_explained_is_not_called_sound(cuprof):
    t = Trace()
    t.kernel()
    t.now += S
    assert "is unexplained" in cuprof.text(t) and "nothing to fix" not in cuprof.text(t)


def test_cuprofs_cost_on_each_launch_is_charged_to_cuprof(cuprof):
    t = SampledTrace()
    for launch in range(10_000):
        if launch % 64 == 0:
            t.event("launch_cost", duration=10 * US, own=0, thread=t.thread)
        t.kernel(ns=2 * US, stack=t.at(CULPRIT))
        t.now += 10 * US
    process = cuprof.process(t)
    assert spent(process)["cuprof"] == approx(10_000 * 2.9 * US, rel=0.1)
    assert process["findings"][0]["saving_ns"] == approx(10_000 * 7.1 * US, rel=0.05)


@pytest.mark.parametrize("line, rule", [(30, "launch-bound"), (31, "host-bound")])
def test_a_frameworks_pace_is_launch_bound_and_the_users_own_work_is_not(cuprof, line, rule):
    t = SampledTrace()
    layer = ("forward", f"{TORCH}/nn/modules/linear.py", 9), ("step", "train.py", 30)
    host = t.script(*layer) if line == 30 else t.script(("step", "train.py", line))
    for _ in range(5000):
        t.kernel(ns=3 * US, stack=t.script(*layer))
        t.host(61 * US, host)
    (finding,) = cuprof.process(t)["findings"]
    assert (finding["rule"], finding["saving_ns"]) == (rule, approx(300 * MS, rel=0.05))


def test_a_slow_data_loader_gets_a_number_of_workers(cuprof):
    t = SampledTrace()
    loader = "fetch", f"{TORCH}/utils/data/_utils/fetch.py", 52
    for _ in range(40):
        t.host(
            80 * MS, t.script(("__getitem__", "train.py", 11), loader, ("train", "train.py", 17))
        )
        t.round(32 * MS, stack=t.script(("train", "train.py", 19)))
    text = cuprof.text(t)
    assert "The GPU waits 80 ms of each step for the next batch" in text
    assert "in train, train.py:17, 100% of it in __getitem__, train.py:11" in text
    assert "num_workers=3 would hide it" in text


def layered_model(steps=30):
    t = SampledTrace()
    for step in range(steps):
        for _ in range(12):
            t.kernel("matmul", 500 * US)
            t.now += 300 * MS if step == 0 else 0
            t.kernel("gelu", 125 * US)
        for _ in range(6):
            t.kernel("update", 50 * US)
        t.kernel("loss", 200 * US)
        t.now += 2 * MS
    return t


def test_steps_are_whole_rounds_and_not_layers_or_warm_up(cuprof):
    steps = cuprof.process(layered_model())["steps"]
    assert (steps["count"], steps["median_ns"], steps["marked_by"]) == (30, 10 * MS, "loss")
    assert steps["gpu_busy_share"] == approx(0.8) and steps["start_ns"] > 3.6 * S


def test_a_kernel_that_halves_each_step_does_not_double_their_number(cuprof):
    t = SampledTrace()
    for _ in range(50):
        for half in "forward", "backward":
            t.kernel("fill")
            for _ in range(20):
                t.kernel(half)
        t.kernel("update")
    steps = cuprof.process(t)["steps"]
    assert (steps["count"], steps["marked_by"]) == (50, "update")


def test_a_kernel_that_varies_with_the_step_does_not_join_steps(cuprof):
    t = SampledTrace()
    for token in range(100):
        for name in "embed", "norm", "attend", f"add<{(4, 1, 2, 1)[token % 4]}>", "gelu", "choose":
            t.kernel(name)
    assert cuprof.process(t)["steps"]["count"] == 100


def test_a_range_marks_steps_whose_launches_vary(cuprof):
    t = SampledTrace()
    for step in range(20):
        with t.range("solve"):
            for _ in range(5 + step * 7 % 11):
                t.kernel()
    steps = cuprof.process(t)["steps"]
    assert (steps["count"], steps["marked_by"]) == (20, "solve")


def test_a_librarys_range_around_an_occasional_call_marks_no_steps(cuprof):
    t = SampledTrace()
    for step in range(100):
        t.kernel("relax")
        if step in (0, 3, 20, 28, 60, 71, 99):
            t.path = t.define("path", name=t.string("CCCL:cub::DeviceFor"), has_domain=1)
            t.event("range", path=t.path, thread=1)
            t.kernel("for_each")
            t.event("range", path=t.path, thread=1, is_end=1)
            t.path = 0
    assert cuprof.process(t)["steps"]["marked_by"] == "relax"


def warming_up(first_ns, steady_ns, is_sampled):
    t = SampledTrace()
    for step in range(20):
        for layer in range(4):
            ns = steady_ns if step else first_ns
            if is_sampled:
                t.host(ns, t.at(CULPRIT))
            else:
                t.now += ns
            t.round(5 * MS, f"layer{layer}", t.at(CULPRIT))
    return t


@pytest.mark.parametrize("is_sampled", [True, False])
def test_a_line_that_is_slow_only_in_warm_up_does_not_hold_up_the_steps(cuprof, is_sampled):
    assert rules(cuprof.process(warming_up(50 * MS, 200 * US, is_sampled))) == []


@pytest.mark.parametrize("is_sampled", [True, False])
def test_a_line_that_is_slow_in_every_step_is_priced_without_its_warm_up(cuprof, is_sampled):
    (finding,) = cuprof.process(warming_up(100 * MS, 10 * MS, is_sampled))["findings"]
    assert finding["saving_ns"] == approx(20 * 40 * MS, rel=0.08)


def test_a_compiler_that_tries_kernels_on_other_threads_compiles_once_a_round(cuprof):
    t = SampledTrace()
    step = ("<module>", "/src/train.py", CULPRIT)
    compiler = t.script(("compile", "/env/site-packages/jax/_src/compiler.py", 9), step)
    first = t.thread
    for _ in range(7):
        for _ in range(6):
            t.host(100 * MS, compiler)
            t.thread = first + 1
            t.kernel("trial")
            t.thread = first
        t.host(100 * MS, compiler)
        t.round(10 * MS, stack=t.script(step))
    (finding,) = cuprof.process(t)["findings"]
    assert (finding["rule"], finding["count"]) == ("recompile", 7)
    assert finding["saving_ns"] == approx(6 * 700 * MS, rel=0.02)


def test_code_that_an_imported_library_generates_is_part_of_the_import(cuprof):
    t = SampledTrace()
    loader = ("_find_and_load", "<frozen importlib._bootstrap>", 1)
    t.host(2 * S, t.script(("__init__", "<string>", 2), loader, ("<module>", "/src/train.py", 1)))
    t.round()
    assert spent(cuprof.process(t))["imports"] == approx(2 * S, rel=0.01)


def short_trial(exit_ns, steps):
    t = SampledTrace()
    for _ in range(steps):
        t.kernel(ns=2 * US, stack=t.at(CULPRIT))
        t.now += 18 * US
    t.host(exit_ns, t.inside("exit", LIBC))
    return t


def test_a_slow_exit_does_not_hide_a_short_trials_steps(cuprof):
    assert rules(cuprof.process(short_trial(5 * S, 2000))) == ["launch-bound"]


def test_steps_that_leave_the_gpu_idle_are_not_called_sound(cuprof):
    assert "the GPU is busy for only 10% of a step" in cuprof.text(short_trial(S, 100))


def test_work_that_does_not_repeat_has_no_steps(cuprof):
    t = SampledTrace()
    for index in range(50):
        t.kernel(f"kernel{index}")
    assert cuprof.process(t)["steps"] is None


def test_what_recurs_ranks_above_what_happens_once(cuprof):
    t = SampledTrace()
    t.host(2 * S, t.at(10, "load"))
    for _ in range(100):
        t.host(5 * MS, t.at(CULPRIT), State.SLEEPING)
        t.round()
    found = [(f["stack"][0]["line"], f["recurs"]) for f in cuprof.process(t)["findings"]]
    assert found == [(CULPRIT, True), (10, False)]


def test_a_dominant_kernel_gets_a_hint_and_is_no_finding(cuprof):
    path = cuprof.save(sampled.serialized_streams(flags=0, blocks=4096))
    assert "--level 3 shows" in cuprof.text(path, "--fail-on=any")


def test_polling_is_waiting_and_calls_are_listed_by_line(cuprof):
    t = SampledTrace()
    for _ in range(10):
        t.kernel(ns=MS, time=t.now)
        t.call(Api.POLL, t.at(CULPRIT), MS, name=t.string("cuEventQuery"))
        t.call(Api.QUERY, t.inside("cudaMemGetInfo", "/lib/libcudart.so", 7), US, name=1)
    process = cuprof.process(t)
    assert [(w["call"], w["total_ns"]) for w in process["waits"]] == [("cuEventQuery", 10 * MS)]
    assert [(c["call"], c["count"]) for c in process["calls"]][1:] == [("cudaMemGetInfo", 10)]


def test_a_wait_whose_result_is_read_is_not_to_be_dropped(cuprof):
    t = SampledTrace()
    for _ in range(200):
        t.call(Api.STREAM_SYNC, t.at(CULPRIT), 110 * US, time=t.now)
        t.gpu_copy(Direction.DTOH, 4, t.at(41), 5 * US)
        t.kernel(ns=100 * US)
        t.now += 40 * US
    (finding,) = (f for f in cuprof.process(t)["findings"] if f["rule"] == "host-wait")
    assert "Drop the wait" not in finding["advice"]


def test_a_short_wait_is_priced_with_the_part_that_tracing_hid(cuprof):
    t = SampledTrace()
    for _ in range(2000):
        t.kernel(ns=2 * US, time=t.now)
        t.call(Api.DEVICE_SYNC, t.at(CULPRIT), 3 * US)
        t.now += 20 * US
    (finding,) = (f for f in cuprof.process(t)["findings"] if f["rule"] == "host-wait")
    assert finding["saving_ns"] == approx(2000 * (3 + 0.29 * 5.5) * US, rel=0.01)


def test_the_waits_of_one_loop_are_one_finding(cuprof):
    t = SampledTrace()
    for wait in range(1200):
        t.kernel(ns=200 * US, time=t.now)
        t.call(Api.DEVICE_SYNC, t.at(60 + wait % 6), 200 * US)
        t.now += 20 * US
    (finding,) = cuprof.process(t)["findings"]
    assert (finding["rule"], finding["count"]) == ("host-wait", 1199)
    assert "at 6 lines" in finding["title"]


def test_a_busy_second_gpu_does_not_hide_the_first_ones_waits(cuprof):
    t = scenarios.host_wait()
    t.kernel(ns=t.now, device=1, time=US)
    assert "host-wait" in rules(cuprof.process(t))


def test_a_sampled_repeat_is_not_told_to_pin_its_buffer(cuprof):
    (finding,) = cuprof.process(sampled.sampled_upload())["findings"]
    assert (finding["rule"], finding["count"], finding["removable"]) == (
        "repeated-upload",
        49,
        None,
    )
    assert rules(cuprof.process(sampled.sampled_upload(changes=True))) == ["pageable-copy"]


def test_blocks_kept_until_the_end_are_a_footnote_that_still_fails_its_gate(cuprof):
    path = cuprof.save(scenarios.leak())
    assert [f["footnote"] for f in cuprof.process(path)["findings"]] == [True]
    text = cuprof.text(path, "--fail-on=leak", status=1)
    assert "Also: Never freed" in text and "What to fix" not in text


def test_ranks_that_wait_in_mpi_point_to_the_one_that_is_late(cuprof):
    ranks = [SampledTrace(rank=rank, ranks=4, pid=100 + rank) for rank in range(4)]
    for rank, t in enumerate(ranks):
        for _ in range(20):
            t.round(20 * MS if rank == 2 else 5 * MS)
            t.host(MS if rank == 2 else 16 * MS, t.inside("PMPI_Barrier", "/lib/libmpi.so.40"))
    path = cuprof.save(ranks)
    assert cuprof.json(path)["job"]["awaited_rank"] == 2
    assert "The others wait for rank 2" in cuprof.text(path)


@pytest.mark.parametrize("metric", ["step_ns", "step_idle_ns"])
def test_diff_gates_on_the_steady_step(cuprof, metric):
    no_loop = SampledTrace()
    no_loop.round()
    traces = sampled.host_bound(5 * MS), sampled.host_bound(6 * MS), no_loop, SampledTrace()
    quick, slow, *without = (cuprof.save([t]) for t in traces)
    cuprof.run("diff", f"--fail-if={metric}>+10%", quick, slow, status=1)
    cuprof.run("diff", f"--fail-if={metric}>+25%", quick, slow)
    for run in without:
        cuprof.run("diff", f"--fail-if={metric}>+10%", quick, run, status=2)


def test_an_interpreters_own_exit_is_no_finding(cuprof):
    t = SampledTrace()
    t.round()
    t.host(3 * S, t.define("stack", t.frame("collect", 0, None, "/usr/bin/python3.12")))
    assert rules(cuprof.process(t)) == []


def test_a_call_that_is_spread_over_many_lines_is_named(cuprof):
    t = SampledTrace()
    for line in range(100, 200):
        t.call(Api.GRAPH_BUILD, t.at(line), MS, name=t.string("cuGraphClone"))
        t.round(100 * US)
    assert "at other lines, most in cuGraphClone at" in cuprof.text(t)


def test_a_pattern_whose_lines_matter_only_together_is_one_finding(cuprof):
    t = SampledTrace()
    for _ in range(200):
        for line in range(10, 16):
            stack = t.inside("GOACC_parallel_keyed", "/lib/libgomp.so.1", line)
            for _ in range(2):
                t.gpu_copy(Direction.HTOD, 8, stack, 10 * US)
        t.kernel(ns=MS)
    (finding,) = (f for f in cuprof.process(t)["findings"] if f["rule"] == "small-copies")
    assert finding["saving_ns"] == approx(200 * 11 * 10 * US, rel=0.01)
    assert ", worth 4.0 ms. Also: " in finding["evidence"]


def sparsely_sampled(place, every, rare_ns=0):
    """Each of 60 steps idles for 10 ms. `place` gives the stack of a step's sample."""
    t = SampledTrace()
    for step in range(60):
        t.now += 5 * MS
        if step % every == every // 2:
            fields = {"thread": t.thread, "state": State.RUNNING, "stack": place(t, step)}
            t.event("host_sample", period=50 * MS, **fields)
        t.now += 5 * MS
        if step == 30 and rare_ns:
            t.now += rare_ns
            fields = {"thread": t.thread, "state": State.SLEEPING, "stack": t.at(7)}
            t.event("host_sample", period=50 * MS, **fields)
        t.round()
    return t


@pytest.mark.parametrize("every", [5, 15, 60])
def test_gaps_in_every_step_recur_however_few_samples_they_got(cuprof, every):
    t = sparsely_sampled(lambda t, step: t.at(100 + step, f"part{step}"), every)
    (finding,) = cuprof.process(t)["findings"]
    assert finding["rule"] == "host-bound"
    assert finding["step_saving_ns"] == approx(10 * MS, rel=0.05)


def test_one_pause_amid_sparse_samples_does_not_recur(cuprof):
    t = sparsely_sampled(lambda t, step: t.at(CULPRIT), 15, rare_ns=200 * MS)
    assert [row["stack"][0]["line"] for row in cuprof.process(t)["findings"]] == [CULPRIT]


def test_a_call_that_few_samples_show_is_costly_too(cuprof):
    t = sparsely_sampled(lambda t, step: t.inside("cublasCreate_v2", "/lib/libcublas.so"), 20)
    assert rules(cuprof.process(t)) == ["costly-call"]
