"""rosbag2's sqlite3 files, which are opened without ever being written to."""

import shutil
import sqlite3
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from seq_nodes.recordings.bags.storage import DamageError, Record, Topic

MAGIC = b"SQLite format 3\0"


class SqliteStorage:
    def __init__(self, path: Path, scratch: Path) -> None:
        logs = [path.with_name(path.name + ending) for ending in ("-wal", "-journal")]
        logs = [log for log in logs if log.is_file() and log.stat().st_size]
        self.cut_off = bool(logs)
        self._uri = f"{path.resolve().as_uri()}?immutable=1"
        if logs:  # replaying a crash's log changes the file, so that is done to a copy
            for file in (path, *logs):
                shutil.copyfile(file, scratch / file.name)
            self._uri = (scratch / path.name).resolve().as_uri()
        self.topics: dict[str, Topic] = {}
        self._last_row = 2**63 - 1
        with open(path, "rb") as header:
            page_bytes, pages = struct.unpack(">16xH10xI", header.read(32))
        page_bytes = 2**16 if page_bytes == 1 else page_bytes
        if not logs and path.stat().st_size < pages * page_bytes:
            self.cut_off, self._last_row = True, self._last_whole_row(page_bytes)
        definitions = {}
        if any(self._rows("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'")):
            columns = "topic_type, CAST(encoded_message_definition AS TEXT)"
            definitions = dict(self._rows(f"SELECT {columns} FROM message_definitions"))
        names = {}
        for number, *texts in self._rows("SELECT id, name, type, serialization_format FROM topics"):
            names[number], type_name, serialization = map(str, texts)
            definition = definitions.get(type_name) or ""
            self.topics.setdefault(names[number], Topic(type_name, definition, serialization))
        for number, count in self._count():
            if number in names:
                self.topics[names[number]].count += count

    def records(self, topic: str) -> Iterator[Record]:
        # The limit ends the scan before it meets the missing pages of a cut-off file.
        query = (
            "SELECT CAST(timestamp AS INTEGER) + 0, CAST(data AS BLOB) FROM messages NOT INDEXED"
            " WHERE topic_id IN (SELECT id FROM topics WHERE name = ?) AND id <= ? ORDER BY id"
        )
        for log_time_ns, data in self._rows(query, topic, self._last_row):
            yield log_time_ns or 0, data or b""

    def _count(self) -> list[tuple[int, int]]:
        query = "SELECT topic_id, count(*) FROM messages NOT INDEXED WHERE id <= ? GROUP BY 1"
        return list(self._rows(query, self._last_row))

    def _last_whole_row(self, page_bytes: int) -> int:
        """How far a file that lacks pages can be read. SQLite fills a torn page with zeros."""
        latest: deque[tuple[int, int]] = deque([(0, 0)], maxlen=page_bytes)
        with suppress(DamageError):
            for row, data in self._rows("SELECT id, CAST(data AS BLOB) FROM messages NOT INDEXED"):
                if row <= latest[-1][0]:
                    break
                latest.append((row, latest[-1][1] + len(data or b"")))
        safe_bytes = latest[-1][1] - 2 * page_bytes
        return max((row for row, total in latest if total <= safe_bytes), default=0)

    def _rows(self, query: str, *values: object) -> Iterator[tuple]:
        try:
            with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as base:
                base.execute("PRAGMA writable_schema = ON")  # accept a file shorter than it says
                yield from base.execute(query, values)
        except sqlite3.Error as error:
            raise DamageError(str(error)) from error
