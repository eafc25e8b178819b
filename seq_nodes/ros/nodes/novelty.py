"""Audio in, log-probabilities and novelty events out."""

import shutil
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool, Float32, Header
from visualization_msgs.msg import MarkerArray

from seq_nodes.novelty import (
    Detection,
    DetectorSettings,
    Event,
    NoveltyModel,
    SiteDetector,
    SiteSettings,
)
from seq_nodes.ros.clouds import header_at, table_cloud
from seq_nodes.ros.messages.listener_markers import listener_markers
from seq_nodes.ros.node_settings import NOVELTY, SITE_MODEL, NoveltyNodeSettings, Wiring
from seq_nodes.ros.support.health import Report, merged, status
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.lifecycle import ManagedNode
from seq_nodes.ros.support.mute import MuteInput
from seq_nodes.ros.support.node import LATCHED, QUEUE
from seq_nodes.ros.support.throttle import ThrottledOutput
from seq_nodes.sources.audio.controls import Controls
from seq_nodes.sources.audio.decoder import (
    AUDIO_INFO_TYPE,
    AUDIO_TYPES,
    AudioDecoder,
    AudioInput,
    info_topic,
)
from seq_nodes.streams import NS, Sound

_WATCH_S = 0.5
_STALL_S = 1.5
_LEARNING = ("learning", "training")


