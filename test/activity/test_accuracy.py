"""Falls through the tracker, with a sensor's errors and from scans."""

from dataclasses import replace

import numpy as np
import pytest

from seq_nodes.activity import ActivityMonitor
from seq_nodes.lidar import Extractor
from seq_nodes.simulation.falls import Descent, walk_and_descend
from seq_nodes.simulation.lidar.walk import DEMO_SENSOR, scans_with_truth
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.streams import NS, Skeletons
from seq_nodes.tracker import Tracker

ROUTE = np.array([4 - 1j, 5 + 0j])
START_S = 2**0.5


def falls_in(frames):
    tracker, monitor, times_s = Tracker(), ActivityMonitor(), []
    for frame in frames:
        boxes = tracker.update(frame)
        events = monitor.update(tracker.stamp_ns, boxes, tracker.bodies().measured).events
        times_s += [event.stamp_ns / NS for event in events if event.event == "fall"]
    return times_s


def with_errors(t, joints, seed, errors=None):
    rng = np.random.default_rng(seed)
    seen = (errors or SensorErrors()).apply(joints[:, None], t, np.array([0, 0, 2]), rng)
    return [Skeletons(frame, round(time_s * NS)) for time_s, frame in zip(t, seen, strict=True)]


@pytest.mark.parametrize("eighth", range(8))
def test_a_fall_in_any_direction_is_reported_once_within_two_seconds(eighth):
    t, descent = np.arange(90) / 15, Descent(eighth * np.pi / 4, 0.9, eighth % 3 / 2)
    [time_s] = falls_in(with_errors(t, walk_and_descend(t, ROUTE, descent), eighth))
    assert 0 < time_s - START_S - descent.seconds < 2


@pytest.mark.parametrize("eighth", range(8))
def test_a_quick_fall_that_is_hidden_from_a_slow_sensor_is_reported_once(eighth):
    t = np.arange(30) / 5
    frames = with_errors(t, walk_and_descend(t, ROUTE, Descent(eighth * np.pi / 4, 0.7)), eighth)
    frames[8:12] = [replace(frame, joints=frame.joints[:0]) for frame in frames[8:12]]
    assert len(falls_in(frames)) == 1


def test_a_fall_is_seen_without_legs_and_lying_down_slowly_is_none():
    t = np.arange(130) / 15
    no_legs = SensorErrors(never_seen=(9, 10, 11, 12))
    assert len(falls_in(with_errors(t, walk_and_descend(t, ROUTE, Descent()), 0, no_legs))) == 1
    assert not falls_in(with_errors(t, walk_and_descend(t, ROUTE, Descent(0, 5, 1.1, 1.5)), 0))


def test_a_fall_is_found_in_scans():
    joints = walk_and_descend(np.arange(45) / 10, ROUTE, Descent(1.0)).astype(float)
    scans = scans_with_truth(joints[:, None], 10, 0, replace(DEMO_SENSOR, width_deg=90))
    extractor = Extractor()
    [time_s] = falls_in(extractor.update(scan) for scan, _ in scans)
    assert 0 < time_s - START_S - Descent().seconds < 2


@pytest.mark.parametrize(
    ("clip", "falls"),
    [
        *((f"90_{take}", 1) for take in (12, 13, 16, 17, 18)),
        *((clip, 0) for clip in ("113_08", "111_12", "113_14", "107_08", "127_23", "85_06")),
    ],
)
def test_recorded_falls_are_told_from_lying_down_crawling_and_rolling(shared, clip, falls):
    file = np.load(shared / f"data/skeleton/activities/cmu_{clip}.npz")
    joints = np.concatenate([file["joints"][::2], file["joints"][-1:].repeat(15, axis=0)])
    assert len(falls_in(with_errors(np.arange(len(joints)) / 15, joints, 0))) == falls
