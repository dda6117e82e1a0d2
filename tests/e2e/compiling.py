"""Builds the small programs whose point is how they are linked."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from harness import BUILD

DRIVER = f"-L{BUILD}/tests/sim", "-l:libcuda.so.1"
SHARED = "-shared", "-fPIC"
# Runs the `main` of the library that is its first argument, as Python would open an extension.
LOADER = """
#include <dlfcn.h>
int main(int count, char **words) {
    int (*run)(int, char **) = dlsym(dlopen(words[1], BINDING), "main");
    return run(count - 1, words + 1);
}
"""


def compile_c(shell, name, source, *flags):
    words = ["cc", "-xc", "-", "-xnone", "-o", shell.folder / name, *flags]
    subprocess.run(words, input=source, text=True, check=True)
    return shell.folder / name


def preprocess(text, *flags):
    words = ["cc", "-E", "-P", *flags, "-x", "c", "-"]
    return subprocess.run(words, input=text, capture_output=True, text=True, check=True).stdout


def include_flags():
    if toolkit := os.environ.get("CUPROF_TEST_TOOLKIT"):
        header, *_ = Path(toolkit).glob("**/include/cuda.h")
        return [f"-I{header.parent}"]
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    (command,) = (each["command"] for each in commands if each["file"].endswith("/entries.c"))
    return [word for word in shlex.split(command) if word.startswith("-isystem")]
