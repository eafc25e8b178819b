"""Training the default policy: imitation to start it, then X and Y critics.

Moving a box is a known, differentiable environment. So the actors climb the gradient of a few
frames' rewards plus the critics' value of the state they end in, as adaptive critics do, and
need not estimate that gradient from sampled moves. The critics learn by TD(lambda).
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from seq_nodes.streams import Array
from seq_nodes.tracker.learning.episodes import Episodes
from seq_nodes.tracker.learning.optimiser import RotatedAdam
from seq_nodes.tracker.learning.rollout import Step, begin, follow
from seq_nodes.tracker.policies import network
from seq_nodes.tracker.policies.layers import CONSTANTS, MEMORY, LearnedState
from seq_nodes.tracker.policies.learned import LearnedPolicy
from seq_nodes.tracker.policies.policy import surprisal

HORIZON = 12
DISCOUNT = 0.9
TRACE = 0.8
_AVERAGED_STEPS = 8
_NEAR_M = 0.03
_JITTER_COST = 0.25
_CRITIC_UNITS = 32
_CRITIC_RATE = 3e-3
_MAX_GRADIENT = 1.0

# The other read-outs are supervised. Each has a weight beside the reward, and a scale of error.
_VELOCITY_WEIGHT, _VELOCITY_M_S = 0.3, 0.2
_POSE_WEIGHT, _POSE_M = 0.4, 0.06
_HEIGHT_WEIGHT, _HEIGHT_M = 0.1, 0.05
_SPREAD_WEIGHT = 0.03


def closeness(error: Tensor, scale: float) -> Tensor:
    """Score an error: 0 on target, falling as its square nearby and more slowly further out."""
    return -4 * torch.log1p(((1 + (error / scale) ** 2).sqrt() - 1) / 4)


def rewards(error: Tensor, previous_error: Tensor) -> Tensor:
    """Each axis is rewarded for being near the target, and for being steadily so."""
    wobble = closeness(error - previous_error, _NEAR_M / 5) / 5
    return closeness(error, _NEAR_M) + _JITTER_COST * wobble


def lambda_returns(reward: Tensor, value: Tensor) -> Tensor:
    """Compute each state's return from `value` [frame + 1] and `reward` [frame]."""
    returns = [value[-1]]
    for frame in reversed(range(len(reward))):
        ahead = (1 - TRACE) * value[frame + 1] + TRACE * returns[-1]
        returns.append(reward[frame] + DISCOUNT * ahead)
    return torch.stack(returns[:0:-1])


class Critics(nn.Module):
    """The value of a state on each axis. Unlike the actors, they are told the present error."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.hidden = _parameter(rng.normal(0, MEMORY**-0.5, (2, _CRITIC_UNITS, MEMORY + 4)))
        self.out = _parameter(np.zeros((2, 1, _CRITIC_UNITS)))

    def forward(self, memory: Tensor, error: Tensor, velocity_error: Tensor) -> Tensor:
        """Value each state. `memory` is [frame, MEMORY, episode]; the rest [frame, 2, episode]."""
        own = [closeness(error, _NEAR_M), closeness(velocity_error, 0.3)]
        own += [torch.tanh(20 * error * velocity_error), torch.ones_like(error)]
        shared = memory.detach()[:, None].expand(-1, 2, -1, -1)
        features = torch.cat([shared, torch.stack(own, dim=2)], dim=2)
        return 3 * (self.out @ nn.functional.silu(self.hidden @ features))[:, :, 0]


class ActorCritic:
    """A policy in training, with its critics and optimiser."""

    def __init__(self, weights: Mapping[str, Array], rng: np.random.Generator) -> None:
        self.learned = {name: _parameter(array) for name, array in weights.items()}
        self._all = self.learned | {name: torch.tensor(a) for name, a in CONSTANTS.items()}
        self.step: Step = partial(network.step, torch, self._all)
        self._average = {name: tensor.detach().clone() for name, tensor in self.learned.items()}
        self.critics = Critics(rng)
        self._actors = RotatedAdam(self.learned.values())
        self._critics = RotatedAdam(self.critics.parameters(), _CRITIC_RATE)

    @property
    def weights(self) -> dict[str, Array]:
        """The weights averaged over the last few steps, which takes out most of their noise."""
        return {name: tensor.numpy().copy() for name, tensor in self._average.items()}

    def learn(self, episodes: Episodes, rate: float, *, imitate: bool = False) -> float:
        """Take one gradient step for every HORIZON frames. Returns the mean reward."""
        self._actors.rate = rate
        start = begin(torch, LearnedPolicy.layout, episodes)
        earned = []
        for first in range(0, len(episodes.dt), HORIZON):
            window = Episodes(
                *(a if a is None else torch.tensor(a[first : first + HORIZON]) for a in episodes)
            )
            frames = list(follow(torch, self.step, start, window.joints, window.dt))
            earned.append(self._update(window, frames, imitate))
            position, state = frames[-1]
            start = position.detach(), LearnedState(*(part.detach() for part in state))
        return float(np.mean(earned))

    def _update(
        self, window: Episodes, frames: list[tuple[Tensor, LearnedState]], imitate: bool
    ) -> float:
        position = torch.stack([position for position, _ in frames])
        velocity, spread, pose, memory = (
            torch.stack([getattr(state, name) for _, state in frames])
            for name in ("velocity", "spread", "pose", "memory")
        )
        weight = window.weight[:, None]
        error = position[:, :2] - window.target
        velocity_error = velocity - window.velocity
        reward = rewards(error, torch.cat([error[:1], error[:-1]])) * weight

        value = self.critics(memory, error.detach(), velocity_error.detach())
        advantage = lambda_returns(reward[1:], value).detach() - value[:-1]
        critic_loss = (0.5 * advantage**2 * weight[1:]).mean()

        if imitate:
            gain = (closeness(error, _NEAR_M) * weight).mean()
        else:
            beyond = self.critics(memory[-1:], error[-1:], velocity_error[-1:]) * weight[-1:]
            gain = (reward.sum(0) + DISCOUNT * beyond[0]).mean() / len(reward)
        gain = gain + _VELOCITY_WEIGHT * (closeness(velocity_error, _VELOCITY_M_S) * weight).mean()
        squares = torch.stack([error, velocity_error], dim=1).detach().square().sum(dim=2)
        misjudged = surprisal(torch, squares + 1e-5, (2 * spread).exp())
        gain = gain - _SPREAD_WEIGHT * (misjudged * weight).mean()
        if window.body is not None:
            middle = window.body.mean(dim=2, keepdim=True)
            pose_error = pose + self._all["rest"] - (window.body - middle)
            height_error = position[:, 2] - middle[:, 2, 0]
            gain = gain + _POSE_WEIGHT * closeness(pose_error, _POSE_M).mean()
            gain = gain + _HEIGHT_WEIGHT * closeness(height_error, _HEIGHT_M).mean()

        self._actors.zero_grad()
        self._critics.zero_grad()
        (-gain).backward(inputs=list(self.learned.values()))
        critic_loss.backward()
        if nn.utils.clip_grad_norm_(self.learned.values(), _MAX_GRADIENT).isfinite():
            self._actors.step()
            self._critics.step()
            for name, average in self._average.items():
                average.lerp_(self.learned[name].detach(), 1 / _AVERAGED_STEPS)
        return reward.mean().item()


def _parameter(array: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(array, dtype=torch.float32))
