"""Simple trackers to stand beside the learned one. They share its `update`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from seq_nodes.streams import NS, Array, Skeletons
from seq_nodes.tracker import TRACK_DTYPE
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.geometry import robust_centre

_GATE_M, _CONFIRM_SIGHTINGS, _COAST_S, _REMEMBER_S, _BOX_M = 0.7, 3, 0.3, 1.0, 0.6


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

    `centre` takes joints [3, 13, person] to [2, person]. Unless `filtered`, the filter serves
    only for matching, and a box is put on the measured centre.
    """

    def __init__(
        self,
        centre: Callable[[Array], Array] = robust_centre,
        *,
        filtered: bool = True,
        noise_m: float = 0.06,
        acceleration: float = 0.5,
    ) -> None:
        """`acceleration` is the density of the process noise, in m²/s³."""
        self._centre, self._filtered = centre, filtered
        self._noise_m, self._acceleration = noise_m, acceleration
        self._people: list[_Person] = []
        self._stamp_ns = self._last_id = 0

    def update(self, skeletons: Skeletons) -> Array:
        self._predict((skeletons.stamp_ns - self._stamp_ns) / NS)
        self._stamp_ns = skeletons.stamp_ns
        seen = np.isfinite(skeletons.joints).all(axis=2, keepdims=True)
        joints = np.where(seen, skeletons.joints, np.nan)[np.any(seen, axis=(1, 2))]
        centres = self._centre(joints.T.astype(float)).T
        expected = np.array([person.mean[0] for person in self._people]).reshape(-1, 2)
        distance = np.linalg.norm(centres[:, None] - expected, axis=2)
        distance += [0.1 * (person.id == 0) for person in self._people]
        rows = []
        for centre, owner in zip(centres, assign(distance, _GATE_M), strict=True):
            if owner < 0:
                self._people.append(_Person(np.array([centre, (0, 0)]), np.diag([0.01, 2.0])))
                continue
            person = self._people[owner]
            self._correct(person, centre)
            rows.append((person, person.mean[0] if self._filtered else centre))
        rows += [(p, p.mean[0]) for p in self._people if 0 < p.unseen_s <= _COAST_S]
        tracks = [(*at, 0, p.id, *p.mean[1], _BOX_M, _BOX_M, 1) for p, at in rows if p.id]
        return np.array(tracks, TRACK_DTYPE)

    def _predict(self, dt: float) -> None:
        self._people = [
            person
            for person in self._people
            if dt >= 0 and person.unseen_s + dt <= (_REMEMBER_S if person.id else _COAST_S)
        ]
        motion = np.array([[1, dt], [0, 1]])
        noise = self._acceleration * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        for person in self._people:
            person.mean = motion @ person.mean
            person.covariance = motion @ person.covariance @ motion.T + noise
            person.unseen_s += dt

    def _correct(self, person: _Person, centre: Array) -> None:
        innovation = centre - person.mean[0]
        variance = person.covariance[0, 0] + self._noise_m**2
        variance *= max(1, innovation @ innovation / variance / 9)  # past 3 sigma, believe it less
        gain = person.covariance[:, 0] / variance
        person.mean = person.mean + np.outer(gain, innovation)
        person.covariance = person.covariance - np.outer(gain, person.covariance[0])
        person.unseen_s = 0.0
        person.sightings += 1
        if not person.id and person.sightings >= _CONFIRM_SIGHTINGS:
            person.id = self._last_id = self._last_id + 1


def joint_mean(joints: Array) -> Array:
    return np.nanmean(joints[:2], axis=1)


BASELINES: dict[str, Callable[[], KalmanTracker]] = {
    "joint mean": partial(KalmanTracker, joint_mean, filtered=False),
    "Kalman filter": KalmanTracker,
}
