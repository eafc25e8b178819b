"""What the tracker reports of each person: a box and a skeleton."""

from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.estimates import HEIGHT, POSITION, TIME, VELOCITY
from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.model import Policy
from seq_nodes.tracker.policies.policy import chance_within
from seq_nodes.tracker.track_table import TrackTable

TRACK_DTYPE = np.dtype(
    [
        (name, np.uint32 if name == "id" else np.float32)
        for name in ("x", "y", "z", "id", "vx", "vy", "size_x", "size_y", "confidence")
    ]
)
"""One box. z is the height of the floor under the person.

The confidence is the probability that a real person is within CONFIDENCE_RADIUS_M of the centre.
"""

CONFIDENCE_RADIUS_M = 0.1
_BELOW_ANKLE_M = 0.08
_ABOVE_HEAD_M = 0.12
_POINT_WIDTH_M = 0.4
"""The width of a person who is detected only as a point."""


class Bodies(NamedTuple):
    """The skeleton of each box, in the order and in the frame of the boxes."""

    joints: Array
    """[box, 13, 3] float32, filtered over time and never NaN. A point gets an upright body."""
    confidence: Array
    """[box, 13] the source's confidence in each joint when the person was last detected.

    It is 1 if the source gives none, and 0 for a missing joint and for all joints of a point.
    """
    measured: Array
    """[box, 13, 3] the skeleton that was matched to the box in the last frame, or NaN."""


class Sightings(NamedTuple):
    """The detections of one frame, and the id that each was given."""

    now_s: float
    ids: Array
    """[person], 0 for someone not yet confirmed."""
    joints: Array
    """[3, 13, person]."""
    sensor: str = ""


class People(NamedTuple):
    """The tracks that get a box, at the time of the boxes. People are the last axis."""

    column: Array
    """In the track table."""
    id: Array
    position: Array
    """[2]."""
    velocity: Array
    """[2]."""
    variance: Array
    """Of the position, on each axis."""
    body: Array
    """[3, 13] the joints. Their x and y are relative to the position."""
    floor: Array
    size: Array
    """[3]."""
    existence: Array
    """The probability that the person is real and still in view."""

    @classmethod
    def of(cls, table: TrackTable, columns: Array, now_s: float, policy: Policy) -> "People":
        """Return these tracks, extrapolated to `now_s`."""
        tracks = table.fused
        state = policy.layout.unpack(tracks.state)
        body = state.pose + REST
        body[2] += tracks.motion[HEIGHT]
        low = body.min(axis=1)
        size = body.max(axis=1) - low
        size[2] += _BELOW_ANKLE_M + _ABOVE_HEAD_M
        size[:2, tracks.is_point] = _POINT_WIDTH_M
        fields = (
            table.id,
            tracks.motion[POSITION] + policy.box_offset(state, now_s - tracks.motion[TIME]),
            tracks.motion[VELOCITY],
            tracks.variance_at(now_s),
            body,
            low[2] - _BELOW_ANKLE_M,
            size,
            tracks.confidence / (1 + table.exit_odds * (table.unseen_s > 0)),
        )
        return cls(columns, *[field.take(columns, axis=-1) for field in fields])

    def boxes(self, margin_m: float) -> Array:
        """Return one row of TRACK_DTYPE for each person."""
        boxes = np.empty(len(self.id), TRACK_DTYPE)
        boxes["id"] = self.id
        boxes["x"], boxes["y"] = self.position
        boxes["z"] = self.floor
        boxes["vx"], boxes["vy"] = self.velocity
        boxes["size_x"], boxes["size_y"] = self.size[:2] + 2 * margin_m
        boxes["confidence"] = self.existence * chance_within(CONFIDENCE_RADIUS_M, self.variance)
        return boxes
