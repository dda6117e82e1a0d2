"""Whose code a file is, by its name."""

import pytest
from sampled import SampledTrace
from synthetic import KIB, MS

USERS = """libaccel.so libdlmodel.so librtsim.so libmpi_tools.so libmpileup.so.1 libtorchlight.so
    libfabrication.so libffit.so libnppsolver.so libucsd.so libc100.so libcublas_helpers.so
    libkokkos_app.so libpythonic.so python3_bench mca_solver libm-solver.so cuda_utils.so""".split()
OTHERS = """libdl.so.2 librt-2.28.so libc.so.6 libc-2.28.so libstdc++.so.6 libc++abi.so.1
    libgomp-a34b3233.so.1 ld-linux-x86-64.so.2 ld-2.28.so libpython3.12.so.1.0 python3.12 python
    libaccdevaux113.so libacchost.so libcublasLt.so.13 libcudnn_engines_precompiled.so.9
    libcudnn_cnn_infer.so.8 libnvidia-ptxjitcompiler.so.1 libnvrtc-builtins.so.13.0 libmpich.so.12
    libmpi_gnu_123.so.12 libmpi_usempif08.so.40 mca_btl_vader.so libuct_ib_mlx5.so libnppif.so.13
    libtorch_cuda.so libc10_cuda.so libkokkoscore.so.4 libomptarget.rtl.cuda.so libcudafor_120.so
    libnvperf_host.so __triton_launcher.cpython-312-x86_64-linux-gnu.so""".split()


def test_a_library_is_known_by_its_whole_name(cuprof):
    t = SampledTrace()
    for line, name in enumerate(USERS + OTHERS):
        t.alloc(KIB, t.at(100 + line, below=t.frame(f"f{line}", 0, None, f"/opt/{name}")))
    frames = [row["stack"][0] for row in cuprof.process(t, "--top=all")["sites"]]
    assert len(frames) == len(USERS + OTHERS)
    assert {frame["module"] for frame in frames if frame["user"]} == {f"/opt/{n}" for n in USERS}


def test_what_a_library_needs_is_the_library_s(cuprof):
    t = SampledTrace()
    needed = t.frame("hwloc_topology_load", 0, None, "/opt/lib/libhwloc.so.15")
    t.host(100 * MS, t.at(42, below=needed + t.frame("PMPI_Init", 0, None, "/lib/libmpi.so.40")))
    t.round()
    process = cuprof.process(t)
    assert {row["kind"] for row in process["time_spent"] if row["share"] > 0.1} == {"startup"}
    assert "-g" not in " ".join(process["notes"])


def test_a_folder_of_the_user_s_may_be_called_cuda(cuprof):
    t = SampledTrace()
    t.alloc(KIB, t.at(42, file="/src/include/cuda/buffer.cuh"))
    assert cuprof.process(t)["sites"][0]["site"] == "step, buffer.cuh:42"


def test_a_library_that_python_needs_is_not_the_user_s(cuprof):
    t = SampledTrace()
    crypto = t.frame("EVP_DigestUpdate", 0, None, "/lib/libcrypto.so.3")
    python = t.frame("_hashlib_new", 0, None, "/usr/bin/python3.12")
    own = t.frame("solve", 0, None, "/opt/libsolver.so") + t.frame("f", 0, None, "/lib/libffi.so.8")
    t.alloc(KIB, t.at(42, below=crypto + python))
    t.alloc(KIB, t.at(43, below=own + python))
    sites = sorted(row["site"].split(",")[0] for row in cuprof.process(t)["sites"])
    assert sites == ["solve", "step"]


@pytest.mark.parametrize(
    ("module", "ns", "asks"),
    [
        ("/opt/solver", 500 * MS, False),
        ("/lib/libx.so", 4 * MS, False),
        ("/lib/libx.so", 500 * MS, True),
    ],
)
def test_debug_information_is_asked_for_only_where_it_would_help(cuprof, module, ns, asks):
    t = SampledTrace()
    t.round()
    t.host(ns, t.define("stack", t.frame("stub", 0, None, module)))
    t.round()
    assert ("build with -g" in " ".join(cuprof.process(t)["notes"])) == asks


def test_a_program_with_no_lines_is_asked_for_them(cuprof):
    t = SampledTrace()
    t.alloc(KIB, t.define("stack", t.frame("main", 0, None)))
    assert "build with -g" in " ".join(cuprof.process(t)["notes"])
