"""Reading one storage file of a bag, with mcap or with rosbags."""

import io
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Protocol

import zstandard
from mcap.reader import NonSeekingReader, SeekingReader

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.serialization import TopicType
from seq_nodes.streams import NS

MAX_RECORD_BYTES = 2**30
_MCAP_MAGIC = b"\x89MCAP0\r\n"


class Part(Protocol):
    """One storage file."""

    types: dict[str, TopicType]
    counts: Counter[str]
    unclosed: bool
    """The recorder was killed, or the file was cut off."""

    def records(self, topic: str) -> Iterator[tuple[int, bytes]]:
        """Yield one topic's log times and serialized messages."""


def open_part(path: Path, stack: ExitStack) -> Part:
    """Open a storage file. `stack` closes it, and removes any unpacked copy."""
    if path.suffix == ".zstd":
        plain = _scratch(stack) / path.stem
        with open(path, "rb") as source, open(plain, "wb") as target:
            zstandard.ZstdDecompressor().copy_stream(source, target)
        path = plain
    with open(path, "rb") as file:
        start = file.read(16)
    if start.startswith(_MCAP_MAGIC):
        return _McapPart(path)
    if start.startswith(b"SQLite"):
        return _sqlite_part(path, stack)
    if start.startswith(b"#ROSBAG"):
        from rosbags import rosbag1  # the readers take long to import, and MCAP needs neither

        try:
            return _RosbagsPart(stack.enter_context(rosbag1.Reader(path)), "ros1")
        except rosbag1.ReaderError as error:
            raise InputError(f"{error} Run `rosbag reindex` on it") from error
    raise InputError("it is no MCAP, sqlite3 or ROS 1 file; copy or record it again")


class _McapPart:
    """An MCAP file. The mcap library also reads unclosed and unordered files, unlike rosbags."""

    def __init__(self, path: Path) -> None:
        self.types: dict[str, TopicType] = {}
        self.counts: Counter[str] = Counter()
        self._path = path
        self._indexed = False
        with open(path, "rb") as file:
            file.seek(-len(_MCAP_MAGIC), io.SEEK_END)
            self.unclosed = file.read() != _MCAP_MAGIC or file.tell() == len(_MCAP_MAGIC)
            file.seek(0)
            summary = None if self.unclosed else SeekingReader(file).get_summary()
        if not (summary and summary.statistics and summary.channels and summary.schemas):
            for schema, channel, _ in self._messages(None):
                self._count(schema, channel, 1)
            return
        for channel in summary.channels.values():
            count = summary.statistics.channel_message_counts.get(channel.id, 0)
            self._count(summary.schemas.get(channel.schema_id), channel, count)
        # The index sorts by log time, which would shuffle the rounds of a looping playback.
        chunks = summary.chunk_indexes
        rewinds = any(b.message_start_time < a.message_end_time - NS for a, b in pairwise(chunks))
        self._indexed = bool(chunks) and not rewinds

    def records(self, topic: str) -> Iterator[tuple[int, bytes]]:
        return ((message.log_time, message.data) for _, _, message in self._messages([topic]))

    def _count(self, schema: Any, channel: Any, count: int) -> None:
        if channel.topic not in self.types:
            name = schema.name if schema else ""
            definition = schema.data.decode(errors="replace") if schema else ""
            self.types[channel.topic] = TopicType(name, definition, channel.message_encoding)
        self.counts[channel.topic] += count

    def _messages(self, topics: list[str] | None) -> Iterator[Any]:
        reader = SeekingReader if self._indexed else NonSeekingReader
        truncated_end = suppress(Exception) if self.unclosed else nullcontext()
        with open(self._path, "rb") as file, truncated_end:
            messages = reader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
            yield from messages.iter_messages(topics, log_time_order=self._indexed)


class _RosbagsPart:
    def __init__(self, reader: Any, serialization: str, unclosed: bool = False) -> None:
        self.types: dict[str, TopicType] = {}
        self.counts: Counter[str] = Counter()
        self.unclosed = unclosed
        self._reader = reader
        for link in reader.connections:
            stored_as = getattr(link.ext, "serialization_format", serialization)
            self.types.setdefault(_name(link), TopicType(link.msgtype, link.msgdef.data, stored_as))
            self.counts[_name(link)] += link.msgcount

    def records(self, topic: str) -> Iterator[tuple[int, bytes]]:
        links = [link for link in self._reader.connections if _name(link) == topic]
        return ((time_ns, data) for _, time_ns, data in self._reader.messages(links))


def _sqlite_part(path: Path, stack: ExitStack) -> Part:
    """Open a sqlite3 file. A write-ahead log, which rosbags ignores, is applied to a copy."""
    from rosbags import rosbag2

    logs = [path.with_name(path.name + ending) for ending in ("-wal", "-journal")]
    logs = [log for log in logs if log.is_file() and log.stat().st_size]
    copy = _scratch(stack) / "part.db3"
    if logs:
        for file in (path, *logs):
            shutil.copyfile(file, f"{copy}{file.name.removeprefix(path.name)}")
        with closing(sqlite3.connect(copy)) as base:
            base.execute("PRAGMA journal_mode = DELETE")
    else:
        copy.symlink_to(path.resolve())  # rosbags misreads a path with ? or # in it
    return _RosbagsPart(stack.enter_context(rosbag2.Reader(copy)), "cdr", bool(logs))


def _name(connection: Any) -> str:
    return "/" + str(connection.topic).lstrip("/")


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seq_nodes_")))
