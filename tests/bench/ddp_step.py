"""A training step of two DDP ranks that share one GPU. Prints its median time.

NCCL refuses two ranks on one GPU unless they seem to be on two hosts. They then talk through
sockets on the loopback interface.
"""

import multiprocessing
import os
import statistics
import tempfile
import time
from multiprocessing.synchronize import Barrier

import torch
import torch.distributed as dist
from turns import await_exit, await_turn

WARM_UP, STEPS = 8, 48


def train(rank: int, store: str, barrier: Barrier) -> float:
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    dist.init_process_group("nccl", f"file://{store}", world_size=2, rank=rank)
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0.0, batch_first=True)
    model = torch.nn.parallel.DistributedDataParallel(
        torch.nn.TransformerEncoder(layer, 6).cuda(), bucket_cap_mb=4
    )
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(64, 256, 256).cuda()
    times = []
    for number in range(WARM_UP + STEPS):
        if number >= WARM_UP and number % 4 == 0:
            # The other rank must wait here, since in NCCL it would keep the GPU busy.
            if rank == 0:
                await_turn()
            barrier.wait()
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP:])


def follow(store: str, barrier: Barrier) -> None:
    train(1, store, barrier)
    barrier.wait()
    dist.destroy_process_group()


def main() -> None:
    forking = multiprocessing.get_context("fork")
    barrier = forking.Barrier(2)
    with tempfile.TemporaryDirectory() as folder:
        other = forking.Process(target=follow, args=(f"{folder}/store", barrier))
        other.start()
        print("step", train(0, f"{folder}/store", barrier) * 1e6)
        await_exit()
        barrier.wait()
        dist.destroy_process_group()
        other.join()


if __name__ == "__main__":
    main()
