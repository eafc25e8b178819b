"""Fine-tuning a policy without labels. `train tracker` and online learning both use this."""

import sys
from functools import cache

import numpy as np

from seq_nodes.simulation.walkers import walkers
from seq_nodes.streams import Array
from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import Episodes, augment, join
from seq_nodes.tracker.learning.paper_training import Agents, Videos
from seq_nodes.tracker.learning.rollout import mean_error_m
from seq_nodes.tracker.learning.simulation import CLIP_RATE_HZ, simulate
from seq_nodes.tracker.learning.targets import (
    disagreement_m,
    shows_a_person,
    with_averaged_targets,
    with_smoothed_targets,
)
from seq_nodes.tracker.model import Policy, TrackerModel
from seq_nodes.tracker.policies.learned import LearnedPolicy
from seq_nodes.tracker.policies.paper import PaperPolicy
from seq_nodes.training import Optimiser, Schedule

_SITE_EPISODES, _SIMULATED_EPISODES = 16, 24
"""In a batch. The simulated ones keep the policy from forgetting other sensors."""
_LEARNING_RATE = 6e-4
_MAX_RATE_FACTOR = 12
_LEAST_AVERAGING_SHARE = 0.2
"""The share of the newest weights in the moving average, after the first batches."""
_MIN_TARGET_WEIGHT = 0.6
_VALIDATION_EPISODES = 96
_MAX_ERROR_RATIO = 1.1


class LearnedFinetuner:
    """Trains a copy of the default policy by actor-critic.

    `policy` is the moving average of the trained weights, which has less gradient noise.
    """

    error_m = staticmethod(disagreement_m)
    """The distance to the targets would favour the shipped policy, whose errors are in them."""

    def __init__(self, policy: LearnedPolicy, rng: np.random.Generator) -> None:
        self.policy = policy
        self._rng = rng
        self._batches = 0
        self._teacher = TrackerModel.load().policy
        self._networks = ActorCritic(policy.weights, rng)
        # A policy that is much worse than the shipped one needs larger steps.
        factor = min(_error_ratio(policy, self._teacher) ** 4, _MAX_RATE_FACTOR)
        schedule = Schedule(sys.maxsize, factor * _LEARNING_RATE, precondition_steps=0)
        self._optimiser = Optimiser(self._networks.parameters(), schedule)

    def label(self, episodes: Episodes) -> Episodes:
        """Add targets, and leave out the episodes whose targets are unreliable."""
        smoothed = with_smoothed_targets(episodes, self._teacher)
        reliable = smoothed.weight.sum(axis=0) > _MIN_TARGET_WEIGHT * episodes.lengths
        return smoothed.pick(reliable & shows_a_person(episodes))

    def train(self, episodes: Episodes) -> None:
        """Learn from one random batch of labelled episodes."""
        site = augment(episodes, _SITE_EPISODES, self._rng)
        simulated = simulate(_walkers(), _SIMULATED_EPISODES, self._rng)
        for loss in self._networks.losses(join([site, simulated])):
            self._optimiser.step(loss.sum())
        self._batches += 1
        share = max(2 / (self._batches + 1), _LEAST_AVERAGING_SHARE)
        old, new = self.policy.weights, self._networks.policy.weights
        self.policy = LearnedPolicy({k: old[k] + share * (new[k] - old[k]) for k in old})


class PaperFinetuner:
    """Trains a copy of a paper policy by the paper's online rule. See LearnedFinetuner."""

    error_m = staticmethod(mean_error_m)

    def __init__(self, policy: PaperPolicy, rng: np.random.Generator) -> None:
        self.policy = policy
        self._rng = rng
        self._agents = Agents(2, len(policy.scene.joints), rng, policy.weights)

    def label(self, episodes: Episodes) -> Episodes:
        return with_averaged_targets(episodes).pick(shows_a_person(episodes))

    def train(self, episodes: Episodes) -> None:
        scene, video = self.policy.scene, episodes.pick([self._rng.integers(episodes.size)])
        self._agents.train_online(Videos.of(video, scene.joints, scene.metres_per_unit))
        self.policy = PaperPolicy(self._agents.weights, scene)


def finetuner_for(policy: Policy, rng: np.random.Generator) -> LearnedFinetuner | PaperFinetuner:
    if isinstance(policy, PaperPolicy):
        return PaperFinetuner(policy, rng)
    return LearnedFinetuner(policy, rng)


def passes_validation(candidate: Policy, first: Policy) -> bool:
    """Say whether `candidate` tracks simulated people almost as well as `first`, or better.

    A site's targets are only estimates, which bad input can spoil. Here the truth is known.
    """
    return _error_ratio(candidate, first) < _MAX_ERROR_RATIO


def _error_ratio(policy: Policy, reference: Policy) -> float:
    return mean_error_m(policy, _validation_set()) / mean_error_m(reference, _validation_set())


@cache
def _walkers() -> list[Array]:
    rng = np.random.default_rng(0)
    return list(walkers(10 * CLIP_RATE_HZ, 8, CLIP_RATE_HZ, rng).swapaxes(0, 1))


@cache
def _validation_set() -> Episodes:
    return simulate(_walkers(), _VALIDATION_EPISODES, np.random.default_rng(1))
