"""The player node: it publishes files, bags or the demo scene once the nodes have subscribed."""

import itertools
import time
from collections.abc import Callable, Iterator

from rclpy.duration import Duration
from rclpy.publisher import Publisher
from rclpy.serialization import serialize_message

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.inputs import recordings_in
from seq_nodes.ros.node_settings import (
    PLAYER,
    PlayerSettings,
    PlayerWiring,
    Wiring,
    listed,
    played_paths,
)
from seq_nodes.ros.playback.bags import bag_playlist
from seq_nodes.ros.playback.demo import demo_playlist
from seq_nodes.ros.playback.files import file_playlist
from seq_nodes.ros.playback.playlist import Cue, Playlist, in_turn
from seq_nodes.ros.support.node import QUEUE, TICK_S, BaseNode
from seq_nodes.ros.support.pacing import Pacer
from seq_nodes.ros.support.subscriber import Quality
from seq_nodes.streams import NS

_LATCHED = ("/tf_static", "audio_info")
_POLL_S = 0.1
_SETTLED_POLLS = 4  # a subscriber may match a moment later than its publisher
_DISCOVERY_S = 120.0
_CATCH_UP_NS = NS // 2
_LONGEST_CHAIN = 3  # the Lidar node, the tracker and the recorder


class PlayerNode(BaseNode):
    def __init__(self) -> None:
        super().__init__(PLAYER)
        self._playlist = self._choose_playlist()
        next(in_turn([self._playlist.cues], 0))  # a wrong file fails before any waiting
        self._publishers_by_name = {name: self._publisher(name) for name in self._playlist.topics}
        self._followers = listed(self.settings[PlayerWiring].followers)
        self._pacer = Pacer(self, self._followers)
        self._awaited: list[str] = []
        self._sent = 0

    def health(self) -> Health:
        waiting = f"waiting for a subscriber to {', '.join(self._awaited)}" if self._awaited else ""
        return Health.warning(waiting) + Health.of(state=waiting or "playing", sent=self._sent)

    def work(self, stopped: Callable[[], bool]) -> None:
        self._stopped = stopped
        self._await_subscribers()
        self._let_nodes_catch_up()
        self.get_logger().info("playing")
        start_ns = self.get_clock().now().nanoseconds or time.time_ns()
        rounds = itertools.count() if self.settings[PlayerSettings].loop else [0]
        self._play(in_turn((self._playlist.cues for _ in rounds), start_ns), start_ns)
        for publisher in self._publishers_by_name.values():
            publisher.wait_for_all_acked(Duration(seconds=0 if stopped() else 2))
        for _ in range(_LONGEST_CHAIN):
            self._let_nodes_catch_up()
        self.get_logger().info(f"played {self._sent} messages")

    def _choose_playlist(self) -> Playlist:
        settings = self.settings[PlayerSettings]
        wirings = self.settings[PlayerWiring], self.settings[Wiring]
        if settings.demo:
            return demo_playlist(*wirings)
        if not settings.play:
            raise InputError("set the parameter `play` to a recording, or `demo` to true")
        paths = recordings_in(played_paths(settings.play))
        if all(map(is_bag, paths)):
            return bag_playlist(paths, *wirings)
        if any(map(is_bag, paths)):
            raise InputError("bags and files have different clocks; play one sort at a time")
        return file_playlist(paths, *wirings)

    def _publisher(self, name: str) -> Publisher:
        topic = name
        if name == "audio_info":
            topic = self.resolve_topic_name("audio").removesuffix("_stamped") + "_info"
        quality = Quality(reliable=True, latched=name in _LATCHED)
        return self.advertise(self._playlist.topics[name], topic, quality.profile(QUEUE))

    def _await_subscribers(self) -> None:
        give_up_at = time.monotonic() + _DISCOVERY_S
        settled = 0
        while settled < _SETTLED_POLLS and not self._stopped():
            self._pacer.mark()
            self.loop.step_until(self._stopped, _POLL_S)
            self._awaited = self._pacer.missing() or self._unheard_sensors()
            settled = 0 if self._awaited else settled + 1
            if time.monotonic() > give_up_at:
                self._check_discovered()

    def _unheard_sensors(self) -> list[str]:
        """Return the played sensor topics, unless one of them has a subscriber."""
        wiring = self.settings[Wiring]
        names = [*listed(wiring.skeleton_topic), *listed(wiring.lidar_topic), "audio"]
        sensors = [each for name, each in self._publishers_by_name.items() if name in names]
        heard = any(publisher.get_subscription_count() for publisher in sensors)
        return [] if heard else [publisher.topic_name for publisher in sensors]

    def _check_discovered(self) -> None:
        for name in self._followers:
            if (name, self.get_namespace()) not in self.get_node_names_and_namespaces():
                raise InputError(
                    f"{name} has not appeared in {_DISCOVERY_S:g} s; check that ROS nodes can find"
                    " each other here (rmw_zenoh needs its router)"
                )

    def _play(self, cues: Iterator[Cue], start_ns: int) -> None:
        """Publish each cue when it is due. After a delay, catch up by _CATCH_UP_NS at most."""
        rate = self.settings[PlayerSettings].rate
        scan_topics = listed(self.settings[Wiring].lidar_topic)
        began_ns = time.monotonic_ns()
        for cue in cues:
            self._wait_until(self._pacer.has_room)
            wait_ns = began_ns + round((cue.time_ns - start_ns) / rate) - time.monotonic_ns()
            began_ns += max(-wait_ns - _CATCH_UP_NS, 0)
            self.loop.step_until(self._stopped, wait_ns / NS)
            if self._stopped():
                return
            data = cue.message if isinstance(cue.message, bytes) else serialize_message(cue.message)
            self._publishers_by_name[cue.topic].publish(data)
            self._pacer.count(len(data))
            self._sent += 1
            if cue.topic in scan_topics:  # otherwise other sensors overtake its skeletons
                self._let_nodes_catch_up()

    def _let_nodes_catch_up(self) -> None:
        self._pacer.mark()
        self._wait_until(self._pacer.caught_up)

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not (condition() or self._stopped()):
            self.loop.step(TICK_S)
