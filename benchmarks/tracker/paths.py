"""Predicted paths beside constant velocity, before and after online learning: about 4 minutes.

python -m benchmarks tracker.paths [--opentraj FOLDER]

No predictor is scored on a scene that it was trained on: for each of the three training crowds it
is trained again without that one.
FOLDER is a clone of github.com/crowdbotp/OpenTraj, for four more crowds.
Errors are from the true position, for everyone who has a box and is still there. The rivals are
tuned on each scene, in hindsight.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.tracker.data import DATA, MOTION
from benchmarks.tracker.runs import GATE_M, table
from recipes.tracker import data, sites
from recipes.tracker.paths import SCENES, fit_paths, training_examples, true_paths
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.streams import NS, Skeletons
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.estimates import VELOCITY
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90, as_complex
from seq_nodes.tracker.perceptron import Perceptron

OPENTRAJ = {
    "students01": ("UCY/students01/students001.txt", 25, [0, 1, 2, 3]),
    "zara03": ("UCY/zara03/crowds_zara03.txt", 25, [0, 1, 2, 3]),
    "eth": ("ETH/seq_eth/obsmat.txt", 15, [0, 1, 2, 4]),
    "hotel": ("ETH/seq_hotel/obsmat.txt", 25, [0, 1, 2, 4]),
}
"""The file, its frames a second, and its columns of frame, id, x and y."""
RATE_HZ = 10
EVERY = 4
LEARNING_S = 300
SHOWN = [2, 4, 6]
"""The rows of 1, 2 and 3 s."""
TWO_S = 4


def run(tracker, people, seen):
    """Return the predicted paths and the true ones [ahead, case], and velocities [kind, case].

    The velocities are the tracker's, and its averages over the last 0.3 to 10 s.
    """
    paths, actual, velocities = [], [], []
    for count, frame in enumerate(seen):
        boxes = tracker.update(replace(frame, ids=None))
        if count % EVERY == 0 and len(boxes):
            t = frame.stamp_ns / NS
            there = [k for k, person in enumerate(people) if person.start_s <= t <= person.end_s]
            true = np.c_[true_paths(people, there, t), np.full(len(AHEAD_S), np.nan)]
            apart = np.abs((boxes["x"] + 1j * boxes["y"])[:, None] - true[0, :-1])
            actual.append(true[:, assign(apart, GATE_M)])
            paths.append(tracker.paths().reshape(-1, len(AHEAD_S)).T)
            averages = tracker.table.history[:, VELOCITY][..., tracker.people.column]
            velocities.append(as_complex(np.vstack([tracker.people.velocity[None], averages])))
    return [np.hstack(part) for part in (paths, actual, velocities)]


def errors_cm(miss):
    return ", ".join(f"{100 * np.nanmean(np.abs(miss[row])):.1f}" for row in SHOWN)


def score(paths, actual):
    """The errors of our paths, and the share inside the 90% ellipse at 2 s."""
    miss = actual - paths["x"] - 1j * paths["y"]
    x, y, xx, xy, yy = miss.real, miss.imag, paths["cov_xx"], paths["cov_xy"], paths["cov_yy"]
    squares = ((yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy))[TWO_S]
    return errors_cm(miss), f"{(squares < ELLIPSE_90).sum() / np.isfinite(squares).sum():.0%}"


def compare(name, people, seen, predictor=None):
    paths, actual, velocities = run(Tracker(predictor=predictor), people, seen)
    travel = actual - paths["x"][0] - 1j * paths["y"][0]
    misses = [travel - k * one * AHEAD_S[:, None] for one in velocities for k in (0.9, 0.95, 1)]
    best = min(misses, key=lambda miss: np.nanmean(np.abs(miss[TWO_S])))
    ours, inside = score(paths, actual)
    return name, ours, errors_cm(best), inside


def left_out(opentraj):
    """One row for each scene."""

    def observed(people):
        return people, sites.observe(people, RATE_HZ, SensorErrors(), np.random.default_rng(0))

    yield compare("Kinect walks", *kinect())
    for name, (path, rate_hz, columns) in OPENTRAJ.items() if opentraj else ():
        rows = np.loadtxt(opentraj / "datasets" / path)[:, columns] / [rate_hz, 1, 1, 1]
        yield compare(name, *observed(MOTION.walking(rows[rows[:, 0].argsort(kind="stable")])))
    examples = {name: training_examples(MOTION, name, Tracker) for name in SCENES}
    for name in data.CROWDS:
        weights = fit_paths([part for other, part in examples.items() if other != name])
        yield compare(name, *observed(MOTION.crowd(name)), Perceptron(weights))


def learning(name, people, seen):
    """Learn on the first five minutes, and test on the rest."""
    split = LEARNING_S * RATE_HZ
    with Tracker(None, TrackerSettings(online_learning=True), lockstep=True) as tracker:
        for frame in seen[:split]:
            tracker.update(replace(frame, ids=None))
    for label, model in (("Shipped", TrackerModel.load()), ("After learning", tracker.model)):
        yield name, label, *score(*run(Tracker(model), people, seen[split:])[:2])


def corridor(seconds, rng):
    """People who turn a corner, at their own pace and distance from the wall."""
    gait = MOTION.crowd("zara02")[0].joints
    body = gait[:1] - gait[0].mean(axis=0) * [1, 1, 0]
    people = []
    for start_s in np.arange(0, seconds - 10, 3.0):
        radius, speed = rng.uniform(1, 2.5), rng.uniform(0.9, 1.6)
        way = rng.choice([-1, 1]) * speed * np.arange(-5, 5, 1 / data.RATE_HZ)
        angle = np.clip(way / radius, -np.pi / 4, np.pi / 4)
        path = np.exp(1j * angle) * (radius + 1j * (way - angle * radius))
        people.append(data.Person(start_s, body.repeat(len(path), axis=0)).moved(path))
    return people


def kinect():
    """Real walks of one person, one after another. Their joints' mean stands for the truth."""
    people, seen, start_s = [], [], 0.0
    for path in sorted(DATA.glob("sensor/*_c0_walk_a.npz"))[::2]:
        t, joints = (np.load(path)[key] for key in ("t", "joints"))
        t = t - t[0] + start_s
        even = np.arange(start_s, t[-1], 1 / data.RATE_HZ)
        people.append(data.Person(start_s, joints[np.searchsorted(t, even)]))
        seen += [Skeletons(one[None], round(now * NS)) for now, one in zip(t, joints, strict=True)][
            ::2
        ]
        start_s = t[-1] + 5
    return people, seen


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--opentraj", type=Path)
    opentraj = parser.parse_args().opentraj
    rng = np.random.default_rng(0)
    crowd, corner = MOTION.crowd("zara02"), corridor(LEARNING_S + 60, rng)
    seen, turning = (sites.observe(p, RATE_HZ, SensorErrors(), rng) for p in (crowd, corner))
    rows = [*learning("zara02", crowd, seen), *learning("A corner", corner, turning)]
    inside = "Inside the 90% ellipse at 2 s"
    table("Five minutes of online learning", ["Site", "Model", "1, 2, 3 s, cm", inside], rows)
    header = ["Scene", "seq_nodes", "Constant velocity", inside]
    table("Mean error after 1, 2 and 3 s, cm", header, left_out(opentraj))


if __name__ == "__main__":
    main()
