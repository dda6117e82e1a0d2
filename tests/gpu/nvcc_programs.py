"""Builds CUDA programs with nvcc, once for each source and set of flags."""

import hashlib
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# What cuprof needs to see the fault of an example, where the default level is not enough.
EXAMPLE_OPTIONS = {"repeated_upload": ["--deep"]} | {
    name: ["--level", "3"]
    for name in ("bank_conflict", "contended_atomic", "double_precision", "scattered_access")
}


def build(folder: Path, source: str, *flags: str) -> Path:
    """Return the executable for `source`, a path from the project's root."""
    path = ROOT / source
    shared = (ROOT / "examples/example.cuh").read_bytes()
    key = hashlib.sha256(path.read_bytes() + shared + " ".join(flags).encode()).hexdigest()[:12]
    program = folder / key / path.stem
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        draft = program.with_suffix(f".{os.getpid()}")
        target = (
            [] if any(flag.startswith("-arch") for flag in flags) else [f"-arch={architecture()}"]
        )
        options = ["-O2", "-g", "-lineinfo", *target, f"-I{ROOT}/preload/include"]
        options += ["-lcublas"] * ("<cublas_v2.h>" in path.read_text())
        subprocess.run(["nvcc", *options, str(path), "-o", str(draft), *flags], check=True)
        draft.rename(program)
    return program


def architecture() -> str:
    """CUPROF_TEST_ARCH lets the programs be built on a machine that has no GPU."""
    return os.environ.get("CUPROF_TEST_ARCH", "native")
