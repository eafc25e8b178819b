"""Re-make the shipped tracker model: about 45 minutes on one core. Needs a C++ compiler.

    python -m benchmarks.tracker.make_model [--out MODEL] [--start MODEL]

It trains on CMU motion capture (mocap.cs.cmu.edu, funded by NSF EIA-0196217) and simulated
walkers, each seen through a new random sensor. The last stage adds Lidar extractors, point
detectors and speed.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from benchmarks.tracker.data import mocap
from seq_nodes.simulation.walkers import walkers
from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import (
    ALL_SENSORS,
    CLIP_RATE_HZ,
    SKELETON_SENSORS,
    simulate,
)
from seq_nodes.tracker.model import SHIPPED, TrackerModel
from seq_nodes.tracker.policies.layers import LearnedState, initial_weights
from seq_nodes.tracker.policies.learned import LearnedPolicy

EPISODES = 192
RATE = 7e-3
IMITATION_BATCHES = 20
SKELETON_BATCHES = 1300
MIXED_RATE = 3e-3
MIXED_BATCHES = 480

torch.set_num_threads(1)
torch.set_flush_denormal(True)


def motion(rng):
    simulated = walkers(20 * CLIP_RATE_HZ, 12, CLIP_RATE_HZ, rng)
    return mocap(held_out=False) + list(simulated.swapaxes(0, 1).copy())


def compiled(learner):
    """The same learner, half as fast again. Inputs are made alike so that one graph serves."""
    step = torch.compile(learner.step.func, dynamic=False)
    fixed = learner.step.args

    def policy(state, offsets, seen, dt):
        *state, offsets = (part.contiguous().requires_grad_() for part in (*state, offsets))
        return step(*fixed, LearnedState(*state), offsets, seen, dt)

    learner.step = policy
    return learner


def practise(learner, clips, batches, rng, *, imitate=False, sources=SKELETON_SENSORS, rate=RATE):
    """One stage of training. The rate warms up and falls to zero."""
    for batch in trange(batches, leave=False, disable=None):
        share = min(1, (batch + 1) / 3, 1.1 * (1 - batch / batches))
        learner.learn(simulate(clips, EPISODES, rng, sources), rate * share, imitate=imitate)
    return TrackerModel(LearnedPolicy(learner.weights))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument("--start", type=Path, help="run only the last stage, on this model")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    clips = motion(rng)
    if arguments.start:
        model = TrackerModel.load(arguments.start)
    else:
        learner = compiled(ActorCritic(initial_weights(rng), rng))
        practise(learner, clips, IMITATION_BATCHES, rng, imitate=True)
        model = practise(learner, clips, SKELETON_BATCHES, rng)
    learner = compiled(ActorCritic(model.policy.weights, rng))
    model = practise(learner, clips, MIXED_BATCHES, rng, sources=ALL_SENSORS, rate=MIXED_RATE)
    model.save(arguments.out)


if __name__ == "__main__":
    main()
