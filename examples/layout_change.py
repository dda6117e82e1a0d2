"""layout-change: convolutions on NCHW tensors. Usage: layout_change.py wasteful|mended"""

import sys

import torch

layout = {"wasteful": torch.contiguous_format, "mended": torch.channels_last}[sys.argv[1]]
torch.manual_seed(0)
model = torch.nn.Sequential(*(torch.nn.Conv2d(64, 64, 3, padding=1, bias=False) for _ in range(4)))
model.to("cuda", torch.bfloat16, memory_format=layout)
images = torch.randn(128, 64, 112, 112, device="cuda").to(torch.bfloat16, memory_format=layout)
with torch.no_grad():
    for _ in range(100):
        result = model(images)
print(f"spread {result.float().std().item():.2f}")
