"""Builds the small programs whose point is how they are linked."""

import subprocess

from harness import BUILD

DRIVER = f"-L{BUILD}/tests/sim", "-l:libcuda.so.1"
SHARED = "-shared", "-fPIC"


def compile_c(shell, name, source, *flags):
    words = ["cc", "-xc", "-", "-xnone", "-o", shell.folder / name, *flags]
    subprocess.run(words, input=source, text=True, check=True)
    return shell.folder / name
