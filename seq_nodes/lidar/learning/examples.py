"""Simulated scans, turned into labelled cells and crops."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from seq_nodes.lidar.cells import Cells
from seq_nodes.lidar.crops import Crops, mirror_images, turned
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.simulation.lidar.furniture import robot
from seq_nodes.simulation.lidar.poses import MIRRORED, Poses
from seq_nodes.simulation.lidar.scenes import random_scene
from seq_nodes.simulation.lidar.sensors import random_sensor
from seq_nodes.simulation.lidar.shapes import turn
from seq_nodes.streams import Array

Batch = dict[str, Array]

MAX_RANGE_M = 32.0
FEATURE_SCALE = 50
"""Cells' features are stored as bytes, multiplied by this."""
_MIN_PATCHES, _PATCH_M = 9, 0.08
"""A person counts as seen if returns fall on this many patches of this size."""
_CELL_ON_M, _CELL_OFF_M = 0.33, 0.6
_CROP_ON_M, _CROP_OFF_M = 0.36, 0.5
"""A place nearer to a person's centre is theirs, and one further is not. Between, it is unused."""


_REACHES_M = 4, 6, 9, 14, 26


@dataclass(frozen=True)
class SceneKind:
    clutter: float
    reach_shares: tuple[float, ...]
    activity_shares: tuple[float, ...] = 0.79, 0.11, 0.02, 0.055, 0.025, 0


CLUTTERED = SceneKind(clutter=1.0, reach_shares=(0.2, 0.25, 0.27, 0.16, 0.12))
"""For telling people from things."""
LOW = SceneKind(
    0.8, (0.2, 0.33, 0.3, 0.11, 0.06), activity_shares=(0.32, 0.16, 0.03, 0.25, 0.02, 0.22)
)
"""The same, with many who sit, lie or stand against something."""
OPEN = SceneKind(clutter=0.25, reach_shares=(0.08, 0.2, 0.47, 0.2, 0.05))
"""For poses, which need many people in plain view."""


@dataclass(frozen=True)
class LabelledSweep:
    """A simulated scan, levelled as wrongly as a real one may be."""

    sweep: Sweep
    joints: Array
    """[person, 13, 3]"""
    seen: Array
    """[person] Whether enough of each shows to expect them to be found."""

    @classmethod
    def random(cls, poses: Poses, rng: Generator, kind: SceneKind = CLUTTERED) -> "LabelledSweep":
        width_deg = rng.uniform(70, 130)
        reach_m = rng.choice(_REACHES_M, p=kind.reach_shares) * rng.uniform(0.8, 1.2)
        height_m = rng.uniform(2.3, 4.5) if rng.random() < 0.12 else rng.triangular(0.25, 0.9, 2.3)
        scene = random_scene(poses, rng, width_deg, reach_m, kind.clutter, kind.activity_shares)
        if height_m < 2 and rng.random() < 0.15:
            scene.add(robot(rng, height_m), np.eye(3), np.zeros(3))
        sensor = random_sensor(rng, height_m, width_deg)
        pose = sensor.pose((0, 0, height_m))
        points, owners = sensor.scan(scene.things, pose, rng)

        floor_error_m = rng.normal(0, rng.choice([0.02, 0.05, 0.12], p=[0.6, 0.3, 0.1]))
        levelling = turn(rng.uniform(0, 2 * np.pi))
        levelling[2, :2] = rng.normal(0, 0.04 / reach_m, 2)
        lift = np.array([0, 0, floor_error_m])
        points = (levelling @ pose[:3, :3]).astype(np.float32) @ points.T
        points[2] += height_m + floor_error_m
        joints = np.reshape(scene.people, (-1, 13, 3)) @ levelling.T + lift

        on_people = owners >= 0
        patches = np.floor(points[:, on_people] / _PATCH_M).astype(int) % 64
        keys = np.unique(np.ravel_multi_index([owners[on_people], *patches], (999, 64, 64, 64)))
        seen = np.bincount(keys // 64**3, minlength=len(joints)) >= _MIN_PATCHES
        return cls(Sweep.of(points, height_m + floor_error_m), joints, seen)

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.sweep, self.sweep.points[2], MAX_RANGE_M)

    def cell_examples(self, rng: Generator) -> Batch:
        """Every cell of a person, and some of the others."""
        cells = self.cells
        nearest, positive, negative = self._label(cells.centres, _CELL_ON_M, _CELL_OFF_M)
        negative &= rng.random(len(negative)) * negative.sum() < 4 * positive.sum() + 40
        used = positive | negative
        return {
            "features": (cells.features[cells.windows[used]] * FEATURE_SCALE).astype(np.int8),
            "context": cells.context[used],
            "person": positive[used],
            "offset": (nearest[used].mean(axis=1)[:, :2] - cells.centres[used]).astype(np.float32),
        }

    def crop_examples(self, proposals: Array, rng: Generator) -> Batch:
        """Crops at `proposals` [place, 2], and near each person whom those miss."""
        centres = self.joints[self.seen].mean(axis=1)[:, :2]
        missed = cdist(centres, proposals).min(axis=1, initial=9) > _CROP_ON_M
        extra = centres[missed | (rng.random(len(centres)) < 0.3)]
        places = np.vstack([proposals, extra + rng.normal(0, 0.1, extra.shape)])
        nearest, positive, negative = self._label(places, _CROP_ON_M, _CROP_OFF_M)
        used = positive | negative
        crops = Crops.at(self.sweep, np.column_stack([places[used], np.zeros(used.sum())]))
        joints = turned(nearest[used] - crops.origins[:, None], -crops.bearings[:, None])
        return {
            "images": crops.images,
            "context": crops.context,
            "person": positive[used],
            "joints": joints.astype(np.float32),
        }

    def _label(self, places: Array, on_m: float, off_m: float) -> tuple[Array, Array, Array]:
        """The joints of the person nearest each place; whether it is theirs, or nobody's."""
        joints = np.concatenate([self.joints, np.full((1, 13, 3), 1e3)])
        apart = cdist(places, joints.mean(axis=1)[:, :2])
        nearest = apart.argmin(axis=1)
        distance = apart.min(axis=1)
        positive = (distance < on_m) & np.append(self.seen, False)[nearest]
        return joints[nearest], positive, distance > off_m


def mirrored(batch: Batch) -> Batch:
    """Crops as they would be of the scene's mirror image."""
    joints = batch["joints"][:, MIRRORED] * np.array([1, -1, 1], np.float32)
    return {**batch, "images": mirror_images(batch["images"]), "joints": joints}


def half_mirrored(batch: Batch, rng: Generator) -> Batch:
    """Mirror half of the crops, in place."""
    chosen = rng.random(len(batch["person"])) < 0.5
    for name, values in mirrored({name: batch[name][chosen] for name in batch}).items():
        batch[name][chosen] = values
    return batch
