"""The GPU's activity, energy and clock, as the library reads them through NVML."""

import re
import struct
import subprocess
from pathlib import Path

import pytest
from compiling import include_flags
from harness import CUPROF, SOURCES, not_sanitized, notes, pick, simulation_only

DECLARATIONS = SOURCES.parents[2] / "collector/nvml/declarations.h"
TYPES = {
    "struct nvml_support": "nvmlGpmSupport_t",
    "struct nvml_metrics": "nvmlGpmMetricsGet_t",
    "struct nvml_metric": "nvmlGpmMetric_t",
    "struct nvml_process": "nvmlProcessInfo_t",
}
MEMBERS = {
    "struct nvml_support": {"version": "version", "is_supported": "isSupportedDevice"},
    "struct nvml_metric": {"id": "metricId", "result": "nvmlReturn", "percent": "value"},
    "struct nvml_metrics": {
        "version": "version",
        "count": "numMetrics",
        "earlier": "sample1",
        "later": "sample2",
        "at": "metrics",
    },
}


def test_the_declarations_agree_with_the_header():
    flags = include_flags()
    if not any((Path(re.sub("^-(I|isystem)", "", flag)) / "nvml.h").exists() for flag in flags):
        pytest.skip("the toolkit has no nvml.h")
    checks = [
        "sizeof(struct nvml_support) == sizeof(nvmlGpmSupport_t)",
        "sizeof(struct nvml_metric) == sizeof(nvmlGpmMetric_t)",
        "sizeof(struct nvml_metrics) >= sizeof(nvmlGpmMetricsGet_t)",
        "sizeof(nvml_device) == sizeof(nvmlDevice_t)",
    ] + [
        f"offsetof({struct}, {ours}) == offsetof({TYPES[struct]}, {theirs})"
        for struct, members in MEMBERS.items()
        for ours, theirs in members.items()
    ]
    functions = DECLARATIONS.read_text().partition("#define NVML_FUNCTIONS")[2].partition("\n\n")[0]
    for ours, theirs in {**TYPES, "nvml_device": "nvmlDevice_t"}.items():
        functions = re.sub(rf"{ours}\b", theirs, functions)
    source = f"""
        #include <nvml.h>
        #include <stddef.h>
        #include "{DECLARATIONS}"
        #define CONSTANT(ours, theirs, value) _Static_assert((int)theirs == value, #theirs);
        NVML_CONSTANTS(CONSTANT)
        #define DECLARE(name, parameters) nvml_result nvml##name parameters;
        #define AS_THEIRS{functions}
        AS_THEIRS(DECLARE)
        {"".join(f'_Static_assert({check}, "{check}");' for check in checks)}
    """
    words = ["cc", "-fsyntax-only", *flags, "-x", "c", "-"]
    done = subprocess.run(words, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def bounds(process):
    return {row["name"]: pick(row, "bound_by", "bound_share") for row in process["kernels"]}


@simulation_only
@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--light"]])
def test_each_kernel_gets_its_bound_and_the_gpu_its_energy(shell, flags):
    process = shell.measure("reads_then_adds 900", *flags)
    assert bounds(process) == {
        "inspect": ("memory", pytest.approx(0.8, abs=0.1)),
        "bump": ("arithmetic", pytest.approx(0.7, abs=0.1)),
    }
    (gpu,) = process["gpu_use"]
    assert pick(gpu, "device", "tensor_share", "throttled_share") == (0, 0, 0)
    assert 200 < gpu["watts"] < 510
    assert not [event for event in shell.events() if "gpu_use" in event and "device=1" in event]


@simulation_only
@pytest.mark.parametrize(
    ("variables", "why", "has_energy"),
    [
        ({"SIM_REFUSE": "gpm"}, "takes Hopper or later", True),
        ({"SIM_MIG": 1}, "is a MIG instance", False),
        ({"SIM_REFUSE": "nvml"}, "NVML did not start (Not Supported)", False),
        ({"SIM_PROCESSES": 2}, "Another process was on GPU 0", False),
    ],
)
def test_what_cannot_be_read_is_null_and_the_report_says_why(shell, variables, why, has_energy):
    process = shell.measure("reads_then_adds 350", env=variables)
    (gpu,) = process["gpu_use"]
    assert set(bounds(process).values()) == {(None, None)}
    assert (gpu["memory_share"], gpu["joules"] is not None) == (None, has_energy)
    assert why in notes(process)


@pytest.mark.parametrize(
    ("library", "why"),
    [("/no/nvml.so", "could not be loaded"), ("libm.so.6", "lacks nvml"), ("none", "--nvml none")],
)
def test_doctor_says_why_there_is_no_nvml(shell, library, why):
    said = shell.run(CUPROF, "doctor", env={"CUPROF_NVML": library}, status=1).stdout
    assert re.search(f"FAIL +NVML .*{why}", said)


@simulation_only
def test_an_older_gpu_is_no_failure_to_doctor(shell):
    said = shell.run(CUPROF, "doctor", env={"SIM_REFUSE": "gpm"}).stdout
    assert re.search("ok +NVML .*Hopper", " ".join(said.split()))


@simulation_only
def test_a_throttled_gpu_is_named_with_the_reason(shell):
    process = shell.measure("reads_then_adds 350", env={"SIM_THROTTLE": 0x40})
    assert pick(process["gpu_use"][0], "throttled_share", "throttled_by") == (1, "heat")
    assert "to 990 MHz of 1980, because it was too hot" in notes(process)


def test_a_program_with_no_context_never_loads_nvml(shell):
    assert shell.profile("makes_no_context").stdout == "0\n"


@simulation_only
def test_a_call_of_nvml_that_hangs_holds_up_neither_the_exit_nor_the_trace(shell):
    process = shell.measure("exits_as_nvml_starts", env={"SIM_NVML_CALL_MS": 3_600_000})
    assert process["complete"] and process["kernels"][0]["launches"] == 1


def test_the_program_and_its_children_may_use_nvml_too(shell):
    process = shell.measure("uses_nvml", env={"SIM_NVML_CALL_MS": 20})
    assert process["gpu_use"][0]["joules"] > 0


@simulation_only
@not_sanitized("a sanitizer makes system calls of its own")
def test_a_filter_that_forbids_the_calls_of_nvml_ends_the_readings(shell):
    assert "a seccomp filter might end the process" in notes(shell.measure("forbids_ioctl"))


@simulation_only
@pytest.mark.parametrize("level", [2, 3])
def test_only_level_3_stores_arguments_other_than_gpu_addresses_and_sizes(shell, level):
    on_gpu, on_host = map(int, shell.profile("passes_a_secret", "--level", level).stdout.split())
    (trace,) = (path.read_bytes() for path in shell.traces())
    assert struct.pack("<3Q", on_gpu, 256 << 10, 0xABCD) in trace
    for private in b"s3cr", b"3t!!", struct.pack("<3Q", on_host, 0, 0xABCD):
        assert (private in trace) == (level == 3)
