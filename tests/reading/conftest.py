"""Run as `CUPROF_BUILD=build python3 -m pytest tests/reading`. No CUDA is needed."""

import os
from pathlib import Path

import pytest
from report_tool import ReportTool


@pytest.fixture
def cuprof(tmp_path: Path) -> ReportTool:
    build = Path(os.environ.get("CUPROF_BUILD", Path(__file__).parents[2] / "build")).resolve()
    if not (build / "cuprof-report").exists():
        pytest.exit(f"{build} has no cuprof-report; set CUPROF_BUILD to a build folder", 2)
    return ReportTool(build, tmp_path)
