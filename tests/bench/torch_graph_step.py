"""A small PyTorch training step, replayed from a CUDA graph. Prints its median time."""

import statistics
import time

import torch
from turns import await_turn


def main() -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), capturable=True)
    batch = torch.randn(16, 64, 256, device="cuda")

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        loss: torch.Tensor = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        return loss

    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()
    times = []
    for number in range(200):
        if number >= 20 and number % 4 == 0:
            await_turn()
        start = time.perf_counter()
        graph.replay()
        loss.item()
        times.append(time.perf_counter() - start)
    print("step", statistics.median(times[20:]) * 1e6)


if __name__ == "__main__":
    main()
