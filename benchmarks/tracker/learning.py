"""Online learning, and training on unlabelled recordings: about 3 minutes.

python -m benchmarks.tracker.learning [--minutes N]

A site is one simulated sensor at 15 Hz that sees one person at a time. Policies learn from its
view of the training subjects, and are scored on its view of the held-out ones.
"""

import argparse
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np

from benchmarks.tracker.data import mocap
from benchmarks.tracker.runs import frames, table
from benchmarks.tracker.scenes import SENSORS, observed, one_by_one
from seq_nodes.errors import InputError
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings, TrackerTraining
from seq_nodes.tracker.learning.train import train_tracker

RATE_HZ = 15
MINUTE = 60 * RATE_HZ
LEARNING = TrackerSettings(online_learning=True)


def site(sensor, minutes, rng):
    """Times and joints."""
    clips = [clip for clip in mocap(held_out=False) if len(clip) >= 120] * (1 + minutes // 5)
    people = one_by_one([clips[k][:900] for k in rng.permutation(len(clips))], RATE_HZ, rng)
    people = [person for person in people if person[0] < minutes * MINUTE]
    t, joints, _ = observed(people, RATE_HZ, SENSORS[sensor], rng)
    return t[: minutes * MINUTE], joints[: minutes * MINUTE]


def exam(sensor):
    """A function from a policy to the whole tracker's RMSE in cm."""
    rng = np.random.default_rng(1)
    scene = observed(one_by_one(mocap(held_out=True), RATE_HZ, rng), RATE_HZ, SENSORS[sensor], rng)
    return cache(lambda policy: scene.score(Tracker(TrackerModel(policy)))["rmse_cm"])


def minute_by_minute(model, t, joints):
    """The model in service after each minute, and the tracker's health."""
    stream = iter(frames(t, joints))
    with Tracker(model, LEARNING, lockstep=True) as tracker:
        while minute := list(islice(stream, MINUTE)):
            for frame in minute:
                with suppress(InputError):  # as a node drops such a frame
                    tracker.update(frame)
            yield tracker.model, tracker.health()


def adaptation(rng):
    shipped, sensor = TrackerModel.load(), "beyond the training range"
    rmse, recording = exam(sensor), site(sensor, 5, rng)
    *_, (online, _) = minute_by_minute(shipped, *recording)
    batch = train_tracker([frames(*recording)], TrackerTraining())
    yield sensor, *(f"{rmse(model.policy):.2f}" for model in (shipped, online, batch))


def spoil(joints, rng):
    """Fill 20 to 40 seconds of every minute with garbage, of each kind in turn."""
    kinds = [
        lambda part: part + rng.normal(0, 0.5, part.shape),
        lambda part: part + rng.normal(0, 0.2, (len(part), 1, 1, 3)),
        lambda part: part[:, :, rng.permutation(13)],
        lambda part: part[:1],
        lambda part: rng.uniform(-5, 5, part.shape),
        lambda part: part[..., [0, 2, 1]],
        lambda part: part * 3,
        lambda part: np.where(rng.random(part.shape) < 0.2, np.inf, part),
    ]
    for turn, first in enumerate(range(0, len(joints), MINUTE)):
        stretch = joints[first:][: rng.integers(MINUTE // 3, 2 * MINUTE // 3)]
        stretch[:] = kinds[turn % len(kinds)](stretch)


def endurance(minutes, rng):
    shipped, sensor = TrackerModel.load(), "clean"
    rmse, (t, joints) = exam(sensor), site(sensor, minutes, rng)
    spoil(joints, rng)
    served, health = zip(*minute_by_minute(shipped, t, joints), strict=True)
    errors = [rmse(model.policy) for model in (shipped, *served)]
    counts = (health[-1][key] for key in ("learning_rounds", "improvements", "fallbacks"))
    yield sensor, *(f"{cm:.2f}" for cm in (errors[0], errors[-1], max(errors))), *counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=9, help="of the run with garbage")
    minutes = parser.parse_args().minutes
    header = ["Site", "Shipped", "Online, 5 min", "`train tracker`, 5 min"]
    table("Adapting to a site: RMSE, cm", header, adaptation(np.random.default_rng(0)))
    header = ["Site", "Frozen, cm", "At the end, cm", "Worst minute, cm"]
    header += ["Rounds", "Improvements", "Fallbacks"]
    table(f"{minutes} minutes with garbage", header, endurance(minutes, np.random.default_rng(0)))


if __name__ == "__main__":
    main()
