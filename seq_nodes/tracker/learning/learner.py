"""The learning side of online learning: it trains a student and decides which policy serves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from seq_nodes.process import one_torch_thread
from seq_nodes.tracker.learning.episodes import FRAMES, Episodes, join
from seq_nodes.tracker.learning.finetune import FINETUNERS
from seq_nodes.tracker.learning.rollout import mean_error_m
from seq_nodes.tracker.learning.sightings import Sightings, cut
from seq_nodes.tracker.learning.verdict import Verdict
from seq_nodes.tracker.model import TrackerModel

ADOPT_BELOW, FALL_BACK_BELOW, FALL_BACK_AT_ONCE_BELOW = 0.96, 0.98, 0.8
"""A challenger's error, as a share of the error of the policy in service."""
_FEWEST_FRAMES, _FADING = 500, 0.85
_KEPT = 512
_PATIENCE, _LONGEST_REST = 8, 31


class _Contest:
    """A challenger against the policy in service, with older rounds counting for less."""

    def __init__(self) -> None:
        self._sums = np.zeros(3)

    def score(self, challenger_m: float, serving_m: float, frames: float) -> float:
        """Add a round. Returns the ratio of their errors, or 1 while it is too early to say."""
        self._sums = _FADING * self._sums + frames * np.array([challenger_m, serving_m, 1])
        challenger, serving, counted = self._sums
        return (challenger + 1e-3) / (serving + 1e-3) if counted >= _FEWEST_FRAMES else 1.0


class Learner:
    """Each round first tests the policies, since none has seen it, and then teaches the student.

    The student goes into service once it has done better over several rounds, and still does.
    The first policy comes back in the same way, or at once if it does much better on one round.
    """

    def __init__(self, first: TrackerModel, serving: TrackerModel, seed: int) -> None:
        self._first, self._serving = first, serving
        self._finetuner = FINETUNERS[serving.preset](serving.policy, np.random.default_rng(seed))
        self._training_set: Episodes | None = None
        self._bid, self._comeback = _Contest(), _Contest()
        self._failures = self._resting = 0

    @one_torch_thread()
    def study(self, frames: Sequence[Sightings]) -> Verdict:
        episodes = cut(frames, FRAMES)
        if episodes is None or not (fresh := self._finetuner.label(episodes)).size:
            return Verdict("kept")
        training_set = fresh if self._training_set is None else join([fresh, self._training_set])
        self._training_set = training_set.pick(slice(_KEPT))
        serving_m, count = mean_error_m(self._serving.policy, fresh), fresh.weight.sum()
        if self._serving is not self._first:
            first_m = mean_error_m(self._first.policy, fresh)
            ratio = self._comeback.score(first_m, serving_m, count)
            if ratio < FALL_BACK_BELOW or first_m < FALL_BACK_AT_ONCE_BELOW * serving_m:
                self._serve(self._first)
                self._comeback = _Contest()
                return Verdict("fell_back")
        if self._resting:
            self._resting -= 1
            return Verdict("kept")

        candidate = self._finetuner.policy
        candidate_m = mean_error_m(candidate, fresh)
        pace = self._finetuner.pace(candidate_m, fresh)
        for _ in range(1 + (pace > 2)):
            self._finetuner.train(self._training_set, pace)
        if self._bid.score(candidate_m, serving_m, count) < ADOPT_BELOW and candidate_m < serving_m:
            self._serve(TrackerModel(candidate))
            return Verdict("improved", self._serving)
        self._failures += 1  # where there is nothing to gain, learning should cost little
        self._resting = min(2 ** (self._failures // _PATIENCE) - 1, _LONGEST_REST)
        return Verdict("kept")

    def _serve(self, model: TrackerModel) -> None:
        self._serving, self._bid = model, _Contest()
        self._failures = self._resting = 0


def serve(requests: Iterator[Any]) -> Iterator[Verdict]:
    """The learning process: first what a Learner is made from, then one round after another."""
    yield from map(Learner(*next(requests)).study, requests)
