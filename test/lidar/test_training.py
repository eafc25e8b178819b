"""The recipe of the shipped model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from lidar.staging import (
    GAIT,
    ROOM,
    SENSOR,
    STANDING,
    at,
    scans,
)

from recipes.lidar import stages
from recipes.lidar.data import TrainingData
from recipes.lidar.losses import half_mirrored
from recipes.lidar.training import Plan
from seq_nodes.lidar import Extractor, LidarModel, LidarSettings, crops
from seq_nodes.lidar.detection import Proposals
from seq_nodes.lidar.learning.places import Place
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.simulation.lidar.bodies import body
from seq_nodes.simulation.lidar.poses import ACTIVITIES
from seq_nodes.simulation.lidar.relief import FLOOR
from seq_nodes.simulation.lidar.walk import room_around


def test_a_mirrored_example_is_the_example_of_the_mirrored_scan():
    points = np.random.default_rng(0).uniform((3.7, -0.7, 0), (4.3, 0.7, 0), (20, 3))
    points[:, 2] = np.linspace(0.75, 2.3, 20)  # a row each
    points = points.astype(np.float32)
    seen, in_mirror = (
        crops.Crops.at(Sweep.of((points * flip).T, 1.0, 10), np.array([[4.0, 0, 0]])).images
        for flip in np.float32([(1, 1, 1), (1, -1, 1)])
    )
    example = seen, STANDING[None] + (0, 0.1, 0), np.ones(1)
    images, joints, headings = (t.numpy() for t in half_mirrored(*map(torch.from_numpy, example)))
    assert np.abs(images.astype(int) - in_mirror).max() <= 1
    assert joints[0, 1, 1] == pytest.approx(-STANDING[2, 1] - 0.1)
    assert headings[0] == -1
    assert crops.points_in(seen)[0] + (4, 0, 0) == pytest.approx(points, abs=0.005)


def test_a_body_cast_into_a_real_scan_is_what_the_sensor_would_have_seen():
    sensor, rng = replace(SENSOR, dropout=0, mixed_returns=0), np.random.default_rng(0)
    joints = at(4, 0, 2)
    wall = ROOM[1].moved(np.eye(3), (-23, 0, 0))  # behind the sensor, so that ahead is open sky
    things, person = (
        [FLOOR, wall.moved(np.eye(3), (0, 0, 0))],
        replace(body(joints, 0, rng), dropout=0),
    )
    empty, _ = sensor.scan(things, sensor.pose((0, 0, 1)), rng)
    points, owners = sensor.scan([*things, person], sensor.pose((0, 0, 1)), rng)
    cast = Place.of(empty, np.eye(3), 1.0).scan([person], joints[None], rng)
    on_body = cast.points.T[cast.owners == 0] - (0, 0, 1)
    assert len(on_body) == pytest.approx((owners == 0).sum(), rel=0.15)
    assert on_body.mean(axis=0) == pytest.approx(points[owners == 0].mean(axis=0), abs=0.05)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_recipe_makes_a_model_that_has_learnt_something(tmp_path):
    (room,) = scans(np.empty((1, 0, 13, 3)), room_around(np.array([[at(3, 1)]])).things)
    data = TrainingData(
        np.tile(GAIT, (40, 1, 1)),
        np.tile(GAIT, (40, 1, 1)),
        {"room_0": Place.of(room.points, np.eye(3), 1.0)},
        ACTIVITIES,
    )
    torch.manual_seed(0)
    networks = stages.Networks()
    stages.proposal_stage(networks, data, Plan(32, 150, 256, 9999, seed=0), workers=0)
    stages.crop_stage(networks, data, Plan(4, 2, 16, 999, seed=0), workers=0)
    stages.pose_stage(networks, data, Plan(2, 2, 16, 999, seed=0), workers=0)
    model = networks.exported()
    LidarModel(stages.memory_stage(data, model, runs=1, workers=0)).save(tmp_path / "model.npz")

    (scan,) = scans([[at(3, 1)]], room_around(np.array([[at(3, 1)]])).things)
    proposals = Proposals.of(Sweep.of((scan.points + np.float32([0, 0, 1])).T, 1.0, 20), model)
    apart = np.hypot(*(proposals.places[:, :2] - (3, 1)).T)
    assert proposals.odds[apart < 0.3].mean() > proposals.odds[apart > 0.6].mean() + 0.3
    settings = LidarSettings(lidar_model=str(tmp_path / "model.npz"))
    assert np.isfinite(Extractor(settings).update(replace(scan, up_known=True)).joints).all()
