"""Re-make the shipped tracker model: about 35 minutes on one core. Needs a C++ compiler.

    python -m benchmarks.tracker.make_model [--out MODEL]

It trains on CMU motion capture (mocap.cs.cmu.edu, funded by NSF EIA-0196217) and simulated
walkers, each seen through a new random sensor.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from benchmarks.tracker.data import mocap
from seq_nodes.simulation.walkers import walkers
from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import CLIP_RATE_HZ, simulate
from seq_nodes.tracker.model import SHIPPED, TrackerModel
from seq_nodes.tracker.policies.layers import LearnedState, initial_weights
from seq_nodes.tracker.policies.learned import LearnedPolicy

EPISODES, RATE = 192, 7e-3
IMITATION_BATCHES, ACTOR_CRITIC_BATCHES = 20, 1300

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


def practise(learner, clips, batches, rng, *, imitate=False, errors=None, rate=RATE):
    """One stage of training. The rate warms up and falls to zero."""
    for batch in trange(batches, leave=False, disable=None):
        share = min(1, (batch + 1) / 3, 1.1 * (1 - batch / batches))
        learner.learn(simulate(clips, EPISODES, rng, errors), rate * share, imitate=imitate)
    return TrackerModel(LearnedPolicy(learner.weights))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=SHIPPED)
    out = parser.parse_args().out
    rng = np.random.default_rng(0)
    clips, learner = motion(rng), compiled(ActorCritic(initial_weights(rng), rng))
    practise(learner, clips, IMITATION_BATCHES, rng, imitate=True)
    practise(learner, clips, ACTOR_CRITIC_BATCHES, rng).save(out)


if __name__ == "__main__":
    main()
