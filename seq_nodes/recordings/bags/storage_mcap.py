"""MCAP files, whole or cut off. Unwanted messages are stepped over, not read."""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from seq_nodes.recordings.bags.storage import (
    MAX_RECORD_BYTES,
    DamageError,
    Record,
    Topic,
    decompress,
)

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX, _STATISTICS, _DATA_END = (
    2, 3, 4, 5, 6, 8, 11, 15,
)  # fmt: skip
_RECORD = struct.Struct("<BQ")
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")
_CHUNK_HEAD = struct.Struct("<16xQII")
_TAIL = struct.Struct("<B8xQ12x8s")


class McapStorage:
    def __init__(self, path: Path) -> None:
        self.topics: dict[str, Topic] = {}
        self._path, self._size = path, path.stat().st_size
        self._schemas: dict[int, tuple[str, str]] = {}
        self._channels: dict[int, tuple[str, int, str]] = {}
        self._counts: Counter[int] = Counter()
        self._chunk_channels: dict[int, frozenset[int]] = {}
        with open(path, "rb") as file:
            file.seek(max(self._size - _TAIL.size, 0))
            opcode, summary, magic = _TAIL.unpack(file.read().rjust(_TAIL.size))
            self.cut_off = (opcode, magic) != (_FOOTER, MAGIC)
            if summary and not self.cut_off:
                self._survey(file, min(summary, self._size))
            if not (self._counts and self._counts.keys() <= self._channels.keys()):
                self._counts.clear()
                self._survey(file, len(MAGIC))
        for channel, (name, schema, serialization) in self._channels.items():
            type_name, definition = self._schemas.get(schema, ("", ""))
            topic = self.topics.setdefault(name, Topic(type_name, definition, serialization))
            topic.count += self._counts[channel]

    def records(self, topic: str) -> Iterator[Record]:
        wanted = {channel for channel, (name, *_) in self._channels.items() if name == topic}
        with open(self._path, "rb") as file:
            for _, log_time_ns, data in self._walk(file, len(MAGIC), self._size, wanted):
                yield log_time_ns, data

    def _survey(self, file: BinaryIO, start: int) -> None:
        """Learn the topics from the summary or, from the file's start, by counting."""
        counted = Counter(channel for channel, *_ in self._walk(file, start, self._size, None))
        self._counts = counted or self._counts

    def _walk(
        self, file: BinaryIO, position: int, end: int, wanted: set[int] | None
    ) -> Iterator[tuple[int, int, bytes]]:
        """Channel, time and data of wanted messages. None surveys: all messages, without data."""
        seek, read = file.seek, file.read
        while position + _RECORD.size <= end:
            seek(position)
            head = read(_RECORD.size + _MESSAGE_HEAD.size)
            opcode, length = _RECORD.unpack_from(head)
            start, position = position, position + _RECORD.size + length
            if opcode == _CHUNK and length:
                if wanted is None or not wanted.isdisjoint(self._chunk_channels.get(start, wanted)):
                    yield from self._chunk(file, start + _RECORD.size, position, wanted)
            elif position > end or opcode in (0, _DATA_END, _FOOTER):
                return
            elif opcode == _MESSAGE:
                channel, log_time_ns = _MESSAGE_HEAD.unpack_from(head, _RECORD.size)
                if not _MESSAGE_HEAD.size <= length <= MAX_RECORD_BYTES:
                    raise DamageError(f"a message claims {length} bytes")
                if wanted is None:
                    yield channel, log_time_ns, b""
                elif channel in wanted:
                    yield channel, log_time_ns, read(length - _MESSAGE_HEAD.size)
            elif wanted is None and opcode in (_SCHEMA, _CHANNEL, _CHUNK_INDEX, _STATISTICS):
                seek(start + _RECORD.size)
                self._note(opcode, io.BytesIO(read(min(length, 2**24))))

    def _chunk(
        self, file: BinaryIO, start: int, end: int, wanted: set[int] | None
    ) -> Iterator[tuple[int, int, bytes]]:
        if start + _CHUNK_HEAD.size > self._size or file.seek(start) < 0:
            return
        if isinstance(file, io.BytesIO):
            raise DamageError("a chunk holds a chunk")
        size, crc, name_length = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
        method = file.read(min(name_length, 16)).decode(errors="replace")
        first = file.tell() + 8
        if not method:
            yield from self._walk(file, first, min(end, self._size), wanted)
        elif end <= self._size:
            file.seek(first)
            records = decompress(method, file.read(max(end - first, 0)), size)
            if crc and zlib.crc32(records) != crc:
                raise DamageError("a chunk fails its checksum")
            yield from self._walk(io.BytesIO(records), 0, len(records), wanted)

    def _note(self, opcode: int, record: BinaryIO) -> None:
        if opcode == _SCHEMA:
            schema, name, _, text = _number(record, 2), _text(record), _text(record), _text(record)
            self._schemas[schema] = (name, text)
        elif opcode == _CHANNEL:
            channel, schema = _number(record, 2), _number(record, 2)
            self._channels[channel] = (_text(record), schema, _text(record))
        elif opcode == _STATISTICS:
            record.seek(42)
            self._counts = Counter(_by_channel(record))
        else:
            record.seek(16)
            start, _ = _number(record, 8), record.read(8)
            if channels := _by_channel(record):
                self._chunk_channels[start] = frozenset(channels)


def _number(record: BinaryIO, size: int) -> int:
    return int.from_bytes(record.read(size), "little")


def _text(record: BinaryIO) -> str:
    return record.read(_number(record, 4)).decode(errors="replace")


def _by_channel(record: BinaryIO) -> dict[int, int]:
    return dict(struct.iter_unpack("<HQ", record.read(_number(record, 4))))
