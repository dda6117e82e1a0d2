"""Runs a public model, and prints its operations by flop_counter: counted.py resnet|vit."""

import sys

import torch
import torchvision
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

models = {"resnet": torchvision.models.resnet50, "vit": torchvision.models.vit_b_16}
with torch.device("cuda"):
    model, images = models[sys.argv[1]](), torch.randn(2, 3, 224, 224)
ways = [
    (torch.float32, SDPBackend.EFFICIENT_ATTENTION),
    (torch.bfloat16, SDPBackend.FLASH_ATTENTION),
    (torch.bfloat16, SDPBackend.CUDNN_ATTENTION),
]
total = 0
for number, backend in ways if sys.argv[1] == "vit" else ways[:1]:
    with sdpa_kernel(backend), FlopCounterMode(display=False) as counter:
        model.to(number)(images.to(number)).sum().backward()
    total += counter.get_total_flops()
torch.cuda.synchronize()
print(total)
