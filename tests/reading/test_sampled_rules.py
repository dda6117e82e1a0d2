"""Level 3's rules and blame, on a pack of tests/fixtures/sampled/kernels.cu from an H100."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "fixtures/sampled"
PACK, SOURCE = FOLDER / "kernels.cuprofz", (FOLDER / "kernels.cu").read_text().splitlines()

# The kernel, the comment on its guilty line, and words of the finding.
WASTEFUL = {
    "scattered-access": ("flip", "scatters", ["write memory 32 KiB apart", "32 sectors where 4"]),
    "bank-conflict": ("correlate", "conflicts", ["reads shared memory with", "Pad each row"]),
    "contended-atomic": ("count", "contends", ["queue for a few addresses", "within each block"]),
    "double-precision": ("decay", "widens", ["its data are floats", "round more coarsely"]),
}
SOUND = ["mended", "scale_records", "hidden_conflict", "spread_atomics", "hidden_literal"]
SOUND += ["true_doubles", "gather", "few_threads"]


def line_of(comment):
    (number,) = (n for n, text in enumerate(SOURCE, 1) if text.endswith(f"// {comment}"))
    return number


def test_each_waste_is_found_at_its_line_and_priced_like_its_twins_gain(cuprof):
    process = cuprof.process("--top=all", PACK)
    times = {row["short_name"]: row["total_ns"] for row in process["kernels"]}
    assert sorted(row["rule"] for row in process["findings"]) == sorted(WASTEFUL)
    for finding in process["findings"]:
        kernel, comment, _ = WASTEFUL[finding["rule"]]
        gain = times[f"{kernel}<false>"] - times[f"{kernel}<true>"]
        lines = [frame["line"] for frame in finding["stack"] if "kernels.cu" in str(frame["file"])]
        assert lines[0] == line_of(comment)
        assert gain / 1.5 < finding["saving_ns"] < gain * 1.5, kernel


@pytest.mark.parametrize("rule", WASTEFUL)
def test_a_finding_shows_its_line_and_says_what_to_change(cuprof, rule):
    kernel, comment, phrases = WASTEFUL[rule]
    text = cuprof.text("--range", kernel, "--fail-on", rule, PACK, status=1)
    for phrase in [*phrases, f"{line_of(comment)} | {SOURCE[line_of(comment) - 1].strip()}"]:
        assert phrase in text
    assert "rounds differently" not in text


@pytest.mark.parametrize("name", SOUND)
def test_a_near_miss_has_no_finding_even_when_it_is_the_whole_run(cuprof, name):
    process = cuprof.process("--range", name, PACK)
    assert process["kernels"] and process["findings"] == []


def test_a_stall_is_blamed_on_the_load_and_not_on_its_use(cuprof):
    process = cuprof.process("--top=all", PACK)
    for kernel, comment in ("gather", "gathers"), ("hidden_literal", "loads"):
        stalled, blamed = (
            max((row for row in process[key] if row["kernel"] == kernel), key=lambda r: r["share"])
            for key in ("hot_lines", "slow_lines")
        )
        assert stalled["line"] > blamed["line"] == line_of(comment)
        assert blamed["expense"] == "loads"


def test_a_kernel_that_no_rule_explains_has_its_lines_on_the_first_screen(cuprof):
    words = f"kernels.cu:{line_of('gathers')}: waiting for loads, at addresses that vary with data"
    assert words in cuprof.text("--range=gather", PACK)
    text = cuprof.text("--range=few_threads", PACK)
    assert "about 88% of the threads exit before they do any work" in text
    assert f"kernels.cu:{line_of('churns')}: arithmetic" in text and "4 of 32 threads" in text
