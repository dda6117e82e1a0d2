"""The adapters against real frameworks for the CPU, on the simulated driver.

CUPROF_TEST_FRAMEWORKS names a Python that has them; .ci/check-frameworks installs one.
"""

import os
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))
pytest.register_assert_rewrite("harness")


@pytest.fixture(scope="session")
def python():
    return os.environ.get("CUPROF_TEST_FRAMEWORKS") or pytest.skip("needs CUPROF_TEST_FRAMEWORKS")
