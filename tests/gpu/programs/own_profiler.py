"""Starts CUDA before PyTorch brings its CUPTI, replays a graph, and then runs torch.profiler."""

import ctypes
import importlib

ctypes.CDLL("libcuda.so.1").cuInit(0)
torch = importlib.import_module("torch")

x = torch.ones(512, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    x.add_(1).mul_(0.5)
graph.replay()
torch.cuda.synchronize()
with torch.profiler.profile() as profiler:
    for _ in range(100):
        graph.replay()
        x.relu()
    torch.cuda.synchronize()
print(sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profiler.events()))
