"""What the shipped networks find in a first scan, with nothing known of the scene."""

from dataclasses import replace

import numpy as np
import pytest
from lidar.staging import ROOM, SENSOR, WALLS, assert_same_people, at, found, poses, scans, walking
from scipy.spatial.transform import Rotation

from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.simulation.lidar import Sensor, furniture
from seq_nodes.simulation.lidar.scenes import FLOOR
from seq_nodes.simulation.lidar.shapes import Thing, box, turn

TWO = [at(4, 1, 2.0), at(5.5, -1.5, 0.5)]
MOUNTS = {
    "16 lines": (Sensor(), 0.9),
    "64 lines on a car": (Sensor(64, (-25, 2), 0.2), 1.75),
    "128 lines, low": (Sensor(128, (-45, 45), 0.35), 0.3),
    "non-repeating": (Sensor(64, (-7, 52), 1.0, repeating=False), 0.4),
    "depth camera": (Sensor(240, (-29, 29), 0.25, 87, noise_per_m2=0.0007), 1.0),
    "a little tilted": (replace(SENSOR, pitch_deg=7, roll_deg=-5), 1.2),
    "high and tilted": (replace(SENSOR, pitch_deg=35), 3.5),
    "high and level": (Sensor(64, (-45, 45), 0.35), 3.0),
}


@pytest.mark.parametrize("mount", MOUNTS)
def test_any_sensor_and_mount_needs_no_setting(mount):
    joints = found(TWO, ROOM, *MOUNTS[mount])
    assert_same_people(joints, TWO)
    assert joints[:, 0, 2] == pytest.approx(TWO[0][0, 2], abs=0.12)


@pytest.mark.parametrize(
    ("pitch_deg", "frame"), [(0, "lidar"), (10, "lidar"), (35, "lidar_upright")]
)
def test_only_a_steeply_tilted_sensor_gets_a_frame_of_its_own(pitch_deg, frame):
    extractor = Extractor()
    skeletons = extractor.update(*scans([TWO], ROOM, replace(SENSOR, pitch_deg=pitch_deg), 2.5))
    assert skeletons.frame_id == frame
    assert extractor.health()["tilt_deg"] == pytest.approx(pitch_deg, abs=0.5)
    assert extractor.health()["sensor_height_m"] == pytest.approx(2.5, abs=0.04)


@pytest.mark.parametrize("slope", [0.1, -0.08])
def test_people_on_a_ramp_are_found_at_its_height(slope):
    tilt = Rotation.from_euler("y", -np.arctan(slope)).as_matrix()
    ramp = Thing.of([box((5, 0, -0.5), (10, 30, 1))]).moved(tilt, (2, 0, 0))
    flat = Thing.of([box((-8, 0, -0.5), (20, 30, 1))])
    people = [at(8, 1, z=6 * slope), at(-4, 2)]
    assert_same_people(found(people, [flat, ramp, WALLS], height_m=1.2), people)


def test_people_side_by_side_are_two():
    pair = [at(4, 0.27, np.pi), at(4, -0.27, np.pi)]
    assert_same_people(found(pair), pair)


def test_someone_behind_a_counter_is_found():
    counter = Thing.of([box((4.2, 0, 0.5), (0.6, 3, 1))])
    assert_same_people(found(at(5, 0, np.pi), [*ROOM, counter], height_m=1.3), at(5, 0))


def test_someone_too_near_for_head_and_feet_is_found():
    assert_same_people(found(at(1.5, 0.3, 1.0), ROOM, Sensor(), 0.9), at(1.5, 0.3, 1.0), 0.2)


def test_most_people_on_the_floor_are_found_lying_and_none_twice():
    sensor, hits = Sensor(64, (-22, 22), 0.35), 0
    for seed in range(12):
        lying = at(3.5 + seed % 3, 0, seed, poses(seed).lying())
        joints = found(lying, ROOM, sensor)
        assert len(joints) <= 1
        assert joints[..., 2].max(initial=0) < 0.6
        hits += (np.linalg.norm(joints.mean(axis=1) - lying.mean(axis=0), axis=1) < 0.5).sum()
    assert hits >= 9


def test_someone_who_falls_stays_found():
    frames = [*walking(2.5, 0, 0, frames=10), *[[at(3.7, 0, 1.6, poses().lying())]] * 10]
    extractor = Extractor()
    last = [extractor.update(scan) for scan in scans(frames, ROOM, Sensor(64, (-22, 22), 0.35))][-1]
    assert_same_people(last.joints, frames[-1][0] - (0, 0, 1), 0.5)


def test_a_chair_is_nobody_until_someone_sits_on_it():
    seated = poses().seated()
    parts = furniture.chair(np.random.default_rng(0), seated[7, 2] - 0.09)
    room = ROOM + [part.moved(turn(2.4), (3.5, 0, 0)) for part in parts]
    assert not len(found([], room))
    assert_same_people(found(at(3.5, 0, 2.4, seated), room), at(3.5, 0, 2.4, seated))


@pytest.mark.parametrize("seed", range(6))
def test_the_robot_is_nobody(seed):
    assert not len(found([], ROOM + furniture.robot(np.random.default_rng(seed), 1.0)))


def test_a_hidden_joint_has_less_confidence():
    counter = Thing.of([box((4.2, 0, 0.5), (0.6, 3, 1))])
    (scan,) = scans([[at(5, 0, np.pi)]], [*ROOM, counter], height_m=1.3)
    (confidence,) = Extractor().update(scan).confidence
    assert confidence[0] > 0.9 > confidence[11:].max() > 0


def test_a_floor_out_of_view_is_reported_and_can_be_given():
    closet = Thing.of(
        [box((x, 0, 2), (0.2, 5, 4)) for x in (-2.3, 2.3)]
        + [box((0, y, 2), (5, 0.2, 4)) for y in (-2.3, 2.3)]
    )
    (scan,) = scans([[at(1.1, 1.1, 2)]], [FLOOR, closet], Sensor(), 1.3)
    unaided, told = Extractor(), Extractor(LidarSettings(sensor_height_m=1.3))
    unaided.update(scan)
    assert "sensor_height_m" in unaided.warning
    assert_same_people(told.update(scan).joints, at(1.1, 1.1, 2, z=-1.3), 0.2)
    assert not told.warning
