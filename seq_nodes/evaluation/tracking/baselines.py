"""Simple trackers to compare ours with. They have the same `update` method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from seq_nodes.streams import NS, Array, Positions, Skeletons
from seq_nodes.tracker import TRACK_DTYPE
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.geometry import robust_centre

_BOX_M = 0.6
_CANDIDATE_S = 0.3
_CANDIDATE_COST_M = 0.1
_OUTLIER_SIGMAS = 3
_REWIND_S = 1.0


class Tuning(NamedTuple):
    """The filter's constants."""

    noise_m: float
    acceleration: float
    """The density of the process noise, in m²/s³."""
    gate_m: float
    first_speed_m_s: float = 1.4
    """The deviation of a new track's velocity."""
    unseen_cost_m_s: float = 0.0
    """A matching cost for each second unseen, so that a person who was just seen is preferred."""
    confirm_sightings: int = 3
    coast_s: float = 0.3
    remember_s: float = 4.0


# Found by `python -m benchmarks.tracker.tune_rival`, on the sites that our costs are fitted on.
FOR_SKELETONS = Tuning(0.06, 0.15, 1.2, first_speed_m_s=4.0, unseen_cost_m_s=0.1)
FOR_POINTS = Tuning(0.04, 0.15, 0.9, first_speed_m_s=4.0, unseen_cost_m_s=0.1)


@dataclass
class _Person:
    mean: Array
    """[2, 2]: position and velocity, on each axis."""
    covariance: Array
    """[2, 2], the same on both axes."""
    unseen_s: float = 0.0
    sightings: int = 1
    id: int = 0


class KalmanTracker:
    """A constant-velocity Kalman filter for each person, with Hungarian matching.

    `centre` maps joints [3, 13, person] to positions [2, person].
    If `filtered` is false, each box is put on the measured centre, and the filter only matches.
    A delayed frame is treated as if it had the latest stamp.
    """

    def __init__(
        self,
        centre: Callable[[Array], Array] = robust_centre,
        *,
        filtered: bool = True,
        tuning: Tuning | None = None,
    ) -> None:
        self._centre = centre
        self._filtered = filtered
        self._tuning = tuning
        self._people: list[_Person] = []
        self._stamp_ns = 0
        self._last_id = 0

    def update(self, seen: Skeletons | Positions) -> Array:
        tuning = self._tuning or (FOR_POINTS if isinstance(seen, Positions) else FOR_SKELETONS)
        self._predict(seen.stamp_ns, tuning)
        centres = self._centres(seen)
        expected = np.array([person.mean[0] for person in self._people]).reshape(-1, 2)
        distance = np.linalg.norm(centres[:, None] - expected, axis=2)
        distance += [
            tuning.unseen_cost_m_s * person.unseen_s if person.id else _CANDIDATE_COST_M
            for person in self._people
        ]
        rows = []
        for centre, owner in zip(centres, assign(distance, tuning.gate_m), strict=True):
            if owner < 0:
                covariance = np.diag([tuning.noise_m, tuning.first_speed_m_s]) ** 2
                self._people.append(_Person(np.array([centre, (0, 0)]), covariance))
                continue
            person = self._people[owner]
            self._correct(person, centre, tuning)
            rows.append((person, person.mean[0] if self._filtered else centre))
        rows += [(p, p.mean[0]) for p in self._people if 0 < p.unseen_s <= tuning.coast_s]
        tracks = [(*at, 0, p.id, *p.mean[1], _BOX_M, _BOX_M, 1) for p, at in rows if p.id]
        return np.array(tracks, TRACK_DTYPE)

    def _centres(self, seen: Skeletons | Positions) -> Array:
        if isinstance(seen, Positions):
            return seen.points[np.isfinite(seen.points[:, :2]).all(axis=1), :2].astype(float)
        present = np.isfinite(seen.joints).all(axis=2, keepdims=True)
        joints = np.where(present, seen.joints, np.nan)[np.any(present, axis=(1, 2))]
        return self._centre(joints.T.astype(float)).T

    def _predict(self, stamp_ns: int, tuning: Tuning) -> None:
        dt = (stamp_ns - self._stamp_ns) / NS
        if -_REWIND_S < dt <= 0:
            return
        self._stamp_ns = stamp_ns
        self._people = [
            person
            for person in self._people
            if dt > 0 and person.unseen_s + dt <= (tuning.remember_s if person.id else _CANDIDATE_S)
        ]
        motion = np.array([[1, dt], [0, 1]])
        noise = tuning.acceleration * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        for person in self._people:
            person.mean = motion @ person.mean
            person.covariance = motion @ person.covariance @ motion.T + noise
            person.unseen_s += dt

    def _correct(self, person: _Person, centre: Array, tuning: Tuning) -> None:
        innovation = centre - person.mean[0]
        variance = person.covariance[0, 0] + tuning.noise_m**2
        variance = max(variance, innovation @ innovation / _OUTLIER_SIGMAS**2)
        gain = person.covariance[:, 0] / variance
        person.mean = person.mean + np.outer(gain, innovation)
        person.covariance = person.covariance - np.outer(gain, person.covariance[0])
        person.unseen_s = 0.0
        person.sightings += 1
        if not person.id and person.sightings >= tuning.confirm_sightings:
            self._last_id += 1
            person.id = self._last_id


def joint_mean(joints: Array) -> Array:
    return np.nanmean(joints[:2], axis=1)


BASELINES: dict[str, Callable[[], KalmanTracker]] = {
    "joint mean": partial(KalmanTracker, joint_mean, filtered=False),
    "Kalman filter": KalmanTracker,
}
