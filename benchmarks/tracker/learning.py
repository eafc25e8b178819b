"""Online learning, and training on unlabelled recordings: about 3 minutes.

python -m benchmarks tracker.learning [--minutes N] [--seed N]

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
from seq_nodes.simulation.sensor_errors import SensorErrors
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings, TrackerTraining
from seq_nodes.tracker.learning.actor_critic import HORIZON
from seq_nodes.tracker.learning.episodes import FRAMES, cut
from seq_nodes.tracker.learning.finetune import LearnedFinetuner
from seq_nodes.tracker.learning.train import train_tracker
from seq_nodes.tracker.tracks import Sightings

RATE_HZ = 15
MINUTE = 60 * RATE_HZ
LEARNING = TrackerSettings(online_learning=True)
SITES = {
    "Twice the jitter of any in training": SENSORS["beyond the training range"],
    "A single camera that guesses the range": SensorErrors(0.015, 0.015, body_jitter_m=0.15),
}


def site(sensor, minutes, rng):
    """Times, joints, and the truth by frame."""
    clips = [clip for clip in mocap(held_out=False) if len(clip) >= 120] * (1 + minutes // 5)
    people = one_by_one([clips[k][:900] for k in rng.permutation(len(clips))], RATE_HZ, rng)
    people = [person for person in people if person[0] < minutes * MINUTE]
    t, joints, truth = observed(people, RATE_HZ, sensor, rng)
    return t[: minutes * MINUTE], joints[: minutes * MINUTE], truth


def scorer(sensor):
    """A function from a policy to the whole tracker's RMSE in cm."""
    rng = np.random.default_rng(1)
    scene = observed(one_by_one(mocap(held_out=True), RATE_HZ, rng), RATE_HZ, sensor, rng)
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


def with_true_positions(policy, t, joints, truth):
    """The same training as `train tracker`, with the truth for its targets."""
    seen, true = [], []
    for k in np.flatnonzero(np.isfinite(joints[:, 0, :, 0]).sum(axis=1) >= 3):
        ((person, position),) = truth[k].items()
        seen.append(Sightings(t[k], np.array([person + 1]), joints[k].T))
        true.append(seen[-1]._replace(joints=np.reshape([*position, 0], (3, 1, 1))))
    episodes, target = cut(seen, FRAMES), cut(true, FRAMES).joints[:, :2, 0]
    velocity = np.gradient(target, axis=0) / np.gradient(episodes.dt.cumsum(0), axis=0)[:, None]
    episodes = episodes._replace(target=target, velocity=velocity)
    steps = TrackerTraining().updates
    finetuner = LearnedFinetuner(policy, np.random.default_rng(0))
    for _ in range(steps * HORIZON // FRAMES):
        finetuner.train(episodes)
    return finetuner.policy


def adaptation(seed):
    shipped = TrackerModel.load()
    for name, sensor in SITES.items():
        rmse, (t, joints, truth) = scorer(sensor), site(sensor, 5, np.random.default_rng(seed))
        supervised = with_true_positions(shipped.policy, t, joints, truth)
        batch = train_tracker([frames(t, joints)], TrackerTraining())
        *_, (online, _) = minute_by_minute(shipped, t, joints)
        policies = shipped.policy, supervised, batch.policy, online.policy
        yield name, *(f"{rmse(policy):.2f}" for policy in policies)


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
    shipped, sensor = TrackerModel.load(), SENSORS["clean"]
    rmse, (t, joints, _) = scorer(sensor), site(sensor, minutes, rng)
    spoil(joints, rng)
    served, health = zip(*minute_by_minute(shipped, t, joints), strict=True)
    errors = [rmse(model.policy) for model in (shipped, *served)]
    counts = (health[-1][key] for key in ("learning_rounds", "improvements", "fallbacks"))
    yield "clean", *(f"{cm:.2f}" for cm in (errors[0], errors[-1], max(errors))), *counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=9, help="of the run with garbage")
    parser.add_argument("--seed", type=int, default=0, help="of what the sensor sees")
    arguments = parser.parse_args()
    minutes, rng = arguments.minutes, np.random.default_rng(arguments.seed)
    header = ["Site", "Shipped", "True positions", "`train tracker`", "Online"]
    table("Five minutes at a site: RMSE, cm", header, adaptation(arguments.seed))
    header = ["Site", "Frozen, cm", "At the end, cm", "Worst minute, cm"]
    header += ["Rounds", "Improvements", "Fallbacks"]
    table(f"{minutes} minutes with garbage", header, endurance(minutes, rng))


if __name__ == "__main__":
    main()
