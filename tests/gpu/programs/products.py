"""Products through a framework: products.py torch|cupy|jax. It prints a digest of the results."""

import hashlib
import sys


def with_torch():
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    linear = torch.nn.Linear(384, 256).cuda()
    conv = torch.nn.Conv2d(32, 48, 3, padding=1).cuda()
    rows = torch.randn(128, 384, device="cuda")
    images = torch.randn(8, 32, 20, 20, device="cuda", requires_grad=True)
    batch = torch.randn(5, 64, 96, device="cuda").bfloat16()
    for _ in range(3):
        results = [linear(rows), conv(images), batch @ batch.mT, torch.fft.rfft2(rows)]
        (results[0].sum() + results[1].sum()).backward()
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        results.append(conv(images[:4]))
    small, graph = rows[:40].clone(), torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        results.append(linear(small))
    for _ in range(7):
        graph.replay()
    results += [linear.weight.grad, conv.weight.grad, images.grad]
    return [
        (each if each.is_complex() else each.float()).detach().cpu().numpy() for each in results
    ]


def with_cupy():
    import cupy
    import numpy

    rows = cupy.asarray(numpy.random.default_rng(0).random((128, 384), "float32"))
    weights, signal = cupy.asarray(rows.get().T[:, :64].copy()), cupy.asarray(rows.get() + 0j)
    for _ in range(3):
        results = [rows @ weights, cupy.fft.fft(signal)]
    return [each.get() for each in results]


def with_jax():
    import jax
    import numpy

    random = numpy.random.default_rng(0).random
    rows, weights = random((128, 384), "float32"), random((384, 64), "float32")
    images, filters = random((8, 32, 20, 20), "float32"), random((48, 32, 3, 3), "float32")
    step = jax.jit(
        lambda rows, weights, images, filters: [
            jax.numpy.dot(rows, weights, precision="highest"),
            jax.lax.conv(images, filters, (1, 1), "SAME"),
            jax.numpy.fft.rfft(rows),
        ]
    )
    for _ in range(3):
        results = step(rows, weights, images, filters)
    return [numpy.asarray(each) for each in results]


results = globals()["with_" + sys.argv[1]]()
print(hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest())
