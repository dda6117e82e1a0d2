"""Trains a model that is not ours, as `by_module.py llama|resnet plain|reference`.

It prints its losses and, for the reference, what PyTorch's own tools say of the measured steps.
Several may start together: they warm up side by side, and are measured one at a time.
"""

import fcntl
import json
import re
import sys
from collections import Counter

import torch
from torch.profiler import ProfilerActivity, profile, record_function
from torch.utils.flop_counter import FlopCounterMode

WARM_UP, STEPS = 2, 3
MODULE = "module "


def llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=8192,
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=4,
        num_attention_heads=16,
        use_cache=False,
        attn_implementation="eager",
    )
    with torch.device("cuda"):
        model, tokens = LlamaForCausalLM(config), torch.randint(8192, (4, 512))
    return model, lambda: model(tokens, labels=tokens).loss


def resnet():
    from torchvision.models import resnet50

    model = resnet50().cuda()
    images, labels = torch.randn(32, 3, 224, 224).cuda(), torch.randint(1000, (32,)).cuda()
    return model, lambda: torch.nn.functional.cross_entropy(model(images), labels)


def label_modules(model):
    """Each call becomes a range, named as cuprof folds it. ResNet's `downsample` has no repeats."""
    labels = []

    def enter(name):
        labels.append(record_function(MODULE + name).__enter__())

    for path, module in model.named_modules():
        name = re.sub(r"(layers|layer\d)\.\d+", r"\1.*", path)
        module.register_forward_pre_hook(lambda *_, name=name: enter(name))
        module.register_forward_hook(lambda *_: labels.pop().__exit__(None, None, None))


def ancestors(event):
    while event:
        yield event
        event = event.cpu_parent


def times_by_module(events):
    """The profiler numbers each forward operator, and gives its backward work the same number."""
    times, makers = Counter(), {}
    for event in events:
        if event.sequence_nr >= 0 and not any(
            e.name.startswith("autograd::") for e in ancestors(event)
        ):
            makers[event.sequence_nr] = event
    for event in events:
        node = next((e for e in ancestors(event) if e.name.startswith("autograd::engine")), None)
        ns = 1e3 * sum(k.duration for k in event.kernels if not k.name.startswith(MODULE))
        for around in ancestors(makers.get(node.sequence_nr) if node else event):
            if around.name.startswith(MODULE):
                times[f"{around.name[len(MODULE) :]} {'backward' if node else 'forward'}_ns"] += ns
    return times


def size(tensors):
    return sum(t.nbytes for t in tensors if t.is_cuda)


def main():
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    make, is_reference = globals()[sys.argv[1]], sys.argv[2] == "reference"
    model, forward = make()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    figures = {"losses": []}

    def step():
        """Two batches to a step, so that all four kinds are there at the peak."""
        for _ in range(2):
            before = torch.cuda.memory_allocated()
            loss = forward()
            figures["activations"] = torch.cuda.memory_allocated() - before
            loss.backward()
            figures["losses"].append(loss.item().hex())
        figures["passing"] = torch.cuda.max_memory_allocated() - before
        figures["gradients"] = size(p.grad for p in model.parameters())
        optimizer.step()
        optimizer.zero_grad()

    def measure():
        with record_function("measured"):
            for _ in range(STEPS):
                step()

    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_SH)
        for _ in range(WARM_UP):
            step()
        fcntl.flock(turn, fcntl.LOCK_EX)
        torch.cuda.reset_peak_memory_stats()
        if is_reference:
            label_modules(model)
            with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
                measure()
            figures["peak"] = torch.cuda.max_memory_allocated()
            with FlopCounterMode(display=False) as counter:
                forward().backward()
            figures["operations"] = 2 * STEPS * counter.get_total_flops()
        else:
            measure()
        torch.cuda.synchronize()
    if is_reference:
        figures["times"] = times_by_module(profiler.events())
    figures["weights"] = size([*model.parameters(), *model.buffers()])
    figures["optimizer"] = size(t for state in optimizer.state.values() for t in state.values())
    print(json.dumps(figures))


main()
