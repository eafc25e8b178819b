"""A policy that learns from unlabelled episodes."""

import numpy as np

from seq_nodes.tracker.learning.actor_critic import ActorCritic
from seq_nodes.tracker.learning.episodes import Episodes, vary
from seq_nodes.tracker.learning.paper_training import Agents, Videos
from seq_nodes.tracker.learning.rollout import rehearse
from seq_nodes.tracker.learning.targets import with_averaged_targets, with_smoothed_targets
from seq_nodes.tracker.model import TrackerModel

_BATCH, _RATE, _FASTEST = 32, 1e-3, 7
_TRUSTED = 0.6


def mean_error_m(model: TrackerModel, episodes: Episodes) -> float:
    """The mean distance from the model's boxes to the targets."""
    frames = rehearse(model.step, episodes)
    boxes = np.stack([position[:2] + model.box_offset(state, 0.0) for position, state in frames])
    errors = np.linalg.norm(boxes - episodes.target, axis=1)
    return float(np.average(errors, weights=episodes.weight))


class Student:
    """A copy of `model` that learns, by the rules of its preset."""

    def __init__(self, model: TrackerModel, rng: np.random.Generator) -> None:
        self._scene, self._rng, self._teacher = model.scene, rng, TrackerModel.load()
        self._networks = (
            Agents(2, len(model.scene.joints), rng, model.weights)
            if model.scene
            else ActorCritic(model.weights, rng)
        )

    @property
    def model(self) -> TrackerModel:
        return TrackerModel(self._networks.weights, self._scene)

    def label(self, episodes: Episodes) -> Episodes:
        """With targets, and without the episodes whose targets cannot be believed."""
        if self._scene:
            return with_averaged_targets(episodes)
        smoothed = with_smoothed_targets(episodes, self._teacher)
        return smoothed.pick(smoothed.weight.sum(axis=0) > _TRUSTED * episodes.lengths)

    def pace_for(self, error_m: float, episodes: Episodes) -> float:
        """A policy whose error is far above the teacher's learns faster."""
        excess = error_m / (mean_error_m(self._teacher, episodes) + 1e-3) - 1
        return float(np.clip(5 * excess, 1, _FASTEST))

    def practise(self, episodes: Episodes, pace: float) -> None:
        """One lesson on a random part of `episodes`, at `pace` times the usual learning rate."""
        if isinstance(self._networks, ActorCritic):
            self._networks.learn(vary(episodes, _BATCH, self._rng), pace * _RATE)
        elif scene := self._scene:
            video = episodes.pick([self._rng.integers(episodes.size)])
            self._networks.train_online(Videos.of(video, scene.joints, scene.metres_per_unit))
