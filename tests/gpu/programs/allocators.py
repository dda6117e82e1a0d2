"""Keeps arrays in JAX or CuPy, and prints what the framework's own books say of them."""

import json
import sys
from typing import Any


def kept_logits() -> None:
    import flax.linen
    import jax

    model = flax.linen.Dense(8192)
    batch = jax.numpy.ones((512, 256))
    weights = model.init(jax.random.key(0), batch)
    predict = jax.jit(model.apply)
    history = []
    # JAX raises its shortage only in a wait for the array.
    while True:
        history.append(predict(weights, batch).block_until_ready())  # line: logits


def jax_books() -> dict[str, Any]:
    import jax

    double = jax.jit(lambda x: x * 2)
    first = jax.numpy.ones((1000, 1000))
    kept = [double(first) for _ in range(50)]  # line: jax kept
    for _ in range(200):
        double(first).block_until_ready()
    books = jax.devices()[0].memory_stats()
    return {
        "sum": float(kept[-1].sum()),
        "peak": jax.devices()[0].memory_stats()["peak_bytes_in_use"],
        "held": books["pool_bytes"],
    }


def cupy_books() -> dict[str, Any]:
    import threading

    import cupy

    pool = cupy.get_default_memory_pool()
    pool.set_limit(size=1 << 30)
    first = cupy.ones(1 << 20)
    passing = [first + 1 for _ in range(10)]
    elsewhere = threading.Thread(target=passing.clear)
    elsewhere.start()
    elsewhere.join()
    pool.malloc(size=1000).mem.free()
    kept = []
    try:
        while True:
            kept.append(first + 1)  # line: cupy kept
    except cupy.cuda.memory.OutOfMemoryError:
        return {"sum": len(kept), "peak": pool.used_bytes(), "held": pool.total_bytes()}


cases = {"kept_logits": kept_logits, "jax": jax_books, "cupy": cupy_books}
print(json.dumps(cases[sys.argv[1]]()))
