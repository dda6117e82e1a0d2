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


@pytest.fixture(scope="session")
def running_browsers():
    running = {}
    yield running
    for each in running.values():
        each.driver.quit()


@pytest.fixture(params=["chromium", "firefox"])
def browser(request, running_browsers):
    """Each engine starts once. browser.py has marks for the tests that touch the screen."""
    from browser import ENGINES  # Without Selenium, only the tests that come here are skipped.

    if request.param not in running_browsers:
        running_browsers[request.param] = ENGINES[request.param]()
    yield running_browsers[request.param]
    assert not running_browsers[request.param].errors()
