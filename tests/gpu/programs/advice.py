"""Follows pieces of cuprof's advice on real models, and checks that their results stand.

Usage: advice.py [NAME...]; with no name, it lists them.
"""

import os
import sys
import warnings
from collections.abc import Callable

PIECES: dict[str, Callable[[], None]] = {}


def piece(function):
    PIECES[function.__name__] = function


def close(got, wanted, tolerance=0.02):
    assert (got.float() - wanted.float()).norm() <= tolerance * wanted.float().norm()


def resnet():
    import torch
    import torchvision

    return torch, torchvision.models.resnet18().cuda().eval(), torch.randn(4, 3, 64, 64).cuda()


def llama():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 128, "intermediate_size": 256, "vocab_size": 512}
    config = LlamaConfig(**sizes, num_hidden_layers=1, num_attention_heads=2, use_cache=False)
    return torch, LlamaForCausalLM(config).cuda(), torch.randint(512, (2, 32)).cuda()


@piece
def pinned_loader_with_workers():
    torch, model, images = resnet()
    loader = torch.utils.data.DataLoader(images.cpu(), 4, num_workers=2, pin_memory=True)
    for batch in loader:
        close(model(batch.to("cuda", non_blocking=True)), model(images))


@piece
def buffer_and_one_download():
    torch, model, images = resnet()
    model.register_buffer("mean", torch.ones(3, 1, 1))
    with torch.no_grad():
        scores = [row.max().detach() for row in model.cuda()(images - model.mean)]
    assert torch.stack(scores).tolist() == [score.item() for score in scores]


@piece
def checkpoint_in_expandable_segments():
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    torch, model, images = resnet()
    from torch.utils.checkpoint import checkpoint

    result = checkpoint(model, images, use_reentrant=False)
    result.sum().backward()
    close(result, model(images))
    assert any(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())


@piece
def half_weights():
    _, model, tokens = llama()
    wanted = model(tokens).logits
    close(model.bfloat16()(tokens).logits, wanted)


@piece
def attention_without_weights():
    import torch

    attention, x = torch.nn.MultiheadAttention(128, 2).cuda(), torch.randn(64, 2, 128).cuda()
    close(attention(x, x, x, need_weights=False)[0], attention(x, x, x)[0])


@piece
def why_attention_is_not_fused():
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    x = torch.randn(2, 64, 64).cuda()
    with warnings.catch_warnings(record=True) as told, sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        warnings.simplefilter("always")
        try:
            torch.nn.functional.scaled_dot_product_attention(x, x, x)
        except RuntimeError:
            assert any("4 dimensional" in str(each.message) for each in told)
            return
    raise AssertionError("a fused kernel took three dimensions")


@piece
def graph_of_a_training_step():
    torch, model, tokens = llama()
    wanted = model(tokens, labels=tokens).loss.item()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    model.compile(mode="reduce-overhead")
    losses = []
    for _ in range(5):
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    assert abs(losses[0] - wanted) < 0.01 and losses[-1] < losses[0]


@piece
def dynamic_shapes():
    torch, model, tokens = llama()
    compiled = torch.compile(model, dynamic=True)
    with torch.no_grad():
        for length in 20, 24, 28:
            part = tokens[:, :length].contiguous()
            close(compiled(part).logits, model(part).logits)
            torch.compiler.set_stance("fail_on_recompile")


@piece
def compiled_optimizer():
    torch, model, tokens = llama()
    optimizer = torch.optim.RMSprop(model.parameters(), lr=1e-4)
    optimizer.step = torch.compile(optimizer.step)
    losses = []
    for _ in range(3):
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < losses[0]


@piece
def cupy_pinned_fused_and_captured():
    import cupy
    import cupyx

    @cupy.fuse()
    def step(u):
        return u * u + 1

    host = cupyx.empty_pinned(1024, cupy.float32)
    host[:] = 2
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        values = cupy.asarray(host)
        step(values)
        stream.begin_capture()
        values[...] = step(values)
        graph = stream.end_capture()
        graph.launch()
        graph.launch()
        assert values.get()[0] == 26


@piece
def jax_loop_on_the_device():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import flax.linen
    import jax
    import numpy

    model, batch = flax.linen.Dense(16), jax.device_put(numpy.ones((8, 16), "float32"))
    loss_and_gradient = jax.value_and_grad(
        lambda weights: (model.apply(weights, batch) ** 2).mean()
    )

    def step(weights, _):
        loss, gradient = loss_and_gradient(weights)
        return jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradient), loss

    train = jax.jit(lambda weights: jax.lax.scan(step, weights, length=10))
    losses = jax.device_get(train(model.init(jax.random.key(0), batch))[1])
    assert losses[-1] < losses[0]


@piece
def convolutions_without_trials():
    torch, model, images = resnet()
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    wanted = model(images)
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = False, True
    close(model(images), wanted)


@piece
def channels_last_in_three_dimensions_and_one():
    import torch
    import torchvision

    model, clips = torchvision.models.video.r3d_18().cuda().eval(), torch.randn(2, 3, 8, 32, 32)
    wanted, layout = model(clips.cuda()), torch.channels_last_3d
    close(model.to(memory_format=layout)(clips.cuda().to(memory_format=layout)), wanted)
    line, plane = torch.nn.Conv1d(16, 16, 3).cuda(), torch.nn.Conv2d(16, 16, (1, 3)).cuda()
    plane.load_state_dict({"weight": line.weight.unsqueeze(2), "bias": line.bias})
    sound, layout = torch.randn(4, 16, 64).cuda(), torch.channels_last
    heard = plane.to(memory_format=layout)(sound.unsqueeze(2).to(memory_format=layout))
    close(heard.squeeze(2), line(sound))


@piece
def jax_default_precision_and_less_memory():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import flax.linen
    import jax
    import numpy

    model = flax.linen.Sequential([flax.linen.Dense(256), flax.linen.gelu, flax.linen.Dense(16)])
    batch = jax.random.normal(jax.random.key(1), (64, 256))
    weights = model.init(jax.random.key(0), batch)
    with jax.default_matmul_precision("highest"):
        wanted = float((model.apply(weights, batch) ** 2).mean())

    def step(weights):
        forward = jax.checkpoint(lambda weights: (model.apply(weights, batch) ** 2).mean())
        loss, gradient = jax.value_and_grad(forward)(weights)
        return jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradient), loss

    train, losses = jax.jit(step, donate_argnums=0), []
    for _ in range(5):
        weights, loss = train(weights)
        losses.append(jax.device_get(loss))
    assert numpy.isclose(losses[0], wanted, rtol=0.01) and losses[-1] < losses[0]


for name in sys.argv[1:]:
    PIECES[name]()
print(*(sys.argv[1:] or PIECES))
