"""The one decoder for skeletons, live and recorded: any source in, z-up metres out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import SetupError
from seq_nodes.settings import Settings, setting
from seq_nodes.sources.point_cloud import CLOUD_TYPE
from seq_nodes.sources.skeletons.body_check import BodyCheck
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS, LayoutChoice
from seq_nodes.sources.skeletons.messages import Sighting, sighting_of
from seq_nodes.sources.transforms import TransformTree, mounting_matrix
from seq_nodes.streams import MAX_PEOPLE, Array, Skeletons

SKELETON_TYPES = (
    CLOUD_TYPE,
    "geometry_msgs/msg/PoseArray",
    "std_msgs/msg/Float32MultiArray",
    "visualization_msgs/msg/MarkerArray",
    "zed_msgs/msg/ObjectsStamped",
    "zed_interfaces/msg/ObjectsStamped",
    "yolo_msgs/msg/DetectionArray",
    "yolov8_msgs/msg/DetectionArray",
)
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_AXES_RPY_DEG = {
    "z_up": (0, 0, 0),
    "optical": (-90, 0, -90),
    "y_up": (90, 0, -90),
    "azure_depth": (-96, 0, -90),  # optical, and tilted 6 degrees down in its housing
}
_HIP_CENTRED_FRAMES = 10


@dataclass(frozen=True)
class SkeletonInput(Settings):
    """How to read a skeleton source."""

    joint_layout: str = setting(
        "auto",
        "Joint order of sources that do not state it; auto goes by the number of joints",
        choices=("auto", *LAYOUTS),
    )
    length_unit: str = setting("m", "Unit of the joint positions", choices=tuple(_METRES))
    min_confidence: float = setting(0.1, "Joints with a lower confidence count as missing", 0)
    sensor_axes: str = setting(
        "auto",
        "Axes of the joint positions; auto goes by the frame's name",
        choices=("auto", *_AXES_RPY_DEG),
    )
    mount_xyz_m: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "Position of the sensor in mount_frame", -1e4, 1e4
    )
    mount_rpy_deg: tuple[float, ...] = setting(
        (0.0, 0.0, 0.0), "Roll, pitch and yaw of the sensor; positive pitch looks down", -360, 360
    )
    mount_frame: str = setting(
        "", "Frame that the mounting pose refers to, and that of sources without a header"
    )
    fixed_frame: str = setting(
        "", "On a moving robot, the frame to track in (such as odom), reached through /tf"
    )


class SkeletonDecoder:
    """Turns the messages of one topic into Skeletons."""

    def __init__(self, settings: SkeletonInput) -> None:
        self.settings = settings
        self.transforms = TransformTree()
        self.check = BodyCheck()
        self._layouts = LayoutChoice(settings.joint_layout)
        self._source_frame: str | None = None
        self._mounting: tuple[Array | None, str] = self._mount("")
        self._hip_centred = 0

    def decode(self, message: Any, arrival_ns: int) -> Skeletons:
        """Raises InputError for a message that must be dropped."""
        self._layouts.advance(arrival_ns)
        try:
            with np.errstate(all="ignore"):
                sighting = sighting_of(message, self._layouts, self.settings.min_confidence)
                return self._place(sighting, sighting.stamp_ns or arrival_ns)
        except AttributeError as error:
            raise InputError(f"this is no skeleton message ({error}); check the topic") from error

    def place(self, sighting: Sighting, arrival_ns: int = 0) -> Skeletons:
        """The same for joints that are already out of their message or file."""
        with np.errstate(all="ignore"):
            return self._place(sighting, sighting.stamp_ns or arrival_ns)

    def _place(self, sighting: Sighting, stamp_ns: int) -> Skeletons:
        joints, ids, settings = sighting.joints, sighting.ids, self.settings
        if settings.length_unit != "m":
            joints *= _METRES[settings.length_unit]
        if (keep := self.check.bodies(joints)) is not None:
            joints, ids = joints[keep], None if ids is None else ids[keep]
        if len(joints) > MAX_PEOPLE:
            raise InputError(
                f"{len(joints)} people are over the limit of {MAX_PEOPLE}; check the source"
            )

        # An empty message often names no frame, or not the one that joints come in.
        if len(joints) or (sighting.frame_id and self._source_frame is None):
            self._check_located(joints)
            if sighting.frame_id != self._source_frame:
                self._source_frame, self._mounting = (
                    sighting.frame_id,
                    self._mount(sighting.frame_id),
                )
        matrix, frame_id = self._mounting
        if len(joints):
            if settings.fixed_frame:
                moved = self._to_fixed_frame(frame_id, stamp_ns)
                matrix = moved if matrix is None else moved @ matrix
            if matrix is not None:
                joints = (joints @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)
            self.check.check_up(joints)
        return Skeletons(joints, stamp_ns, ids, settings.fixed_frame or frame_id or "map")

    def _mount(self, frame_id: str) -> tuple[Array | None, str]:
        """The matrix from the source's frame to an upright one, and that frame's name."""
        settings, axes = self.settings, self.settings.sensor_axes
        if axes == "auto":
            left_to_tf = settings.fixed_frame and not settings.mount_frame
            axes = "z_up" if left_to_tf else _axes_of(frame_id)
        matrix = mounting_matrix(settings.mount_xyz_m, settings.mount_rpy_deg)
        matrix = matrix @ mounting_matrix((0, 0, 0), _AXES_RPY_DEG[axes])
        if np.array_equal(matrix, np.eye(4)):
            return None, settings.mount_frame or frame_id
        own_name = f"{frame_id}_upright" if frame_id and not settings.fixed_frame else frame_id
        return matrix, settings.mount_frame or own_name

    def _to_fixed_frame(self, frame_id: str, stamp_ns: int) -> Array:
        if not frame_id:
            raise SetupError("the skeletons name no frame; set mount_frame, or clear fixed_frame")
        return self.transforms.lookup(self.settings.fixed_frame, frame_id, stamp_ns)

    def _check_located(self, joints: Array) -> None:
        """Refuse MediaPipe's world landmarks and their like, whose origin follows the hips."""
        if len(joints) and abs(joints[0, 7, 0] + joints[0, 8, 0]) < 0.01:
            centred = np.abs(joints[:, 7] + joints[:, 8]).max() < 0.01
            self._hip_centred = self._hip_centred + 1 if centred else 0
        else:
            self._hip_centred = 0
        if self._hip_centred >= _HIP_CENTRED_FRAMES:
            raise SetupError(
                "every skeleton is centred on its hips, as MediaPipe's world landmarks are, which"
                " locates nobody; publish joints in the sensor's frame"
            )


def _axes_of(frame_id: str) -> str:
    if frame_id.endswith("depth_camera_link"):
        return "azure_depth"
    return "optical" if "optical" in frame_id or frame_id.endswith("rgb_camera_link") else "z_up"
