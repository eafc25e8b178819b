"""Floors under the figures of docs/results.md."""

import runpy

import numpy as np
from tracker.scenes import ids_in, places, stream

from seq_nodes.tracker import Tracker


def tracked(path):
    recording = np.load(path)
    t, joints = recording["t"], recording["joints"].reshape(len(recording["t"]), -1, 13, 3)
    return t, joints, list(map(Tracker().update, stream(t, joints)))


def test_kinect_pairs_have_two_ids(shared):
    paths = sorted(shared.glob("data/skeleton/multi/kmt_*.npz"))
    assert sum(len(ids_in(tracked(path)[2])) == 2 for path in paths) >= 15


def test_a_kinect_walk_is_steadier_than_the_joint_mean_and_does_not_lag(shared):
    t, joints, boxes = tracked(shared / "data/skeleton/sensor/kmt_s05_c2_walk_b.npz")
    shown = np.array([len(found) == 1 for found in boxes])
    path, mean = places(np.concatenate(boxes)), joints[shown, 0, :, :2].mean(axis=1)
    velocity = np.gradient(mean, t[shown], axis=0)
    assert ids_in(boxes) == {1}
    assert np.abs(np.diff(path, 2, axis=0)).mean() < np.abs(np.diff(mean, 2, axis=0)).mean()
    assert ((mean - path) * velocity).sum() / (velocity**2).sum() < 1 / 60


def test_accuracy_on_the_acceptance_benchmarks_errors(shared, tmp_path):
    bench = runpy.run_path(str(shared / "tools/skeleton_bench.py"))
    clips = [np.load(path)["joints"][::2] for path in sorted(shared.glob("data/*/mocap/cmu_91*"))]
    rng = np.random.default_rng(0)
    bench["write"](tmp_path, "single", bench["single"](clips, rng), rng)
    found = {
        k: {int(box["id"]): (box["x"], box["y"]) for box in boxes}
        for k, boxes in enumerate(tracked(tmp_path / "single.npz")[2])
    }
    scores = bench["score"](bench["read_frames"](tmp_path / "single.csv"), found)
    assert scores["rmse_cm"] < 3.3
    assert scores["within_10cm"] > 97
