"""Small models on the simulated GPU, as `models.py CASE...`. Each has a range of its name."""

import gc
import sys
import threading
from pathlib import Path

import torch
from torch import nn
from torch.profiler import record_function
from torch.utils.checkpoint import checkpoint

sys.path.insert(0, str(Path(__file__).parent / "site-packages"))
from simulated_gpu import SimulatedGpu

WIDTH, BATCH, BLOCKS, STEPS = 64, 16, 3, 6


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x):
        x = self.up(x).relu()  # line: up
        return self.down(x)  # line: down


class Net(nn.Module):
    def __init__(self, call=lambda block, x: block(x)):
        super().__init__()
        self.blocks = nn.ModuleList(Mlp() for _ in range(BLOCKS))
        self.head, self.call = nn.Linear(WIDTH, 8, bias=False), call

    def forward(self, x):
        for block in self.blocks:
            x = self.call(block, x)
        x = nn.Tanh()(self.head(x))
        return x[0]  # line: select


def train(model, steps=STEPS):
    optimizer = torch.optim.AdamW(model.parameters(), foreach=False)
    batch = torch.randn(BATCH, WIDTH, requires_grad=True)
    for _ in range(steps):
        with record_function("step"):
            loss = model(batch).mean()  # line: loss
            loss.backward()
            with record_function("update"):
                optimizer.step()
            optimizer.zero_grad()
        print(loss.item().hex())


def training():
    train(Net())


def recomputing():
    train(Net(lambda block, x: checkpoint(block, x, use_reentrant=False)), 1)


def reentering():
    train(Net(lambda block, x: checkpoint(block, x, use_reentrant=True)), 1)


def on_another_thread():
    """As on a GPU, the backward pass runs on a thread that made none of its nodes."""

    def backward():
        with GPU:
            loss.backward()

    loss = Mlp()(torch.randn(BATCH, WIDTH)).sum()
    thread = threading.Thread(target=backward)
    thread.start()
    thread.join()


class ByGraph(torch.autograd.Function):
    """As some of torch.compile's backends do, it runs its backward pass as a module."""

    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return nn.Tanh()(gradient)


class Compiled(nn.Module):
    def forward(self, x):
        return ByGraph.apply(x)


def with_a_graph():
    nn.Sequential(nn.Linear(4, 4), Compiled())(torch.randn(1, 4)).sum().backward()


class Renamed(nn.Module):
    def __init__(self, name):
        super().__init__()
        self.add_module(name, nn.Linear(4, 4))
        self.name = name

    def forward(self, x):
        return self.get_submodule(self.name)(x)


def changing():
    """Each model is freed before the next is made, and so tends to take its addresses."""
    for number in range(12):
        Renamed(f"try{number}")(torch.randn(1, 4))
    model = nn.Sequential(nn.Linear(4, 4))
    model(torch.randn(1, 4))
    model.add_module("late", nn.Linear(4, 4))
    model(torch.randn(1, 4))


@record_function("decorated")
def labelling():
    first, second = record_function("first"), record_function("second")
    first.__enter__()
    second.__enter__()
    GPU.launch()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    GPU.launch()


def filling():
    model, kept = Net(), []
    GPU.room = sum(GPU.live.values()) + (1 << 20)
    try:
        while True:
            kept.append(model(torch.randn(BATCH, WIDTH)))
    except torch.OutOfMemoryError:
        GPU.room = None


torch.manual_seed(0)
torch.set_num_threads(1)
with SimulatedGpu() as GPU:
    for case in sys.argv[1:]:
        with record_function(case):
            globals()[case]()
        gc.collect()
