"""Modules are read from each interpreter's own structures, with a stand-in for torch."""

import shutil
import sys

import pytest
from harness import CUPROF, PROGRAMS, not_sanitized
from test_python import KNOWN_VERSIONS, find_interpreters

pytestmark = not_sanitized("Python is not built with the sanitizer")

MODULE = """\
class Module:
    def __init__(self, forward=None, **children):
        self.__dict__.update(_parameters={"bias": None, "odd": object(), "odder": self})
        self._modules, self.forward = children, forward

    def _wrapped_call_impl(self):
        return self.forward(self)

    __call__ = _wrapped_call_impl
"""
SCRIPT = f"""\
import collections, ctypes, sys
sys.path.insert(0, "site-packages")
ctypes.CDLL("site-packages/torch/_C.so").PyInit__C()
from torch.nn.modules.module import Module
torch = ctypes.CDLL("{PROGRAMS}/libc10_cuda.so")
torch.tensor.argtypes = ctypes.c_size_t, ctypes.c_int64, ctypes.c_int8
torch.support_start()
class Leaf(Module): pass
class Other(Module): pass
addresses = iter(range(1 << 20, 1 << 40, 1 << 20))
def allocate(self): torch.tensor(next(addresses), 512, 1)
def call_all(self):
    for child in list(self._modules.values()):
        if isinstance(child, Module) and child is not self: child()
many = Module(call_all, **{{str(n): (Leaf if n < 300 else Other)(allocate) for n in range(301)}})
ordered = Module(call_all)
ordered._modules = collections.OrderedDict([("gone", None), (7, None), ("größe", Leaf(allocate))])
del ordered._modules["gone"]
wrapper = Module(call_all, _orig_mod=Other(allocate))
model = Module(call_all, many=many, ordered=ordered, absent=None, wrapper=wrapper)
model._modules["itself"] = model
model()
"""


def profile(shell, python, version):
    asked = "import sys; print('{}.{}'.format(*sys.version_info), end='')"
    if shell.run(python, "-S", "-c", asked).stdout not in KNOWN_VERSIONS:
        pytest.skip("its frames cannot be read")
    package = shell.folder / "site-packages/torch"
    (package / "nn/modules").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "nn/modules/module.py").write_text(MODULE)
    (package / "version.py").write_text(f"import os\n__version__ = '{version}'\n")
    shutil.copy(PROGRAMS / "libtorch_extension.so", package / "_C.so")
    (shell.folder / "model.py").write_text(SCRIPT)
    shell.run(CUPROF, "-q", python, "model.py")
    return shell.process()


@pytest.mark.parametrize("python", find_interpreters())
def test_modules_are_named_after_their_attributes_and_repeats_are_one(shell, python):
    rows = profile(shell, python, "2.11.0+cu130")["modules"]
    assert {(row["path"], row["class"]): row["activations_bytes"] // 512 for row in rows} == {
        ("", "Module"): 303,
        ("many", "Module"): 301,
        ("many.*", "Leaf"): 300,
        ("many.300", "Other"): 1,
        ("ordered", "Module"): 1,
        ("ordered.größe", "Leaf"): 1,
        ("wrapper", "Other"): 1,
    }


@pytest.mark.parametrize("version", ["2.3.1", "2.99.0", "3.4.0", ""])
def test_an_unknown_version_gives_null_and_one_note(shell, version):
    process = profile(shell, sys.executable, version)
    assert [process[key] for key in ("modules", "phases", "tensor_kinds")] == [None] * 3
    assert process["memory_totals"]["tensor_peak_bytes"] == 303 * 512
    assert sum(f"PyTorch {version or '?'} is not" in note for note in process["notes"]) == 1
