"""A digest's state is what state.def declares, and those of format 2 become the same."""

import os
import struct
from functools import partial
from pathlib import Path

import pytest
import scenarios
import state
from kept import DIGESTS, RING, KeptFile
from state import ELEMENT, GROUP, NUMBER, RECORDS, Digest, decode, item, items, with_records
from test_keep import comparable, keep, steady
from tracefile import HEADER_SIZE, fnv1a, frame

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORMAT_2 = ["format-2-kept.cuprofz", "format-2-kept-rest.cuprofz"]


def test_the_declaration_only_grows():
    pinned = dict(line.split(":") for line in (FIXTURES / "state.txt").read_text().splitlines())
    today = {name: [",".join(filter(None, f)) for f in fields] for name, fields in RECORDS.items()}
    for name, fields in pinned.items():
        was = fields.split()
        assert today[name][: len(was)] == was, f"users' digests hold {name}: only append to it"
    assert today == {name: fields.split() for name, fields in pinned.items()}, (
        "append the new fields to tests/fixtures/state.txt too"
    )


def test_a_link_can_mean_only_one_list():
    fields = [field for record in RECORDS.values() for field in record]
    for target in {field.target for field in fields if field.kind.startswith("LINK")}:
        holders = [f.kind for f in fields if f.target == target and f.kind in ("LIST", "PART")]
        assert holders == ["LIST"], target


def slot_of(kept, number):
    return HEADER_SIZE + RING + kept.log_size + number % 2 * (1 << 22)


def newest_digest(kept):
    slot = slot_of(kept, kept.word(DIGESTS) - 1)
    return Digest(state.decompress(os.pread(kept.fd, kept.word(slot), slot + 8)))


