"""Fitting the memory's weights, on runs of scans in which people and furniture move and stop."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from recipes.lidar.data import TrainingData, simulated_place
from seq_nodes.errors import InputError
from seq_nodes.lidar import Extractor, LidarModel, LidarSettings
from seq_nodes.lidar.learning.labelled import LabelledScan
from seq_nodes.lidar.learning.places import Place
from seq_nodes.lidar.memory import EVIDENCE
from seq_nodes.simulation.lidar import furniture
from seq_nodes.simulation.lidar.bodies import body
from seq_nodes.simulation.lidar.scenes import Scene
from seq_nodes.simulation.lidar.shapes import turn
from seq_nodes.streams import NS, Array, Scan
from seq_nodes.worker import parallel_map

_log = logging.getLogger(__name__)
_SCANS, _RATE_HZ, _WIDTH_DEG = 24, 10, 120
_MOVABLE = furniture.chair, furniture.trolley, furniture.board, furniture.junk, furniture.stack
_PEOPLE_A_TURN = 2.0
"""The prior: a sensor that sees all round has this many people in view."""
_PUSHED_SHARE = 0.05
"""Of the runs. With the prior above, about one in ten things that move is no person."""
_RIDGE = 1e-3
"""The penalty makes correlated kinds of evidence share their weight."""
_SEED = 3


def fit_memory(data: TrainingData, model: LidarModel, runs: int, workers: int) -> Array:
    """The weights of EVIDENCE, by logistic regression. The networks must not know `data.places`."""
    # With weights of zero nobody is held, so the records have the plain means of the evidence.
    neutral = LidarModel({**model.arrays, "memory": np.zeros(len(EVIDENCE))})
    rows_of = partial(_evidence_of_run, data, neutral)
    rows = np.vstack(list(parallel_map(rows_of, range(runs), workers + 1)))
    evidence, person = rows[:, :-1], rows[:, -1] > 0
    expected = _PEOPLE_A_TURN * runs * _SCANS * _WIDTH_DEG / 360
    shares = np.where(person, expected / person.sum(), 1) / expected

    def loss(weights: Array) -> float:
        cross_entropy = shares @ np.logaddexp(0, np.where(person, -1, 1) * (evidence @ weights))
        return float(cross_entropy + _RIDGE * weights[1:] @ weights[1:])

    weights = minimize(loss, np.zeros(len(EVIDENCE))).x
    _log.info("memory: %s", dict(zip(EVIDENCE, weights.round(2).tolist(), strict=True)))
    return weights


def _evidence_of_run(data: TrainingData, model: LidarModel, number: int) -> Array:
    """Rows of a candidate's mean evidence, and of whether it is a person."""
    rng = np.random.default_rng([_SEED, number])
    place = data.place(rng) if rng.random() < 0.7 else simulated_place(data.poses(rng), rng)
    place = place.varied(rng, _WIDTH_DEG, stretch=0.05)
    # A third of the runs stand for a sensor that moves without poses, and so has only shapes.
    settings = LidarSettings(
        person_threshold=0.99,
        sensor_height_m=max(float(place.sensor_m), 0.05),
        learn_background=bool(rng.random() < 2 / 3),
    )
    extractor, lift = Extractor(settings, model), np.array([0, 0, settings.sensor_height_m])
    rows = [np.empty((0, len(EVIDENCE) + 1))]
    for count, scan in enumerate(_run(data, place, rng)):
        points = (scan.points.T - lift).astype(np.float32)
        try:
            extractor.update(Scan(points, count * NS // _RATE_HZ, up_known=True))
        except InputError:  # this part of the place is too sparse or too close
            break
        records = extractor.memory.records
        _, theirs, nobodys = scan.label(records["centre"] + lift, within_m=0.3)
        rows.append(np.column_stack([records["evidence"], theirs])[theirs | nobodys])
    return np.vstack(rows)


def _run(data: TrainingData, place: Place, rng: Generator) -> Iterator[LabelledScan]:
    """Scans of a place with someone who keeps still, two walkers, and furniture that is moved."""
    scene = place.scene(rng, _WIDTH_DEG)
    scene.populate(data.poses(rng), 1)
    walkers = [(_course(scene, 1.3), data.walk(rng, _SCANS), rng.integers(2**32)) for _ in range(2)]
    speed_m_s = 0.7 * (rng.random() < _PUSHED_SHARE)
    pushed = _course(scene, speed_m_s), _MOVABLE[rng.integers(len(_MOVABLE))](rng)
    for count in range(_SCANS):
        things, people = list(scene.things), list(scene.people)
        for (places, angle, steps), gait, seed in walkers:
            people.append(gait[steps[count]] @ turn(angle).T + places[count])
            things.append(body(people[-1], len(people) - 1, np.random.default_rng(seed)))
        (places, angle, _), parts = pushed
        things += [part.moved(turn(angle), places[count]) for part in parts]
        yield place.scan(things, np.array(people), rng)


def _course(scene: Scene, speed_m_s: float) -> tuple[Array, float, Array]:
    """A straight course that may end early: its places [scan, 3], angle, and steps taken [scan]."""
    rng = scene.rng
    steps = np.minimum(np.arange(_SCANS), rng.integers(_SCANS // 3, 3 * _SCANS // 2))
    for _ in range(50):
        angle, step_m = rng.uniform(0, 2 * np.pi), rng.uniform(0.4, 1.2) * speed_m_s / _RATE_HZ
        places = scene.anywhere(1) + np.outer(steps * step_m, turn(angle)[:, 0])
        if (cdist(places[:, :2], scene.taken[:, :2]) > scene.taken[:, 2] + 0.2).all():
            break
    places[:, 2] = [scene.ground(x, y) for x, y, _ in places]
    scene.reserve(places[-1], 0.4)
    return places, angle, steps
