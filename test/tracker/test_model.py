from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tracker.scenes import places, stream

from seq_nodes.errors import InputError
from seq_nodes.streams import NS, Positions
from seq_nodes.tracker import Tracker, TrackerModel
from seq_nodes.tracker.policies.learned import LearnedPolicy

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_version_1_model_opens_and_gives_the_boxes_it_always_gave(preset, tmp_path):
    model = TrackerModel.load(FIXTURES / f"tracker_v1_{preset}.npz")
    model.save(tmp_path / "copy.npz")
    walk = np.load(FIXTURES / "tracker_v1_walk.npz")
    for opened in (model, TrackerModel.load(tmp_path / "copy.npz")):
        boxes = np.concatenate(list(map(Tracker(opened).update, stream(walk["t"], walk["joints"]))))
        assert opened.preset == preset
        assert places(boxes) == pytest.approx(walk[preset], abs=1e-3)


def test_a_model_with_other_layers_or_no_scale_is_refused(tmp_path):
    paper = TrackerModel.load(FIXTURES / "tracker_v1_paper.npz").policy
    for broken in (
        LearnedPolicy(paper.weights),
        replace(paper, scene=replace(paper.scene, metres_per_unit=0)),
        replace(paper, scene=replace(paper.scene, joints=(1, 2, 3, 4, 5, 13))),
    ):
        TrackerModel(broken).save(tmp_path / "broken.npz")
        with pytest.raises(InputError, match="damaged"):
            TrackerModel.load(tmp_path / "broken.npz")


def test_a_version_2_model_opens_with_its_habits():
    """They say that whoever passes the origin along x ends up half a metre to the left."""
    model = TrackerModel.load(FIXTURES / "tracker_v2.npz")
    sideways = []
    for tracker in Tracker(model), Tracker(replace(model, habits=None)):
        for frame in range(21):
            point = np.float32([[frame / 10 - 2, 0, 0.9]])
            tracker.update(Positions(point, frame * NS // 10, frame_id="map"))
        sideways.append(tracker.paths()["y"][-1])
    assert model.habits.widening == 1.25
    assert sideways[0] - sideways[1] == pytest.approx(0.45, abs=0.03)


def test_a_way_of_walking_that_version_0_2_learnt_gives_the_same_paths_after_a_save(tmp_path):
    """The expected positions are what version 0.2 predicts with this model."""
    model = TrackerModel.load(FIXTURES / "tracker_v2.npz")
    readout = np.sin(np.arange(768, dtype=np.float32)).reshape(2, 6, 64) / 10
    replace(model, habits=replace(model.habits, readout=readout)).save(tmp_path / "site.npz")
    tracker = Tracker(TrackerModel.load(tmp_path / "site.npz"))
    for frame in range(21):
        pair = np.float32([[frame / 10 - 2, y, 0.9] for y in (0, 0.8)])
        tracker.update(Positions(pair, frame * NS // 10, frame_id="map"))
    expected = np.array([[2.8836, 0.3249], [2.8658, 1.1221]])
    assert places(tracker.paths()[6::7]) == pytest.approx(expected, abs=2e-3)


def test_the_released_model_opens_with_all_its_weights(shared):
    path = shared / "data/released/tracker_e92c77d.npz"
    stored, weights = np.load(path), TrackerModel.load(path).policy.weights
    assert set(stored) - {"header.json"} == set(weights)
    assert all((stored[name] == array).all() for name, array in weights.items())
