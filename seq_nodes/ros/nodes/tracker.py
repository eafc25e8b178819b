"""The tracker node: it joins the skeletons or detections of all sensors into tracks."""

import time
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seq_nodes.activity import LOST_S, ActivitySettings
from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.ros.node_settings import TRACKER, TrackerNodeSettings, Wiring, sensor_topics
from seq_nodes.ros.nodes.tracker_outputs import NAV2_MAX_AGE_S, ActivityOutputs, TrackerOutputs
from seq_nodes.ros.support.lifecycle import ManagedNode
from seq_nodes.ros.support.node import TICK_S
from seq_nodes.ros.support.transforms import StaticFrames, TransformGate
from seq_nodes.ros.support.view import ViewFrame
from seq_nodes.sources.skeletons.decoder import SKELETON_TYPES, SkeletonDecoder, SkeletonInput
from seq_nodes.sources.transforms import motion_warning
from seq_nodes.streams import NS
from seq_nodes.tracker import TRACK_DTYPE, Tracker, TrackerModel, TrackerSettings
from seq_nodes.tracker.sensor import STOPPED_S

_TF_SAMPLE_S = 2.0
_TF_SAMPLE_PERIOD_S = 20.0


class SkeletonTrackerNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__(TRACKER)

    def configure(self) -> None:
        self._topics = sensor_topics(self.settings[Wiring].skeleton_topic)
        if not self._topics:
            raise InputError("skeleton_topic names no topic")
        name = self.settings[TrackerNodeSettings].tracker_model
        self._model_path = Path(name).expanduser() if name else None
        self._first_model = TrackerModel.load(self._model_path)
        self._tracker = Tracker(self._first_model, self._tracker_settings())
        self.scope.callback(self._tracker.close)
        self._frames = StaticFrames(self)
        self._view = ViewFrame(self._frames, self.settings[Wiring].view_frame)
        self._activity = ActivityOutputs(self)
        self._outputs = TrackerOutputs(
            self, self._tracker, self._activity.monitor, self._sees_everywhere
        )
        self.offer("save_model", self._save_model)
        self.offer("reload_model", self._reload_model)
        self.offer("reset", self._reset)

    def activate(self) -> None:
        self._people = 0
        self._tracker.forget_people()
        self._last_frame: tuple[int, str] | None = None
        """The node's time at the latest frame, and that frame's `frame_id`."""
        self.scope.callback(self._activity.interrupt)
        if not self.settings[Wiring].replay:  # in a playback, only stamps can show a gap
            self.every(LOST_S / 4, self._check_silence)
        source = self.settings[SkeletonInput]
        self._decoder = SkeletonDecoder(source)
        self._view.follow(source.fixed_frame or source.mount_frame, np.empty(0, TRACK_DTYPE))
        needs_tf = bool(source.fixed_frame) or len(self._topics) > 1
        self._gate = gate = TransformGate(self, self._decoder, self._track, needs_tf)
        self._motion_warning = ""
        self._sampling_since: float | None = None
        if not source.fixed_frame:
            self.every(TICK_S, self._check_motion)
        self._sources = {
            topic: self.subscribe(topic, SKELETON_TYPES, partial(gate.receive, topic))
            for topic in self._topics
        }
        topics = ", ".join(each.topic for each in self._sources.values())
        self.get_logger().info(f"tracking people on {topics}")

    def apply_settings(self) -> None:
        self._tracker.settings = self._tracker_settings()
        self._activity.monitor.settings = self.settings[ActivitySettings]

    def health(self) -> Health:
        sensors = self._tracker.sensors()
        health = Health()
        for topic, source in self._sources.items():
            if source.received and source.quiet_s > STOPPED_S:
                silence = f"no messages on {source.topic}, so nobody is tracked there"
                health += Health.warning(silence)
            # Publishers that name different frames are different sensors, and may share a topic.
            own = source.health(shared=sum(name.partition(" ")[0] == topic for name in sensors) > 1)
            health += own if topic == self._topics[0] else own.named(topic)
        if len(sensors) > 1:
            for name, one in sensors.items():
                health += Health.of(behind_s=one["behind_s"], offset_m=one["offset_m"]).named(name)
        health += self._decoder.health() + Health.of(people=self._people)
        health += Health.warning(self._motion_warning)
        return health + self._outputs.health() + self._tracker.health()

    def _sees_everywhere(self) -> bool:
        """Whether every topic has given a frame, and no sensor is late or refused."""
        sensors = self._tracker.sensors()
        heard = {name.partition(" ")[0] for name in sensors}
        return heard >= set(self._topics) and not any(
            one.errors or one["behind_s"] > NAV2_MAX_AGE_S for one in sensors.values()
        )

    def _check_motion(self) -> None:
        """Warn if /tf shows that the sensor moves. Reading all of /tf would cost too much CPU."""
        frame = self.settings[SkeletonInput].mount_frame or self._decoder.placement.sensor_frame
        if not (frame and self._gate.tf):
            return
        if still_frame := self._decoder.transforms.moving_in(frame):
            self._motion_warning = motion_warning(frame, still_frame)
        self._sampling_since = self._sampling_since or time.monotonic()
        sampling = (time.monotonic() - self._sampling_since) % _TF_SAMPLE_PERIOD_S < _TF_SAMPLE_S
        self._gate.tf.paused = not (self._gate.needed or (sampling and not self._motion_warning))

    def _tracker_settings(self) -> TrackerSettings:
        settings = self.settings[TrackerSettings]
        return replace(settings, reference_sensor=settings.reference_sensor or self._topics[0])

    def _track(self, message: Any, arrival_ns: int, topic: str) -> None:
        seen = self._decoder.decode(message, arrival_ns, topic)
        boxes = self._tracker.update(seen)
        bodies = self._tracker.bodies()
        activity = self._activity.update(self._tracker.stamp_ns, seen.frame_id, boxes, bodies)
        if link := self._decoder.placement.upright_link:
            self._frames.place(*link)
        self._view.follow(seen.frame_id, activity.tracks)
        self._outputs.publish(activity, bodies, seen.frame_id)
        self._people = len(activity.tracks)
        self._last_frame = self.timeline.now_ns(), seen.frame_id

    def _check_silence(self) -> None:
        if self._last_frame and self.timeline.now_ns() - self._last_frame[0] > LOST_S * NS:
            self._activity.interrupt()
            self._outputs.show_zones(self._last_frame[1])

    def _save_model(self) -> str:
        path = self.folder / f"learned_{datetime.now():%Y%m%d_%H%M%S_%f}.npz"
        self._tracker.model.save(path)
        self._model_path = path
        return str(path)

    def _reload_model(self) -> str:
        self._tracker.reset(TrackerModel.load(self._model_path))
        return f"loaded {self._model_path or 'the shipped model'}"

    def _reset(self) -> str:
        self._tracker.reset(self._first_model)
        return "forgot all people and all learning"
