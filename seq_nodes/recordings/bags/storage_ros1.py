"""ROS 1 bags (format 2.0), also those that a crash left without an index."""

import io
import struct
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
from seq_nodes.streams import NS

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CHUNK_INFO, _CONNECTION = b"\2", b"\3", b"\5", b"\6", b"\7"
_Fields = dict[bytes, bytes]


class Ros1Storage:
    def __init__(self, path: Path) -> None:
        self.topics: dict[str, Topic] = {}
        self._path, self._size = path, path.stat().st_size
        self._names: dict[int, str] = {}
        self._chunk_connections: dict[int, set[int]] = {}
        with open(path, "rb") as file:
            header = next(self._walk(file, len(MAGIC), self._size), ({},))[0]
            if header.get(b"encryptor"):
                raise DamageError("it is encrypted")
            index = _number(header[b"index_pos"])
            counts = self._survey(file, index) if 0 < index <= self._size else Counter()
            self.cut_off = not index or len(self._chunk_connections) < _number(
                header[b"chunk_count"]
            )
            if self.cut_off:
                self._chunk_connections.clear()
                counts = self._survey(file, len(MAGIC))
        for connection, name in self._names.items():
            self.topics[name].count += counts[connection]

    def records(self, topic: str) -> Iterator[Record]:
        wanted = {connection for connection, name in self._names.items() if name == topic}
        with open(self._path, "rb") as file:
            for fields, body, size in self._walk(file, len(MAGIC), self._size, wanted):
                if fields[b"op"] == _MESSAGE and _number(fields[b"conn"]) in wanted:
                    seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                    yield seconds * NS + nanoseconds, body.read(size)

    def _survey(self, file: BinaryIO, start: int) -> Counter[int]:
        counts: Counter[int] = Counter()
        for fields, body, size in self._walk(file, start, self._size):
            if fields[b"op"] == _MESSAGE:
                counts[_number(fields[b"conn"])] += 1
            elif fields[b"op"] == _CHUNK_INFO and start > len(MAGIC):
                held = dict(struct.iter_unpack("<II", body.read(size)))
                counts.update(held)
                self._chunk_connections[_number(fields[b"chunk_pos"])] = set(held)
            elif fields[b"op"] == _CONNECTION:
                about = _fields(body.read(size))
                name = "/" + fields[b"topic"].decode().lstrip("/")
                definition = about[b"message_definition"].decode(errors="replace")
                self._names[_number(fields[b"conn"])] = name
                self.topics.setdefault(name, Topic(about[b"type"].decode(), definition, "ros1"))
        return counts

    def _walk(
        self, file: BinaryIO, position: int, end: int, wanted: set[int] | None = None
    ) -> Iterator[tuple[_Fields, BinaryIO, int]]:
        """Each whole record's header, a stream that stands at its data, and the data's size."""
        while position + 8 <= end:
            file.seek(position)
            start, header_size = position, _number(file.read(4))
            if not 0 < header_size <= min(end - position - 8, 2**20):
                return
            fields, size = _fields(file.read(header_size)), _number(file.read(4))
            first = position + 8 + header_size
            position = first + size
            if fields[b"op"] != _CHUNK:
                if position > end or size > MAX_RECORD_BYTES:
                    return
                yield fields, file, size
            elif wanted and wanted.isdisjoint(self._chunk_connections.get(start, wanted)):
                continue
            elif fields[b"compression"] == b"none":
                position = first  # its records follow in place, even while its size is unwritten
            elif size == 0 or position > end or isinstance(file, io.BytesIO):
                return
            else:
                method = fields[b"compression"].decode()
                records = decompress(method, file.read(size), _number(fields[b"size"]))
                yield from self._walk(io.BytesIO(records), 0, len(records))


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _fields(data: bytes) -> _Fields:
    fields, position = {}, 0
    while position < len(data):
        end = position + 4 + _number(data[position : position + 4])
        name, _, fields[name] = data[position + 4 : end].partition(b"=")
        position = end
    return fields
