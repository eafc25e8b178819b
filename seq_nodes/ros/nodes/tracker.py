"""Skeletons in, people's boxes out."""

from datetime import datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from seq_nodes.ros.clouds import table_cloud
from seq_nodes.ros.messages.track_markers import TrackMarkers
from seq_nodes.ros.node_settings import TRACKER, TrackerNodeSettings, Wiring
from seq_nodes.ros.support.health import Report, merged
from seq_nodes.ros.support.lifecycle import ManagedNode
from seq_nodes.ros.support.throttle import ThrottledOutput
from seq_nodes.ros.support.transforms import StaticFrames, TransformGate
from seq_nodes.sources.skeletons.decoder import SKELETON_TYPES, SkeletonDecoder, SkeletonInput
from seq_nodes.streams import Skeletons
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings


class SkeletonTrackerNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__(TRACKER)

    def configure(self) -> None:
        name = self.settings[TrackerNodeSettings].tracker_model
        self._model_path = Path(name).expanduser() if name else None
        self._first_model = TrackerModel.load(self._model_path)
        self._tracker = Tracker(self._first_model, self.settings[TrackerSettings])
        self.scope.callback(self._tracker.close)
        self._drawing = TrackMarkers()
        self._frames = StaticFrames(self)
        self._tracks = self.advertise(PointCloud2, "~/tracks")
        self._markers = ThrottledOutput(self, MarkerArray, "~/markers")
        self._detections = None
        if find_spec("vision_msgs"):
            from seq_nodes.ros.messages.detections import Detection3DArray, detections

            self._to_detections = detections
            self._detections = self.advertise(Detection3DArray, "~/detections")
        self.offer("save_model", self._save_model)
        self.offer("reload_model", self._reload_model)
        self.offer("reset", self._reset)

    def activate(self) -> None:
        self._people = 0
        self._tracker.forget_people()
        source = self.settings[SkeletonInput]
        self._decoder = SkeletonDecoder(source)
        gate = TransformGate(self, self._decoder, self._track, needed=bool(source.fixed_frame))
        topic = self.settings[Wiring].skeleton_topic
        self._skeletons = self.subscribe(topic, SKELETON_TYPES, partial(gate.receive, topic))
        self.get_logger().info(f"tracking people on {self._skeletons.topic}")

    def apply_settings(self) -> None:
        self._tracker.settings = self.settings[TrackerSettings]

    def report(self) -> Report:
        own = {"warning": self._decoder.warning, "people": self._people}
        return merged(self._skeletons.report(), own, self._tracker.health())

    def _track(self, message: Any, arrival_ns: int, topic: str) -> None:
        seen = self._decoder.decode(message, arrival_ns, topic)
        tracks = self._tracker.update(seen)
        heights = self._tracker.heights
        if link := self._decoder.placement.upright_link:
            self._frames.place(*link)
        if view_frame := self.settings[Wiring].view_frame:
            self._frames.place(seen.frame_id, view_frame)
        cloud = table_cloud(tracks, seen.stamp_ns, seen.frame_id)
        self._tracks.publish(cloud)
        self._people = len(tracks)
        if self._detections and self._detections.get_subscription_count():
            self._detections.publish(self._to_detections(cloud.header, tracks, heights))
        trail_s = self.settings[TrackerNodeSettings].trail_s
        joints = seen.joints if isinstance(seen, Skeletons) else np.empty((0, 13, 3))
        self._markers.offer(
            partial(self._drawing.draw, cloud.header, tracks, heights, joints, trail_s)
        )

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
