"""What the extractor is trained on: motion capture, real places, and simulated scenes."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from seq_nodes.lidar.floor import SAMPLE_POINTS, find_floor
from seq_nodes.lidar.learning.labelled import LabelledScan
from seq_nodes.lidar.learning.places import Place
from seq_nodes.lidar.points import returns, thinned
from seq_nodes.simulation.lidar.furniture import robot
from seq_nodes.simulation.lidar.poses import Poses, facing_x
from seq_nodes.simulation.lidar.scenes import INDOORS, Scene, random_scene
from seq_nodes.simulation.lidar.sensors import Sensor, random_sensor
from seq_nodes.streams import Array

HELD_OUT_PLACES = (
    "apollo_02",
    "nebula_09",
    "pandaset_bin_04",
    "pandaset_mw_01",
    "wavelab_05",
    "opencalib_15",
    "ouster_05",
    "hkust_livox_00",
    "hkust_livox_01",
)
"""The networks never see these, so that the memory is fitted to their errors in new places."""
PEOPLE_IN_PLACES = Path(__file__).with_name("people_in_places.csv")
"""Model-labelled from pictures: the feet of each person or doubtful shape, in the scan's frame."""
_DOUBTFUL_RADIUS_M = 0.7
_KINDS = {"real": 0.3, "real as it is": 0.15, "simulated": 0.3, "open": 0.25}
_STRETCH = 0.16
_REACHES_M = {2.5: 0.05, 4: 0.12, 6: 0.23, 9: 0.35, 14: 0.15, 24: 0.1}
_OVERTURNED_SHARE = 0.05
_MIN_POINTS = 50


@dataclass(frozen=True)
class TrainingData:
    walking: Array
    activities: Array
    """[frame, 13, 3] each, at 30 Hz."""
    places: dict[str, Place]
    shares: Mapping[str, float]
    """The relative frequency of each activity."""

    def poses(self, rng: Generator) -> Poses:
        return Poses(self.walking, self.activities, rng, self.shares)

    def walk(self, rng: Generator, count: int) -> Array:
        """`count` poses at 10 Hz, each at the origin and facing +x."""
        start = rng.integers(len(self.walking) - 3 * count)
        return np.array([facing_x(frame) for frame in self.walking[start::3][:count].astype(float)])

    def split(self) -> tuple["TrainingData", "TrainingData"]:
        """The data with the places for the networks, and with those for the memory."""
        held_out = {name: place for name, place in self.places.items() if name in HELD_OUT_PLACES}
        others = {name: place for name, place in self.places.items() if name not in held_out}
        return replace(self, places=others), replace(self, places=held_out)

    def place(self, rng: Generator) -> Place:
        """A place is likelier the more points it has, and the fewer scans its source has."""
        sources = [name.rpartition("_")[0] for name in self.places]
        counts = Counter(sources)
        sizes = [place.points.shape[1] for place in self.places.values()]
        shares = np.sqrt(
            [size / counts[source] for size, source in zip(sizes, sources, strict=True)]
        )
        return list(self.places.values())[rng.choice(len(shares), p=shares / shares.sum())]

    def scan(self, rng: Generator) -> LabelledScan:
        """A new scan, of a real place or of a simulated one."""
        while True:
            kind = rng.choice(list(_KINDS), p=list(_KINDS.values()))
            if kind == "open":
                return open_scan(self.poses(rng), rng)
            if kind == "real":
                scan = self.place(rng).with_people(self.poses(rng), rng, _STRETCH)
            elif kind == "real as it is":
                part = self.place(rng).varied(rng, 300, _STRETCH)
                scan = part.scan([], np.empty((0, 13, 3)), rng)
            else:
                scan = simulated_scan(self.poses(rng), rng)
            if rng.random() < _OVERTURNED_SHARE:
                scan = _overturned(scan, rng)
            if len(scan.owners) > _MIN_POINTS:
                return scan.augmented(rng)


