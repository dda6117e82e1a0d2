"""Cut, damaged, foreign and newer traces; packs; finding runs; mistakes on the command line."""

import os
import re
import shutil
import subprocess

import pytest
import scenarios
from synthetic import MIB, Trace
from tracefile import HEADER_SIZE, Header, frame, number, record, ring_file

COMMANDS = {
    "report": ["report", "--stacks"],
    "html": ["report", "-fhtml"],
    "csv": ["report", "-fcsv", "--section=sites"],
    "events": ["events"],
    "perfetto": ["export", "-fperfetto"],
    "folded": ["export", "-ffolded"],
    "watch": ["watch", "--once"],
}
GOOD = scenarios.leak().to_bytes()


def allocations(process: dict) -> int:
    return process["memory"]["device"]["allocations"]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "it is empty"),
        (b"\x7fELF" + bytes(5000), "not a cuprof trace"),
        (GOOD.replace(b"\r\n", b"\n", 1), "not a cuprof trace"),
        (GOOD[:600], "cut inside its header"),
        (GOOD.replace(b"./solver", b"./solves", 1), "checksum"),
        (Trace(version=99).to_bytes(), "format 99 by a newer cuprof"),
        (Trace(ring_size=1 << 31).to_bytes(), "past the limit"),
        (Trace(rank=0, ranks=1 << 31).to_bytes(), "past the limit"),
        (Trace(host=b"x" * 72).to_bytes(), "no end"),
        (Header().pack(1 << 40, 0, HEADER_SIZE), "head and tail"),
        (Header().pack(0, 0, 1 << 62), "out of place"),
        (b"CUPROFZ\n\2\0\0\0\1\0\0\0", "newer cuprof"),
        (b"CUPROFZ\n\1\0\0\0\xff\xff\xff\xff", "out of range"),
        (b"CUPROFZ\n\1\0\0\0\1\0\0\0" + b"\x7f" * 24, "out of range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_a_clear_message(cuprof, content, message):
    done = cuprof.run("report", content, status=2)
    assert message in done.stderr and "run1.cuprof" in done.stderr and not done.stdout


@pytest.mark.parametrize("command", [*COMMANDS.values(), ["pack"], ["diff", GOOD]])
def test_every_command_refuses_a_foreign_file(cuprof, command):
    assert "not a cuprof trace" in cuprof.run(*command, b"hello\n", status=2).stderr


def test_a_pipe_an_empty_folder_and_a_missing_file_are_refused(cuprof):
    os.mkfifo(cuprof.folder / "pipe")
    assert "not a regular file" in cuprof.run("report", "pipe", status=2).stderr
    assert "no *.cuprof trace" in cuprof.run("report", ".", status=2).stderr
    assert "No such file" in cuprof.run("report", "absent", status=2).stderr
    assert "no run in this folder" in cuprof.run("report", status=2).stderr


@pytest.mark.parametrize(
    "bad, message",
    [
        (record("use", time=5)[:-1] + b"\0", "fails its check"),
        (bytes(64), "fails its check"),
        (record("string", b"x", id=1 << 40), "out of order"),
        (record("stack", bytes(2 * 257), id=2), "deeper than 256"),
        (record("path", id=1, parent=1), "loop"),
        (record("queue", id=2, device=256), "past 255"),
        (record("alloc", time=5, memory=3), "out of range"),
        (record("kernel", time=1 << 63), "out of range"),
        (bytes([47, 2, 7, 0, 5, 0x80, (0x5A + 47 + 2 + 7 + 5 + 0x80) % 256]), "fails its check"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("later", [0, 50])
def test_what_comes_before_damage_is_reported(cuprof, bad, message, later):
    t = scenarios.leak()
    t.events[2:2] = [bad, *[record("use", time=6)] * later]
    process = cuprof.process(t, status=2)
    assert (allocations(process), process["complete"]) == (2, False)
    assert any(message in note for note in process["notes"])


def test_a_cut_trace_gives_what_it_holds(cuprof):
    t = scenarios.leak()
    for missing, held in [(1, 3), (len(t.events[-1]) + 1, 2), (len(t.records()), 0)]:
        process = cuprof.process(t.to_bytes()[:-missing])
        assert (allocations(process), process["complete"]) == (held, False)


def test_records_of_unknown_types_are_skipped(cuprof):
    t = scenarios.leak()
    t.events[1:1] = [frame(200, [1, 2, 3], b"future"), frame(20, [9] * 30)]
    process = cuprof.process(t)
    assert (allocations(process), process["complete"]) == (3, True)


@pytest.mark.parametrize("in_ring", [0, 1, 1000, 1024])
def test_the_log_and_a_wrapped_ring_read_as_one(cuprof, in_ring):
    t = scenarios.everything(ring_size=1024)
    whole, records = cuprof.run("events", t).stdout, t.records()
    assert (
        cuprof.run("events", ring_file(t.header, records, len(records) - in_ring)).stdout == whole
    )


def test_one_bad_trace_does_not_hide_the_others(cuprof):
    folder = cuprof.save([scenarios.leak()])
    (folder / "bad.cuprof").write_text("hello")
    assert allocations(cuprof.process(folder, status=2)) == 3


def test_with_no_argument_the_newest_run_is_read(cuprof):
    for pid, started in [(1, 20), (2, 30), (3, 10)]:
        cuprof.save([Trace(pid=pid, started_unix_ns=started)])
    assert cuprof.process()["pid"] == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_a_pack_reads_like_its_traces(cuprof, command):
    folder = cuprof.save([scenarios.everything(rank=rank, ranks=2) for rank in range(2)])
    expected = cuprof.run(*COMMANDS[command], folder).stdout
    assert cuprof.run("pack", folder).stdout == "run1.cuprofz\n"
    shutil.rmtree(folder)
    assert cuprof.run(*COMMANDS[command], "run1.cuprofz").stdout == expected


def test_a_pack_can_be_compared_exported_and_packed_again(cuprof):
    path = cuprof.save(scenarios.allocation_in_loop())
    cuprof.run("pack", "-o", "first", path)
    cuprof.run("pack", "-o", "second", "first")
    assert (cuprof.folder / "second").stat().st_size < path.stat().st_size / 2
    cuprof.run("diff", "--fail-if=bytes>+0,bytes<-0", path, "second")
    cuprof.run("export", "-fsqlite", "-o", "db", "second")
    assert (cuprof.folder / "db").read_bytes().startswith(b"SQLite")


def test_a_partial_trace_stays_partial_in_a_pack(cuprof):
    cuprof.run("pack", "-o", "pack", GOOD[:-1])
    assert cuprof.process("pack")["complete"] is False


def test_a_damaged_pack_is_refused(cuprof):
    cuprof.run("pack", "-o", "pack", GOOD)
    pack = (cuprof.folder / "pack").read_bytes()
    assert "cut short" in cuprof.run("report", pack[:-9], status=2).stderr
    flipped = pack[:-20] + bytes([pack[-20] ^ 1]) + pack[-19:]
    assert "damaged pack" in cuprof.run("report", flipped, status=2).stderr


def test_a_pack_keeps_the_lines_of_a_binary_that_is_gone(cuprof):
    binary = cuprof.folder / "app"
    (cuprof.folder / "app.c").write_text("\nint main(void) { return 0; }\n")
    compile_ = ["cc", "-g", "-pie", "-fPIE", "-Wl,--build-id=0xabcd1234", "app.c", "-o", binary]
    subprocess.run(compile_, cwd=cuprof.folder, check=True)
    symbols = subprocess.check_output(["nm", binary], text=True)
    t = Trace()
    module = t.define("module", path=t.string(str(binary)), build_id=t.string("abcd1234"))
    offset = int(re.search(r"(\w+) T main", symbols)[1], 16) + 1
    t.alloc(MIB, t.define("stack", number(module + 1) + number(offset)))
    cuprof.run("pack", "-o", "pack", t)
    binary.unlink()
    assert cuprof.process("pack")["sites"][0]["site"] == "main, app.c:2"
    assert "shown as offsets" in cuprof.text(t)


@pytest.mark.parametrize("command", [["report"], ["pack"], ["export", "-fsqlite"]])
def test_an_output_never_replaces_a_trace(cuprof, command):
    path = cuprof.save(GOOD)
    assert "never overwrites" in cuprof.run(*command, "-o", path, path, status=2).stderr
    assert path.read_bytes() == GOOD


def test_a_failed_export_leaves_the_earlier_file(cuprof):
    (cuprof.folder / "out").write_text("earlier")
    cuprof.run("export", "-fperfetto", "-o", "out", b"hello", status=2)
    assert [path.read_text() for path in cuprof.folder.glob("out*")] == ["earlier"]


@pytest.mark.parametrize(
    "line, message",
    [
        ("report --format xml", "expected text, json, csv or html"),
        ("report --section nothing", "kernels"),
        ("report --top many", "expected a number"),
        ("report --from 2s --to 1s", "later than"),
        ("report --rank 3", "no process has that rank"),
        ("report --colour", "bad option --colour"),
        ("report -fcsv --section sites,kernels", "one table"),
        ("report -o absent/file", "cannot write"),
        ("export", "needs --format"),
        ("export -fsqlite", "needs -o"),
        ("diff", "two runs"),
        ("watch -n 0", "at least 10ms"),
    ],
)
def test_a_mistake_is_explained(cuprof, line, message):
    assert message in cuprof.run(*line.split(), GOOD, status=2).stderr
