"""Online learning, and training on unlabelled recordings: about 8 minutes.

python -m benchmarks.tracker.learning [--minutes N]

A site is one simulated sensor at 15 Hz that sees one person at a time. Policies learn from its
view of the training subjects, and are scored on its view of the held-out ones.
"""

import argparse
from functools import cache
from itertools import islice

import numpy as np

from benchmarks.tracker.data import mocap
from benchmarks.tracker.make_model import motion, practise
from benchmarks.tracker.runs import frames, table
from benchmarks.tracker.scenes import SENSORS, observed, one_by_one
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings, TrackerTraining
from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import Source
from seq_nodes.tracker.learning.train import train_tracker
from seq_nodes.tracker.policies.layers import initial_weights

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
    """A function from a model to the whole tracker's RMSE in cm."""
    rng = np.random.default_rng(1)
    scene = observed(one_by_one(mocap(held_out=True), RATE_HZ, rng), RATE_HZ, SENSORS[sensor], rng)
    return cache(lambda model: scene.score(Tracker(model))["rmse_cm"])


def trained_for(sensor, weights, batches, rate, rng):
    """With the true positions, which no site has."""
    learner = ActorCritic(weights, rng)
    return practise(
        learner,
        motion(rng),
        batches,
        rng,
        sources=[Source(lambda _: SENSORS[sensor], RATE_HZ)],
        rate=rate,
    )


def minute_by_minute(model, t, joints):
    """The model in service after each minute, and the tracker's health."""
    stream = iter(frames(t, joints))
    with Tracker(model, LEARNING, lockstep=True) as tracker:
        while minute := list(islice(stream, MINUTE)):
            for frame in minute:
                tracker.update(frame)
            yield tracker.model, tracker.health()


def adaptation(unsuited, rng):
    shipped = TrackerModel.load()
    for sensor in ("depth camera", "beyond the training range"):
        rmse, recording = exam(sensor), site(sensor, 5, rng)
        best = rmse(trained_for(sensor, shipped.policy.weights, 10, 1e-3, rng))
        for name, model in (("for a clean sensor", unsuited), ("shipped", shipped)):
            *_, (learnt, _) = minute_by_minute(model, *recording)
            gap = rmse(model) - best
            closed = f"{(rmse(model) - rmse(learnt)) / gap:.0%}" if gap > 0.05 * best else "no gap"
            batch = ""
            if model is shipped:
                batch = f"{rmse(train_tracker([frames(*recording)], TrackerTraining())):.2f}"
            figures = (f"{cm:.2f}" for cm in (rmse(model), rmse(learnt), best))
            yield sensor, name, *figures, closed, batch


def spoil(joints, rng):
    """Fill 20 to 40 seconds of every two minutes with garbage, of each kind in turn."""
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
    for turn, first in enumerate(range(MINUTE, len(joints), 2 * MINUTE)):
        stretch = joints[first:][: rng.integers(MINUTE // 3, 2 * MINUTE // 3)]
        stretch[:] = kinds[turn % len(kinds)](stretch)


def endurance(minutes, rng):
    shipped, sensor = TrackerModel.load(), "far Lidar"
    rmse, (t, joints) = exam(sensor), site(sensor, minutes, rng)
    spoil(joints, rng)
    served, health = zip(*minute_by_minute(shipped, t, joints), strict=True)
    worst = max(map(rmse, served)) / rmse(shipped) - 1
    counts = (health[-1][key] for key in ("learning_rounds", "improvements", "fallbacks"))
    yield sensor, f"{rmse(shipped):.2f}", f"{rmse(served[-1]):.2f}", f"{worst:+.1%}", *counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=int, default=60, help="of the run with garbage")
    minutes, rng = parser.parse_args().minutes, np.random.default_rng(0)
    unsuited = trained_for("clean", initial_weights(rng), 20, 7e-3, rng)
    header = ["Site", "Starting policy", "Frozen", "Online, 5 min"]
    header += ["Trained for the site", "Gap closed", "`train tracker`, 5 min"]
    table("Adapting to a site: RMSE, cm", header, adaptation(unsuited, rng))
    header = ["Site", "Frozen, cm", "At the end, cm", "Worst minute against frozen"]
    header += ["Rounds", "Improvements", "Fallbacks"]
    table(f"{minutes} minutes with garbage", header, endurance(minutes, rng))


if __name__ == "__main__":
    main()
