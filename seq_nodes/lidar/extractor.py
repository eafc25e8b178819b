"""Scans in, skeletons out: the one path for the node, the verbs and the benchmarks."""

import numpy as np

from seq_nodes.health import Health
from seq_nodes.lidar import bones, mount
from seq_nodes.lidar.background import Background
from seq_nodes.lidar.detection import MAX_CANDIDATES, Candidates, Detection, Prepared, detect
from seq_nodes.lidar.headings import is_ambiguous, likeliest
from seq_nodes.lidar.memory import Memory
from seq_nodes.lidar.model import LidarModel
from seq_nodes.lidar.sensor_check import SensorCheck
from seq_nodes.lidar.settings import LidarSettings
from seq_nodes.lidar.survey import Survey
from seq_nodes.streams import NS, UPRIGHT, Array, Scan, Skeletons

LAG_SCANS = 16
"""A pipeline on several cores should keep at most this many scans between its stages."""
MAX_LEVEL_DEG = 15.0
"""If the first scan is tilted by more, the results are given in a new, upright frame."""
NEAR_ENOUGH_M = 0.15
"""A joint's confidence is the probability that the person is real and the error is under this."""
_MAX_LEAN_DEG = 30.0
_PAUSE_S = 30.0


class Extractor:
    """Finds the people in one sensor's scans. `settings` may be replaced between updates.

    `update` is `finish(detect(prepare(scan)))`. To use several cores, call the three in turn:
    `prepare` and `finish` see every scan in order, and `detect` runs anywhere.
    Raises InputError if `settings.lidar_model` cannot be read.
    """

    def __init__(
        self, settings: LidarSettings | None = None, model: LidarModel | None = None
    ) -> None:
        self.settings = settings or LidarSettings()
        self.levelling: Array | None = None
        """[3, 3] From the scans' frame to the upright one, if results are given in that."""
        self._model = model or LidarModel.load(self.settings.lidar_model)
        self._sensor_check = SensorCheck()
        self._floors = mount.FloorFinder(self._model)
        self._last: Detection | None = None
        self._forget()

    def update(self, scan: Scan) -> Skeletons:
        """Return everyone in the scan. A bad scan raises InputError, and changes nothing."""
        return self.finish(detect(self.prepare(scan)))

    def prepare(self, scan: Scan) -> Prepared:
        """Check the scan, and follow the floor."""
        self._sensor_check.check(scan, self.settings)
        floor = self._floors.floor_of(scan, self.settings)
        return Prepared(scan, floor, self.settings, self._model)

    def finish(self, found: Detection) -> Skeletons:
        """Decide which candidates are people, and give each a pose."""
        scan, now_s = found.scan, found.scan.stamp_ns / NS
        self._follow_stream(found)
        survey = Survey.of(found, self.levelling)
        if not self.settings.learn_background:
            self._background = Background()
        background, memory = self._background, self.memory
        threshold = np.log(self.settings.person_threshold / (1 - self.settings.person_threshold))

        background.align(survey.surroundings(), survey.pose)
        remembered = memory.places_to_examine(now_s, threshold)
        candidates = survey.candidates(remembered, background, self._model)
        candidates, seen = survey.sightings(candidates, background)
        memory.update(now_s, seen, survey.emptied, threshold, background)
        if self.settings.learn_background and background.wants(now_s):
            background.remember(survey.snapshot, now_s)

        joints, confidence = self._skeletons(candidates, survey)
        self._mount_check.confirmed |= scan.up_known or mount.proves_floor(joints, confidence)
        self._mount_check.update(found.points, now_s)
        frame_id = scan.frame_id + ("" if self.levelling is None else UPRIGHT)
        return Skeletons(joints, scan.stamp_ns, None, frame_id, confidence, scan.sensor)

    def health(self) -> Health:
        """Return the floor's place, and one warning that lists all that harms the results."""
        if not (last := self._last):
            return Health()
        lean = Survey.of(last, self.levelling).pose[2, 2] < np.cos(np.radians(_MAX_LEAN_DEG))
        warnings = {
            **dict.fromkeys(self._mount_check.health().warnings, True),
            "no scan has shown the floor, so people may be missed; set sensor_height_m, or publish"
            " the sensor's mount on /tf_static if it is not upright": not last.floor.seen,
            "the sensor has tilted since its first scan; publish its pose on /tf and set"
            " fixed_frame, or start again": lean,
            "the sensor seems to move, and people to move with it; publish its odometry on /tf"
            " and set fixed_frame": self._background.sensor_adrift,
            f"over {MAX_CANDIDATES} places may hold people, so some are not examined; lower"
            " max_range_m": last.crowded,
        }
        warning = "; ".join(text for text, applies in warnings.items() if applies)
        background = "unusable: set fixed_frame" if self._background.sensor_adrift else "in use"
        return Health.warning(warning) + Health.of(
            sensor_height_m=round(last.floor.sensor_m, 2),
            tilt_deg=round(last.floor.tilt_deg, 1),
            candidates=len(self.memory.records),
            background=background if self.settings.learn_background else "off",
        )

    def _forget(self) -> None:
        self._background, self.memory = Background(), Memory(self._model.memory_weights)
        self._mount_check = mount.MountCheck(self._model)

    def _follow_stream(self, found: Detection) -> None:
        """Choose the frame of the results at a frame's first scan, and forget after a pause."""
        last, self._last = self._last, found
        if not last or last.scan.frame_id != found.scan.frame_id:
            tilted = found.floor.tilt_deg > MAX_LEVEL_DEG
            self.levelling = found.floor.levelling() if tilted else None
            self._forget()
        elif not 0 <= found.scan.stamp_ns - last.scan.stamp_ns < _PAUSE_S * NS:
            self._forget()

    def _skeletons(self, candidates: Candidates, survey: Survey) -> tuple[Array, Array]:
        """Return the joints of the candidates who are people, and each joint's confidence."""
        records = self.memory.records
        rows = np.flatnonzero(records["person"])
        if not len(rows):
            return np.empty((0, 13, 3), np.float32), np.empty((0, 13), np.float32)
        rows = rows[np.argsort(-records["belief"][rows], kind="stable")]
        joints, errors_m = self._poses(candidates[rows], rows, survey.yaw)
        joints = self.memory.steadied(rows, joints)
        confidence = _within_reach(errors_m) / (1 + np.exp(-records["belief"][rows, None]))
        kept = bones.distinct(joints)
        self.memory.restart(rows[~kept])
        return survey.placed(joints[kept]).astype(np.float32), confidence[kept].astype(np.float32)

    def _poses(self, people: Candidates, rows: Array, yaw: float) -> tuple[Array, Array]:
        """Joints and their expected errors. Where front and back are in doubt, both are tried."""
        beliefs = self.memory.records["headings"]
        angles = likeliest(beliefs[rows])
        both = np.flatnonzero(is_ambiguous(beliefs[rows], angles))
        chosen = np.arange(len(rows))
        tried = np.append(angles, angles[both] + np.pi) - yaw
        joints, errors_m, facing = people[np.append(chosen, both)].poses(tried, self._model)
        self.memory.face(rows[both], angles[both], facing[both] - facing[len(rows) :])
        turned = np.cos(likeliest(beliefs[rows[both]]) - angles[both]) < 0
        chosen[both[turned]] = len(rows) + np.flatnonzero(turned)
        return joints[chosen], errors_m[chosen]


def _within_reach(mean_errors_m: Array) -> Array:
    """Return P(error < NEAR_ENOUGH_M), for errors with a gamma distribution of shape 3."""
    limit = 3 * NEAR_ENOUGH_M / mean_errors_m
    return 1 - np.exp(-limit) * (1 + limit + limit * limit / 2)