def read_places(folders: Sequence[Path]) -> dict[str, Place]:
    """The scans in `folders` by their names, with the people in them marked."""
    with PEOPLE_IN_PLACES.open() as file:
        labels = list(csv.DictReader(file))
    places = {}
    for path in sorted(
        (p for folder in folders for p in folder.glob("*.npz")), key=lambda p: p.name
    ):
        stored = np.load(path)
        points = stored["points_cm"].T.astype(np.float32) / 100
        floor = find_floor(returns(points, np.eye(3), 0.3, SAMPLE_POINTS))
        rows = [row for row in labels if row["place"] == path.stem]
        feet = np.reshape([[float(row[axis]) for axis in "xyz"] for row in rows], (-1, 3))
        feet = feet @ floor.levelling().T + (0, 0, floor.sensor_m)
        sure = np.array([row["label"] == "person" for row in rows], bool)
        discs = [feet[~sure] * (1, 1, 0) + (0, 0, _DOUBTFUL_RADIUS_M), stored.get("ignore", [])]
        unlabelled = np.vstack([np.reshape(rows, (-1, 3)) for rows in discs])
        place = Place.of(points, floor.levelling(), floor.sensor_m)
        places[path.stem] = place.marked(unlabelled, feet[sure])
    return places


def simulated_scan(poses: Poses, rng: Generator) -> LabelledScan:
    width_deg = rng.uniform(70, 130)
    reach_m = rng.choice(list(_REACHES_M), p=list(_REACHES_M.values())) * rng.uniform(0.8, 1.15)
    height_m = _sensor_height(rng)
    scene = random_scene(poses, rng, width_deg, reach_m)
    if height_m < 2 and rng.random() < 0.15:
        scene.add(robot(rng, height_m), np.eye(3), np.zeros(3))
    return _scanned(scene, random_sensor(rng, height_m, width_deg), height_m)


def open_scan(poses: Poses, rng: Generator) -> LabelledScan:
    """Many people in plain view, with little furniture."""
    height_m = _sensor_height(rng)
    sensor = random_sensor(rng, height_m, 100 if height_m > 2.3 else 200)
    reach_m = 5 if sensor.noise_per_m2 else rng.choice([5, 9, 9, 9, 14])
    scene = Scene(rng, reach_m, sensor.width_deg)
    if rng.random() < 0.4:
        scene.make_uneven()
    scene.furnish(INDOORS, 3)
    scene.populate(poses, round(sensor.width_deg * reach_m**0.5 / 36))
    scan = _scanned(scene, sensor, height_m)
    return scan.augmented(rng) if len(scan.owners) > _MIN_POINTS and rng.random() < 0.6 else scan


def _sensor_height(rng: Generator) -> float:
    return rng.uniform(2.3, 4.5) if rng.random() < 0.14 else rng.triangular(0.2, 0.9, 2.3)


def _scanned(scene: Scene, sensor: Sensor, height_m: float) -> LabelledScan:
    pose = sensor.pose((0, 0, height_m)).astype(np.float32)
    points, owners = sensor.scan(scene.things, pose, scene.rng)
    joints = np.reshape(scene.people, (-1, 13, 3))
    points = pose[:3, :3] @ points.T + pose[:3, 3:]
    return LabelledScan(points, owners, height_m, joints, np.empty((0, 3)))


def simulated_place(poses: Poses, rng: Generator) -> Place:
    """A simulated scan without its people, to be used like a real one."""
    scan = simulated_scan(poses, rng)
    points = scan.points.T[scan.owners < 0] - (0, 0, scan.sensor_m)
    return Place.of(points, np.eye(3), scan.sensor_m)


def _overturned(scan: LabelledScan, rng: Generator) -> LabelledScan:
    """The scan upside down, or on its side and without its people. Nobody in it is upright."""
    angles = [(180, 0), (180, 0), (90, 0), (0, 90)][rng.integers(4)]
    kept = (scan.owners < 0) | (angles[0] == 180)
    turn = Rotation.from_euler("xy", angles, degrees=True).as_matrix()
    points = returns(scan.points.T[kept] - (0, 0, scan.sensor_m), turn, 0.3, len(kept))
    floor = find_floor(thinned(points, SAMPLE_POINTS))
    points = floor.levelling().astype(np.float32) @ points
    points[2] += floor.sensor_m
    nobody = np.full(points.shape[1], -1)
    return LabelledScan(points, nobody, floor.sensor_m, scan.joints[:0], scan.unlabelled[:0])
