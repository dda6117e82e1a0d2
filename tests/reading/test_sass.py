"""The decoder against nvdisasm, for each architecture that the toolkit builds."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from disassembly import KINDS, differences
from toolkit import NVCC, NVDISASM, architectures, needs_toolkit, output_of, sections

SOURCE = Path(__file__).parent / "programs/every_class.cu"
pytestmark = [needs_toolkit, pytest.mark.slow]


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    """One for before asynchronous copies, and one for all later architectures."""
    folder = tmp_path_factory.mktemp("ptx")
    for architecture in 75, 80:
        target = folder / f"{architecture}.ptx"
        output_of(NVCC, f"-arch=compute_{architecture}", "-ptx", SOURCE, "-o", target)
    return folder


def decode(cuprof, architecture, code):
    listing = cuprof.build / "tests/reading/sass-listing"
    done = subprocess.run(
        [listing, str(architecture)], input=code, stdout=subprocess.PIPE, check=True
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def machine_code(ptx, folder, architecture, *options):
    source, cubin = ptx / f"{min(architecture, 80)}.ptx", folder / "cubin"
    output_of(NVCC, f"-arch=sm_{architecture}", "-cubin", *options, source, "-o", cubin)
    found = sections(cubin.read_bytes())
    return b"".join(code for name, code in found.items() if name.startswith(".text."))


def disassemble(folder, architecture, code):
    (folder / "code").write_bytes(code)
    text = output_of(NVDISASM, "--binary", f"SM{architecture}", "--no-dataflow", folder / "code")
    lines = re.findall(r"/\*([0-9a-f]+)\*/ +(.*?) *;", text)
    return {int(offset, 16) // 16: words for offset, words in lines}


def early_readers(decoded):
    """Instructions that read a load's result with no wait for its scoreboard, in straight code."""
    pending = {}
    for index, each in enumerate(decoded):
        if each["kind"] in ("branch", "call", "return", "exit") or each["name"] == "DEPBAR":
            pending = {}
        pending = {key: board for key, board in pending.items() if not board & each["waits_for"]}
        if any(first + i in pending for first, count in each["reads"] for i in range(count)):
            yield index
        if each["kind"] == "load" and each["sets_on_write"]:
            for first, count in each["writes"]:
                pending |= dict.fromkeys(range(first, first + count), each["sets_on_write"])


@pytest.mark.parametrize("architecture", [each for each in architectures() if each >= 75])
def test_every_instruction_agrees_with_nvdisasm(cuprof, ptx, tmp_path, architecture):
    code = machine_code(ptx, tmp_path, architecture)
    if architecture % 10 == 0:
        code += machine_code(ptx, tmp_path, architecture, "-Xptxas", "-O0")
    decoded, texts = decode(cuprof, architecture, code), disassemble(tmp_path, architecture, code)
    wrong = {text: differences(text, decoded[index]) for index, text in texts.items()}
    assert {text: keys for text, keys in wrong.items() if keys} == {}
    lacking = {"copy"} if architecture < 80 else set()
    assert {*KINDS, "widen", "narrow"} - {decoded[index]["kind"] for index in texts} == lacking

    # nvdisasm does not show scoreboards, but the code would be wrong if they were read otherwise.
    assert sum(bool(each["sets_on_write"]) for each in decoded if each["space"] == "global") > 20
    assert [texts[index] for index in early_readers(decoded)] == []


@pytest.mark.parametrize("architecture", [61, 130])
def test_an_unknown_architecture_is_refused(cuprof, architecture):
    with pytest.raises(subprocess.CalledProcessError):
        decode(cuprof, architecture, bytes(16))
