"""Blame on the machine code of a real cubin, with made-up samples."""

import random
import struct
from pathlib import Path

import pytest
from compiled import FIXTURES
from gauged import Gauged
from sampled_kernels import INSTRUCTION_SIZE, FastGpu, launch, sample_code
from synthetic import MS
from toolkit import NVCC, needs_toolkit, output_of, sections

PARTS = sections((Path(__file__).parents[1] / "fixtures/code/plain.cubin").read_bytes())
TEXTS = [text for name, text in PARTS.items() if name.startswith(".text.")]
REASONS = ["selected", "long_scoreboard", "short_scoreboard", "drain", "mio_throttle", "barrier"]


def test_a_block_that_is_smaller_than_a_warp_is_named(cuprof):
    trace = FastGpu(version=3, level=3)
    launch(trace, "roomy", bytes(16), grid=4096, block=(4, 4, 1))
    sample_code(trace, "roomy", PARTS[".text.roomy"])
    assert "a block fills only 16 of a warp's 32 threads" in cuprof.text(trace)


def test_a_grid_far_larger_than_its_work_is_named(cuprof):
    trace, parts = FastGpu(version=3, level=3), sections((FIXTURES / "mixed.cubin").read_bytes())
    arguments = struct.pack("<4Qi", *(n << 40 for n in range(1, 5)), 256)
    launch(trace, "striding", arguments, grid=100_000, block=(256, 1, 1))
    sample_code(trace, "striding", parts[".text.striding"])
    assert "nearly all threads exit before they do any work" in cuprof.text(trace)


@pytest.mark.parametrize(("memory", "lines"), [(0.83, 1), (0.3, 3)])
def test_a_kernel_that_is_to_be_left_gets_one_line(cuprof, memory, lines):
    trace = Gauged()
    stalls = [(index, "wait", 1000, 1000) for index in range(3)]
    sample_code(trace, "roomy", PARTS[".text.roomy"], stalls=stalls)
    for _ in range(40):
        trace.kernel("roomy", 20 * MS, uses={"memory": memory})
    assert cuprof.text(trace.read()).count("33% +0x") == lines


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
