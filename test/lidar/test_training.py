import numpy as np
import pytest
from lidar.staging import GAIT, STANDING, poses

from seq_nodes.lidar import crops
from seq_nodes.lidar.learning import train
from seq_nodes.lidar.learning.examples import LabelledSweep, mirrored
from seq_nodes.lidar.learning.refine import train_refiner
from seq_nodes.lidar.learning.verify import train_verifier
from seq_nodes.lidar.networks import Networks
from seq_nodes.lidar.sweep import Sweep


def test_a_mirrored_example_is_the_example_of_the_mirrored_scan():
    points = np.random.default_rng(0).uniform((3.7, -0.7, 0), (4.3, 0.7, 0), (20, 3))
    points[:, 2] = np.linspace(0.15, 2, 20)  # a row each
    points = points.astype(np.float32)
    seen, in_mirror = (
        crops.Crops.at(Sweep.of((points * flip).T, 1.0), np.array([[4.0, 0, 0]])).images
        for flip in np.float32([(1, 1, 1), (1, -1, 1)])
    )
    batch = mirrored({"images": seen, "joints": STANDING[None] + (0, 0.1, 0)})
    assert np.abs(batch["images"].astype(int) - in_mirror).max() <= 1
    assert batch["joints"][0, 1, 1] == pytest.approx(-STANDING[2, 1] - 0.1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_training_writes_graphs_that_have_learnt_something(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "SCANS_A_ROUND", 8)
    monkeypatch.setattr(train, "CELL_STEPS_A_ROUND", 120)
    monkeypatch.setattr(train, "CROP_STEPS_A_ROUND", 2)
    person = train.train([GAIT], tmp_path, rounds=1)
    train_refiner([GAIT], tmp_path, scans=3, steps=2)
    train_verifier([GAIT], person, tmp_path, scans=3, steps=2)

    rng, networks = np.random.default_rng(9), Networks(tmp_path)
    scan = LabelledSweep.random(poses(), rng)
    cells = scan.cells
    odds, _ = networks.proposal(cells.features, cells.windows, cells.context)
    apart = np.linalg.norm(cells.centres[:, None] - scan.joints.mean(axis=1)[:, :2], axis=2).min(1)
    assert odds[apart < 0.3].mean() > odds[apart > 0.6].mean() + 0.3
    batch = scan.crop_examples(np.empty((0, 2)), rng)
    odds, *_, embeddings = networks.person(batch["images"], batch["context"])
    assert 0 < np.abs(networks.verify(batch["images"], batch["context"]) - odds).max() < 1
    headings = np.zeros(len(embeddings), np.float32)
    first, _ = networks.pose(embeddings, headings)
    joints, _ = networks.refine(batch["images"], embeddings, headings, first)
    assert 0 < np.abs(joints - first).mean() < 0.1
