"""The learning side of online learning: it trains a student and decides which policy serves."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from seq_nodes.tracker.episodes import FRAMES, Episodes, join
from seq_nodes.tracker.experience import Sightings, cut
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.online import Verdict
from seq_nodes.tracker.student import Student, mean_error_m

BETTER = 0.95
"""One policy beats another when its error is under this share of the other's."""
_FEWEST_FRAMES = 400
_FADING = 0.75
_LESSONS, _KEPT = 2, 512
_PATIENCE, _LONGEST_REST = 5, 31


class Learner:
    """Each round first tests the policies, since none has seen it, and then teaches the student.

    The student goes into service once it has been better over several rounds and still is. The
    first policy comes back as soon as it is better on a single one.
    """

    def __init__(self, first: TrackerModel, serving: TrackerModel, seed: int) -> None:
        self._first, self._serving = first, serving
        self._student = Student(serving, np.random.default_rng(seed))
        self._lessons: Episodes | None = None
        self._record = np.zeros(3)  # fading sums: the student's error, the server's, and frames
        self._failures = self._resting = 0

    def study(self, frames: Sequence[Sightings]) -> Verdict:
        episodes = cut(frames, FRAMES)
        if episodes is None or not (fresh := self._student.label(episodes)).size:
            return Verdict("kept")
        lessons = join([fresh, self._lessons]) if self._lessons is not None else fresh
        self._lessons = lessons.pick(slice(_KEPT))
        error_m = mean_error_m(self._serving, fresh)
        if self._serving is not self._first and mean_error_m(self._first, fresh) < BETTER * error_m:
            self._serving, self._failures, self._resting = self._first, 0, 0
            return Verdict("fell_back")
        if self._resting:
            self._resting -= 1
            return Verdict("kept")

        candidate = self._student.model
        candidate_m = mean_error_m(candidate, fresh)
        verdict = self._judge(candidate, candidate_m, error_m, fresh.weight.sum())
        pace = self._student.pace_for(candidate_m, fresh)
        for _ in range(_LESSONS):
            self._student.practise(self._lessons, pace)
        return verdict

    def _judge(self, model: TrackerModel, ours_m: float, theirs_m: float, count: float) -> Verdict:
        self._record = _FADING * self._record + count * np.array([ours_m, theirs_m, 1])
        ours, theirs, frames = self._record
        if frames >= _FEWEST_FRAMES and ours < BETTER * theirs and ours_m < theirs_m:
            self._serving, self._record[1], self._failures = model, ours, 0
            return Verdict("improved", model)
        self._failures += 1  # where there is nothing to gain, learning should cost little
        self._resting = min(2 ** (self._failures // _PATIENCE) - 1, _LONGEST_REST)
        return Verdict("kept")


def serve(requests: Iterator[Any]) -> Iterator[Verdict]:
    """The learning process: first what a Learner is made from, then one round after another."""
    torch.set_num_threads(1)
    yield from map(Learner(*next(requests)).study, requests)
