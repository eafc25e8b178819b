"""Files, bags or the demo scene out, once the nodes are listening."""

import itertools
import time
from collections.abc import Iterator

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from seq_nodes.errors import InputError
from seq_nodes.ros.node_settings import PlayerSettings, PlayerWiring, listed, played_paths
from seq_nodes.ros.nodes import playback
from seq_nodes.ros.support.health import Report
from seq_nodes.ros.support.inputs import DEPTH
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.streams import NS

_LATCHED = ("/tf_static", "audio_info")
_POLL_S = 0.1
_SETTLED_POLLS = 4  # discovery is one-sided for a moment
_BURST = 50


class PlayerNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("player_node")
        player, wiring = self.settings[PlayerSettings], self.settings[PlayerWiring]
        if player.demo:
            self._programme = playback.demo(wiring)
        elif player.play:
            self._programme = playback.recordings(played_paths(player.play), wiring)
        else:
            raise InputError("set the parameter `play` to a recording, or `demo` to true")
        next(playback.in_turn([self._programme.cues], 0))  # a wrong file fails before any waiting

        self._outlets, audio = {}, self.resolve_topic_name("audio").removesuffix("_stamped")
        for name, kind in self._programme.topics.items():
            qos = QoSProfile(depth=DEPTH)
            if name in _LATCHED:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            topic = f"{audio}_info" if name == "audio_info" else name
            self._outlets[name] = self.create_publisher(kind, topic, qos)
        self._cues: Iterator[playback.Cue] = iter(())
        self._cue: playback.Cue | None = None
        self._start_ns = self._began_ns = self._settled = self._sent = 0
        self._awaited: list[str] = []
        self._timer = self.every(_POLL_S, self._step)

    def report(self) -> Report:
        waiting = f"waiting for a subscriber to {', '.join(self._awaited)}" if self._awaited else ""
        return {"state": waiting or "playing", "sent": self._sent}

    def done(self) -> bool:
        return bool(self._began_ns) and self._cue is None

    def _step(self) -> None:
        if self._began_ns:
            self._play()
            return
        self._awaited = self._missing_subscribers()
        self._settled = 0 if self._awaited else self._settled + 1
        if self._settled >= _SETTLED_POLLS:
            self.get_logger().info("playing")
            self._start_ns = self.get_clock().now().nanoseconds or time.time_ns()
            rounds = itertools.count() if self.settings[PlayerSettings].loop else [0]
            self._cues = playback.in_turn((self._programme.cues for _ in rounds), self._start_ns)
            self._cue, self._began_ns = next(self._cues), time.monotonic_ns()
            self._play()

    def _missing_subscribers(self) -> list[str]:
        waits = [wait.partition("@") for wait in listed(self.settings[PlayerWiring].wait_for)]
        if not waits:
            inputs = [self._outlets[n] for n in ("skeletons", "audio") if n in self._outlets]
            heard = any(outlet.get_subscription_count() for outlet in inputs)
            return [] if heard else [outlet.topic_name for outlet in inputs]
        missing = []
        for name, _, node in waits:
            topic = self.resolve_topic_name(name)
            found = self.get_subscriptions_info_by_topic(topic)
            listening = (self.get_namespace(), node) in {
                (info.node_namespace, info.node_name) for info in found
            }
            if name in self._outlets:
                listening &= self._outlets[name].get_subscription_count() > 0
            if self.count_publishers(topic) and not listening:
                missing.append(f"{topic} in {node}")
        return missing

    def _play(self) -> None:
        """Send what is due, and set the timer for the rest."""
        rate, wait_ns = self.settings[PlayerSettings].rate, 0
        for _ in range(_BURST):
            if self._cue is None:
                break
            due_ns = self._began_ns + round((self._cue.time_ns - self._start_ns) / rate)
            if (wait_ns := due_ns - time.monotonic_ns()) > 0:
                break
            self._outlets[self._cue.topic].publish(self._cue.message)
            self._cue, self._sent = next(self._cues, None), self._sent + 1
        self._timer.timer_period_ns = min(max(wait_ns, 1), NS)
        self._timer.reset()
        if self._cue is None:
            self._finish()

    def _finish(self) -> None:
        self._timer.cancel()
        for outlet in self._outlets.values():
            outlet.wait_for_all_acked(Duration(seconds=2))
        self.linger_s = 0.5  # the end of this node ends the others
        self.get_logger().info(f"played {self._sent} messages")
