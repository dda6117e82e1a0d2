"""The rules unfused and layout-change, and advice that depends on the part of a framework."""

from functools import partial

import chained as c
import pytest
from chained import STEPS, ModelTrace
from sampled import SampledTrace
from synthetic import KIB, MIB, MS, US
from test_keep import comparable, keep
from tracefile import Work

ATTENTION, CHAINS, OPTIMIZER = "Attention passes", "Element-wise", "The optimizer"
IMAGES, TYPES, ORDER = "cuDNN converts", "Tensors are converted", "Tensors are copied"


def found(cuprof, trace, title=""):
    """Of a trace, or of a loop with this step."""
    trace = trace if isinstance(trace, ModelTrace) else ModelTrace().loop(trace)
    return [
        row
        for row in cuprof.process(trace)["findings"]
        if row["rule"] in ("unfused", "layout-change") and row["title"].startswith(title)
    ]


def line_of(finding):
    return next(frame["line"] for frame in finding["stack"] if frame["file"] == "/src/model.py")


# A fused kernel does one of these products' 137 GFLOP in 0.37 ms.
CASES = {
    ATTENTION: (c.attend, "unfused", 12, 6 - 2 * 0.367, "scaled_dot_product_attention"),
    "Attention": (c.attend_backward, "unfused", 12, 7 - 4 * 0.367, "scaled_dot_product_attention"),
    CHAINS: (c.activate, "unfused", 22, 3, "torch.compile"),
    OPTIMIZER: (c.update, "unfused", 30, 5 - 1.75, "fused=True"),
    IMAGES: (partial(c.convert, name=c.TO_NHWC), "layout-change", 40, 2, "channels_last"),
    TYPES: (partial(c.convert, name=c.CAST), "layout-change", 40, 2, "model.bfloat16()"),
    ORDER: (partial(c.convert, name=c.CONTIGUOUS), "layout-change", 40, 2, "contiguous()"),
}


@pytest.mark.parametrize("title", CASES)
def test_a_waste_has_one_finding_with_its_line_remedy_and_price(cuprof, title):
    step, rule, line, saving_ms, remedy = CASES[title]
    (finding,) = found(cuprof, step)
    assert (finding["rule"], line_of(finding)) == (rule, line)
    assert finding["title"].startswith(title) and remedy in finding["advice"]
    assert finding["saving_ns"] == pytest.approx(STEPS * saving_ms * MS, rel=0.02)


def replace_variables(t):
    """a = b * c and d = e + f, again and again: each result outlives the other operator."""
    old = {}
    for name, line in [(c.MUL, 20), (c.ADD, 21)] * 4:
        new = t.op(name, MS, line, 256 * MIB)
        if line in old:
            t.drop(old[line])
        old[line] = new


def beside_products(step, ms):
    return lambda t: (step(t), t.product(ms * MS, 50))


