"""The tracker's side of online learning: it collects rounds of frames, and receives models."""

from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np

from seq_nodes.health import Health
from seq_nodes.tracker.learning.adoption import Outcome
from seq_nodes.tracker.learning.episodes import FRAMES
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.paths.forecast import STEP_S, Snapshot
from seq_nodes.tracker.tracks import Sightings
from seq_nodes.worker import Failure, Worker

ROUND_FRAMES = 2 * FRAMES
"""A round has this many frames with someone in view, which gives two episodes a person."""
_MAX_PEOPLE = 32
"""In a crowd, the policy learns from this many people: those with the oldest ids."""
_LEARNER = "seq_nodes.tracker.learning.learner"
"""It is not imported here, because it loads torch."""


class Round(NamedTuple):
    sightings: list[Sightings]
    snapshots: list[Snapshot]


class Result(NamedTuple):
    """The outcomes of a round, and the model to use from now on."""

    outcomes: list[Outcome]
    model: TrackerModel


class OnlineLearning:
    """Holds the model in use. Frames that arrive while the learner is behind are skipped."""

    def __init__(
        self, first: TrackerModel, in_use: TrackerModel, *, lockstep: bool, seed: int
    ) -> None:
        self._model = in_use
        self._round = Round([], [])
        self._snapshot_s = -np.inf
        self._counts: Counter[str] = Counter()
        self._busy = False
        self._fault = ""
        self._worker: Worker | None = None
        if lockstep:
            self._learner = import_module(_LEARNER).Learner(first, in_use, seed)
        else:
            self._worker = Worker(f"{_LEARNER}:serve")
            self._worker.send((first, in_use, seed))

    def update(
        self, sightings: Sightings, now_s: float, snapshot: Callable[[], Snapshot]
    ) -> TrackerModel:
        """Take a frame, and return the model to use from now on."""
        known = np.flatnonzero(sightings.ids)
        if len(known) and len(self._round.sightings) < ROUND_FRAMES:
            chosen = known[np.argsort(sightings.ids[known])[:_MAX_PEOPLE]]
            ids, joints = sightings.ids[chosen], sightings.joints.take(chosen, axis=2)
            self._round.sightings.append(sightings._replace(ids=ids, joints=joints))
            if abs(now_s - self._snapshot_s) > 0.9 * STEP_S:
                self._snapshot_s = now_s
                self._round.snapshots.append(snapshot())
        self._read_replies()
        if len(self._round.sightings) == ROUND_FRAMES and not self._busy:
            full, self._round = self._round, Round([], [])
            if self._worker:
                self._worker.send(full)
                self._busy = True
            else:
                self._accept(self._learner.learn(full))
        return self._model

    def health(self) -> Health:
        self._read_replies()
        return Health.error(self._fault) + Health.of(
            learning_rounds=self._counts["rounds"],
            improvements=self._counts["improved"],
            fallbacks=self._counts["fell_back"],
            habit_samples=len(self._model.habits or ()),
        )

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _read_replies(self) -> None:
        for reply in self._worker.replies() if self._worker else ():
            self._busy = isinstance(reply, Failure)
            if isinstance(reply, Failure):
                self._fault = self._fault or f"online learning has stopped: {reply.reason}"
            else:
                self._accept(reply)

    def _accept(self, result: Result) -> None:
        self._counts.update(["rounds", *result.outcomes])
        self._model = result.model
