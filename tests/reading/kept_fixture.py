"""Usage: kept_fixture.py BUILD VERSION FILE [PROGRAM...]

Packs the imaginary programs, by default all, as that build's --keep leaves them.
"""

import sys
import tempfile
from pathlib import Path

from report_tool import ReportTool
from test_keep import PROGRAMS, keep, padded


def main() -> None:
    build, version, output, *names = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        tool, paths = ReportTool(Path(build).resolve(), Path(folder)), []
        for order, name in enumerate(names or PROGRAMS):
            trace = padded(PROGRAMS[name]())
            trace.header.version = int(version)
            trace.header.started_unix_ns += order
            paths.append(keep(tool, trace).path)
        tool.run("pack", "-o", Path(output).resolve(), *paths)


if __name__ == "__main__":
    main()
