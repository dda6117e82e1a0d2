"""Usage: kept_fixture.py BUILD FILE. Packs the imaginary programs as --keep leaves them."""

import sys
import tempfile
from pathlib import Path

from report_tool import ReportTool
from test_keep import PROGRAMS, keep, padded


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tool, paths = ReportTool(Path(sys.argv[1]).resolve(), Path(folder)), []
        for order, program in enumerate(PROGRAMS.values()):
            trace = padded(program())
            trace.header.version = 2
            trace.header.started_unix_ns += order
            paths.append(keep(tool, trace).path)
        tool.run("pack", "-o", Path(sys.argv[2]).resolve(), *paths)


if __name__ == "__main__":
    main()
