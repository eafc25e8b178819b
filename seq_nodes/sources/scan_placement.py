"""Finding from /tf and the settings where a cloud's rays start, and which way is up."""

from contextlib import suppress

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.sources.frame_names import (
    level_frame,
    names_carrier,
    names_sensor,
    one_sensor,
    sensor_choices,
)
from seq_nodes.sources.gathering import moved_points
from seq_nodes.sources.placement import Placement, axes_by_name, axes_matrix
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.transforms import mounting_matrix
from seq_nodes.streams import Array, Scan

_LEVEL_COSINE = np.cos(np.radians(15))  # a frame that is tilted by less counts as level
_LISTED_FRAMES = 10


class ScanPlacement(Placement):
    """A Placement for scans. Without `fixed_frame` or a mounting pose, /tf says which way is up.

    The first scan decides that, so that the frame of the results never changes.
    """

    def __init__(self, settings: SkeletonInput) -> None:
        self._warning = ""
        self._stamp_ns = 0
        self.ray_frames: dict[tuple[str, str], str] = {}
        """For each topic and frame of clouds, the frame in which their rays start."""
        self._up_from_tf = settings.sensor_axes == "auto" and not (
            settings.fixed_frame or settings.mount_frame or any(settings.mount_rpy_deg)
        )
        super().__init__(settings)

    @property
    def started(self) -> bool:
        return self._first_seen_ns is not None

    @property
    def needs_dynamic_tf(self) -> bool:
        """Whether /tf is needed, and not only /tf_static."""
        if self._settings.fixed_frame or not self.ray_frames:
            return True
        level = level_frame(self.transforms, self.sensor_frame) or self.sensor_frame
        needed = {level, *(frame for _, frame in self.ray_frames), *self.ray_frames.values()}
        return not all(self.transforms.is_static(self.sensor_frame, end) for end in needed)

    def health(self) -> Health:
        """Warn while it is unknown where the rays start."""
        return Health.warning(self._warning)

    def awaits(self, frame_id: str, stamp_ns: int, topic: str) -> bool:
        """Whether `place` needs a transform that has not come in yet."""
        needed = [self.ray_frames.get((topic, frame_id)) or self._settings.sensor_frame or frame_id]
        if not self.started and frame_id:
            if self._up_from_tf:
                needed.append(level_frame(self.transforms, frame_id))
            if names_carrier(frame_id) and not self._settings.sensor_frame:
                choices = sensor_choices(self.transforms, frame_id, topic)
                needed += list(filter(names_sensor, choices)) or [""]
        known = all(self.transforms.reaches(frame_id, end, stamp_ns) for end in needed)
        return not known or self.awaits_tf(frame_id, stamp_ns)

    def place(
        self, points: Array, frame_id: str, stamp_ns: int, arrival_ns: int, topic: str
    ) -> Scan:
        """Return a cloud as its sensor saw it, with the pose that leads to the results' frame."""
        self._stamp_ns = stamp_ns
        ray_frame = self._ray_frame(frame_id, topic)
        origin = None
        if ray_frame != frame_id.lstrip("/"):
            origin = self.transforms.lookup(frame_id, ray_frame, stamp_ns)
        pose = self.matrix(frame_id, stamp_ns, arrival_ns)
        if origin is not None:
            points = moved_points(points, np.linalg.inv(origin))
            pose = origin if pose is None else pose @ origin
        sensor = f"{topic} {frame_id}".strip()
        return Scan(points, stamp_ns, self.frame_id, pose, sensor, self._up_known())

    def is_optical(self, frame_id: str, stamp_ns: int) -> bool:
        """Whether the frame's z points forward. The settings decide, or else /tf, or its name."""
        axes = self._settings.sensor_axes
        if axes == "auto" and (to_level := self._into_level_frame(frame_id, stamp_ns)) is not None:
            z_up, y_down = to_level[2, 2], -to_level[2, 1]
            if max(z_up, y_down) > 0.5:
                return bool(y_down > z_up)
        return (axes_by_name(frame_id) if axes == "auto" else axes) in ("optical", "azure_depth")

    def _axes_matrix(self, frame_id: str) -> Array | None:
        """Return the rotation that levels a frame by /tf, and keeps its heading."""
        named = super()._axes_matrix(frame_id)
        to_level = self._into_level_frame(frame_id, self._stamp_ns) if self._up_from_tf else None
        if to_level is None:
            return named
        if named is None and to_level[2, 2] > _LEVEL_COSINE:
            return None
        forward = to_level[:3, :3] @ axes_matrix(axes_by_name(frame_id))[0, :3]
        yaw_deg = np.degrees(np.arctan2(forward[1], forward[0]))
        upright = mounting_matrix((0, 0, 0), (0, 0, -yaw_deg)) @ to_level
        upright[:3, 3] = 0
        return upright

    def _into_level_frame(self, frame_id: str, stamp_ns: int) -> Array | None:
        if level := level_frame(self.transforms, frame_id):
            with suppress(InputError):
                return self.transforms.lookup(level, frame_id, stamp_ns)
        return None

    def _up_known(self) -> bool:
        """Whether /tf or a setting shows that z is up in the results' frame."""
        settings = self._settings
        if settings.fixed_frame:
            return not names_sensor(settings.fixed_frame)
        if not self._up_from_tf:
            return settings.sensor_axes != "auto" or axes_by_name(self.sensor_frame) == "z_up"
        to_level = self._into_level_frame(self.sensor_frame, self._stamp_ns)
        up = (0, 0, 1) if self.mounting is None else self.mounting[2, :3]
        return to_level is not None and bool(to_level[2, :3] @ up > _LEVEL_COSINE)

    def _ray_frame(self, frame_id: str, topic: str) -> str:
        """Return the frame in which the rays start. An uncertain answer is not cached."""
        if found := self.ray_frames.get((topic, frame_id)):
            return found
        tree, own = self.transforms, frame_id.lstrip("/")
        self._warning = ""
        if found := self._settings.sensor_frame.lstrip("/"):
            if not tree.connects(own, found):
                raise InputError(
                    f"no transform leads from the clouds' frame {own!r} to sensor_frame {found!r};"
                    f" /tf has {', '.join(sorted(tree.frames)[:_LISTED_FRAMES]) or 'no frames'}"
                )
        elif (choices := sensor_choices(tree, own, topic)) and names_sensor(choices[0]):
            found = one_sensor(tree, own, choices, self._stamp_ns)
        elif len(choices) == 1:
            return choices[0]
        elif choices or own.endswith(("odom", "base_footprint")):
            self._warning = (
                f"the clouds are in {own!r}, and /tf does not show where their rays start, so"
                " people may be missed; publish the sensor's frame, and name it as sensor_frame"
                + (f", such as one of {', '.join(choices[:_LISTED_FRAMES])}" if choices else "")
            )
        if found or not names_carrier(own):
            self.ray_frames[topic, frame_id] = found or own
        return found or own
