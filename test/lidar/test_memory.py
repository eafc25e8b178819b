"""Who stays found, who does not, and how steady they are."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lidar.staging import GAIT, ROOM, assert_same_people, at, over_time, scans, walking
from scipy.spatial.transform import Rotation

from seq_nodes.lidar import Extractor, LidarModel, LidarSettings, bones
from seq_nodes.simulation.lidar import Sensor, furniture
from seq_nodes.simulation.lidar.poses import MIRRORED
from seq_nodes.simulation.lidar.shapes import Thing, box

UNDER_SENSOR = np.array([0, 0, 1.0])
WALL = Thing.of([box((4.4, 0, 1.5), (0.1, 8, 3))])


class ModelThatTires(LidarModel):
    """The shipped model, until it is told to take every shape for furniture."""

    tired = False

    def odds(self, embeddings):
        odds = super().odds(embeddings)
        return np.full_like(odds, -20) if self.tired else odds

    def propose(self, features, windows, context):
        odds, offsets = super().propose(features, windows, context)
        return odds - 50 * self.tired, offsets


def test_someone_who_walked_in_is_held_whatever_their_shape_until_their_place_is_empty():
    model = ModelThatTires(LidarModel.load().arrays)
    extractor, room = Extractor(model=model), [*ROOM, WALL]
    walk = walking(2.4, 0, 0, frames=15)
    for scan in scans([*walk, *[walk[-1]] * 10], room):
        extractor.update(scan)
    model.tired = True
    for scan in over_time(scans([walk[-1]] * 3, room), range(3, 600, 20)):
        assert_same_people(extractor.update(scan).joints, walk[-1] - UNDER_SENSOR, 0.3)
    for scan in over_time(scans(np.empty((2, 0, 13, 3)), room), 600 + np.arange(3) / 10):
        assert not len(extractor.update(scan).joints)


def test_nobody_is_reported_while_hidden_and_they_are_found_again_at_once():
    person = [[at(6, 0, 2)]] * 3
    seen, hidden = scans(person), scans(person, [*ROOM, WALL])
    extractor = Extractor()
    views = over_time([*seen, *hidden, seen[0]], np.arange(7) / 10)
    assert [len(extractor.update(scan).joints) for scan in views] == [1, 1, 1, 0, 0, 0, 1]


def test_a_walker_who_passes_a_pillar_and_is_then_hidden_leaves_nobody_at_the_pillar():
    pillar = [t.moved(np.eye(3), (4.95, 0, 0)) for t in furniture.pillar(np.random.default_rng(9))]
    room = [*ROOM, *pillar, Thing.of([box((4, 1.6, 1), (0.1, 2.6, 2))])]
    extractor, walk = Extractor(), walking(4.5, -2, np.pi / 2, frames=36)
    counts = [len(extractor.update(s).joints) for s in scans(walk, room, Sensor(width_deg=80))]
    assert (counts[:12], counts[-8:]) == ([1] * 12, [0] * 8)


def test_what_moves_is_examined_even_if_its_shape_proposes_nobody():
    model = ModelThatTires(LidarModel.load().arrays)
    model.tired = True
    extractor = Extractor(model=model)
    for scan in scans(walking(4, 0, 1.5, frames=10)):
        assert not len(extractor.update(scan).joints)
    x, y, _ = extractor.memory.records["centre"].T
    assert np.hypot(x - 4.1, y - 1.1).min() < 0.4


def test_confidence_falls_with_the_doubt_that_it_is_a_person():
    arrays, (scan,) = LidarModel.load().arrays, scans([[at(4, 1, 2)]])
    even_odds = LidarModel({**arrays, "memory": np.array([0.01, 0, 0, 0, 0])})
    sure, doubtful = (Extractor(model=m).update(scan) for m in (LidarModel(arrays), even_odds))
    assert sure.confidence.max() > 0.95
    assert doubtful.confidence.max() == pytest.approx(0.5, abs=0.03)


def test_bones_keep_their_lengths_and_sides_stay_when_a_walker_stops():
    walk = walking(5, -1, 1.2, frames=20)
    frames, extractor = np.array([*walk, *[walk[-1]] * 15]), Extractor()
    joints = np.array([extractor.update(s).joints[0] for s in scans(frames, sensor=Sensor())])[10:]
    forearms = np.linalg.norm(joints[:, 5:7] - joints[:, 3:5], axis=2)
    assert np.abs(np.diff(bones.lengths_of(joints), axis=0)).max() < 0.01
    assert forearms[:, 0] == pytest.approx(forearms[:, 1], abs=1e-4)
    truth = frames[10:, 0] - UNDER_SENSOR
    straight, exchanged = (
        np.abs(j - truth).mean(axis=(1, 2)) for j in (joints, joints[:, MIRRORED])
    )
    assert (straight < exchanged).all()


@given(st.integers(0, 39), st.lists(st.floats(0.1, 0.6), min_size=6, max_size=6))
def test_a_skeleton_takes_any_lengths_and_keeps_its_middle(frame, lengths):
    joints = bones.with_lengths(GAIT[frame, None], np.array([lengths]))
    assert bones.lengths_of(joints)[0] == pytest.approx(lengths, abs=1e-6)
    assert joints[0, 7:9].mean(axis=0) == pytest.approx(GAIT[frame, 7:9].mean(axis=0))


def with_rain(scan, rng):
    ranges = np.linalg.norm(scan.points, axis=1, keepdims=True)
    drops = np.where(rng.random(ranges.shape) < 0.03, rng.uniform(0.5, 8, ranges.shape), np.inf)
    return replace(scan, points=(scan.points * np.minimum(drops / ranges, 1)).astype(np.float32))


@pytest.mark.parametrize("noise", ["rain", "depth"])
def test_noise_is_not_motion(noise):
    rng, frames, extractor = np.random.default_rng(0), [[at(3, 0, 2)]] * 14, Extractor()
    camera = Sensor(120, (-29, 29), 0.45, 87, noise_per_m2=0.004)
    rainy = (with_rain(scan, rng) for scan in scans(frames))
    for scan in rainy if noise == "rain" else scans(frames, sensor=camera):
        joints = extractor.update(scan).joints
    assert_same_people(joints, frames[0] - UNDER_SENSOR)
    assert (extractor.health().message, extractor.health()["background"]) == ("", "in use")


def test_health_says_when_the_background_is_off():
    extractor = Extractor(LidarSettings(learn_background=False))
    extractor.update(*scans([[at(3, 0)]]))
    assert extractor.health()["background"] == "off"


def test_more_places_than_can_be_examined_are_reported(monkeypatch):
    monkeypatch.setattr("seq_nodes.lidar.detection.MAX_CANDIDATES", 2)
    extractor = Extractor()
    extractor.update(*scans([[at(4, y) for y in (-2, 0, 2)]]))
    assert "not examined" in extractor.health().warnings[0]


@pytest.mark.parametrize("angle", [0.2, 1.6, -2.2])
def test_someone_who_falls_among_few_lines_is_held_though_they_look_like_nobody(angle):
    model = ModelThatTires(LidarModel.load().arrays)
    extractor, walk = Extractor(model=model), walking(4.5, 0, angle, frames=12)
    feet = walk[-1, 0, 11:].mean(axis=0)
    axis = np.array([-np.sin(angle), np.cos(angle), 0])
    tips = [Rotation.from_rotvec(axis * 1.5 * min(n / 8, 1) ** 2) for n in range(1, 30)]
    fall = [[tip.apply(walk[-1, 0] - feet) + feet] for tip in tips]
    for number, scan in enumerate(scans([*walk, *fall], sensor=Sensor())):
        model.tired = number > 22
        joints = extractor.update(scan).joints
    assert_same_people(joints, fall[-1] - UNDER_SENSOR, 0.8)
