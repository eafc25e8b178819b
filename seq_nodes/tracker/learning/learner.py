"""The side of online learning that trains. A node runs it in another process."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from seq_nodes.process import one_torch_thread
from seq_nodes.tracker.learning.adoption import Adoption, Outcome
from seq_nodes.tracker.learning.episodes import FRAMES, Episodes, cut, join
from seq_nodes.tracker.learning.finetune import finetuner_for, passes_validation
from seq_nodes.tracker.learning.habit_learner import HabitLearner
from seq_nodes.tracker.learning.online import Result, Round
from seq_nodes.tracker.model import Policy, TrackerModel
from seq_nodes.tracker.tracks import Sightings

_MAX_EPISODES = 512
_BATCHES_A_ROUND = 2
_PATIENCE, _MAX_IDLE_ROUNDS = 8, 31
"""The pause between trainings doubles after each _PATIENCE trainings that are not put into use."""


class PolicyLearner:
    """Each round first tests the policies on the new frames, and then trains a copy on them."""

    _episodes: list[Episodes]
    """The latest labelled episodes, as one batch. The list is empty at first."""

    def __init__(self, first: Policy, in_use: Policy, seed: int) -> None:
        self.in_use = in_use
        self._first = first
        self._rng = np.random.default_rng(seed)
        self._adoption = Adoption()
        self._restart()

    def learn(self, frames: Sequence[Sightings]) -> Outcome:
        episodes = cut(frames, FRAMES)
        if episodes is None or not (new := self._finetuner.label(episodes)).size:
            return "kept"
        self._episodes = [join([new, *self._episodes]).pick(slice(_MAX_EPISODES))]
        adopted, candidate = self.in_use is not self._first, self._finetuner.policy
        policies = self._first, self.in_use, candidate
        first_m, in_use_m, candidate_m = (self._finetuner.error_m(one, new) for one in policies)
        learnt_m = in_use_m if adopted else candidate_m
        outcome = self._adoption.judge(first_m, learnt_m, new.weight.sum(), adopted)
        if outcome == "fell_back":
            self.in_use = self._first
            self._restart()
            return outcome

        better = candidate_m < in_use_m if adopted else outcome == "improved"
        if better and passes_validation(candidate, self._first):
            self.in_use = candidate
            self._trainings = self._idle_rounds = 0
        else:
            outcome = "kept"
        self._train()
        return outcome

    def _train(self) -> None:
        """Train the copy. To save CPU, this happens less often while no new policy is adopted."""
        if self._idle_rounds:
            self._idle_rounds -= 1
            return
        for _ in range(_BATCHES_A_ROUND):
            self._finetuner.train(self._episodes[0])
        self._trainings += 1
        self._idle_rounds = min(2 ** (self._trainings // _PATIENCE) - 1, _MAX_IDLE_ROUNDS)

    def _restart(self) -> None:
        """Discard the copy, and the episodes that it has learnt from."""
        self._finetuner = finetuner_for(self.in_use, self._rng)
        self._episodes = []
        self._trainings = self._idle_rounds = 0


class Learner:
    """Learns the policy and the site's habits. Each is put into use independently."""

    def __init__(self, first: TrackerModel, in_use: TrackerModel, seed: int) -> None:
        self._policy = PolicyLearner(first.policy, in_use.policy, seed)
        self._habits = HabitLearner(in_use.habits)

    @one_torch_thread()
    def learn(self, data: Round) -> Result:
        outcomes = [self._policy.learn(data.sightings), self._habits.learn(data.snapshots)]
        return Result(outcomes, TrackerModel(self._policy.in_use, self._habits.in_use))


def serve(requests: Iterator[Any]) -> Iterator[Result]:
    """Run the learning process. The first request is a Learner's arguments; then come rounds."""
    yield from map(Learner(*next(requests)).learn, requests)
