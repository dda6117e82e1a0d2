"""Trains a small Llama, with any of the fixes that cuprof advises for it.

Usage: llama.py [tf32] [sdpa] [bfloat16] [fused] [compile]
"""

import sys
import time

import torch
from transformers import LlamaConfig, LlamaForCausalLM

FIXES, WARM_UP, STEPS = sys.argv[1:], 2, 8

if "tf32" in FIXES:
    torch.set_float32_matmul_precision("high")
config = LlamaConfig(
    hidden_size=1024,
    intermediate_size=2816,
    num_hidden_layers=4,
    num_attention_heads=16,
    use_cache=False,
    attn_implementation="sdpa" if "sdpa" in FIXES else "eager",
)
with torch.device("cuda"):
    model = LlamaForCausalLM(config)
    tokens = torch.randint(config.vocab_size, (8, 2048))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused="fused" in FIXES or None)
if "compile" in FIXES:
    model.compile()

for step in range(WARM_UP + STEPS):
    if step == WARM_UP:
        torch.cuda.synchronize()
        start = time.perf_counter()
    with torch.autocast("cuda", torch.bfloat16, enabled="bfloat16" in FIXES):
        loss = model(input_ids=tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
print(f"{(time.perf_counter() - start) / STEPS * 1e3:.2f} ms a step, loss {loss.item():.4f}")
