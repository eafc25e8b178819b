"""Writing a standard rosbag2 MCAP bag that survives being killed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from mcap.writer import Writer

from seq_nodes.atomic import atomic_write
from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.serialization import definition_of

_FOREVER = {"sec": 9223372036, "nsec": 854775807}
_METADATA_VERSION = 5  # Humble's, which every later distribution reads


def check_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already; record to a new folder")


class BagWriter:
    """Hands every message to the operating system at once, so a crash loses none."""

    def __init__(self, folder: Path) -> None:
        check_new(folder)
        self.folder = folder
        self._path = folder / f"{folder.resolve().name.lstrip('.')}_0.mcap"
        self._topics: dict[str, dict[str, str]] = {}
        self._channels: dict[str, int] = {}
        self._counts: Counter[str] = Counter()
        self._span_ns: tuple[int, int] | None = None
        self._failure = ""
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = open(self._path, "xb")  # noqa: SIM115
            self._writer = Writer(self._file, use_chunking=False)
            self._writer.start("ros2", "seq_nodes")
            self._file.flush()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_topic(
        self, name: str, type_name: str, definition: str | None = None, latched: bool = False
    ) -> None:
        """`definition` is the publisher's own concatenated .msg text, where that is known."""
        if name in self._topics:
            if self._topics[name]["type"] != type_name:
                raise InputError(f"{name} changed its type to {type_name}; start a new recording")
            return
        text, qos = definition_of(type_name, definition or ""), _qos(latched)
        schema = self._writer.register_schema(type_name, "ros2msg" if text else "", text.encode())
        about = {"offered_qos_profiles": qos}
        self._channels[name] = self._writer.register_channel(name, "cdr", schema, about)
        self._topics[name] = {
            "name": name,
            "type": type_name,
            "serialization_format": "cdr",
        } | about

    def write(self, topic: str, log_time_ns: int, data: bytes) -> None:
        """Raises InputError when the disk is full; what was written before stays readable."""
        with self._writing():
            self._writer.add_message(self._channels[topic], log_time_ns, data, log_time_ns)
            self._file.flush()
        self._counts[topic] += 1
        first, last = self._span_ns or (log_time_ns, log_time_ns)
        self._span_ns = min(first, log_time_ns), max(last, log_time_ns)

    def close(self) -> None:
        """Add the summary and metadata.yaml, unless writing has failed."""
        if self._file.closed:
            return
        try:
            if not self._failure:
                with self._writing():
                    self._writer.finish()
                    self._file.flush()
                    self._write_metadata()
        finally:
            with suppress(OSError):
                self._file.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._failure:  # anything after a torn record would be unreadable
            raise InputError(self._failure)
        try:
            yield
        except OSError as error:
            self._failure = (
                f"{self.folder} cannot be written ({error.strerror}); the messages so far are kept."
                " Free some space or record elsewhere"
            )
            raise InputError(self._failure) from error

    def _write_metadata(self) -> None:
        first, last = self._span_ns or (0, 0)

        def extent() -> dict[str, object]:
            return {
                "starting_time": {"nanoseconds_since_epoch": first},
                "duration": {"nanoseconds": last - first},
                "message_count": self._counts.total(),
            }

        about = {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": self._counts[name]}
                for name, topic in self._topics.items()
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **extent()}],
        }
        with atomic_write(self.folder / "metadata.yaml") as file:
            yaml.safe_dump({"rosbag2_bagfile_information": about}, file, sort_keys=False)


def _qos(latched: bool) -> str:
    """A reliable publisher's profile, in the numbers that rmw uses."""
    profile = {
        "history": 1,
        "depth": 1 if latched else 100,
        "reliability": 1,
        "durability": 1 if latched else 2,
        "deadline": dict(_FOREVER),
        "lifespan": dict(_FOREVER),
        "liveliness": 1,
        "liveliness_lease_duration": dict(_FOREVER),
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile], sort_keys=False)
