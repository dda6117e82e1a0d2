"""Bash's completion learns from --help which options of a run take a value."""

from pathlib import Path

import pytest
from harness import CUPROF

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/completion.bash"
COMPLETE = """
source "$0"
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_cuprof
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    "options",
    ["--no-host", "--no-pool", "-q", "-o out", "-oout", "--level 3", "--level = 3", "--pool all"],
)
def test_a_runs_options_end_at_the_programs_name(shell, options):
    words = "bash", "-c", COMPLETE, SCRIPT, CUPROF, *options.split()
    assert shell.run(*words, "--ligh").stdout.split() == ["--light"]
    assert shell.run(*words, "./solver", "--ligh").stdout.split() == []
