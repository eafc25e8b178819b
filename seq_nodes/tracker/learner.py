"""Improving a policy on unlabelled episodes, and deciding whether it has improved."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from seq_nodes.tracker.actor_critic import ActorCritic
from seq_nodes.tracker.episodes import FRAMES, Episodes, join
from seq_nodes.tracker.experience import Sightings, cut
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.online import Verdict
from seq_nodes.tracker.paper_training import Agents, Videos
from seq_nodes.tracker.rollout import begin, follow
from seq_nodes.tracker.targets import with_averaged_targets, with_smoothed_targets

R = dict(rate=1e-3, margin=0.05, lessons=2)
BATCH = 48
_KEPT, _KEPT_FOR_TESTS, _TEST_EVERY = 512, 32, 4
_FEWEST_TESTS = 3
_TRUSTED = 0.6
_LONGEST_REST = 31


def mean_error_m(model: TrackerModel, episodes: Episodes) -> float:
    """The mean distance from the model's boxes to the targets."""
    frames = follow(np, model.step, begin(np, episodes.joints[0]), episodes.joints, episodes.dt)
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

    def practise(self, episodes: Episodes, pace: float = 1.0) -> None:
        """One lesson on a random part of `episodes`, at `pace` times the usual learning rate."""
        order = self._rng.permutation(episodes.size)
        if isinstance(self._networks, ActorCritic):
            self._networks.learn(episodes.pick(order[:BATCH]), pace * R["rate"])
        elif scene := self._scene:
            videos = Videos.of(episodes.pick(order[:1]), scene.joints, scene.metres_per_unit)
            self._networks.train_online(videos)


class Learner:
    """Online learning, round by round. A policy goes into service only once it has tested better.

    It is tested on episodes that it has never learnt from. The one in service is checked against
    the first on every round, and gives way to it as soon as it does worse.
    """

    def __init__(self, first: TrackerModel, serving: TrackerModel, seed: int) -> None:
        self._first, self._rng = first, np.random.default_rng(seed)
        self._start_from(serving)

    def study(self, frames: Sequence[Sightings]) -> Verdict:
        episodes = cut(frames, FRAMES)
        if episodes is None or not (fresh := self._student.label(episodes)).size:
            return Verdict("kept")
        if self._serving is not self._first and _beats(self._first, self._serving, fresh):
            self._start_from(self._first)
            return Verdict("fell_back")
        self._remember(fresh)
        self._resting -= 1
        if self._resting >= 0 or not self._lessons.size:
            return Verdict("kept")

        for _ in range(R["lessons"]):
            self._student.practise(self._lessons)
        if self._tests.size < _FEWEST_TESTS:
            return Verdict("kept")
        candidate = self._student.model
        if _beats(candidate, self._serving, self._tests):
            self._serving, self._failures = candidate, 0
            return Verdict("improved", candidate)
        self._failures += 1  # where there is nothing to gain, learning should cost little
        self._resting = min(2 ** (self._failures // 3) - 1, _LONGEST_REST)
        return Verdict("kept")

    def _start_from(self, model: TrackerModel) -> None:
        self._serving, self._student = model, Student(model, self._rng)
        self._episodes = self._failures = self._resting = 0

    def _remember(self, fresh: Episodes) -> None:
        if not self._episodes:
            self._lessons = self._tests = fresh.pick(slice(0))
        held = (self._episodes + np.arange(fresh.size)) % _TEST_EVERY == 1
        self._episodes += fresh.size
        self._tests = join([fresh.pick(held), self._tests]).pick(slice(_KEPT_FOR_TESTS))
        self._lessons = join([fresh.pick(~held), self._lessons]).pick(slice(_KEPT))


def serve(requests: Iterator) -> Iterator[Verdict]:
    """The learning process: first what a Learner is made from, then one round after another."""
    torch.set_num_threads(1)
    yield from map(Learner(*next(requests)).study, requests)


def _beats(challenger: TrackerModel, holder: TrackerModel, episodes: Episodes) -> bool:
    return mean_error_m(challenger, episodes) < (1 - R["margin"]) * mean_error_m(holder, episodes)
