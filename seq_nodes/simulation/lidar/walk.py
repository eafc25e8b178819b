"""Scans of people who walk about a furnished room."""

from collections.abc import Iterator

import numpy as np

from seq_nodes.simulation.lidar.bodies import body
from seq_nodes.simulation.lidar.scenes import INDOORS, Scene
from seq_nodes.simulation.lidar.sensors import Sensor
from seq_nodes.simulation.walkers import walkers
from seq_nodes.streams import NS, Array, Scan

DEMO_SENSOR = Sensor(lines=32, elevations_deg=(-25, 15), step_deg=0.4)
SENSOR_HEIGHT_M = 1.3
FRAME_ID = "lidar"


def scan_scene(
    seconds: float,
    people: int,
    rate_hz: float = 10,
    seed: int = 0,
    sensor: Sensor = DEMO_SENSOR,
) -> Iterator[tuple[Scan, Array]]:
    """Each scan, stamped from 0, with its truth: a row of t, id, x, y for each person.

    The sensor stands beside the floor that the people walk on. The truth is the mean of a
    person's joints, measured from below the sensor.
    """
    rng = np.random.default_rng(seed)
    frames = walkers(round(seconds * rate_hz), people, rate_hz, rng).astype(float)
    walked = np.abs(frames[..., :2]).max(initial=3)
    frames[..., 0] += walked + 1
    room = Scene(rng, reach_m=(2 * walked + 2) / 0.65)
    room.taken.append((walked + 1, 0, 1.4 * walked + 0.5))
    room.enclose(ceiling=True)
    room.furnish(INDOORS, 40)
    pose = sensor.pose((0, 0, SENSOR_HEIGHT_M))
    for frame, everyone in enumerate(frames):
        bodies = [body(j, n, np.random.default_rng([seed, n])) for n, j in enumerate(everyone)]
        points, _ = sensor.scan(room.things + bodies, pose, rng)
        t = frame / rate_hz
        truth = np.column_stack(
            [np.full(people, t), np.arange(people), everyone.mean(axis=1)[:, :2]]
        )
        yield Scan(points, round(t * NS), FRAME_ID), truth
