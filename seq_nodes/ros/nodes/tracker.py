"""Skeletons in, people's boxes out."""

from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from seq_nodes.ros.clouds import CloudTable
from seq_nodes.ros.messages.track_markers import TrackMarkers
from seq_nodes.ros.node_settings import TrackerNodeSettings
from seq_nodes.ros.support.health import Report
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import QUEUE, BaseNode
from seq_nodes.sources.skeletons.decoder import SKELETON_TYPES, SkeletonDecoder, SkeletonInput
from seq_nodes.tracker import TRACK_DTYPE, Tracker, TrackerModel, TrackerSettings

_TF_TYPES = ("tf2_msgs/msg/TFMessage",)


class SkeletonTrackerNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("skeleton_tracker_node")
        name = self.settings[TrackerNodeSettings].tracker_model
        self._model_path = Path(name).expanduser() if name else None
        self._first_model = TrackerModel.load(self._model_path)
        self._tracker = Tracker(self._first_model, self.settings[TrackerSettings])
        self._decoder = SkeletonDecoder(self.settings[SkeletonInput])
        self._table, self._drawing, self._people = CloudTable(TRACK_DTYPE), TrackMarkers(), 0

        self._tracks = self.create_publisher(PointCloud2, "~/tracks", QUEUE)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 10)
        self._detections = None
        if find_spec("vision_msgs"):
            from seq_nodes.ros.messages.detections import Detection3DArray, detections

            self._to_detections = detections
            self._detections = self.create_publisher(Detection3DArray, "~/detections", QUEUE)

        self._inputs = []
        if self.settings[SkeletonInput].fixed_frame:  # first, to be served ahead of the skeletons
            add = self._decoder.transforms.add
            self._inputs += [
                Input(self, "/tf_static", _TF_TYPES, lambda message, _: add(message, static=True)),
                Input(self, "/tf", _TF_TYPES, lambda message, _: add(message, static=False)),
            ]
        self._skeletons = Input(self, "skeletons", SKELETON_TYPES, self._track)
        self._inputs.append(self._skeletons)
        self.offer("save_model", self._save_model)
        self.offer("reload_model", self._reload_model)
        self.offer("reset", self._reset)
        self.get_logger().info(f"tracking people on {self._skeletons.topic}")

    def apply_settings(self) -> None:
        self._tracker.settings = self.settings[TrackerSettings]

    def report(self) -> Report:
        health = self._tracker.health()
        faults = [source.fault for source in self._inputs] + [health.get("fault", "")]
        fault = next(filter(None, faults), "")
        return {**self._skeletons.report(), "people": self._people, **health, "fault": fault}

    def close(self) -> None:
        self._tracker.close()

    def _track(self, message: Any, arrival_ns: int) -> None:
        seen = self._decoder.decode(message, arrival_ns)
        tracks = self._tracker.update(seen)
        cloud = self._table.fill(tracks, seen.stamp_ns, seen.frame_id)
        self._tracks.publish(cloud)
        self._people = len(tracks)
        if self._detections and self._detections.get_subscription_count():
            boxes = self._to_detections(cloud.header, tracks, self._tracker.heights)
            self._detections.publish(boxes)
        if self._markers.get_subscription_count():
            trail_s = self.settings[TrackerNodeSettings].trail_s
            self._markers.publish(self._drawing.draw(tracks, self._tracker.heights, seen, trail_s))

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
