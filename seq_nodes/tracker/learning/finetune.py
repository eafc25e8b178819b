"""Going on with a policy's training, on episodes that have no labels."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import Episodes, augment
from seq_nodes.tracker.learning.paper_training import Agents, Videos
from seq_nodes.tracker.learning.rollout import mean_error_m
from seq_nodes.tracker.learning.targets import (
    shows_a_person,
    with_averaged_targets,
    with_smoothed_targets,
)
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.policies.learned import LearnedPolicy
from seq_nodes.tracker.policies.paper import PaperPolicy
from seq_nodes.tracker.policies.policy import Policy

_BATCH = 32
_RATE = 1e-3
_MAX_PACE = 7
_PACE_PER_EXCESS = 5
_MIN_TARGET_WEIGHT = 0.6


class Finetuner(Protocol):
    """A copy of a policy that learns by the rules of its preset."""

    @property
    def policy(self) -> Policy:
        """The policy as it now is."""

    def label(self, episodes: Episodes) -> Episodes:
        """Add targets, and leave out the episodes whose targets cannot be believed."""

    def pace(self, error_m: float, episodes: Episodes) -> float:
        """Return the multiple of the usual learning rate that suits a policy with this error."""

    def train(self, episodes: Episodes, pace: float) -> None:
        """Learn from one random batch of labelled episodes."""


class LearnedFinetuner:
    """Learns by actor-critic, from the shipped policy's hindsight."""

    def __init__(self, policy: LearnedPolicy, rng: np.random.Generator) -> None:
        self._rng = rng
        self._teacher = TrackerModel.load().policy
        self._networks = ActorCritic(policy.weights, rng)

    @property
    def policy(self) -> Policy:
        return LearnedPolicy(self._networks.weights)

    def label(self, episodes: Episodes) -> Episodes:
        smoothed = with_smoothed_targets(episodes, self._teacher)
        trusted = smoothed.weight.sum(axis=0) > _MIN_TARGET_WEIGHT * episodes.lengths
        return smoothed.pick(trusted & shows_a_person(episodes))

    def pace(self, error_m: float, episodes: Episodes) -> float:
        """A policy whose error is far above the teacher's learns faster."""
        excess = error_m / (mean_error_m(self._teacher, episodes) + 1e-3) - 1
        return float(np.clip(_PACE_PER_EXCESS * excess, 1, _MAX_PACE))

    def train(self, episodes: Episodes, pace: float) -> None:
        self._networks.learn(augment(episodes, _BATCH, self._rng), pace * _RATE)


class PaperFinetuner:
    """Learns by the paper's online rule, at the paper's fixed rate."""

    def __init__(self, policy: PaperPolicy, rng: np.random.Generator) -> None:
        self._rng = rng
        self._scene = policy.scene
        self._agents = Agents(2, len(policy.scene.joints), rng, policy.weights)

    @property
    def policy(self) -> Policy:
        return PaperPolicy(self._agents.weights, self._scene)

    def label(self, episodes: Episodes) -> Episodes:
        return with_averaged_targets(episodes).pick(shows_a_person(episodes))

    def pace(self, error_m: float, episodes: Episodes) -> float:
        return 1.0

    def train(self, episodes: Episodes, pace: float) -> None:
        video = episodes.pick([self._rng.integers(episodes.size)])
        self._agents.train_online(Videos.of(video, self._scene.joints, self._scene.metres_per_unit))


FINETUNERS: dict[str, Callable[[Any, np.random.Generator], Finetuner]] = {
    LearnedPolicy.preset: LearnedFinetuner,
    PaperPolicy.preset: PaperFinetuner,
}
