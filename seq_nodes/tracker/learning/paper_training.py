"""The paper's one-axis environment, and its batch and online training.

An agent is an actor and a critic for one axis. Agents share nothing; they are stacked along a
leading axis only so that X and Y, or all the folds of an experiment, train in one pass.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seq_nodes.streams import Array
from seq_nodes.tracker.learning.episodes import Episodes
from seq_nodes.tracker.policies.paper import (
    STAY,
    chosen_joints,
    hidden_units,
    layers,
    network,
    observe,
)
from seq_nodes.tracker.policies.policy import MOVES
from seq_nodes.training import Optimiser, Schedule

WINDOW = 2.0
DISCOUNT = 0.9
RATE = 0.001
BATCH_CRITIC_RATE = 0.01
MAX_MISSES = 5
STOP_AFTER = 5
"""Batch training ends once this many episodes in a row have reached the end of the video."""
CYCLES = 30
MAX_TRIES = 30
SETTLED_ADVANTAGE = 0.1


class Videos(NamedTuple):
    """One axis of one walk for each agent, in scene units."""

    joints: Array
    """[frame, agent, joint]."""
    target: Array
    """[frame, agent]."""
    start: Array
    """[agent] the first joint mean."""
    lengths: Array
    """[agent] frames; what follows is padding."""

    @classmethod
    def of(cls, episodes: Episodes, chosen: tuple[int, ...], unit_m: Array | float) -> "Videos":
        """Take the X axis of each episode, then the Y axes. `unit_m` may be [2, episode]."""
        joints = np.stack([chosen_joints(frame, chosen) for frame in episodes.joints], axis=1)
        joints = joints.transpose(1, 2, 0, 3) / unit_m
        return cls(
            joints.reshape(*joints.shape[:2], -1).swapaxes(1, 2),
            (episodes.target / unit_m).reshape(len(joints), -1),
            (np.nanmean(episodes.joints[0, :2], axis=1) / unit_m).ravel(),
            np.tile(episodes.lengths, 2),
        )


def batch_reward(before: Array, after: Array, target: Array) -> Array:
    """Give 1 for ending inside the window, or for moving closer to the target (Eq. 10)."""
    inside, closer = _inside_and_closer(before, after, target)
    return 1.0 * (inside | closer)


def online_reward(before: Array, after: Array, target: Array) -> Array:
    """Give 2 inside and closer, 1 inside, 0.5 outside and closer, and otherwise 0 (Eq. 11)."""
    inside, closer = _inside_and_closer(before, after, target)
    return np.where(inside, 1.0 + closer, 0.5 * closer)


def _inside_and_closer(before: Array, after: Array, target: Array) -> tuple[Array, Array]:
    return np.abs(after - target) <= WINDOW / 2, np.abs(after - target) < np.abs(before - target)


class Environment:
    """Each agent's frame in its video, its estimate and its last action."""

    def __init__(self, videos: Videos) -> None:
        self.videos = videos
        self._agents = np.arange(len(videos.start))
        self.frame = np.zeros_like(self._agents)
        self.estimate = videos.start
        self.action = np.full_like(self.frame, STAY)

    @property
    def running(self) -> Array:
        return self.frame < self.videos.lengths

    @property
    def target(self) -> Array:
        return self._at(self.videos.target, self.frame)

    def moved(self, action: Array) -> Array:
        """Return the estimates after these actions (Eq. 9, with a step of 1)."""
        return self.estimate + np.take(MOVES, action)

    def state(self) -> Array:
        """Return the networks' inputs, [agent, input, 1]."""
        return self._observe(self.frame, self.estimate, self.action)

    def state_after(self, action: Array) -> Array:
        return self._observe(self.frame + 1, self.moved(action), action)

    def advance(self, action: Array, which: Array) -> None:
        self.estimate = np.where(which, self.moved(action), self.estimate)
        self.action = np.where(which, action, self.action)
        self.frame = self.frame + which

    def _observe(self, frame: Array, estimate: Array, action: Array) -> Array:
        joints = self._at(self.videos.joints, frame)
        return observe(joints[..., None], estimate[:, None], action[:, None])

    def _at(self, values: Array, frame: Array) -> Array:
        return values[np.minimum(frame, self.videos.lengths - 1), self._agents]


class Steps(NamedTuple):
    """Transitions, each [agent, step] but for the states [agent, input, step]."""

    state: Array
    action: Array
    reward: Array
    next_state: Array
    failed: Array
    """The episode ended here for too many misses, so nothing follows."""
    counted: Array


def losses(
    actors: Mapping[str, Tensor], critics: Mapping[str, Tensor], steps: Steps
) -> tuple[Tensor, Tensor]:
    """Return each agent's mean actor loss (Eq. 5) and critic loss (Eq. 6), by Eq. 4."""
    state, action, reward, next_state, failed, counted = map(torch.from_numpy, steps)
    ahead = network(torch, critics, next_state)[:, 0].detach() * ~failed
    advantage = reward.float() + DISCOUNT * ahead - network(torch, critics, state)[:, 0]
    chosen = network(torch, actors, state).log_softmax(1).gather(1, action[:, None])[:, 0]
    share = counted / counted.sum(1, keepdim=True).clamp(min=1)
    actor = -chosen * advantage.detach()
    critic = 0.5 * advantage**2
    return (actor * share).sum(1), (critic * share).sum(1)


