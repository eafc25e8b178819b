"""The recorder node: it writes the nodes' inputs and outputs to a standard bag."""

import posixpath
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rclpy.serialization import serialize_message
from std_msgs.msg import Bool

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.ros.messages.definitions import definition_of
from seq_nodes.ros.node_settings import (
    NOVELTY,
    RECORDER,
    TRACKER,
    RecorderSettings,
    Wiring,
    listed,
)
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.mute import MuteInput
from seq_nodes.ros.support.node import QUEUE, BaseNode
from seq_nodes.ros.support.pacing import follow_player
from seq_nodes.sources.audio.decoder import info_topic

_ALWAYS = (
    *(f"{TRACKER}/{name}" for name in ("tracks", "events", "occupancy")),
    *(f"{NOVELTY}/{name}" for name in ("scores", "events", "active", "context", "accept")),
    "truth/people",
    "truth/sounds",
    "/tf",
    "/tf_static",
    "/diagnostics",
)
_SCAN_DEPTH = 128
_FLUSH_S = 0.5
_CLOCK_WAIT_S = 1.0
_LINGER_S = 1.0
_OPEN_EVENT_S = 3.0  # `ros2 launch` sends SIGTERM five seconds after SIGINT


class _Record(NamedTuple):
    topic: str
    type_name: str
    latched: bool
    data: bytes
    arrival_ns: int


class RecorderNode(BaseNode):
    """A bag has one clock, so under simulated time the first messages wait for /clock.

    If data flows and no /clock comes, the whole bag is written on the system's clock.
    """

    takes_scans = True

    def __init__(self) -> None:
        super().__init__(RECORDER)
        settings = self.settings[RecorderSettings]
        if not settings.record:
            raise InputError("set the parameter `record` to the folder of a new bag")
        self._bag = BagWriter(
            Path(settings.record).expanduser(), round(settings.record_file_mb * 2**20)
        )
        self._sources: dict[str, Input] = {}
        self._types: dict[str, str] = {}
        self._added: set[str] = set()
        self._awaiting_clock: deque[_Record] = deque()
        self._flowing_since: float | None = None
        self._written = 0
        self._fault = ""
        self._event_is_open = False

        wiring = self.settings[Wiring]
        for name in (*listed(wiring.skeleton_topic), *_ALWAYS):
            self._record(name)
        self._mute = MuteInput(self, f"{NOVELTY}/mute", self._receive_mute)
        self.subscribe(f"{NOVELTY}/active", ["std_msgs/msg/Bool"], self._follow_activity)
        if settings.record_audio:
            self._record("audio")
        for name in listed(wiring.lidar_topic) if settings.record_scans else ():
            self._record(name, _SCAN_DEPTH)
            self._record(posixpath.join(posixpath.dirname(name), "camera_info"))  # of a depth image
        for name in listed(settings.record_topics):
            if self.resolve_topic_name(name) != self._mute.topic:
                self._record(name)
        self.every(_FLUSH_S, self._check_periodically)
        follow_player(self)
        audio = "with raw audio" if settings.record_audio else "without raw audio (record_audio)"
        self.get_logger().info(f"recording to {self._bag.folder}, {audio}")

    def health(self) -> Health:
        sources = self._sources.values()
        losing = ", ".join(source.topic for source in sources if source.losses.recurring)
        lost = sum(source.lost for source in sources)
        health = Health.of(bag=str(self._bag.folder), written=self._written, lost=lost)
        if losing:
            health += Health.warning(f"messages on {losing} are lost before they are stored")
        return health + Health.error(self._fault)

    def work(self, stopped: Callable[[], bool]) -> None:
        """Record a little longer, since nodes that stop at the same time send last messages."""
        super().work(stopped)
        self.loop.step_until(lambda: False, _LINGER_S)
        self.loop.step_until(lambda: not self._event_is_open, _OPEN_EVENT_S)

    def close(self) -> None:
        self._store_waiting()
        self._bag.close()
        self.get_logger().info(f"{self._bag.folder} holds {self._written} messages")

    def _record(self, name: str, depth: int = QUEUE) -> None:
        topic = self.resolve_topic_name(name)
        if topic not in self._sources:
            receive = partial(self._receive, topic)
            self._sources[topic] = self.subscribe(name, (), receive, raw=True, depth=depth)

    def _check_periodically(self) -> None:
        """Look for the AudioInfo topic, stop waiting for a missing /clock, and flush the bag."""
        if self.settings[RecorderSettings].record_audio:
            topics = {name: types[0] for name, types in self.get_topic_names_and_types()}
            if info := info_topic(self.resolve_topic_name("audio"), topics):
                self._record(info)
        waited_s = time.monotonic() - (self._flowing_since or time.monotonic())
        if self.timeline.waiting and waited_s > _CLOCK_WAIT_S:
            self.timeline.give_up()
            self._store_waiting()
        try:
            self._bag.flush()
        except InputError as error:
            self._fault = str(error)

    def _receive(self, topic: str, data: bytes, arrival_ns: int) -> None:
        source = self._sources[topic]
        latched = any(quality.latched for quality in source.qualities)
        self._take(_Record(topic, source.type_name, latched, data, arrival_ns))

    def _follow_activity(self, active: Bool, _: int) -> None:
        self._event_is_open = active.data

    def _receive_mute(self, muted: bool, arrival_ns: int) -> None:
        data = serialize_message(Bool(data=muted))
        self._take(_Record(self._mute.topic, "std_msgs/msg/Bool", False, data, arrival_ns))

    def _take(self, record: _Record) -> None:
        if not self.timeline.waiting:
            self._store_waiting()
            self._store(record)
            return
        self._awaiting_clock.append(record)
        is_data = not record.latched and record.topic != self.resolve_topic_name("/diagnostics")
        if is_data or len(self._awaiting_clock) > QUEUE:
            self._flowing_since = self._flowing_since or time.monotonic()

    def _store_waiting(self) -> None:
        while self._awaiting_clock:
            record = self._awaiting_clock.popleft()
            if self.timeline.ticking:
                record = record._replace(arrival_ns=self.timeline.now_ns())
            with self.diagnostics.dropping():
                self._store(record)

    def _store(self, record: _Record) -> None:
        name, type_name = record.topic, record.type_name
        if self._types.setdefault(name, type_name) != type_name:
            name = f"{name}_{type_name.rpartition('/')[2]}"  # a bag's topic has one type
        try:
            if name not in self._added:
                self._bag.add_topic(name, type_name, definition_of(type_name), record.latched)
                self._added.add(name)
            self._bag.write(name, record.arrival_ns, record.data)
        except (InputError, OSError) as error:
            self._fault = f"cannot write to {self._bag.folder}: {error}"
            raise
        self._written += 1
        self._fault = ""
