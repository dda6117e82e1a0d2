"""Suppressions and options as they come from a web page or a word processor."""

import pytest
import scenarios
from synthetic import MIB, Trace


def gate(cuprof, trace, content: bytes, status: int):
    (cuprof.folder / "known.txt").write_bytes(content)
    return cuprof.run("report", trace, "--suppress=known.txt", "--fail-on=any", status=status)


@pytest.mark.parametrize(
    "line",
    [
        "leak\u00a0step",
        "\u00a0\u00a0leak\u202fstep\u00a0\u00a0#\u00a0known",
        "\ufeff\u200bleak\u3000sol\u00adver.cu\uff1a42\u200e",
        "out\u2011of\u2013memory *\r\nleak : \u201cstep\u201d",
    ],
)
def test_a_pasted_suppression_means_what_it_shows(cuprof, line):
    gate(cuprof, scenarios.leak(), line.encode(), 0)
    other = line.replace("step", "stop").replace("42", "43")
    gate(cuprof, scenarios.leak(), other.encode(), 1)


def test_a_file_whose_name_really_has_such_characters_is_still_matched(cuprof):
    t, name = Trace(), "my\u00a0cafe\u0301\u2013v2.cu"
    t.alloc(12 * MIB, t.at(42, file=f"/src/{name}"))
    gate(cuprof, t, b"leak other.cu", 1)
    gate(cuprof, t, f"leak {name}".encode(), 0)


def test_another_encoding_is_named_as_the_cause(cuprof):
    done = gate(cuprof, scenarios.leak(), "# caf\u00e9\nleak\u00a0step".encode("cp1252"), 2)
    assert "known.txt:2: this line is not UTF-8" in done.stderr


def test_pasted_options_mean_what_they_show(cuprof):
    leak = scenarios.leak()
    cuprof.run("report", leak, "--fail-on=out\u2011of\u2011memory,\u00a0leak", status=1)
    cuprof.run("diff", "--fail-if=leaked_bytes\u00a0>\u00a011\u00a0MiB", leak, leak, status=1)
    cuprof.run("diff", "--fail-if=leaked_bytes<\u22125\u202f%", leak, leak)
