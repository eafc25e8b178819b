"""Fitting the network for re-identification, by imitation (DAgger).

The tracker runs through simulated sites, and each assignment problem is recorded with its true
answer. In the first round the tracker follows the true answers. In the second it follows the
network, so the network also learns to recover from its own mistakes.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from recipes.tracker.data import Motion
from recipes.tracker.perceptron import averaged, perceptron, weights_of
from recipes.tracker.sites import random_site
from seq_nodes.streams import Array
from seq_nodes.tracker import Tracker, TrackerModel, TrackerSettings
from seq_nodes.tracker.association.reidentification import Pairs, Reidentifier
from seq_nodes.tracker.perceptron import Perceptron
from seq_nodes.training import Schedule, fit

_ROUNDS = ((100, 1), (300, 12))
"""The number of sites, and of networks to average. One network depends too much on its seed."""
_HIDDEN, _STEPS, _WEIGHT_DECAY = 24, 1000, 0.2
_CERTAIN_LOG_ODDS = 20.0


class _Recorder(Reidentifier):
    """Records each problem. Without a network it answers by the source's ids, which are true."""

    def __init__(self, network: Perceptron | None, problems: list[Pairs]) -> None:
        self._learnt = network
        self._problems = problems

    def log_odds(self, pairs: Pairs) -> Array:
        self._problems.append(pairs)
        if self._learnt:
            return self._learnt(pairs.features)[0]
        return np.where(pairs.same_source_id, _CERTAIN_LOG_ODDS, -_CERTAIN_LOG_ODDS)


def fit_reidentification(motion: Motion, model: TrackerModel, effort: float) -> dict[str, Array]:
    """Return the network's weights."""
    rng, settings = np.random.default_rng(0), TrackerSettings(use_source_ids=False)
    problems: list[Pairs] = []
    network = None
    for sites, members in _ROUNDS:
        for _ in range(math.ceil(effort * sites)):
            tracker = Tracker(model, settings, reidentifier=_Recorder(network, problems))
            for frame in random_site(motion, rng)[1]:
                tracker.update(frame)
        weights = averaged([_fitted(problems, effort, seed) for seed in range(members)])
        network = Perceptron(weights)
    return weights


def _fitted(problems: list[Pairs], effort: float, seed: int) -> dict[str, Array]:
    """Fit a softmax over each new track's hidden people and a stranger, whose log-odds are zero."""
    features = torch.tensor(np.hstack([pairs.features for pairs in problems]).T)
    right = torch.tensor(np.concatenate([pairs.same_source_id for pairs in problems]))
    names = np.concatenate([pairs.rows * len(problems) + k for k, pairs in enumerate(problems)])
    tracks = torch.tensor(np.unique(names, return_inverse=True)[1])
    zeros = torch.zeros(int(tracks.max()) + 1)
    is_stranger = zeros.index_add(0, tracks, right.float()) == 0
    network = perceptron(features.shape[1], _HIDDEN, 1, seed=seed)

    def losses(_: int) -> Iterator[Tensor]:
        while True:
            odds = network(features)[:, 0].clamp(-30, 30).exp()
            right_odds = is_stranger + zeros.index_add(0, tracks, odds * right)
            yield -(right_odds / (1 + zeros.index_add(0, tracks, odds))).log().mean()

    steps = math.ceil(effort * _STEPS)
    fit(network, losses, Schedule(steps, 5e-3, _WEIGHT_DECAY, warm_up_steps=50))
    return weights_of(network)