NEAR_MISSES = {
    "no softmax": (partial(c.attend, middle=c.TANH), ATTENTION),
    "heads too wide to fuse": (partial(c.attend, head=512), ATTENTION),
    "the next product reads something else": (partial(c.attend, heads_after=8), ATTENTION),
    "attention is a small part": (beside_products(c.attend, 150), ""),
    "every result is kept": (partial(c.activate, is_dropped=False), ""),
    "tensors that fit the cache": (partial(c.activate, size=512 * KIB), ""),
    "independent operators": (replace_variables, ""),
    "products between the passes": (lambda t: c.activate(t, between=lambda: t.product(MS, 5)), ""),
    "chains are a small part": (beside_products(c.activate, 30), ""),
    "a fused optimizer": (partial(c.update, functors=["FusedAdamMathFunctor"] * 5), ""),
    "an optimizer of one pass": (partial(c.update, functors=["Add"] * 5), ""),
    "clipping gradients": (partial(c.update, file="nn/utils/clip_grad.py"), ""),
    "brief conversions": (partial(c.convert, name=c.TO_NHWC, ns=50 * US), ""),
    "the usual casts of autocast": (partial(c.convert, name=c.CAST, ns=120 * US), ""),
    "assignments": (partial(c.convert, name=c.CONTIGUOUS, makes=0), ""),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_does_not_fire(cuprof, name):
    assert found(cuprof, *NEAR_MISSES[name]) == []


def test_a_long_set_up_does_not_hide_a_waste_in_the_steps(cuprof):
    t = ModelTrace()
    t.host(2000 * MS, t.at(3))
    assert len(found(cuprof, t.loop(c.activate), CHAINS)) == 1


def test_nothing_is_saved_while_the_host_sets_the_pace(cuprof):
    def step(t):
        c.attend(t)
        t.now += 4 * MS

    assert found(cuprof, ModelTrace(launch_ns=4 * MS).loop(step)) == []


def test_a_host_that_sets_the_pace_is_still_spared_the_launches(cuprof):
    def step(t):
        last = 0
        for line in range(20, 50):
            result = t.op(c.MUL, 20 * US, line, 16 * MIB)
            t.drop(last)
            last = result

    (finding,) = found(cuprof, ModelTrace(launch_ns=40 * US).loop(step))
    assert finding["saving_ns"] == pytest.approx(STEPS * 29 * 20 * US, rel=0.02)


def test_each_round_of_a_loop_needs_a_kernel(cuprof):
    (finding,) = found(cuprof, lambda t: [c.activate(t) for _ in range(16)])
    assert finding["saving_ns"] == STEPS * 16 * 3 * MS


def test_copies_of_the_heads_go_with_the_attention(cuprof):
    def step(t):
        t.op(c.CONTIGUOUS, MS, 10, 64 * MIB)
        c.attend(t)
        t.op(c.CONTIGUOUS, MS, 14, 64 * MIB)

    (finding,) = found(cuprof, step, ATTENTION)
    assert finding["saving_ns"] == pytest.approx(STEPS * (8 - 2 * 0.367) * MS, rel=0.01)
    assert "before layout-change" in finding["advice"]


def test_masked_attention_is_priced_as_causal(cuprof):
    (finding,) = found(cuprof, partial(c.attend, before=c.MASK))
    assert finding["saving_ns"] == pytest.approx(STEPS * (6 - 0.55 * 2 * 0.367) * MS, rel=0.01)


def test_a_normalization_is_slow_in_nchw_and_fuses_with_work_in_place(cuprof):
    def normalize(t):
        t.op(c.NCHW_NORM, 4 * MS, 42, 64 * MIB)
        t.op(c.TANH, 2 * MS, 43)

    layout, chains = found(cuprof, lambda t: (c.convert(t, c.TO_NHWC), normalize(t)))
    assert (line_of(layout), layout["saving_ns"]) == (40, STEPS * 4 * MS)
    assert (line_of(chains), chains["saving_ns"]) == (42, STEPS * 2 * MS)
    assert "after layout-change" in chains["advice"]
    assert found(cuprof, normalize, IMAGES) == []


def test_a_kernel_on_another_stream_does_not_end_a_chain(cuprof):
    def step(t):
        c.activate(t, between=lambda: t.op("all_reduce", 10 * US, 60, stream=9))

    assert found(cuprof, step)[0]["saving_ns"] == found(cuprof, c.activate)[0]["saving_ns"]


def test_remedies_at_one_line_stay_apart_and_in_order(cuprof):
    def step(t):
        c.attend(t)
        t.product(MS, 5)
        first = t.op(c.MUL, 3 * MS, 12, 256 * MIB)
        t.op(c.ADD, 3 * MS, 12, 256 * MIB)
        t.drop(first)

    attention, chains = found(cuprof, step)
    assert (line_of(attention), line_of(chains)) == (12, 12)
    assert attention["title"].startswith(ATTENTION) and "attention first" in chains["advice"]


@pytest.mark.parametrize(("ms", "order"), [(30, "after slow-matmul"), (3, "before slow-matmul")])
def test_the_order_of_overlapping_fixes_is_given(cuprof, ms, order):
    def step(t):
        c.attend(t)
        t.product(ms * MS, 50, kind=c.FLOAT)

    assert order in found(cuprof, step)[0]["advice"]


@pytest.mark.parametrize(
    ("function", "remedy"),
    [
        ("eager_attention_forward", 'attn_implementation="sdpa"'),
        ("multi_head_attention_forward", "need_weights=False"),
    ],
)
def test_attention_in_a_library_gets_its_switch(cuprof, function, remedy):
    step = partial(c.attend, inside=(function, f"{c.TORCH}/any.py", 3))
    assert remedy in found(cuprof, step)[0]["advice"]


def test_an_optimizer_with_no_fused_form_is_to_be_compiled(cuprof):
    (finding,) = found(cuprof, partial(c.update, file="optim/rmsprop.py"))
    assert "torch.compile(optimizer.step)" in finding["advice"]


def test_every_finding_is_the_same_under_keep(cuprof):
    trace = c.everything()
    assert len(found(cuprof, trace)) == 6
    assert comparable(cuprof, keep(cuprof, trace, parts=13).path) == comparable(cuprof, trace)


@pytest.mark.parametrize(
    ("file", "has_graph", "remedy"),
    [
        ("generation/utils.py", False, 'cache_implementation="static"'),
        ("generation/utils.py", True, "a graph already"),
        ("trainer.py", False, "reduce-overhead"),
    ],
)
def test_only_generate_is_told_to_use_a_static_cache(cuprof, file, has_graph, remedy):
    t = SampledTrace()
    library = ("run", f"/env/site-packages/transformers/{file}", 7)
    stack = t.script(("linear", f"{c.TORCH}/nn/linear.py", 1), library, ("main", "/src/a.py", 3))
    for _ in range(2000):
        t.kernel(ns=2 * US, stack=stack)
        t.kernel(ns=2 * US, stack=stack, flags=Work.IN_GRAPH if has_graph else 0)
        t.header.launches -= has_graph
        t.now += 15 * US
    (finding,) = cuprof.process(t)["findings"]
    assert remedy in finding["advice"]


@pytest.mark.parametrize(
    ("operator", "remedy"),
    [("_cudnn_attention_forward", "enable_cudnn_sdp(False)"), ("cudnn_convolution", "benchmark")],
)
def test_plans_of_attention_are_told_from_those_of_convolutions(cuprof, operator, remedy):
    t = SampledTrace()
    below = t.frame("cudnnBackendFinalize", 0, None, "/lib/libcudnn.so.9")
    below += t.frame(f"at::_ops::{operator}::call", 0, None, "/lib/libtorch_cpu.so")
    for _ in range(20):
        t.host(20 * MS, t.at(42, below=below))
        t.round()
    finding = cuprof.process(t)["findings"][0]
    assert finding["rule"] == "recompile" and remedy in finding["advice"]
