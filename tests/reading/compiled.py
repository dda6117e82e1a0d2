"""Gives an imaginary run's kernel the code of one in tests/fixtures/code."""

from __future__ import annotations

from pathlib import Path

from synthetic import Trace
from toolkit import sections

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/code"


def compiled(
    t: Trace,
    cubin: str,
    name: str,
    renamed: str | None = None,
    is_debug: bool | None = None,
    local_bytes: int = 0,
) -> int:
    """The code is that of `renamed`, if the kernel has another name here. Returns its id."""
    found = sections((FIXTURES / cubin).read_bytes())
    code = t.define(
        "code",
        name=t.string(name),
        architecture=90,
        flags=int(cubin.startswith("debug") if is_debug is None else is_debug),
        registers=32,
        local_bytes=local_bytes,
        text=t.define("bytes", found[f".text.{renamed or name}"]),
        attributes=t.define("bytes", found[f".nv.info.{renamed or name}"]),
    )
    t.define("kernel_code", name=t.string(name), registers=32, code=code)
    return code
