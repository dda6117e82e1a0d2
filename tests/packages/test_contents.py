"""What scripts/package left in $CUPROF_BUILD/dist asks of the system that it is installed on."""

import base64
import csv
import hashlib
import os
import platform
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DIST = Path(os.environ.get("CUPROF_BUILD", ROOT), "dist")
MACHINE = platform.machine()
GLIBC = re.compile(r"ld-linux|lib(c|m|dl|pthread|rt)\.so")


def package(suffix):
    (path,) = DIST.glob(f"cuprof*{suffix}")
    return path


@pytest.fixture(scope="module", params=[".tar.gz", ".whl", ".deb"])
def tree(request, tmp_path_factory):
    folder, path = tmp_path_factory.mktemp("unpacked"), package(request.param)
    if request.param == ".whl":
        zipfile.ZipFile(path).extractall(folder)
    elif request.param == ".deb":
        subprocess.run(["dpkg-deb", "--extract", path, folder], check=True)
    else:
        subprocess.run(["tar", "-C", folder, "-xf", path], check=True)
    return folder


@pytest.fixture(scope="module")
def headers(tree):
    """objdump's account of each ELF file."""
    files = (path for path in tree.rglob("*") if path.is_file())
    found = {
        path: subprocess.check_output(["objdump", "-p", path], text=True)
        for path in files
        if path.read_bytes().startswith(b"\x7fELF")
    }
    own = {"cuprof", "libcuprof.so", "cuprof-report", "cuprof-probe"}
    assert own | {"libunwind.so.8", f"libunwind-{MACHINE}.so.8"} <= {path.name for path in found}
    return found


def test_no_file_needs_a_glibc_above_the_floor(headers):
    for path, text in headers.items():
        versions = re.findall(r"\bGLIBC_(\S+)", text)
        assert versions, path
        for version in versions:
            assert re.fullmatch(r"2(\.\d+)+", version), (path, version)
            assert int(version.split(".")[1]) <= 28, (path, version)


def test_every_library_but_glibc_lies_beside_its_user(headers):
    for path, text in headers.items():
        for name in re.findall(r"NEEDED +(\S+)", text):
            if not GLIBC.match(name):
                assert path.with_name(name) in headers, (path, name)
                assert re.search(r"PATH +\$ORIGIN/?\.?$", text, re.MULTILINE), path


def test_no_file_looks_for_libraries_where_it_was_built(headers):
    for path, text in headers.items():
        for run_path in re.findall(r"R(?:UN)?PATH +(\S+)", text):
            assert all(part.startswith("$ORIGIN") for part in run_path.split(":")), path
        assert os.fsencode(ROOT / ".deps") not in path.read_bytes(), path


def test_each_bundled_library_names_its_source(tree, headers):
    (sources,) = tree.rglob("licences/SOURCES")
    bundled = {path.name for path in headers if ".so." in path.name}
    assert {line.split(":")[0] for line in sources.read_text().splitlines()} == bundled


def test_the_wheel_is_tagged_for_the_floor_and_its_record_is_whole():
    path = package(".whl")
    assert path.name.endswith(f"-py3-none-manylinux_2_28_{MACHINE}.whl")
    wheel = zipfile.ZipFile(path)
    (record,) = (name for name in wheel.namelist() if name.endswith("/RECORD"))
    rows = {name: rest for name, *rest in csv.reader(wheel.read(record).decode().splitlines())}
    assert sorted(rows) == sorted(wheel.namelist())
    for name in set(rows) - {record}:
        content = wheel.read(name)
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        assert rows[name] == [f"sha256={digest}", str(len(content))]
