"""The tracker's side of online learning: it gathers sightings and takes up the verdicts."""

from collections import Counter

import numpy as np

from seq_nodes.tracker.learning.episodes import FRAMES
from seq_nodes.tracker.learning.sightings import Sightings
from seq_nodes.tracker.learning.verdict import Verdict
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.worker import Failure, Worker

ROUND_FRAMES = 2 * FRAMES
"""Frames with someone in view that make up a round: two episodes a person."""
MOST_PEOPLE = 32
"""Of a crowd, those seen longest are learnt from."""


class OnlineLearning:
    """Decides which model serves. Frames that come while the learner is behind are skipped."""

    def __init__(
        self, first: TrackerModel, serving: TrackerModel, *, lockstep: bool, seed: int
    ) -> None:
        self._first, self._serving = first, serving
        self._frames: list[Sightings] = []
        self._outcomes: Counter[str] = Counter()
        self._waiting, self._fault = False, ""
        self._worker: Worker | None = None
        if lockstep:
            from seq_nodes.tracker.learning.learner import Learner

            self._learner = Learner(first, serving, seed)
        else:
            self._worker = Worker("seq_nodes.tracker.learning.learner:serve")
            self._worker.send((first, serving, seed))

    def update(self, sightings: Sightings) -> TrackerModel:
        """The model to use from now on."""
        known = np.flatnonzero(sightings.ids)
        if len(known) and len(self._frames) < ROUND_FRAMES:
            chosen = known[np.argsort(sightings.ids[known])[:MOST_PEOPLE]]
            ids, joints = sightings.ids[chosen], sightings.joints.take(chosen, axis=2)
            self._frames.append(sightings._replace(ids=ids, joints=joints))
        self._take_replies()
        if len(self._frames) == ROUND_FRAMES and not self._waiting:
            frames, self._frames = self._frames, []
            if self._worker:
                self._worker.send(frames)
                self._waiting = True
            else:
                self._accept(self._learner.study(frames))
        return self._serving

    def health(self) -> dict[str, str | int]:
        self._take_replies()
        return {
            "learning_rounds": self._outcomes.total(),
            "improvements": self._outcomes["improved"],
            "fallbacks": self._outcomes["fell_back"],
            "fault": self._fault,
        }

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _take_replies(self) -> None:
        for reply in self._worker.replies() if self._worker else ():
            if isinstance(reply, Failure):
                self._fault = self._fault or f"online learning has stopped: {reply.reason}"
                self._waiting = True
            else:
                self._accept(reply)
                self._waiting = False

    def _accept(self, verdict: Verdict) -> None:
        self._outcomes[verdict.outcome] += 1
        if verdict.outcome != "kept":
            self._serving = verdict.model or self._first
