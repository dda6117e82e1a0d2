"""Trains a small GPT-2, and prints what PyTorch's own tools say.

Usage: transformer.py snapshot|profiler|plain
"""

import json
import sys
from collections import Counter

import torch
from transformers import GPT2Config, GPT2LMHeadModel


def train():
    model = GPT2LMHeadModel(GPT2Config(n_layer=4, vocab_size=8192)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, momentum=0.9)
    tokens = torch.randint(0, 8192, (16, 512), device="cuda")
    for _ in range(12):
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        model(input_ids=tokens)
    torch.cuda.synchronize()


def bytes_by_line():
    """In all and at the peak. The backward pass has no frames here, and goes by line 0."""
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=1 << 20)
    train()
    total, live, owners, peak = Counter(), Counter(), {}, Counter()
    for event in torch.cuda.memory._snapshot()["device_traces"][0]:
        if event["action"] == "alloc":
            line = next((f["line"] for f in event["frames"] if f["filename"] == __file__), 0)
            owners[event["addr"]] = line
            total[line] += event["size"]
            live[line] += event["size"]
            peak = live.copy() if live.total() > peak.total() else peak
        elif event["action"] == "free_requested":
            live[owners[event["addr"]]] -= event["size"]
    return {"bytes": total, "held_at_peak_bytes": peak}


def time_by_operator():
    with torch.profiler.profile() as profiler:
        train()
    times = Counter()
    for event in profiler.events():
        names, outer = [], event
        while outer:
            names.append(outer.name)
            outer = outer.cpu_parent
        nodes = [name for name in names if "Backward" in name and "::" not in name]
        operators = [name.removeprefix("aten::") for name in names if name.startswith("aten::")]
        kernels = [k.duration for k in event.kernels if not k.name.startswith("Mem")]
        times[(nodes + operators + [""])[0]] += 1000 * sum(kernels)
    return times


modes = {"snapshot": bytes_by_line, "profiler": time_by_operator, "plain": train}
print(json.dumps(modes[sys.argv[1]]()))
