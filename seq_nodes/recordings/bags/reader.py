"""Reading a bag of any kind."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.folders import METADATA, contents
from seq_nodes.recordings.drops import Note, log_note
from seq_nodes.recordings.file_errors import errors_about

if TYPE_CHECKING:  # plain files are read without importing the bag libraries
    from seq_nodes.recordings.bags.parts import Part
    from seq_nodes.recordings.bags.serialization import Codec

_REMEDY = "copy it again, or try `mcap recover` or sqlite3's .recover"

Record = tuple[str, int, Any]
"""A topic, the time of arrival in nanoseconds, and the message."""


class Topics:
    """Messages by topic. This is the base class of bags on disk and in memory."""

    def __init__(self, name: str) -> None:
        self.topics: dict[str, str] = {}
        """Each topic's type."""
        self.counts: Counter[str] = Counter()
        """Each topic's number of messages."""
        self._name = name

    def __str__(self) -> str:
        return self._name

    def messages(self, topics: Iterable[str]) -> Iterator[Record]:
        """Merge the topics by time. Each keeps its own order, and ties go to the first topic."""
        return _merged(map(self._messages_on, dict.fromkeys(topics)))

    def _messages_on(self, topic: str) -> Iterator[Record]:
        raise NotImplementedError


class MemoryBag(Topics):
    """Messages that are in memory, each with its time of arrival."""

    def __init__(
        self, name: str, topics: dict[str, str], messages: Mapping[str, Sequence[tuple[int, Any]]]
    ) -> None:
        super().__init__(name)
        self.topics = topics
        self.counts.update({topic: len(held) for topic, held in messages.items()})
        self._messages = messages

    def _messages_on(self, topic: str) -> Iterator[Record]:
        return ((topic, time_ns, message) for time_ns, message in self._messages.get(topic, ()))


class Bag(Topics):
    """A ROS 1 or ROS 2 bag on disk. `note` is called once for each thing that cannot be read."""

    def __init__(self, path: Path, note: Note = log_note) -> None:
        from seq_nodes.recordings.bags.parts import open_part

        self.path = path.parent if path.name == METADATA else path
        super().__init__(str(self.path))
        self._note = note
        self._notes: set[str] = set()
        self._parts: dict[Path, Part] = {}
        files, stated_count = contents(self.path)
        with ExitStack() as stack:
            for file in files:
                # A recorder that was killed may leave an empty last file.
                if file is not files[-1] or file == self.path or file.stat().st_size:
                    with errors_about(file, remedy=_REMEDY):
                        self._parts[file] = open_part(file, stack)
            for part in self._parts.values():
                self.counts.update(part.counts)
                for topic, kind in part.types.items():
                    self.topics.setdefault(topic, kind.ros2_name)
            self._check_complete(files, stated_count)
            self._stack = stack.pop_all()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def raw(self, topics: Iterable[str]) -> Iterator[Record]:
        """Like `messages`, but with ROS 2's serialized bytes, also from a ROS 1 bag."""
        return _merged(
            self._read(topic, lambda codec: codec.cdr) for topic in dict.fromkeys(topics)
        )

    def _messages_on(self, topic: str) -> Iterator[Record]:
        return self._read(topic, lambda codec: codec.message)

    def _read(self, topic: str, converter: Callable[["Codec"], Any]) -> Iterator[Record]:
        from seq_nodes.recordings.bags.serialization import codec_of

        dropped: Counter[str] = Counter()
        for file, part in self._parts.items():
            if not part.counts[topic]:
                continue
            with errors_about(file, remedy=_REMEDY):
                convert = converter(codec_of(part.types[topic]))
                count = 0
                for time_ns, data in part.records(topic):
                    count += 1
                    try:
                        message = convert(data)
                    except InputError as error:
                        dropped[str(error)] += 1
                    else:
                        yield topic, time_ns, message
                if count < part.counts[topic]:
                    raise ValueError(
                        f"only {count} of {part.counts[topic]} messages on {topic} can be read"
                    )
        for cause, count in dropped.items():
            if dropped.total() >= self.counts[topic]:
                raise InputError(f"{self}: nothing on {topic} can be read: {cause}")
            text = f"{self}: dropped {count} messages on {topic}: {cause}"
            if text not in self._notes:
                self._notes.add(text)
                self._note(text)

    def _check_complete(self, files: list[Path], stated_count: int) -> None:
        held = self.counts.total()
        cut = [file for file in files if file not in self._parts or self._parts[file].unclosed]
        if cut and held < stated_count:
            raise InputError(
                f"{self}: {cut[0].name} is cut off, leaving {held} of {stated_count} messages;"
                f" copy the bag again, or remove {METADATA} to read what is left"
            )
        if cut:
            self._note(f"{self} was not closed; reading its {held} whole messages")


Recording = Path | Topics
"""The path of a file or a bag, or an open bag that can be read several times."""


def opened(path: Recording, note: Note) -> AbstractContextManager[Topics]:
    """Open a bag for a `with` block. A bag that is open already stays open after the block."""
    return nullcontext(path) if isinstance(path, Topics) else Bag(path, note)


def _merged(streams: Iterable[Iterator[Record]]) -> Iterator[Record]:
    return heapq.merge(*streams, key=itemgetter(1))
