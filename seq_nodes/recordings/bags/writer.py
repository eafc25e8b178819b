"""Writing a standard rosbag2 MCAP bag that stays readable if the writer is killed."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcap.writer import Writer

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.folders import METADATA
from seq_nodes.recordings.bags.metadata import FileSummary, qos_text, write_metadata
from seq_nodes.recordings.bags.serialization import definition_of
from seq_nodes.streams import NS

FLUSH_S = 0.5
MAX_FILE_BYTES = 2**30


def free_folder(folder: Path) -> Path:
    """Return the first of `folder`, folder_2, folder_3... that is new or empty."""
    others = (Path(f"{folder.resolve()}_{number}") for number in itertools.count(2))
    return next(
        path
        for path in itertools.chain([folder], others)
        if not path.exists() or (path.is_dir() and not any(path.iterdir()))
    )


class BagWriter:
    """Writes indexed chunks of FLUSH_S at most, and starts a new file past `max_file_bytes`.

    Call `flush` that often, or the last chunk waits for the next message.
    """

    def __init__(self, folder: Path, max_file_bytes: int = MAX_FILE_BYTES) -> None:
        self.folder = folder
        """The bag's folder. It differs from the requested one if that was in use."""
        self._max_file_bytes = max_file_bytes
        self._topics: dict[str, tuple[str, bool]] = {}
        self._definitions: dict[str, str] = {}
        self._summaries: list[FileSummary] = []
        self._failure = ""
        self._last_ns = 0
        self._flushed_at = time.monotonic()
        with self._writing():
            while not self._summaries:
                self.folder = free_folder(folder)
                self.folder.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):  # another recorder took it just now
                    self._start_file()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_topic(
        self, name: str, type_name: str, definition: str | None = None, latched: bool = False
    ) -> None:
        """Add a topic. `definition` is the publisher's concatenated .msg text, if it is known."""
        if name not in self._topics:
            self._topics[name] = (type_name, latched)
            self._definitions[name] = definition_of(type_name, definition or "")
            self._register(name)
        elif self._topics[name][0] != type_name:
            raise InputError(f"{name} changed its type to {type_name}; start a new recording")

    def write(self, topic: str, log_time_ns: int, data: bytes) -> None:
        """Add a message. Raises InputError if the disk is full. Earlier chunks stay readable."""
        if log_time_ns < self._last_ns - NS:  # time went back, so a new chunk must begin
            self.flush()
        self._last_ns = log_time_ns
        with self._writing():
            if self._file.tell() >= self._max_file_bytes and self._summaries[-1].counts:
                self._finish_file()
                self._start_file()
            self._writer.add_message(self._channels[topic], log_time_ns, data, log_time_ns)
        self._summaries[-1].add(topic, log_time_ns)
        if time.monotonic() - self._flushed_at >= FLUSH_S:
            self.flush()

    def flush(self) -> None:
        """Hand every message so far to the operating system."""
        self._flushed_at = time.monotonic()
        with self._writing():
            self._writer.flush()

    def close(self) -> None:
        """Add the index and metadata.yaml, unless writing has failed."""
        if self._file.closed:
            return
        try:
            if not self._failure:
                with self._writing():
                    self._finish_file()
                    write_metadata(self.folder / METADATA, self._topics, self._summaries)
        finally:
            with suppress(OSError):
                self._file.close()

    def _start_file(self) -> None:
        name = f"{self.folder.resolve().name.lstrip('.')}_{len(self._summaries)}.mcap"
        self._file = open(self.folder / name, "xb")  # noqa: SIM115
        self._summaries.append(FileSummary(name))
        self._writer = Writer(self._file)
        self._writer.start("ros2", "seq_nodes")
        self._file.flush()
        self._channels: dict[str, int] = {}
        for topic in self._topics:
            self._register(topic)

    def _finish_file(self) -> None:
        self._writer.finish()
        self._file.close()

    def _register(self, topic: str) -> None:
        type_name, latched = self._topics[topic]
        text = self._definitions[topic]
        schema = self._writer.register_schema(type_name, "ros2msg" if text else "", text.encode())
        about = {"offered_qos_profiles": qos_text(latched)}
        self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, about)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._failure:  # anything after a half-written record would be unreadable
            raise InputError(self._failure)
        try:
            yield
        except OSError as error:
            self._failure = (
                f"{self.folder} cannot be written ({error.strerror}); the messages so far are kept."
                " Free some space or record elsewhere"
            )
            raise InputError(self._failure) from error
