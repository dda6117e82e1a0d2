"""Blame on the machine code of a real cubin, with made-up samples."""

import random
import struct
from pathlib import Path

import pytest
from sampled_kernels import INSTRUCTION_SIZE, FastGpu, launch, sample_code
from toolkit import NVCC, needs_toolkit, output_of, sections

PARTS = sections((Path(__file__).parents[1] / "fixtures/code/plain.cubin").read_bytes())
TEXTS = [text for name, text in PARTS.items() if name.startswith(".text.")]
REASONS = ["selected", "long_scoreboard", "short_scoreboard", "drain", "mio_throttle", "barrier"]


def test_a_block_that_is_smaller_than_a_warp_is_named(cuprof):
    trace = FastGpu(version=3, level=3)
    launch(trace, "roomy", bytes(16), grid=4096, block=(4, 4, 1))
    sample_code(trace, "roomy", PARTS[".text.roomy"])
    assert "a block fills only 16 of a warp's 32 threads" in cuprof.text(trace)


@pytest.mark.parametrize(("idle", "rules"), [(950, ["bank-conflict"]), (100, [])])
@needs_toolkit
def test_conflicts_cost_only_while_no_other_warp_issues(cuprof, tmp_path, idle, rules):
    source, cubin = tmp_path / "k.cu", tmp_path / "k.cubin"
    source.write_text("""extern "C" __global__ void k(float *out, int n) {
        extern __shared__ volatile float tile[];
        float sum = 0;
        #pragma unroll 1
        for (int i = 0; i < n; i++) sum += tile[threadIdx.x * 32 + i];
        out[threadIdx.x] = sum; }""")
    output_of(NVCC, "-cubin", "-arch=sm_90", source, "-o", cubin)
    # The schedulers idle as long either way, but in the second case for another reason.
    stalls = [(1, "mio_throttle", 1000, idle), (1, "barrier", 1000, 1050 - idle)]
    trace = FastGpu(version=3, level=3)
    launch(trace, "k", struct.pack("<Qi", 1 << 40, 1000), grid=1056, block=(256, 1, 1))
    sample_code(trace, "k", sections(cubin.read_bytes())[".text.k"], stalls=stalls)
    assert [row["rule"] for row in cuprof.process(trace)["findings"]] == rules


def damaged(rng):
    text = bytearray(rng.choice(TEXTS))
    for _ in range(rng.choice([0, 10, 300, len(text)])):
        text[rng.randrange(len(text))] = rng.randrange(256)
    return bytes(text)


@pytest.mark.parametrize("seed", range(4))
def test_any_code_and_shape_give_shares_of_one_whole(cuprof, seed):
    rng, trace = random.Random(seed), FastGpu(version=3, level=3)
    for name in map(str, range(8)):
        text = damaged(rng)
        block = rng.choice([(256, 1, 1), (7, 3, 5), (1, 1, 1), (0, 1, 1), (1 << 31, 1 << 31, 4)])
        launch(trace, name, rng.randbytes(rng.randrange(40)), rng.choice([0, 1, 1 << 30]), block)
        places = [rng.randrange(len(text) // INSTRUCTION_SIZE + 2) for _ in range(40)]
        stalls = [(at, rng.choice(REASONS), 100, rng.randrange(120)) for at in places]
        sample_code(trace, name, text, rng.choice([75, 90, 120]), stalls)
    process = cuprof.process("--top=all", trace)
    assert len(process["kernel_threads"]) == 8
    for row in process["kernel_threads"]:
        shares = [
            line["share"] for line in process["slow_lines"] if line["kernel"] == row["kernel"]
        ]
        assert 0 < sum(shares) < 1.001
    for finding in process["findings"]:
        assert finding["saving_ns"] <= process["time"]["gpu_busy_ns"]