class AcousticNoveltyNode(ManagedNode):
    _state: str

    def __init__(self) -> None:
        super().__init__(NOVELTY)

    def configure(self) -> None:
        name = self.settings[NoveltyNodeSettings].novelty_model
        self._given_model = NoveltyModel.load(Path(name).expanduser()) if name else None
        self._scratch = self.scope.enter_context(tempfile.TemporaryDirectory(prefix="seq_nodes_"))
        self._open_detector(self._always_replaying)
        self.scope.callback(lambda: self._detector.close())
        self._last_event: Event | None = None
        self._last_event_at = 0.0

        self._events = self.advertise(DiagnosticArray, "~/events")
        self._log_prob = self.advertise(Float32, "~/log_prob", 2 * QUEUE)
        self._scores = self.advertise(PointCloud2, "~/scores", 2 * QUEUE)
        self._markers = ThrottledOutput(self, MarkerArray, "~/markers")
        self._active = self.advertise(Bool, "~/active", LATCHED)
        self._active.publish(Bool(data=False))
        self.offer("relearn", self._relearn)

    def activate(self) -> None:
        self._decoder = AudioDecoder(self.settings[AudioInput])
        self._controls = Controls()
        self._arrival_ns = 0
        self._quiet_s = 0.0
        self._stall_s = _STALL_S
        self._info: Input | None = None
        self.scope.callback(self._finish)
        self._mute = MuteInput(self, "~/mute", self._controls.set_muted)
        self._audio = self.subscribe("audio", AUDIO_TYPES, self._listen)
        self.every(_WATCH_S, self._watch)
        self.get_logger().info(f"listening on {self._audio.topic}")

    def apply_settings(self) -> None:
        self._detector.settings = self.settings[DetectorSettings]

    def report(self) -> Report:
        health = self._detector.health()
        if self._mute.muted and health["state"] not in _LEARNING:  # before any audio shows it
            health["state"] = "muted"
        if health["state"] != self._state and self._state in _LEARNING:
            self.get_logger().info(f"state: {health['state']}")
        self._state = str(health["state"])
        deaf = self._state in _LEARNING and "threshold" not in health
        own = {"warning": f"{self._state}: no events until the site is learnt" if deaf else ""}
        return merged(self._audio.report(), {"warning": self._decoder.warning}, health, own)

    @property
    def _always_replaying(self) -> bool:
        return self.settings[Wiring].replay or self.timeline.simulated

    def _open_detector(self, replaying: bool) -> None:
        """Recorded or simulated sound gets a copy of the site's model, which is thrown away."""
        path = self.folder / SITE_MODEL
        if replaying:
            copy = Path(tempfile.mkdtemp(dir=self._scratch), SITE_MODEL)
            if path.is_file():
                shutil.copyfile(path, copy)
            path = copy
        settings = self.settings[DetectorSettings]
        site = self.settings[SiteSettings]
        self._detector = SiteDetector(path, settings, site, self._given_model)
        self._site_path = path
        self._replaying = replaying
        self._state = str(self._detector.health()["state"])
        if self._state == "learning":
            kept = "; nothing is kept of a replay" if replaying else f" into {path}"
            self.get_logger().info(
                f"with no novelty_model, it first learns {site.learning_s:g} s of sound{kept}"
            )

    def _listen(self, message: Any, arrival_ns: int) -> None:
        replaying = self._always_replaying or self._audio.replayed
        if replaying != self._replaying and self._audio.subscriber.publishers:
            self._publish(self._detector.flush("new_model"))
            self._detector.close()
            self._open_detector(replaying)
        self._arrival_ns = arrival_ns
        self._quiet_s = 0.0
        self._hear(self._decoder.decode(message, arrival_ns))

    def _hear(self, sound: Sound) -> None:
        if not len(sound.samples):
            return
        self._stall_s = _STALL_S + len(sound.samples) / sound.rate_hz
        for segment in self._controls.split(sound, self._arrival_ns):
            self._detector.muted = segment.muted
            self._publish(self._detector.update(segment.sound))

    def _finish(self) -> None:
        with self.health.dropping():
            self._hear(self._decoder.finish())
        self._publish(self._detector.flush("shutdown"))

    def _relearn(self) -> str:
        self._detector.relearn()
        return f"learning afresh, into {self._site_path}"

    def _watch(self) -> None:
        """End an event whose audio has stopped, look for the format's topic, refresh the lamp."""
        # Counted in calls, so that neither a stall of this node nor a slow replay ends an event.
        if not self.settings[Wiring].replay:
            self._quiet_s += _WATCH_S
        if self._detector.active and self._quiet_s > self._stall_s:
            self._publish(self._detector.flush("stall"))
        if not self._info and "/AudioData" in self._audio.subscriber.type_name:
            topics = {name: types[0] for name, types in self.get_topic_names_and_types()}
            if name := info_topic(self._audio.topic, topics):
                self._info = self.subscribe(name, [AUDIO_INFO_TYPE], self._describe)
        self._markers.offer(self._draw)

    def _describe(self, info: Any, _: int) -> None:
        self._decoder.describe(info)

    def _publish(self, detection: Detection) -> None:
        for event in detection.events:
            self._events.publish(event_message(event))
            self._active.publish(Bool(data=event.phase == "onset"))
            self._last_event = event
            self._last_event_at = time.monotonic()
            self._markers.offer(self._draw)
        scores = detection.scores
        if len(scores) and self._scores.get_subscription_count():
            self._scores.publish(table_cloud(scores, round(scores["time"][0] * NS)))
        if self._log_prob.get_subscription_count():
            for log_prob in scores["log_prob"].tolist():
                self._log_prob.publish(Float32(data=log_prob))

    def _draw(self) -> MarkerArray:
        display = self.settings[NoveltyNodeSettings]
        health = self._detector.health()
        if not self._arrival_ns or self._quiet_s > self._stall_s:
            health = {"state": "no audio"}
        header = Header(frame_id=display.display_frame or "map")  # stamp 0: the latest transform
        age_s = time.monotonic() - self._last_event_at
        return listener_markers(header, display.display_position, health, self._last_event, age_s)


def event_message(event: Event) -> DiagnosticArray:
    """Stamped with the onset or the end, whichever it announces."""
    opens = event.phase == "onset"
    level = DiagnosticStatus.WARN if opens else DiagnosticStatus.OK
    return DiagnosticArray(
        header=header_at(max(event.onset_ns if opens else event.offset_ns, 0)),
        status=[status("acoustic_novelty", level, event.phase, asdict(event))],
    )
