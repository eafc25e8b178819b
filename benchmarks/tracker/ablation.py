"""What the actors and the actor-critic stage each contribute: about 4 minutes.

python -m benchmarks.tracker.ablation

Policies are scored on the held-out subjects through random sensors, on positions alone. Those
that are trained here all get the same seed and the same short budget.
"""

import numpy as np

from benchmarks.tracker.data import mocap
from benchmarks.tracker.make_model import IMITATION_BATCHES, compiled, motion, practise
from benchmarks.tracker.runs import table
from seq_nodes.tracker import TrackerModel
from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import SKELETON_SENSORS, simulate
from seq_nodes.tracker.learning.rollout import roll_out
from seq_nodes.tracker.policies.layers import initial_weights
from seq_nodes.tracker.policies.learned import LearnedPolicy

BATCHES = 30


def without(weights, *names):
    return weights | {name: np.zeros_like(weights[name]) for name in names}


def trained(weights, batches, *, imitate=False, zeroed=(), critics=True):
    rng = np.random.default_rng(0)
    learner = compiled(ActorCritic(without(weights, *zeroed), rng))
    for held in [learner.learned[name] for name in zeroed] + [learner.critics.out] * (not critics):
        held.register_hook(lambda gradient: 0 * gradient)
    return practise(learner, motion(rng), batches, rng, imitate=imitate).policy.weights


def policies():
    shipped, start = TrackerModel.load().policy.weights, initial_weights(np.random.default_rng(0))
    yield "Shipped", shipped
    yield (
        "Shipped, actors always choosing among moves evenly",
        without(shipped, "actor_out", "actor_out_bias"),
    )
    yield "Untrained", start
    warm = trained(start, IMITATION_BATCHES, imitate=True)
    yield "Imitation", warm
    yield "Imitation, then actor-critic", trained(warm, BATCHES)
    yield "Imitation, then as much imitation again", trained(warm, BATCHES, imitate=True)
    yield "Imitation, then the rewards without critics", trained(warm, BATCHES, critics=False)
    blind = trained(start, IMITATION_BATCHES, imitate=True, zeroed=["actor_out"])
    yield (
        "Both stages, with learnt constants for actors",
        trained(blind, BATCHES, zeroed=["actor_out"]),
    )


def row(name, weights, episodes):
    path = np.array([at[:2] for at, _ in roll_out(LearnedPolicy(weights), episodes)])
    miss = 100 * (path - episodes.target)[2:]  # a person has no box before the third sighting
    distance, wobble = np.linalg.norm(miss, axis=1), np.linalg.norm(np.diff(miss, axis=0), axis=1)
    figures = np.mean(distance**2) ** 0.5, distance.mean(), wobble.mean()
    return name, *(f"{cm:.2f}" for cm in figures), f"{np.mean(distance <= 10):.1%}"


def main():
    episodes = simulate(mocap(held_out=True), 1024, np.random.default_rng(1), SKELETON_SENSORS)
    header = ["Policy", "RMSE, cm", "Mean error, cm", "Change of error a frame, cm", "Within 10 cm"]
    table("Ablation", header, (row(*policy, episodes) for policy in policies()))


if __name__ == "__main__":
    main()
