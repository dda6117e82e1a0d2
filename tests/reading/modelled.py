"""An imaginary PyTorch model, recorded as the adapter records one."""

from __future__ import annotations

from synthetic import MIB, MS, Trace
from tracefile import Phase, number

MEASURED_LAYERS = 1 << 11
TORCH = "/lib/site-packages/torch"
LINES = {"up": 11, "down": 12, "head": 21, "optimizer": 33}
FORWARD_NS = {"up": 2 * MS, "down": MS, "head": MS // 2}
BLOCKS = 2


class Model:
    """Net has `blocks`, each an Mlp of `up` and `down`, and then a `head`."""

    def __init__(self, trace: Trace, name: str | bytes = "Net"):
        self.trace = trace
        trace.header.measured |= MEASURED_LAYERS
        self.net = self.layer(0, "", name)
        block = self.layer(self.layer(self.net, "blocks", "ModuleList"), "*", "Mlp")
        self.layers = {each: self.layer(block, each, "Linear") for each in ("up", "down")}
        self.layers["head"] = self.layer(self.net, "head", "Linear")
        self.calls = ["up", "down"] * BLOCKS + ["head"]
        self.addresses = iter(range(1 << 40, 1 << 50, 1 << 30))
        self.state: list[int] = []
        loading = self.stack([("main", "/src/train.py", 5)])
        self.weights = [self.tensor(MIB, loading) for _ in self.calls]
        for call, address in zip(self.calls, self.weights):
            trace.event("weight", address=address, layer=self.layers[call])

    def layer(self, parent: int, name: str, class_name: str | bytes) -> int:
        names = {
            "name": name and self.trace.string(name),
            "class_name": self.trace.string(class_name),
        }
        return self.trace.define("layer", parent=parent, **{k: v or 0 for k, v in names.items()})

    def stack(self, frames, operator: str = "", **tag: int) -> int:
        t = self.trace
        ids = [
            t.define("script_frame", function=t.string(function), file=t.string(file), line=line)
            for function, file, line in frames
        ]
        ids += [t.define("script_frame", **tag)] if tag else []
        native = t.frame(operator, 0, None, f"{TORCH}/lib/libtorch_cpu.so") if operator else b""
        return t.define("stack", native + b"".join(number(1) + number(each) for each in ids))

    def forward(self, call: str) -> int:
        frames = [("forward", "/src/train.py", LINES[call]), ("main", "/src/train.py", 31)]
        tag = {"layer": self.layers[call], "phase": Phase.FORWARD}
        return self.stack(frames, "at::_ops::addmm::call", **tag)

    def backward(self, call: str) -> int:
        frames = [("forward", "/src/train.py", LINES[call]), ("main", "/src/train.py", 31)]
        tag = {"layer": self.layers[call], "phase": Phase.BACKWARD}
        node = "torch::autograd::generated::AddmmBackward0::apply"
        return self.stack([("(backward)", "<cuprof>", 0), *frames], node, **tag)

    def optimizer(self) -> int:
        frames = [
            ("step", f"{TORCH}/optim/adam.py", 1),
            ("main", "/src/train.py", LINES["optimizer"]),
        ]
        return self.stack(frames, "at::_ops::_fused_adam_::call")

    def tensor(self, size: int, stack: int) -> int:
        address = next(self.addresses)
        self.trace.now += 1
        self.trace.event("tensor", address=address, bytes=size, stack=stack, reserved=64 * MIB)
        return address

    def free(self, *addresses: int) -> None:
        for address in addresses:
            self.trace.now += 1
            self.trace.event("tensor", address=address)

    def step(self, forward_ns=FORWARD_NS, activation=4 * MIB, scratch=MIB) -> None:
        """A gradient is as large as its weight, and the optimizer's state twice that."""
        t, saved, gradients = self.trace, [], []
        for call in self.calls:
            saved.append(self.tensor(activation, self.forward(call)))
            t.kernel("gemm", forward_ns[call], likely_stack=self.forward(call))
        for call in reversed(self.calls):
            passing = self.tensor(scratch, self.backward(call))
            gradients.append(self.tensor(MIB, self.backward(call)))
            t.kernel("gemm", 2 * forward_ns[call], likely_stack=self.backward(call))
            self.free(passing, saved.pop())
        t.event("phase_end", phase=Phase.BACKWARD)
        self.state = self.state or [self.tensor(2 * MIB, self.optimizer()) for _ in self.calls]
        self.free(self.tensor(scratch, self.optimizer()))
        t.kernel("adam", MS, likely_stack=self.optimizer())
        t.event("phase_end", phase=Phase.OPTIMIZER)
        self.free(*gradients)


def training(steps: int = 10, **sizes) -> Trace:
    model = Model(Trace(version=3))
    for _ in range(steps):
        model.step(**sizes)
    return model.trace


def failing() -> Trace:
    """The peak comes in the middle of the run, and memory runs out after it."""
    model = Model(Trace(version=3))
    for step in range(40):
        model.step(scratch=(1 + step % 23) * MIB)
        if step == 25:
            model.tensor(MIB, model.forward("head"))
            model.trace.event(
                "tensor_failed", bytes=MIB, stack=model.forward("up"), allocated=16 * MIB
            )
    return model.trace


def add_a_step(trace: Trace, name: str | bytes = "Net") -> None:
    """So short that it changes little else."""
    Model(trace, name).step(dict.fromkeys(FORWARD_NS, 1000))
