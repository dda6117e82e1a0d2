"""Two ranks of NCCL on one GPU. Prints rank 0's result.

Usage: collectives.py CASE

NCCL refuses two ranks on one GPU unless they seem to be on two hosts. They then talk through
sockets on the loopback interface.
"""

import os
import socket
import subprocess
import sys

STEPS, FLOATS = 10, 1 << 16


def start_torch():
    import torch
    import torch.distributed as dist

    torch.cuda.set_device(0)
    dist.init_process_group("nccl")
    return torch, dist, torch.full((FLOATS,), 1.0 + dist.get_rank(), device="cuda")


def grouped(rank):
    torch, dist, mine = start_torch()
    theirs = torch.empty_like(mine)
    pair = [dist.P2POp(dist.isend, mine, 1 - rank), dist.P2POp(dist.irecv, theirs, 1 - rank)]
    for _ in range(STEPS):
        for work in dist.batch_isend_irecv(pair):  # line: grouped
            work.wait()
    result = theirs[0].item()
    dist.destroy_process_group()
    return result


def replayed(_):
    torch, dist, values = start_torch()
    dist.all_reduce(torch.zeros(1, device="cuda"))
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(values)  # line: captured
    for _ in range(STEPS):
        graph.replay()
    result = values[0].item()
    del graph
    dist.destroy_process_group()
    return result


def in_jax(rank):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import numpy

    address = f"127.0.0.1:{os.environ['MASTER_PORT']}"
    jax.distributed.initialize(address, 2, rank, [0], coordinator_bind_address=address)
    add = jax.pmap(lambda values: jax.lax.psum(values, "ranks"), axis_name="ranks")
    values = numpy.full((1, FLOATS), 1.0 + rank, "float32")
    for _ in range(STEPS):
        values = add(values)  # line: in_jax
    return float(numpy.asarray(values)[0, 0])


def launch():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    shared |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", **os.environ}
    ranks = [
        subprocess.Popen(sys.orig_argv, env={**shared, "RANK": rank, "NCCL_HOSTID": f"host{rank}"})
        for rank in "01"
    ]
    sys.exit(max(abs(rank.wait()) for rank in ranks))


if "RANK" not in os.environ:
    launch()
answer = globals()[sys.argv[1]](int(os.environ["RANK"]))
if os.environ["RANK"] == "0":
    print(answer)
