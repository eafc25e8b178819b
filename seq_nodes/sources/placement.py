"""Transforming what any number of sensors see into one frame with z up."""

from typing import NamedTuple

import numpy as np

from seq_nodes.errors import InputError, SetupError
from seq_nodes.sources.alternation import Alternation
from seq_nodes.sources.settings import AXES_RPY_DEG, SkeletonInput
from seq_nodes.sources.transforms import TransformTree, mounting_matrix, rotation_class
from seq_nodes.streams import NS, UPRIGHT, Array

_REPLACED_NS = 2 * NS  # after this silence, a new frame replaces the first sensor


class Link(NamedTuple):
    """The pose of `child` in `parent`."""

    parent: str
    child: str
    xyz: tuple[float, ...]
    quaternion_xyzw: tuple[float, ...]


def axes_matrix(axes: str) -> Array:
    return mounting_matrix((0, 0, 0), AXES_RPY_DEG[axes])


class Placement:
    """Gives results in `fixed_frame`, or else in the frame of the first sensor after mounting."""

    def __init__(self, settings: SkeletonInput) -> None:
        self.transforms = TransformTree()
        self._settings = settings
        self._has_mount = any(settings.mount_xyz_m + settings.mount_rpy_deg)
        self._first_seen_ns: int | None = None
        """When the first sensor last saw something."""
        self._alternation = Alternation()
        self._last_was_first = False
        self._set_first_sensor("")

    @property
    def frame_id(self) -> str:
        """The frame of the results."""
        return self._settings.fixed_frame or self._mounted_frame or "map"

    @property
    def upright_link(self) -> Link | None:
        """The static transform that connects the sensor to the results' frame, if /tf lacks it."""
        parent, child, mount_frame = self.sensor_frame, self.frame_id, self._settings.mount_frame
        mounting = np.eye(4) if self.mounting is None else self.mounting
        if mount_frame and parent and not self.transforms.connects(mount_frame, parent):
            root = self.transforms.ancestry(parent)[-1]  # a frame can have only one parent
            if not self.transforms.is_static(parent, root):
                return None
            pose = mounting @ self.transforms.lookup(parent, root, 0)
            parent, child = mount_frame, root
        elif self.mounting is not None and child == parent + UPRIGHT:
            pose = np.linalg.inv(mounting)
        else:
            return None
        quaternion = rotation_class().from_matrix(pose[:3, :3]).as_quat()
        return Link(parent, child, tuple(pose[:3, 3].tolist()), tuple(quaternion.tolist()))

    def expect(self, frame_id: str) -> None:
        """Take the results' frame from an empty message, as long as nothing has been seen."""
        if self._first_seen_ns is None and frame_id and not self.sensor_frame:
            self._set_first_sensor(frame_id)

    def awaits_tf(self, frame_id: str, stamp_ns: int) -> bool:
        """Whether `matrix` needs a transform that has not come in yet."""
        if fixed_frame := self._settings.fixed_frame:
            source = self._settings.mount_frame or frame_id
            return bool(source) and not self.transforms.reaches(fixed_frame, source, stamp_ns)
        if self._first_seen_ns is None or frame_id in ("", self.sensor_frame):
            return False
        return not self.transforms.reaches(self.sensor_frame, frame_id, stamp_ns)

    def matrix(self, frame_id: str, stamp_ns: int, arrival_ns: int) -> Array | None:
        """Return the 4 x 4 matrix from a sensor's frame to `self.frame_id`; None for identity."""
        settings = self._settings
        axes_from_tf = settings.fixed_frame and not settings.mount_frame and not self._has_mount
        if frame_id != self.sensor_frame:
            if (
                self._first_seen_ns is None
                or axes_from_tf
                or self._replaces_first(frame_id, arrival_ns)
            ):
                self._set_first_sensor(frame_id)
            else:
                return self._into_fixed(self._via_first(frame_id, stamp_ns, arrival_ns), stamp_ns)
        self._first_seen_ns = arrival_ns
        self._last_was_first = True
        return self._into_fixed(self.mounting, stamp_ns)

    def _set_first_sensor(self, frame_id: str) -> None:
        settings = self._settings
        axes = self._axes_matrix(frame_id)
        self.sensor_frame = frame_id
        self.mounting: Array | None = None
        """The product of the mounting pose and the axes' rotation, or None for identity."""
        self._mounted_frame = settings.mount_frame or frame_id
        if axes is not None or self._has_mount:
            mount = mounting_matrix(settings.mount_xyz_m, settings.mount_rpy_deg)
            self.mounting = mount if axes is None else mount @ axes
            if frame_id and not settings.mount_frame and not settings.fixed_frame:
                self._mounted_frame += UPRIGHT

    def axes_of(self, frame_id: str) -> str:
        """Return the `sensor_axes` that apply to a frame, with `auto` resolved."""
        settings = self._settings
        if settings.sensor_axes != "auto":
            return settings.sensor_axes
        axes_from_tf = settings.fixed_frame and not settings.mount_frame
        return "z_up" if axes_from_tf else axes_by_name(frame_id)

    def _axes_matrix(self, frame_id: str) -> Array | None:
        """Return the matrix that rotates a frame so that z is up, or None if z is up already."""
        axes = self.axes_of(frame_id)
        return None if axes == "z_up" else axes_matrix(axes)

    def _replaces_first(self, frame_id: str, arrival_ns: int) -> bool:
        silent = abs(arrival_ns - (self._first_seen_ns or 0)) > _REPLACED_NS
        return silent and (self._has_mount or not self._connected_to_first(frame_id))

    def _connected_to_first(self, frame_id: str) -> bool:
        return self.transforms.connects(self.sensor_frame, frame_id)

    def _via_first(self, frame_id: str, stamp_ns: int, arrival_ns: int) -> Array:
        """Return the matrix from a further sensor's frame to the first sensor's mounted frame."""
        if self._has_mount or not self._connected_to_first(frame_id):
            both_send = self._alternation.update(self._last_was_first, arrival_ns)
            self._last_was_first = False
            raise (SetupError if both_send else InputError)(
                f"sensors report in the frames {self.sensor_frame!r} and {frame_id!r}; put both"
                " on /tf_static and set fixed_frame, with no mount_xyz_m or mount_rpy_deg"
            )
        between = self.transforms.lookup(self.sensor_frame, frame_id, stamp_ns)
        if self.mounting is None:
            return between
        if self._settings.sensor_axes == "auto":  # each frame has the axes that its name says
            return self.mounting @ between
        return between @ self.mounting

    def _into_fixed(self, matrix: Array | None, stamp_ns: int) -> Array | None:
        fixed_frame = self._settings.fixed_frame
        if not fixed_frame:
            return matrix
        if not self._mounted_frame:
            raise SetupError("the source names no frame; set mount_frame, or clear fixed_frame")
        moved = self.transforms.lookup(fixed_frame, self._mounted_frame, stamp_ns)
        return moved if matrix is None else moved @ matrix


def axes_by_name(frame_id: str) -> str:
    """Return the `sensor_axes` that a frame of this name has by convention."""
    if frame_id.endswith(UPRIGHT):
        return "z_up"
    if frame_id.endswith("depth_camera_link"):
        return "azure_depth"
    return "optical" if "optical" in frame_id or frame_id.endswith("rgb_camera_link") else "z_up"
