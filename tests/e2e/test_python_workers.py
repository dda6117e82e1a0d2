"""A DataLoader's workers, against a stand-in with PyTorch's files and functions."""

import pytest
from harness import CUPROF, PROGRAMS, SOURCES, marked_line, not_sanitized, user_frame
from test_python import python  # noqa: F401

FILES = {
    "__init__.py": "from .dataloader import DataLoader\n",
    "_utils/fetch.py": "def fetch(samples, index):\n    return samples[index]\n",
    "_utils/worker.py": """\
from .fetch import fetch
def _worker_loop(samples, indexes, results, together):
    together.wait()
    for index in iter(indexes.get, None):
        results.put(fetch(samples, index))
""",
    "dataloader.py": """\
import multiprocessing
from ._utils.worker import _worker_loop
def DataLoader(samples, num_workers, multiprocessing_context):
    context = multiprocessing.get_context(multiprocessing_context)
    indexes, results = context.Queue(), context.Queue()
    shared = samples, indexes, results, context.Barrier(num_workers)
    for _ in range(num_workers):
        context.Process(target=_worker_loop, args=shared).start()
    for index in [*range(len(samples)), *[None] * num_workers]:
        indexes.put(index)
    for _ in range(len(samples)):
        yield results.get()
""",
}


def check_workers(shell, interpreter, method, variables):
    command = SOURCES / "loading.py", PROGRAMS / "libc10_cuda.so", method
    assert shell.run(CUPROF, "-q", interpreter, *command, env=variables).stdout == "1770\n"

    process = shell.process()
    assert "pid " not in shell.run(CUPROF, "export", "-ffolded", "--weight=gpu-time").stdout
    lines = [user_frame(row)["line"] for row in process["workers"] if row["stack"]]
    assert lines[:2] == [marked_line("loading.py", mark) for mark in ("read", "decode")]
    (finding,) = (row for row in process["findings"] if "next batch" in row["title"])
    assert "its 2 workers" in finding["evidence"]
    assert f"__getitem__, loading.py:{lines[0]}" in finding["evidence"]


@pytest.mark.slow
@not_sanitized("Python is not built with the sanitizer")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_workers_lines_are_named_and_they_are_no_processes(shell, python, method):  # noqa: F811
    for name, text in FILES.items():
        path = shell.folder / "site-packages/torch/utils/data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    check_workers(shell, python, method, {"PYTHONPATH": shell.folder / "site-packages"})
