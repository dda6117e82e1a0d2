"""The other commands, on traces that a process really wrote."""

import shutil

from harness import CUPROF, KIB, MIB, SCENARIOS, marked_line, site_in, user_frame


def test_diff_passes_on_two_runs_of_one_program_and_names_a_new_leak(shell):
    for folder, scenario in (("a", "known"), ("b", "known"), ("leaky", "held")):
        shell.profile(scenario, "-o", folder)
    gate = (CUPROF, "diff", "--fail-if", "leaked_bytes>+0")
    shell.run(*gate, "a", "b")
    assert "held, work.c" in shell.run(*gate, "a", "leaky", status=1).stdout


def test_a_pack_keeps_its_lines_when_the_program_is_gone(shell):
    program = shutil.copy(SCENARIOS, shell.folder / "solver")
    shell.run(CUPROF, "-o", "out", program, "known")
    shell.run(CUPROF, "pack", "-o", "packed", "out")
    before = shell.process("out")
    program.unlink()
    after = shell.process("packed")
    assert user_frame(site_in(after, "churn"))["line"] == marked_line("work.c", "churn")
    assert [after[key] for key in ("sites", "kernels")] == [before["sites"], before["kernels"]]


def test_folded_stacks_add_up_to_the_bytes_allocated(shell):
    shell.profile("known", "-o", "out")
    lines = shell.run(CUPROF, "export", "--format", "folded", "out").stdout.splitlines()
    assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == 640 * KIB + 7 * MIB


def test_a_default_run_has_all_that_a_gate_on_any_rule_needs(shell):
    shell.run("sh", "-c", 'sleep 0.5 | "$0" -o whole "$1" held', CUPROF, SCENARIOS)
    (shell.folder / "all.txt").write_text("*\n")
    gate = (CUPROF, "report", "--suppress=all.txt", "--fail-on=any")
    shell.run(*gate, "whole")
    for option, reason in ("--level=1", "needs level 2"), ("--no-host", "not with --no-host"):
        shell.profile("rank", "-o", option[2:], option)
        assert reason in shell.run(*gate, option[2:]).stderr
