"""Listening for a moment to every topic on the graph that could carry people, scans or audio."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import TICK_S, BaseNode
from seq_nodes.sources.audio.decoder import AUDIO_INFO_TYPE, AUDIO_TYPES
from seq_nodes.sources.depth_images import CAMERA_INFO_TYPE, IMAGE_TYPE
from seq_nodes.sources.scans import SCAN_TYPES
from seq_nodes.sources.skeletons.decoder import SKELETON_TYPES
from seq_nodes.sources.transforms import TF_TYPE

_TYPES = (*SKELETON_TYPES, *SCAN_TYPES, *AUDIO_TYPES, AUDIO_INFO_TYPE, CAMERA_INFO_TYPE, TF_TYPE)
_SMALL_TOPIC_BYTES = 8 * 2**20
_LARGE_TOPIC_BYTES = 256 * 2**20
_LARGE_TOPIC_MESSAGES = 40
_DEPTH = 100


@dataclass
class Survey:
    """The messages and facts that were collected, by topic."""

    topics: dict[str, str] = field(default_factory=dict)
    """The type of each topic that could be subscribed to."""
    messages: dict[str, list[tuple[int, Any]]] = field(default_factory=dict)
    """The first 8 MB or 40 messages, as pairs of arrival time and message."""
    qos: dict[str, str] = field(default_factory=dict)
    publishers: dict[str, int] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Why a topic could not be subscribed to."""
    others: dict[str, str] = field(default_factory=dict)
    """The type of each topic that was not listened to."""


def survey(seconds: float) -> Survey:
    found = Survey()
    _SurveyNode.run(lambda: False, found, seconds)
    return found


class _SurveyNode(BaseNode):
    takes_scans = True

    def __init__(self, found: Survey, seconds: float) -> None:
        super().__init__("seq_nodes_doctor")
        self._found = found
        self._seconds = seconds
        self._sources: dict[str, Input] = {}
        self._bytes: Counter[str] = Counter()
        self.every(TICK_S, self._look)

    def work(self, stopped: Callable[[], bool]) -> None:
        self.loop.step_until(stopped, self._seconds)

    def _look(self) -> None:
        for topic, types in self.get_topic_names_and_types():
            if topic in self._sources or not self.count_publishers(topic):
                continue
            if set(types).isdisjoint(_TYPES) or (IMAGE_TYPE in types and "depth" not in topic):
                self._found.others[topic] = types[0]
            else:
                self._found.messages[topic] = []
                keep = partial(self._keep, topic)
                self._sources[topic] = self.subscribe(topic, _TYPES, keep, raw=True, depth=_DEPTH)
        for topic, source in self._sources.items():
            self._describe(topic, source)

    def _describe(self, topic: str, source: Input) -> None:
        found = self._found
        found.publishers[topic] = max(len(source.publishers), found.publishers.get(topic, 0))
        if source.type_name:
            found.topics.setdefault(topic, source.type_name)
            found.qos[topic] = " and ".join(map(str, sorted(source.qualities)))
        if source.error:
            found.faults[topic] = source.error

    def _keep(self, topic: str, data: bytes, arrival_ns: int) -> None:
        source, kept = self._sources[topic], self._found.messages[topic]
        limit = _LARGE_TOPIC_BYTES if len(kept) < _LARGE_TOPIC_MESSAGES else _SMALL_TOPIC_BYTES
        if self._bytes[topic] < limit and source.type_name == self._found.topics[topic]:
            self._bytes[topic] += len(data)
            kept.append((arrival_ns, source.deserialize(data)))
