"""Arrays inside the allocators of JAX, CuPy and RMM."""

import pytest
from python_programs import CUPY, JAX, MAIN, ROOT, kept_arrays
from sampled import SampledTrace
from synthetic import GIB, MIB, S
from tracefile import State


@pytest.mark.parametrize(
    ("allocator", "package", "name", "remedy"),
    [(JAX, "jax", "JAX", "jax.device_get"), (CUPY, "cupy", "CuPy", ".get()")],
)
def test_kept_arrays_get_findings_in_their_own_frameworks_words(
    cuprof, allocator, package, name, remedy
):
    trace = kept_arrays(allocator, package)
    findings = cuprof.process(trace)["findings"]
    assert [row["rule"] for row in findings] == ["out-of-memory", "growth"]
    assert all(remedy in row["advice"] and "torch" not in row["advice"] for row in findings)
    assert "1.0 MiB was cached but free" in findings[0]["evidence"]
    assert f"peak 100 MiB in tensors, 101 MiB held by {name}" in cuprof.text(trace)


def test_a_refusal_that_the_allocator_gets_over_is_no_finding(cuprof):
    assert [row["rule"] for row in cuprof.process(kept_arrays(fails=False))["findings"]] == [
        "growth"
    ]


def test_what_an_allocator_holds_is_null_where_its_stacks_do_not_tell(cuprof):
    process = cuprof.process(kept_arrays(package="unheard_of"))
    assert process["memory_totals"]["tensor_reserved_bytes"] is None
    assert not any("cached" in row["evidence"] for row in process["findings"])


def test_two_allocators_keep_their_own_books(cuprof):
    trace = kept_arrays(fails=False)
    trace.event("tensor", address=MIB, bytes=MIB, reserved=GIB, stack=trace.at(3))
    trace.event("tensor", address=4 * MIB, bytes=MIB, allocator=JAX, stack=trace.at(4))
    totals = cuprof.process(trace)["memory_totals"]
    assert totals["tensor_reserved_bytes"] == GIB + 101 * MIB
    assert totals["tensor_allocators"] == "PyTorch and JAX"


def test_an_unseen_allocator_beside_a_seen_one_is_admitted(cuprof):
    trace = kept_arrays(fails=False)
    trace.alloc(GIB, trace.script(("empty", f"{ROOT}/cupy/basic.py", 5), MAIN))
    assert "Tensors leave out CuPy's" in cuprof.text(trace)


def test_a_wait_inside_an_allocator_is_no_cuda_call(cuprof):
    t = SampledTrace()
    inner = t.frame("AllocateRaw", 0, None, f"{ROOT}/jax_plugins/xla_cuda_plugin.so")
    hook = t.frame("allocate", 0, None, "/opt/lib/libcuprof.so")
    t.round()
    t.host(S, t.at(10, below=inner + hook), State.ON_LOCK)
    t.round()
    assert cuprof.process(t)["time_spent"][0]["kind"] == "blocked"
