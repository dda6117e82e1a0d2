"""The workers of PyTorch's real DataLoader."""

import pytest
from harness import Shell
from test_python_workers import check_workers


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_workers_lines_are_named_and_they_are_no_processes(python, tmp_path, method):
    check_workers(Shell(tmp_path), python, method, {})
