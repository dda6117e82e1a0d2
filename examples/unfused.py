"""unfused: attention written by hand. Usage: unfused.py wasteful|mended"""

import sys

import torch
from torch.nn.functional import scaled_dot_product_attention


def wasteful(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return (q @ k.mT / q.size(-1) ** 0.5).softmax(-1) @ v


def mended(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    return scaled_dot_product_attention(q, k, v)


attend = {"wasteful": wasteful, "mended": mended}[sys.argv[1]]
q, k, v = torch.randn(3, 8, 16, 2048, 64, device="cuda", dtype=torch.bfloat16)
for _ in range(100):
    result = attend(q, k, v)
print(f"spread {result.float().std().item():.2f}")