class Agents:
    """Actors and critics in training. Given `actors`, they start from those weights."""

    def __init__(
        self,
        count: int,
        joints: int,
        rng: np.random.Generator,
        actors: Mapping[str, Array] | None = None,
    ) -> None:
        self._rng = rng
        self.actors = _tensors(actors or _initial(layers(count, joints, len(MOVES)), rng))
        self.critics = _tensors(_initial(layers(count, joints, 1), rng))
        self._actors, self._critics = (  # the same memory, as NumPy sees it
            {name: tensor.detach().numpy() for name, tensor in part.items()}
            for part in (self.actors, self.critics)
        )

    @property
    def weights(self) -> dict[str, Array]:
        return {name: array.copy() for name, array in self._actors.items()}

    def train_batch(self, episodes: Iterable[Videos]) -> Iterator[int]:
        """Take an Adam step after each episode until all agents stop. Yields how many have."""
        optimisers = _adam(self.actors, RATE), _adam(self.critics, BATCH_CRITIC_RATE)
        streak = np.zeros(len(self._actors["out"]), int)
        for videos in episodes:
            stopped = streak >= STOP_AFTER
            kept = self.weights
            steps = self.play(videos, ~stopped)
            both = losses(self.actors, self.critics, steps)
            for optimiser, loss in zip(optimisers, both, strict=True):
                optimiser.step(loss.sum())
            for name, array in self._actors.items():  # Adam's momentum would change them
                array[stopped] = kept[name][stopped]
            streak = np.where(steps.failed.any(axis=1), 0, streak + 1)
            yield int((streak >= STOP_AFTER).sum())
            if (streak >= STOP_AFTER).all():
                return

    def play(self, videos: Videos, playing: Array) -> Steps:
        """Play one episode, which ends with the video or with the last miss allowed."""
        world = Environment(videos)
        misses = np.zeros(len(playing))
        steps = []
        state = world.state()
        while (playing := playing & world.running & (misses < MAX_MISSES)).any():
            action = self._sample(state)
            reward = batch_reward(world.estimate, world.moved(action), world.target)
            misses += playing & (reward == 0)
            world.advance(action, playing)
            before, state = state, world.state()
            failed = playing & (misses >= MAX_MISSES)
            steps.append((before[..., 0], action, reward, state[..., 0], failed, playing))
        return Steps(*(np.stack(part, axis=-1) for part in zip(*steps, strict=True)))

    def train_online(self, videos: Videos) -> None:
        """Run one cycle: an SGD step after every move. A frame is repeated until it converges."""
        world = Environment(videos)
        tries = np.zeros(len(videos.start))
        while (running := world.running).any():
            state = world.state()
            action = self._sample(state)
            reward = online_reward(world.estimate, world.moved(action), world.target)
            advantage = self.learn_move(state, action, reward, world.state_after(action), running)
            tries += 1
            settled = running & ((np.abs(advantage) < SETTLED_ADVANTAGE) | (tries >= MAX_TRIES))
            world.advance(action, settled)
            tries[settled] = 0

    def learn_move(
        self, state: Array, action: Array, reward: Array, after: Array, counted: Array
    ) -> Array:
        """Take one SGD step on `losses` for a single move. Returns the advantages.

        A video takes 100,000 such steps, and autograd would spend five times as long on each.
        """
        value, ahead = network(np, self._critics, np.concatenate([state, after], axis=2))[:, 0].T
        advantage = reward + DISCOUNT * ahead - value
        gain = (RATE * advantage * counted).astype(np.float32)[:, None, None]
        logits = network(np, self._actors, state)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chosen = action[:, None, None] == np.arange(len(MOVES))[:, None]
        _add_gradient(self._actors, state, gain * (chosen - odds / odds.sum(axis=1, keepdims=True)))
        _add_gradient(self._critics, state, gain)
        return advantage

    def _sample(self, state: Array) -> Array:
        """Draw an action from each actor's distribution (Eq. 8)."""
        logits = network(np, self._actors, state)[..., 0]
        return (logits + self._rng.gumbel(size=logits.shape)).argmax(axis=1)


def _adam(weights: Mapping[str, Tensor], rate: float) -> Optimiser:
    """Return plain Adam at a constant rate. A limit on the gradient would couple the agents."""
    schedule = Schedule(sys.maxsize, rate, 0, max_gradient_norm=math.inf, precondition_steps=0)
    return Optimiser(weights.values(), schedule)


def _add_gradient(w: dict[str, Array], state: Array, factor: Array) -> None:
    """Add to `w` the gradient of the network's outputs times `factor` [agent, output, 1]."""
    hidden = hidden_units(np, w, state)
    inner = w["out"].swapaxes(1, 2) @ factor * (1 - hidden**2)
    for layer, change, inputs in (("out", factor, hidden), ("hidden", inner, state)):
        w[layer] += change * inputs.swapaxes(1, 2)
        w[f"{layer}_bias"] += change


def deploy(actors: Mapping[str, Array], videos: Videos) -> Array:
    """Return the estimates [frame, agent] of actors that always make their likeliest move."""
    world = Environment(videos)
    estimates = []
    for _ in videos.target:
        world.advance(network(np, actors, world.state())[..., 0].argmax(axis=1), world.running)
        estimates.append(world.estimate)
    return np.array(estimates)


def _initial(shapes: dict[str, tuple[int, ...]], rng: np.random.Generator) -> dict[str, Array]:
    """Draw weights as torch.nn.Linear would."""
    return {
        name: rng.uniform(-1, 1, shape) / shapes[name.removesuffix("_bias")][-1] ** 0.5
        for name, shape in shapes.items()
    }


def _tensors(weights: Mapping[str, Array]) -> dict[str, Tensor]:
    return {
        name: torch.tensor(array, dtype=torch.float32, requires_grad=True)
        for name, array in weights.items()
    }
