"""Code that torch.compile generates, its autotuner, and the wrappers that run the result."""

import pytest
from sampled import SampledTrace
from synthetic import MIB, MS, US
from tracefile import Api, Check, Direction, Host

INDUCTOR = "/env/site-packages/torch/_inductor"
USER = ("main", "/src/train.py", 12)
GENERATED = ("call", "/scratch/moved/ab/cab" + "7q" * 24 + "z.py", 88)
WRAPPER = ("run", f"{INDUCTOR}/compile_fx.py", 1800)
RUN = ("run", f"{INDUCTOR}/runtime/triton_heuristics.py", 1300)
TUNER = ("autotune_to_one_config", f"{INDUCTOR}/runtime/triton_heuristics.py", 1100)
LAUNCHER = ("launcher", "<string>", 5)
LATER_LAUNCHER = ("launcher", "<string> #17", 5)


def site_of(cuprof, *frames):
    t = SampledTrace()
    t.alloc(MIB, t.script(*frames))
    return cuprof.process(t)["sites"][0]["site"]


@pytest.mark.parametrize(
    "below", [(GENERATED,), (LAUNCHER, RUN, GENERATED), (LATER_LAUNCHER, RUN, GENERATED)]
)
@pytest.mark.parametrize("user", [USER, ("<module>", "<string>", 3)])
def test_compiled_code_has_the_line_of_its_call(cuprof, below, user):
    function, file, line = user
    label = f"{function}, {file.split('/')[-1]}:{line} (through PyTorch)"
    assert site_of(cuprof, *below, WRAPPER, user) == label


def test_a_program_given_as_text_keeps_its_lines(cuprof):
    module = ("_call_impl", "/env/site-packages/torch/nn/modules/module.py", 9)
    frames = ("forward", "<string>", 7), module, ("<module>", "<string>", 3)
    assert site_of(cuprof, *frames) == "forward, <string>:7"


@pytest.mark.parametrize(("function", "compiles"), [("run", False), ("compile_fx_inner", True)])
def test_running_compiled_code_is_not_compiling(cuprof, function, compiles):
    t = SampledTrace()
    for _ in range(20):
        t.host(20 * MS, t.script((function, WRAPPER[1], 5), USER))
        t.round()
    assert ("recompile" in [row["rule"] for row in cuprof.process(t)["findings"]]) == compiles


def tuned(*frames):
    """Trials that restore their input and wait, and then a loop with less work than they had."""
    t = SampledTrace()
    place = t.script(*frames, RUN, GENERATED, USER)
    for _ in range(200):
        t.copy(Direction.HTOD, 8 * MIB, place, MS, Host.PAGEABLE)
        t.event("copy_check", kind=Check.REPEAT, stack=place, bytes=8 * MIB)
        t.kernel("trial", 3 * MS, stack=place, time=t.now)
        t.call(Api.DEVICE_SYNC, place, 3 * MS + US)
        t.host(MS, place)
    for _ in range(50):
        t.kernel("chosen", 2 * MS, stack=t.script(LAUNCHER, RUN, GENERATED, USER))
    return t


def test_the_autotuner_is_set_up_and_not_the_loop(cuprof):
    process = cuprof.process(tuned(TUNER))
    assert process["findings"] == []
    assert (process["steps"]["count"], process["steps"]["median_ns"]) == (50, 2 * MS)
    assert "repeated-upload" in [row["rule"] for row in cuprof.process(tuned())["findings"]]


@pytest.mark.parametrize(("frames", "rules"), [((TUNER,), []), ((), ["launch-bound"])])
def test_quick_trials_are_not_launch_bound(cuprof, frames, rules):
    t = SampledTrace()
    for _ in range(2000):
        t.kernel("trial", 2 * US, stack=t.script(*frames, RUN, GENERATED, USER))
        t.now += 15 * US
    assert [row["rule"] for row in cuprof.process(t)["findings"]] == rules
