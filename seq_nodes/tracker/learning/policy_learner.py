"""Fine-tuning the policy online, and deciding which policy serves."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from seq_nodes.simulation.sensor_errors import CLEAN
from seq_nodes.simulation.walkers import walkers
from seq_nodes.tracker.learning.contest import Contest
from seq_nodes.tracker.learning.episodes import (
    CLIP_RATE_HZ,
    FRAMES,
    SKELETON_SENSORS,
    Episodes,
    Source,
    join,
    simulate,
)
from seq_nodes.tracker.learning.finetune import FINETUNERS
from seq_nodes.tracker.learning.rollout import mean_error_m
from seq_nodes.tracker.learning.rounds import Outcome
from seq_nodes.tracker.learning.sightings import Sightings, cut
from seq_nodes.tracker.policies.policy import Policy

EXAM_TOLERANCE = 1.1
"""A policy's error on each exam may be this multiple of the first policy's."""
_EXAM_EPISODES = 32
_KEPT_EPISODES = 512
_PATIENCE = 8
_LONGEST_REST = 31
_HURRIED_PACE = 2


class PolicyLearner:
    """Each round first tests the policies, since none has seen it, and then trains a copy."""

    _training_set: Episodes | None
    _bid: Contest
    """The copy against the policy in service."""
    _comeback: Contest
    """The first policy against the one in service."""
    _failures: int
    _resting: int

    def __init__(self, first: Policy, serving: Policy, seed: int) -> None:
        self._first = first
        self._rng = np.random.default_rng(seed)
        self._serve(serving)
        self._start_again()

    def study(self, frames: Sequence[Sightings]) -> Outcome:
        episodes = cut(frames, FRAMES)
        if episodes is None or not (fresh := self._finetuner.label(episodes)).size:
            return "kept"
        every = fresh if self._training_set is None else join([fresh, self._training_set])
        self._training_set = training_set = every.pick(slice(_KEPT_EPISODES))
        serving_m = mean_error_m(self.serving, fresh)
        cases = fresh.weight.sum()
        if self.serving is not self._first:
            self._comeback.add(mean_error_m(self._first, fresh), serving_m, cases)
            if self._comeback.falls_back:
                self._serve(self._first)
                self._start_again()
                return "fell_back"
        if self._resting:
            self._resting -= 1
            return "kept"

        candidate = self._finetuner.policy
        candidate_m = mean_error_m(candidate, fresh)
        self._bid.add(candidate_m, serving_m, cases)
        pace = self._finetuner.pace(candidate_m, fresh)
        for _ in range(2 if pace > _HURRIED_PACE else 1):
            self._finetuner.train(training_set, pace)
        if self._bid.adopts:
            if passes_exams(candidate, self._first):
                self._serve(candidate)
                return "improved"
            self._start_again()
        self._failures += 1  # where there is nothing to gain, learning should cost little
        self._resting = min(2 ** (self._failures // _PATIENCE) - 1, _LONGEST_REST)
        return "kept"

    def _serve(self, policy: Policy) -> None:
        self.serving = policy
        self._bid = Contest()
        self._failures = 0
        self._resting = 0

    def _start_again(self) -> None:
        """Drop the copy, and the episodes that it has learnt from."""
        self._finetuner = FINETUNERS[self.serving.preset](self.serving, self._rng)
        self._training_set = None
        self._bid = Contest()
        self._comeback = Contest()


def passes_exams(candidate: Policy, first: Policy) -> bool:
    """Say whether `candidate` still follows simulated people about as well as `first` does.

    A site's targets are only estimates, which garbage can spoil. Here the truth is known.
    """
    return all(
        mean_error_m(candidate, exam) < EXAM_TOLERANCE * mean_error_m(first, exam)
        for exam in _exams()
    )


@cache
def _exams() -> list[Episodes]:
    rng = np.random.default_rng(0)
    clips = list(walkers(10 * CLIP_RATE_HZ, 8, CLIP_RATE_HZ, rng).swapaxes(0, 1))
    clean = [Source(lambda _: CLEAN, rate_hz=18)]
    return [simulate(clips, _EXAM_EPISODES, rng, sources) for sources in (clean, SKELETON_SENSORS)]
