"""Scans whose people are known, and the augmentations that make them like real clouds."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from seq_nodes.lidar.floor import guessed_height
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.simulation.lidar.poses import ANKLE_M
from seq_nodes.simulation.lidar.shapes import turn
from seq_nodes.streams import Array

REACH_M = 28.0
UNLABELLED_M = 0.5
"""A place that is further than this from everyone's centre holds nobody."""
_MIN_PATCHES, _PATCH_M = 12, 0.08
"""A person counts as seen if returns fall on this many patches of this size."""


@dataclass(frozen=True)
class LabelledScan:
    """A level scan whose origin is on the floor, under the sensor."""

    points: Array
    """[3, point]"""
    owners: Array
    """[point] The person that each is on, or -1."""
    sensor_m: float
    joints: Array
    """[person, 13, 3] All 13 are at the person's centre where the pose is not known."""
    unlabelled: Array
    """[disc, 3] The x, y and radius of places that may hold further people."""

    @property
    def centres(self) -> Array:
        """[person, 3] At the height of the surface under each person."""
        ground = self.joints[..., 2].min(axis=1) - ANKLE_M
        return np.column_stack([self.joints.mean(axis=1)[:, :2], ground])

    def sweep(self) -> Sweep:
        return Sweep.of(self.points, self.sensor_m, REACH_M)

    def seen(self) -> Array:
        """Whether enough of each person shows to expect them to be found."""
        on_people = self.owners >= 0
        patches = np.floor(self.points[:, on_people] / _PATCH_M).astype(int) % 64
        keys = np.ravel_multi_index([self.owners[on_people], *patches], (999, 64, 64, 64))
        return np.bincount(np.unique(keys) // 64**3, minlength=len(self.joints)) >= _MIN_PATCHES

    def label(self, places: Array, within_m: float) -> tuple[Array, Array, Array]:
        """Return the nearest person to each of `places` [place, 3], and two masks of the places.

        The first has the positive examples, and the second the negative ones. Others are ignored.
        """
        centres = np.vstack([self.centres, np.full(3, 1e3)])
        apart = cdist(places[:, :2], centres[:, :2])
        nearest, distances = apart.argmin(axis=1), apart.min(axis=1)
        theirs = (distances < within_m) & np.append(self.seen(), False)[nearest]
        unknown = cdist(places[:, :2], self.unlabelled[:, :2]) < self.unlabelled[:, 2]
        return nearest, theirs, (distances > UNLABELLED_M) & ~unknown.any(axis=1)

    def augmented(self, rng: Generator) -> "LabelledScan":
        """Return the scan with random filters, lost returns and errors of the floor."""
        kept = np.ones(len(self.owners), bool)
        for share, keep in _FILTERS:
            if rng.random() < share:
                kept &= keep(self, rng)
        points = self.points.compress(kept, axis=1)

        lift_m = rng.normal(0, rng.choice([0.015, 0.05, 0.15], p=[0.65, 0.27, 0.08]))
        if (np.abs(points[2]) < 0.05).sum() < 0.02 * kept.sum() and rng.random() < 0.6:
            lift_m = guessed_height(points[2] - self.sensor_m) - self.sensor_m
        lift_m = max(lift_m, 0.05 - self.sensor_m)
        levelling = turn(rng.uniform(0, 2 * np.pi))
        unlabelled = self.unlabelled @ levelling.T
        levelling[2, :2] = rng.normal(0, 0.005, 2)
        lift = np.array([0, 0, lift_m])
        return replace(
            self,
            points=levelling.astype(np.float32) @ points + lift[:, None].astype(np.float32),
            owners=self.owners[kept],
            sensor_m=self.sensor_m + lift_m,
            joints=self.joints @ levelling.T + lift,
            unlabelled=unlabelled,
        )


def _over_floor(scan: LabelledScan, rng: Generator) -> Array:
    return scan.points[2] > rng.uniform(0.03, 0.25)


def _under_ceiling(scan: LabelledScan, rng: Generator) -> Array:
    return scan.points[2] < rng.uniform(1.7, 2.8)


def _under_the_horizon(scan: LabelledScan, rng: Generator) -> Array:
    """Keeps what a sensor that hardly looks up would see, so that trunks and posts are cut off."""
    return scan.points[2] - scan.sensor_m < rng.uniform(0, 0.1) * np.hypot(*scan.points[:2])


def _as_high_as_someone(scan: LabelledScan, rng: Generator) -> Array:
    """Keeps the rays that are no steeper than those on one person, as if they had been cut out."""
    slopes = (scan.points[2] - scan.sensor_m) / (np.hypot(*scan.points[:2]) + 1e-3)
    theirs = slopes[scan.owners == rng.integers(max(len(scan.joints), 1))]
    theirs = theirs if len(theirs) > 100 else slopes
    return (slopes >= theirs.min()) & (slopes <= theirs.max())


def _before_a_wall(scan: LabelledScan, rng: Generator) -> Array:
    along = turn(rng.normal(0, 0.8))[:2, 0] @ scan.points[:2]
    return along < along[rng.integers(len(along))] + rng.uniform(0.5, 4)


def _round_some_places(scan: LabelledScan, rng: Generator) -> Array:
    """Keeps the surroundings of the people, and of as many other places."""
    others = scan.points[:2, rng.integers(len(scan.owners), size=len(scan.joints) + 3)].T
    places = np.vstack([scan.centres[:, :2], others])
    return cdist(places, scan.points[:2].T, "chebyshev").min(axis=0) < rng.uniform(0.7, 2)


def _one_in_a_voxel(scan: LabelledScan, rng: Generator) -> Array:
    voxels = np.floor(scan.points / rng.uniform(0.04, 0.12)).astype(int) % 1024
    kept = np.zeros(len(scan.owners), bool)
    kept[np.unique(np.ravel_multi_index(tuple(voxels), (1024,) * 3), return_index=True)[1]] = True
    return kept


def _at_random(scan: LabelledScan, rng: Generator) -> Array:
    return rng.random(len(scan.owners)) < rng.uniform(0.25, 1)


def _not_on_dark_cloth(scan: LabelledScan, rng: Generator) -> Array:
    """Some people lose most returns from their hair, their coat or their trousers."""
    bands = np.array([(0, 0), (-0.3, 0.9), (0.8, 1.45), (1.52, 2)])
    low, high = bands[rng.integers(len(bands), size=len(scan.joints) + 1)][scan.owners].T
    heights = scan.points[2] - np.append(scan.centres[:, 2], np.nan)[scan.owners]
    return ~((heights > low) & (heights < high)) | (rng.random(len(low)) < rng.uniform(0.05, 0.6))


_FILTERS = [
    (0.2, _over_floor),
    (0.2, _under_ceiling),
    (0.17, _under_the_horizon),
    (0.1, _as_high_as_someone),
    (0.12, _before_a_wall),
    (0.1, _round_some_places),
    (0.08, _one_in_a_voxel),
    (0.12, _at_random),
    (0.2, _not_on_dark_cloth),
]
"""Each with the share of scans that it is applied to."""
