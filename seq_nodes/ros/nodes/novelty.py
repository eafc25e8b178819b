"""Audio in, log-probabilities and novelty events out."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool, Float32, Header
from visualization_msgs.msg import MarkerArray

from seq_nodes.novelty import (
    SCORE_DTYPE,
    Detection,
    DetectorSettings,
    Event,
    NoveltyModel,
    SiteDetector,
    SiteSettings,
)
from seq_nodes.ros.clouds import CloudTable, to_time
from seq_nodes.ros.messages.listener_markers import listener_markers
from seq_nodes.ros.node_settings import SITE_MODEL, NoveltyNodeSettings
from seq_nodes.ros.support.health import Report, status
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import LATCHED, QUEUE, BaseNode
from seq_nodes.sources.audio.decoder import (
    AUDIO_INFO_TYPE,
    AUDIO_TYPES,
    AudioDecoder,
    AudioInput,
    info_topic,
)
from seq_nodes.streams import NS

_STALL_S = 1.5


class AcousticNoveltyNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("acoustic_novelty_node")
        name = self.settings[NoveltyNodeSettings].novelty_model
        model = NoveltyModel.load(Path(name).expanduser()) if name else None
        self._site_path = self.folder / SITE_MODEL
        self._detector = SiteDetector(
            self._site_path, self.settings[DetectorSettings], self.settings[SiteSettings], model
        )
        self._decoder = AudioDecoder(self.settings[AudioInput])
        self._table = CloudTable(SCORE_DTYPE)
        self._last_event: Event | None = None
        self._last_event_at, self._stall_s = 0.0, _STALL_S
        self._state = str(self._detector.health()["state"])

        self._events = self.create_publisher(DiagnosticArray, "~/events", QUEUE)
        self._log_prob = self.create_publisher(Float32, "~/log_prob", 10 * QUEUE)
        self._scores = self.create_publisher(PointCloud2, "~/scores", 10 * QUEUE)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 10)
        self._active = self.create_publisher(Bool, "~/active", LATCHED)
        self._active.publish(Bool(data=False))

        self._mute = Input(self, "~/mute", ["std_msgs/msg/Bool"], self._set_muted)
        self._audio = Input(self, "audio", AUDIO_TYPES, self._listen)
        self._info: Input | None = None
        self.offer("relearn", self._relearn)
        self.every(0.5, self._watch)
        about = f"the model is {name or self._site_path}"
        if self._state == "learning":
            about = (
                f"no events until it has learnt {self.settings[SiteSettings].learning_s:g} s of"
                f" normal sound into {self._site_path}; give novelty_model to skip that"
            )
        self.get_logger().info(f"listening on {self._audio.topic}; {about}")

    def apply_settings(self) -> None:
        self._detector.settings = self.settings[DetectorSettings]

    def report(self) -> Report:
        health, arrivals = self._detector.health(), self._audio.report()
        if health["state"] != self._state and self._state in ("learning", "training"):
            self.get_logger().info(f"state: {health['state']}")
        self._state = str(health["state"])
        return {**arrivals, **health, "fault": self._audio.fault or health.get("fault", "")}

    def close(self) -> None:
        self._publish(self._detector.flush("shutdown"))
        self._detector.close()

    def _listen(self, message: Any, arrival_ns: int) -> None:
        sound = self._decoder.decode(message, arrival_ns)
        if len(sound.samples):
            self._stall_s = _STALL_S + len(sound.samples) / sound.rate_hz
            self._publish(self._detector.update(sound))

    def _set_muted(self, message: Bool, _: int) -> None:
        self._detector.muted = message.data

    def _relearn(self) -> str:
        self._detector.relearn()
        return f"learning afresh, into {self._site_path}"

    def _watch(self) -> None:
        """End an event whose audio has stopped, look for the format's topic, refresh the lamp."""
        if self._detector.active and self._audio.quiet_s > self._stall_s:
            self._publish(self._detector.flush("stall"))
        if not self._info and "/AudioData" in self._audio.type_name:
            topics = {name: types[0] for name, types in self.get_topic_names_and_types()}
            if name := info_topic(self._audio.topic, topics):
                describe = self._decoder.describe
                self._info = Input(self, name, [AUDIO_INFO_TYPE], lambda info, _: describe(info))
        self._draw()

    def _publish(self, detection: Detection) -> None:
        for event in detection.events:
            self._events.publish(event_message(event))
            self._active.publish(Bool(data=event.phase == "onset"))
            self._last_event, self._last_event_at = event, time.monotonic()
        scores = detection.scores
        if len(scores) and self._scores.get_subscription_count():
            self._scores.publish(self._table.fill(scores, round(scores["time"][0] * NS)))
        if self._log_prob.get_subscription_count():
            for log_prob in scores["log_prob"].tolist():
                self._log_prob.publish(Float32(data=log_prob))
        if detection.events:
            self._draw()

    def _draw(self) -> None:
        if not self._markers.get_subscription_count():
            return
        display, health = self.settings[NoveltyNodeSettings], self._detector.health()
        if not self._audio.received or self._audio.quiet_s > self._stall_s:
            health = {"state": "no audio"}
        header = Header(frame_id=display.display_frame or "map")  # stamp 0: the latest transform
        age_s = time.monotonic() - self._last_event_at
        self._markers.publish(
            listener_markers(header, display.display_position, health, self._last_event, age_s)
        )


def event_message(event: Event) -> DiagnosticArray:
    """Stamped with the onset or the end, whichever it announces."""
    opens = event.phase == "onset"
    level = DiagnosticStatus.WARN if opens else DiagnosticStatus.OK
    return DiagnosticArray(
        header=Header(stamp=to_time(max(event.onset_ns if opens else event.offset_ns, 0))),
        status=[status("acoustic_novelty", level, event.phase, asdict(event))],
    )
