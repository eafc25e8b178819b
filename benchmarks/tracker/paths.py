"""Predicted paths beside constant velocity, before and after online learning: about 3 minutes.

python -m benchmarks.tracker.paths

The crowd is zara02, which the predictor never saw. Errors are from the true place, for everyone
who has a box and is still there. Each rival is tuned on this very crowd, in hindsight.
"""

from dataclasses import replace

import numpy as np

from benchmarks.tracker import sites
from benchmarks.tracker.data import DATA
from benchmarks.tracker.fit_paths import HELD_OUT, future
from benchmarks.tracker.runs import GATE_M, table
from seq_nodes.evaluation.tracking.baselines import FOR_SKELETONS, KalmanTracker
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.streams import NS, Skeletons
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90

RATE_HZ = 10
EVERY = 4
LEARNING_S = 300
SHOWN = [2, 4, 6]
"""The rows of 1, 2 and 3 s."""
TWO_S = 4


def cases(tracker, people, seen):
    """Yield boxes and their true futures [ahead, box], as the tracker goes through the frames."""
    for count, frame in enumerate(seen):
        boxes = tracker.update(replace(frame, ids=None))
        if count % EVERY == 0 and len(boxes):
            t = frame.stamp_ns / NS
            there = [k for k, person in enumerate(people) if person.start_s <= t <= person.end_s]
            real = np.c_[future(people, there, t), np.full(len(AHEAD_S), np.nan)]
            apart = np.abs((boxes["x"] + 1j * boxes["y"])[:, None] - real[0, :-1])
            yield boxes, real[:, assign(apart, GATE_M)]


def summary(miss):
    return [f"{100 * np.nanmean(np.abs(miss[row])):.1f}" for row in SHOWN]


def best_constant(found):
    """The misses of these boxes at constant velocity, scaled by the factor that does best."""
    boxes, real = (np.concatenate(part, axis=-1) for part in zip(*found, strict=True))
    place, velocity = boxes["x"] + 1j * boxes["y"], boxes["vx"] + 1j * boxes["vy"]
    misses = [real - place - scale * velocity * AHEAD_S[:, None] for scale in (0.9, 0.95, 1)]
    return min(misses, key=error_m)


def error_m(miss):
    return np.nanmean(np.abs(miss[TWO_S]))


def ours(model, people, seen):
    """The cases, the misses of our paths, and the share inside the 90% ellipse at each time."""
    tracker = Tracker(model)
    found, paths = zip(*((c, tracker.paths()) for c in cases(tracker, people, seen)), strict=True)
    paths = np.concatenate(paths).reshape(-1, len(AHEAD_S)).T
    miss = np.concatenate([real for _, real in found], axis=1) - paths["x"] - 1j * paths["y"]
    x, y, xx, xy, yy = miss.real, miss.imag, paths["cov_xx"], paths["cov_xy"], paths["cov_yy"]
    squares = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
    inside = (squares < ELLIPSE_90).sum(axis=1) / np.isfinite(squares).sum(axis=1)
    return found, miss, ", ".join(f"{100 * inside[row]:.0f}" for row in SHOWN)


def compare(name, people, seen):
    found, miss, inside = ours(TrackerModel.load(), people, seen)
    yield name, "seq_nodes", *summary(miss), inside
    yield name, "Our velocity, held", *summary(best_constant(found)), ""
    tunings = [FOR_SKELETONS._replace(acceleration=density) for density in (0.05, 0.15)]
    rivals = [best_constant(cases(KalmanTracker(tuning=one), people, seen)) for one in tunings]
    yield name, "Kalman filter's, held", *summary(min(rivals, key=error_m)), ""


def learning(name, people, seen):
    """Learn on the first five minutes, and test on the rest."""
    split = LEARNING_S * RATE_HZ
    with Tracker(None, TrackerSettings(online_learning=True), lockstep=True) as tracker:
        for frame in seen[:split]:
            tracker.update(replace(frame, ids=None))
    for label, model in (("Shipped", TrackerModel.load()), ("After learning", tracker.model)):
        _, miss, inside = ours(model, people, seen[split:])
        yield name, label, *summary(miss), inside


def corridor(seconds, rng):
    """People who turn a corner, at their own pace and distance from the wall."""
    gait = sites.crowd(HELD_OUT)[0].joints
    body = gait[:1] - gait[0].mean(axis=0) * [1, 1, 0]
    people = []
    for start_s in np.arange(0, seconds - 10, 3.0):
        radius, speed = rng.uniform(1, 2.5), rng.uniform(0.9, 1.6)
        way = rng.choice([-1, 1]) * speed * np.arange(-5, 5, 1 / sites.RATE_HZ)
        angle = np.clip(way / radius, -np.pi / 4, np.pi / 4)
        path = np.exp(1j * angle) * (radius + 1j * (way - angle * radius))
        people.append(sites.Person(start_s, body.repeat(len(path), axis=0)).moved(path))
    return people


def kinect():
    """Real walks of one person, one after another. Their joints' mean stands for the truth."""
    people, seen, start_s = [], [], 0.0
    for path in sorted(DATA.glob("sensor/*_c0_walk_a.npz"))[::2]:
        t, joints = (np.load(path)[key] for key in ("t", "joints"))
        t = t - t[0] + start_s
        even = np.arange(start_s, t[-1], 1 / sites.RATE_HZ)
        people.append(sites.Person(start_s, joints[np.searchsorted(t, even)]))
        seen += [Skeletons(one[None], round(now * NS)) for now, one in zip(t, joints, strict=True)][
            ::2
        ]
        start_s = t[-1] + 5
    return people, seen


def main():
    rng = np.random.default_rng(0)
    crowd, corner = sites.crowd(HELD_OUT), corridor(LEARNING_S + 60, rng)
    seen, turning = (sites.observe(p, RATE_HZ, SensorErrors(), rng) for p in (crowd, corner))
    header = ["People", "Predictor", "1 s", "2 s", "3 s", "Inside the 90% ellipse, %"]
    rows = [*compare(HELD_OUT, crowd, seen), *compare("Kinect walks", *kinect())]
    table("Mean error, cm", header, rows)
    rows = [*learning(HELD_OUT, crowd, seen), *learning("A corner", corner, turning)]
    table("After five minutes of online learning", header, rows)


if __name__ == "__main__":
    main()