def live_trace(cuprof, plain, digest, later):
    """A trace under --keep that has this digest, and room for as much again as `later`."""
    filler = frame(23, [], bytes(995)) * (len(later) // 1000 + 2)
    kept = KeptFile(cuprof, with_records(plain, later + filler), len(later + filler))
    packed = state.compress(digest.records())
    os.pwrite(kept.fd, struct.pack("<Q", len(packed)) + packed, slot_of(kept, 0))
    kept.set(DIGESTS, 1)
    kept.write()
    return kept


def digest_again(kept):
    kept.set_running()
    assert kept.make_room()
    kept.finish()
    return newest_digest(kept)


@pytest.fixture
def packed(cuprof):
    """A trace that begins with a digest."""
    cuprof.run("pack", "-o", "kept.cuprofz", keep(cuprof, scenarios.everything(steps=30)).path)
    (plain,) = state.members(cuprof.folder / "kept.cuprofz")
    return plain


def with_state(plain, change):
    digest = Digest(plain[HEADER_SIZE:])
    digest.state = change(digest.state)
    return with_records(plain, digest.records() + digest.later)


def test_a_reader_written_from_the_declaration_finds_the_totals(cuprof):
    trace = steady()
    kept = keep(cuprof, trace)
    digest = newest_digest(kept)
    saved = decode(digest.state)
    before = cuprof.process(f"--to={digest.until}ns", trace)
    (kernel,) = saved["kernel_times"]["by_kernel"].values()
    assert kernel["launches"] == before["kernels"][0]["launches"] > 200
    assert saved["memory"]["by_kind"][0]["bytes"] == before["memory"]["device"]["bytes"]
    table = saved["process"]["sites"][saved["process"]["live"][0]["site"] - 1]
    assert table["name"] == b"table"
    assert table["stack"] - 1 == trace.at(10)


def as_a_later_release_might(data, record="state"):
    """With the fields in another order, and one more in every record."""
    out = [item(NUMBER, len(RECORDS[record]) + 1, 7)]
    for kind, place, value in items(data):
        field = RECORDS[record][place - 1]
        if field.kind == "PART":
            value = as_a_later_release_might(value, field.target)
        elif field.kind == "LIST":
            value = b"".join(
                item(ELEMENT, index, as_a_later_release_might(element, field.target))
                for _, index, element in items(value)
            )
        out.append(item(kind, place, value))
    return b"".join(reversed(out))


def test_neither_the_order_of_fields_nor_an_unknown_one_matters(cuprof, packed):
    later = with_state(packed, as_a_later_release_might)
    assert comparable(cuprof, later) == comparable(cuprof, packed)


def without_first_section(data):
    return data[5 + int.from_bytes(data[1:5], "little") :]


def test_a_malformed_state_gives_no_totals(cuprof, packed):
    changes = {
        "cut": lambda data: data[:-1],
        "repeated": lambda data: data + data,
        "of another kind": lambda data: item(NUMBER, 1, 1) + without_first_section(data),
        "links to nothing": lambda data: item(GROUP, 1, b"") + without_first_section(data),
    }
    for name, change in changes.items():
        process = cuprof.process(with_state(packed, change), status=2)
        assert "its digest is malformed" in " ".join(process["notes"]), name
        assert not process["kernels"], name


def without(data, path, record="state"):
    """With no field at this path of parts."""
    kept = []
    for kind, place, value in items(data):
        field = RECORDS[record][place - 1]
        if field.name != path[0]:
            kept.append(item(kind, place, value))
        elif path[1:]:
            kept.append(item(kind, place, without(value, path[1:], field.target)))
    return b"".join(kept)


def test_a_state_that_lacks_a_section_or_a_list_crashes_nothing(cuprof, packed):
    saved = decode(Digest(packed[HEADER_SIZE:]).state)
    paths = [[section] for section in saved]
    paths += [[s, name] for s in saved for name, value in saved[s].items() if type(value) is dict]
    for pid, path in enumerate(paths, 1):
        trace = bytearray(with_state(packed, partial(without, path=path)))
        struct.pack_into("<I", trace, 16, pid)
        struct.pack_into("<Q", trace, 1016, fnv1a(bytes(trace[:1016])))
        (cuprof.folder / f"{pid}.cuprof").write_bytes(trace)
    report = cuprof.json(*(f"{pid + 1}.cuprof" for pid in range(len(paths))), status=2)
    assert len(report["processes"]) == len(paths) > 60


def old_values(data):
    for kind, _, value in items(data, has_names=True):
        yield from old_values(value) if kind >= GROUP else [value]


def new_values(fields, record, indexes):
    """Each value with its field. `indexes` gains those of each record's elements."""
    for field in (field for field in RECORDS[record] if field.name in fields):
        value = fields[field.name]
        if field.kind == "PART":
            yield from new_values(value, field.target, indexes)
        elif field.kind == "LIST":
            indexes[field.target] = list(value)
            for element in value.values():
                yield from new_values(element, field.target, indexes)
        elif field.kind == "EVENT":
            yield from ((field, each) for each in value if each)
        elif not (record in ("last_wait", "open_wait") and field.name == "stack"):
            yield field, value


@pytest.mark.parametrize("name", FORMAT_2)
def test_every_value_of_format_2_is_in_the_next_digest(cuprof, name):
    """No event comes between the two. Format 2 had the values in the order of the declaration."""
    sections = {field.name: field.target for field in RECORDS["state"]}
    for plain in state.members(FIXTURES / name):
        old, indexes = Digest(plain[HEADER_SIZE:]), {}
        new = decode(digest_again(live_trace(cuprof, plain, old, b"")).state)
        for _, title, data in items(old.state, has_names=True):
            section = title.replace(" ", "_").replace("-", "_")
            values = [
                indexes[field.target].index(value - 1) + 1 if "LINK" in field.kind else value
                for field, value in new_values(new[section], sections[section], indexes)
            ]
            assert values == list(old_values(data)), section


def test_a_live_trace_of_format_2_is_read_and_digested_further(cuprof):
    for plain in state.members(FIXTURES / FORMAT_2[1]):
        old, whole = Digest(plain[HEADER_SIZE:]), comparable(cuprof, plain)
        kept = live_trace(cuprof, plain, old, old.later)
        assert comparable(cuprof, kept.path) == whole
        assert digest_again(kept).until > old.until
        assert comparable(cuprof, kept.path) == whole


def test_an_unknown_name_in_format_2_is_not_dropped_unnoticed(cuprof):
    plain = next(state.members(FIXTURES / FORMAT_2[1]))
    renamed = with_state(plain, lambda data: data.replace(b"longest", b"longish"))
    assert "its digest is malformed" in cuprof.text(renamed, status=2)
