"""A second reader of digests, written from state.def and docs/trace-format.md."""

from __future__ import annotations

import ctypes
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kept import split
from tracefile import HEADER_SIZE, frame, number

DECLARATION = Path(__file__).parents[2] / "common/trace/state.def"
DIGEST, STATE = 30, 31
NUMBER, BYTES, GROUP, ELEMENT = range(4)

ZSTD, XXHASH = ctypes.CDLL("libzstd.so.1"), ctypes.CDLL("libxxhash.so.0")
ZSTD.ZSTD_getFrameContentSize.restype = XXHASH.XXH3_64bits.restype = ctypes.c_uint64
ZSTD.ZSTD_compress.restype = ctypes.c_size_t


class Field(NamedTuple):
    kind: str
    name: str
    target: str


def declared() -> dict[str, list[Field]]:
    text = re.sub(r"(?s:/\*.*?\*/)|#.*", "", DECLARATION.read_text())
    return {
        row.split(",")[0]: [
            Field(*found) for found in re.findall(r"([A-Z_]+)\((\w+)(?:, (\w+))?\)", row)
        ]
        for row in text.split("STATE(")[1:]
    }


RECORDS = declared()


def decompress(packed: bytes, plain_size: int = 0) -> bytes:
    size = ctypes.c_size_t(len(packed))
    plain = ctypes.create_string_buffer(plain_size or ZSTD.ZSTD_getFrameContentSize(packed, size))
    ZSTD.ZSTD_decompress(plain, ctypes.c_size_t(len(plain)), packed, size)
    return plain.raw


def compress(plain: bytes) -> bytes:
    packed = ctypes.create_string_buffer(2 * len(plain) + 100)
    room, size = ctypes.c_size_t(len(packed)), ctypes.c_size_t(len(plain))
    length = ZSTD.ZSTD_compress(packed, room, plain, size, 1)
    return packed.raw[:length]


def members(pack: Path) -> Iterator[bytes]:
    content, at = pack.read_bytes(), 16
    while at < len(content):
        size, plain_size = struct.unpack_from("<2Q", content, at)
        yield decompress(content[at + 24 : at + 24 + size], plain_size)
        at += 24 + size


def read_number(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def unframe(record: bytes) -> tuple[list[int], bytes]:
    values, at = [], 4
    for _ in range(record[1]):
        value, at = read_number(record, at)
        values.append(value)
    return values, record[at:-1]


def items(data: bytes, has_names: bool = False) -> Iterator[tuple[int, Any, Any]]:
    """Each item's kind, place and value. In format 2, a field has a name for a place."""
    at = 0
    while at < len(data):
        head, at = read_number(data, at)
        kind = head % 4
        place: int | str = head // 4
        if has_names and kind != ELEMENT:
            place, at = data[at : at + head // 4].decode(), at + head // 4
        if kind <= BYTES:
            value, at = read_number(data, at)
        else:
            value, at = int.from_bytes(data[at : at + 4], "little"), at + 4
        yield kind, place, value if kind == NUMBER else data[at : at + value]
        at += 0 if kind == NUMBER else value


def item(kind: int, place: int, value: Any) -> bytes:
    if kind == NUMBER:
        return number(4 * place) + number(value)
    size = number(len(value)) if kind == BYTES else struct.pack("<I", len(value))
    return number(4 * place + kind) + size + bytes(value)


def decode(data: bytes, record: str = "state") -> dict[str, Any]:
    """The fields that are there, in declared order. A list is a dict by index."""
    fields: dict[str, Any] = {}
    for _, place, value in sorted(items(data), key=lambda found: found[1]):
        kind, name, target = RECORDS[record][place - 1]
        if kind == "PART":
            fields[name] = decode(value, target)
        elif kind == "LIST":
            fields[name] = {index: decode(element, target) for _, index, element in items(value)}
        else:
            fields[name] = unframe(value)[0] if kind == "EVENT" else value
    return fields


class Digest:
    """Those records, at the start of a slot or of a packed trace, and the records after them."""

    def __init__(self, records: bytes):
        first, *rest = split(records)
        end = 1 + max(i for i, record in enumerate(rest) if record[0] == STATE)
        assert first[0] == DIGEST
        self.until = unframe(first)[0][0]
        self.definitions = b"".join(record for record in rest[:end] if record[0] != STATE)
        self.state = b"".join(unframe(record)[1] for record in rest[:end] if record[0] == STATE)
        self.later = b"".join(rest[end:])

    def records(self, piece: int = 16_000) -> bytes:
        checksum = XXHASH.XXH3_64bits(self.state, ctypes.c_size_t(len(self.state)))
        starts = range(0, len(self.state), piece)
        return (
            frame(DIGEST, [self.until, 0, 0, checksum])
            + self.definitions
            + b"".join(frame(STATE, [at], self.state[at : at + piece]) for at in starts)
        )


def with_records(plain: bytes, records: bytes) -> bytes:
    """A compact trace with that one's header."""
    header = bytearray(plain[:HEADER_SIZE])
    for offset in 1024, 1088:
        struct.pack_into("<Q", header, offset, len(records))
    return bytes(header) + records
