"""Usage: scripts/wheel_backend.py TREE PLATFORM FOLDER

Writes the installed TREE into FOLDER as a wheel. This is also the build backend that pip calls.

The wheel holds no Python. Its files go to the environment's bin, lib, include and share, so
`cuprof` is the C wrapper itself: an interpreter in between would change the program's signals.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import platform
import re
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"\bversion: '(.+?)'", (ROOT / "meson.build").read_text("utf-8"))[0]
NAME = f"cuprof-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: cuprof
Version: {VERSION}
Summary: Profiler for unmodified CUDA programs
License: Apache-2.0
Provides-Extra: cu12
Requires-Dist: nvidia-cuda-cupti-cu12; extra == "cu12"
Provides-Extra: cu13
Requires-Dist: nvidia-cuda-cupti>=13,<14; extra == "cu13"
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text("utf-8")}"""


def place_of(path: Path) -> str:
    if path.parts[0] == "bin":
        return f"{NAME}.data/scripts/{path.name}"
    return f"{NAME}.data/data/{path}"


def write_wheel(tree: Path, platform_tag: str, folder: Path) -> Path:
    tag = f"py3-none-{platform_tag}"
    path = folder / f"{NAME}-{tag}.whl"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")

    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes, mode: int = 0o644) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
            rows.writerow([name, f"sha256={digest.decode()}", len(content)])

        for file in sorted(filter(Path.is_file, tree.rglob("*"))):
            add(place_of(file.relative_to(tree)), file.read_bytes(), file.stat().st_mode)
        wheel = f"Wheel-Version: 1.0\nGenerator: cuprof\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{NAME}.dist-info/METADATA", METADATA.encode())
        add(f"{NAME}.dist-info/WHEEL", wheel.encode())
        rows.writerow([f"{NAME}.dist-info/RECORD", "", ""])
        add(f"{NAME}.dist-info/RECORD", record.getvalue().encode())
    return path


def runs(program: str) -> bool:
    try:
        return subprocess.run([program, "--version"], capture_output=True).returncode == 0
    except OSError:
        return False


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [program for program in ("meson", "ninja") if not runs(program)]


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """Builds with this machine's compiler and libraries, so the wheel is for this machine."""
    options = ["--prefix=/", "--buildtype=release", "-Dprofiler=enabled", "-Dtests=disabled"]
    with tempfile.TemporaryDirectory() as work:
        build, tree = f"{work}/build", f"{work}/tree"
        for command in (
            ["meson", "setup", *options, build, str(ROOT)],
            ["meson", "install", "-C", build, "--quiet", "--strip", "--destdir", tree],
        ):
            if subprocess.run(command).returncode:
                sys.exit("cuprof could not be built. docs/install.md lists what the build needs.")
        return write_wheel(Path(tree), f"linux_{platform.machine()}", Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{NAME}.tar.gz").resolve()
    options = [f"--prefix={NAME}/", f"--add-virtual-file={NAME}/PKG-INFO:{METADATA}"]
    subprocess.run(["git", "archive", *options, "-o", path, "HEAD"], cwd=ROOT, check=True)
    return path.name


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print(write_wheel(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
