"""Reading a bag of any kind, trusting its storage files over its metadata.yaml."""

import glob
import heapq
import logging
import re
import struct
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags import storage_mcap, storage_ros1, storage_sqlite
from seq_nodes.recordings.bags.storage import DamageError, Storage, decompress

if TYPE_CHECKING:
    from seq_nodes.recordings.bags.serialization import Codec

_STORAGE_NAME = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
_PART_ENDING = re.compile(r"(_\d+)?\.(mcap|db3|bag)(\.zstd|\.active|-\w+)?$", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DAMAGE = (DamageError, struct.error, KeyError, UnicodeDecodeError, OverflowError, MemoryError)
_log = logging.getLogger(__name__)


def is_bag(path: Path) -> bool:
    """Whether `path` is a bag's folder or one of its files, and no folder of several recordings."""
    if not path.is_dir():
        return path.name == "metadata.yaml" or bool(_STORAGE_NAME.fullmatch(path.name))
    if (path / "metadata.yaml").is_file():
        return True
    stems = {_PART_ENDING.sub("", file.name) for file in _storage_files(path)}
    alone = all(_PART_ENDING.search(file.name) for file in path.glob("[!.]*"))
    return len(stems) == 1 and (alone or any(path.glob(f"{glob.escape(path.name)}_0.*")))


class Bag:
    """A bag's topics and messages. Each topic keeps its order; topics interleave by log time."""

    def __init__(self, path: Path) -> None:
        from seq_nodes.recordings.bags.serialization import ros2_name

        self.path = path = path.parent if path.name == "metadata.yaml" else path
        self.topics: dict[str, str] = {}
        """Each topic's type."""
        self.counts: Counter[str] = Counter()
        """Each topic's number of messages."""
        self.unreadable: Counter[tuple[str, str]] = Counter()
        """How many messages were dropped as malformed, by topic and cause."""
        self._codecs: dict[tuple[str, str, str], Codec] = {}
        if not path.exists():
            raise InputError(f"there is no bag at {path}; check the path")
        self._scratch = tempfile.TemporaryDirectory(prefix="seq_nodes_")
        try:
            files, self._promised = _contents(path)
            self._storages = [(file, self._open(file, file is files[-1])) for file in files]
        except BaseException:
            self.close()
            raise
        for _, storage in self._storages:
            for name, topic in storage.topics.items() if storage else ():
                self.topics.setdefault(name, ros2_name(topic.type_name))
                self.counts[name] += topic.count
        self._check_complete()

    def __str__(self) -> str:
        return str(self.path)

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._scratch.cleanup()

    def raw(self, topics: Iterable[str]) -> Iterator[tuple[str, int, bytes]]:
        """Topic, log time and ROS 2 CDR bytes, also from a ROS 1 bag."""
        return self._merged(topics, lambda codec: codec.cdr)

    def messages(self, topics: Iterable[str]) -> Iterator[tuple[str, int, Any]]:
        """Topic, log time and message. At equal times, topics come in the order given."""
        return self._merged(topics, lambda codec: codec.message)

    def _merged(self, topics: Iterable[str], pick: Callable[["Codec"], Any]) -> Iterator[Any]:
        streams = [self._stream(name, pick) for name in dict.fromkeys(topics)]
        return streams[0] if len(streams) == 1 else heapq.merge(*streams, key=itemgetter(1))

    def _stream(self, name: str, pick: Callable[["Codec"], Any]) -> Iterator[tuple[str, int, Any]]:
        from seq_nodes.recordings.bags.serialization import Codec

        dropped: Counter[str] = Counter()
        for file, storage in self._storages:
            if not storage or not (topic := storage.topics.get(name)) or not topic.count:
                continue
            with _blaming(file):
                key = (topic.type_name, topic.definition, topic.serialization)
                convert, count = pick(self._codecs.setdefault(key, Codec(topic))), 0
                for count, (log_time_ns, data) in enumerate(storage.records(name), 1):  # noqa: B007
                    try:
                        packed = data[:4] == _ZSTD_MAGIC and topic.serialization == "cdr"
                        message = convert(decompress("zstd", data) if packed else data)
                    except (InputError, DamageError) as error:
                        dropped[str(error)] += 1
                    else:
                        yield name, log_time_ns, message
                if count < topic.count:
                    raise DamageError(
                        f"only {count} of {topic.count} messages on {name} can be read"
                    )
        for cause, count in dropped.items():
            if dropped.total() >= self.counts[name]:
                raise InputError(f"{self.path}: nothing on {name} can be read: {cause}")
            if self.unreadable[name, cause] != count:
                _log.warning("%s: dropped %d messages on %s: %s", self.path, count, name, cause)
            self.unreadable[name, cause] = count

    def _open(self, file: Path, last: bool) -> Storage | None:
        if last and not file.stat().st_size and file != self.path:
            return None  # the recorder died as it began a new file
        with _blaming(file):
            plain = self._unpacked(file) if file.suffix == ".zstd" else file
            with open(plain, "rb") as stream:
                start = stream.read(16)
            if start.startswith(storage_mcap.MAGIC):
                return storage_mcap.McapStorage(plain)
            if start.startswith(storage_sqlite.MAGIC):
                return storage_sqlite.SqliteStorage(plain, Path(self._scratch.name))
            if start.startswith(storage_ros1.MAGIC):
                return storage_ros1.Ros1Storage(plain)
            raise DamageError("it is no MCAP, sqlite3 or ROS 1 file" if start else "it is empty")

    def _unpacked(self, file: Path) -> Path:
        import zstandard

        plain = Path(self._scratch.name, file.stem)
        try:
            with open(file, "rb") as source, open(plain, "wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
        except zstandard.ZstdError as error:
            raise DamageError("it does not decompress") from error
        except OSError as error:
            raise InputError(f"unpacking failed ({error.strerror}); check it and TMPDIR") from error
        return plain

    def _check_complete(self) -> None:
        held = self.counts.total()
        cut = [file.name for file, storage in self._storages if not storage or storage.cut_off]
        if cut and held < self._promised:
            self.close()
            raise InputError(
                f"{self.path}: {cut[0]} is cut off, leaving {held} of {self._promised} messages;"
                " copy the bag again, or remove metadata.yaml to read what is left"
            )
        if cut:
            _log.warning("%s was not closed; reading its %d whole messages", self.path, held)


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except _DAMAGE as error:
        cause = error if isinstance(error, DamageError) else "a record is malformed"
        raise InputError(f"{file} is damaged ({cause}); copy or record it again") from error
    except OSError as error:
        raise InputError(f"{file} cannot be read ({error.strerror}); check the file") from error


def _storage_files(folder: Path) -> list[Path]:
    """In the order of their numbers. A plain file goes before a half-made compressed twin."""
    names = {path.name for path in folder.iterdir() if _STORAGE_NAME.fullmatch(path.name)}
    names -= {f"{name}.zstd" for name in names}
    padded = {name: re.sub(r"\d+", lambda number: number[0].zfill(20), name) for name in names}
    return [folder / name for name in sorted(names, key=padded.__getitem__)]


def _contents(path: Path) -> tuple[list[Path], int]:
    """A bag's storage files, and the number of messages that its metadata promises."""
    if not path.is_dir():
        return [path], 0
    files, (listed, promised) = _storage_files(path), _metadata(path / "metadata.yaml")
    if not files:
        raise InputError(f"{path} has no .mcap, .db3 or .bag file; name a bag's own folder")
    present = {file.name.removesuffix(".zstd"): file for file in files}
    if listed and all(name in present for name in listed):
        return [present[name] for name in dict.fromkeys(listed)], promised
    if len(files) < len(listed):
        missing = next(name for name in listed if name not in present)
        raise InputError(
            f"{path} lacks {missing}; copy it, or remove metadata.yaml to read the rest"
        )
    return files, promised


def _metadata(path: Path) -> tuple[list[str], int]:
    import yaml

    try:
        about = yaml.safe_load(path.read_bytes())["rosbag2_bagfile_information"]
        names = [Path(name).name.removesuffix(".zstd") for name in about["relative_file_paths"]]
        return names, int(about["message_count"])
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
        return [], 0  # missing or half written, as after a crash
