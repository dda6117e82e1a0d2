"""Plays the profiled program's part in --keep: it fills a circular log, as room is made."""

from __future__ import annotations

import os
import struct
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from report_tool import PATIENCE_S, ReportTool
from tracefile import HEADER_SIZE, fnv1a

RING = 64
HEAD, TAIL, FINISHED, ENDING = 1024, 1088, 1112, 1120
KEEPING, DIGESTS, LOG_START, GAVE_UP = 1280, 1296, 1304, 1312


def split(records: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(records):
        (size,) = struct.unpack_from("<H", records, at + 2)
        yield records[at : at + size]
        at += size


class KeptFile:
    """A copy of a compact trace, as --keep would have written it with a log of this size."""

    def __init__(self, tool: ReportTool, plain: bytes, log_size: int, slot_size: int = 1 << 22):
        self.tool, self.log_size = tool, log_size
        self.path: Path = tool.save(b"")
        self.fd = os.open(self.path, os.O_RDWR)
        self.records, self.head = list(split(plain[HEADER_SIZE:])), 0
        header = bytearray(plain[:HEADER_SIZE])
        struct.pack_into("<I", header, 36, RING)
        struct.pack_into("<Q", header, 1016, fnv1a(bytes(header[:1016])))
        struct.pack_into("<2Q", header, TAIL, 0, HEADER_SIZE + RING)
        struct.pack_into("<2Q", header, KEEPING, log_size, slot_size)
        os.pwrite(self.fd, header, 0)
        self.end = {offset: self.word(offset) for offset in (FINISHED, ENDING)}
        self.set(HEAD, 0)
        self.set_running()

    def set_running(self) -> None:
        for offset in self.end:
            self.set(offset, 0)

    def finish(self) -> None:
        for offset, value in self.end.items():
            self.set(offset, value)

    def word(self, offset: int) -> int:
        return int.from_bytes(os.pread(self.fd, 8, offset), "little")

    def set(self, offset: int, value: int) -> None:
        os.pwrite(self.fd, value.to_bytes(8, "little"), offset)

    def append(self, record: bytes) -> None:
        place = self.head % self.log_size
        first = self.log_size - place
        os.pwrite(self.fd, record[:first], HEADER_SIZE + RING + place)
        os.pwrite(self.fd, record[first:], HEADER_SIZE + RING)
        self.head += len(record)

    def publish(self) -> None:
        self.set(TAIL, self.head)
        self.set(HEAD, self.head)

    def make_room(self) -> bool:
        """Each digest comes from a new process, so that each is also loaded."""
        self.publish()
        before, deadline = self.word(LOG_START), time.monotonic() + PATIENCE_S
        words = self.tool.command("digest", self.path)
        with subprocess.Popen(words, env=self.tool.environment) as digester:
            while self.word(LOG_START) == before and not self.word(GAVE_UP):
                assert time.monotonic() < deadline
                assert digester.poll() is None or self.word(GAVE_UP)
                time.sleep(0.002)
            digester.kill()
        return not self.word(GAVE_UP)

    def write(self) -> Path:
        for record in self.records:
            while self.head + len(record) - self.word(LOG_START) > self.log_size:
                assert self.make_room()
            self.append(record)
        self.publish()
        self.finish()
        return self.path
