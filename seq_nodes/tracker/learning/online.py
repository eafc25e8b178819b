"""The tracker's side of online learning: it gathers rounds and takes up the verdicts."""

from collections import Counter
from collections.abc import Callable
from importlib import import_module

import numpy as np

from seq_nodes.tracker.learning.episodes import FRAMES
from seq_nodes.tracker.learning.rounds import Round, Snapshot, Verdict
from seq_nodes.tracker.learning.sightings import Sightings
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.paths.forecast import STEP_S
from seq_nodes.worker import Failure, Worker

ROUND_FRAMES = 2 * FRAMES
"""Frames with someone in view that make up a round: two episodes a person."""
MOST_PEOPLE = 32
"""Of a crowd, the policy learns from those seen longest."""
_LEARNER = "seq_nodes.tracker.learning.learner"
"""Named, not imported, as it loads torch."""


class OnlineLearning:
    """Knows which model serves. Frames that come while the learner is behind are skipped."""

    def __init__(
        self, first: TrackerModel, serving: TrackerModel, *, lockstep: bool, seed: int
    ) -> None:
        self._serving = serving
        self._round = Round([], [])
        self._snapshot_s = -np.inf
        self._counts: Counter[str] = Counter()
        self._waiting = False
        self._fault = ""
        self._worker: Worker | None = None
        if lockstep:
            self._learner = import_module(_LEARNER).Learner(first, serving, seed)
        else:
            self._worker = Worker(f"{_LEARNER}:serve")
            self._worker.send((first, serving, seed))

    def update(
        self, sightings: Sightings, now_s: float, snapshot: Callable[[], Snapshot]
    ) -> TrackerModel:
        """Take a frame, and return the model to use from now on."""
        known = np.flatnonzero(sightings.ids)
        if len(known) and len(self._round.sightings) < ROUND_FRAMES:
            chosen = known[np.argsort(sightings.ids[known])[:MOST_PEOPLE]]
            joints = sightings.joints.take(chosen, axis=2)
            self._round.sightings.append(
                sightings._replace(ids=sightings.ids[chosen], joints=joints)
            )
            if abs(now_s - self._snapshot_s) > 0.9 * STEP_S:
                self._snapshot_s = now_s
                self._round.snapshots.append(snapshot())
        self._take_replies()
        if len(self._round.sightings) == ROUND_FRAMES and not self._waiting:
            full = self._round
            self._round = Round([], [])
            if self._worker:
                self._worker.send(full)
                self._waiting = True
            else:
                self._accept(self._learner.study(full))
        return self._serving

    def health(self) -> dict[str, object]:
        self._take_replies()
        names = ("learning_rounds", "improvements", "fallbacks")
        habits = self._serving.habits
        return {
            **{name: self._counts[name] for name in names},
            "habit_samples": len(habits) if habits else 0,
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
        outcomes = [verdict.policy, verdict.habits]
        self._counts["learning_rounds"] += 1
        self._counts["improvements"] += outcomes.count("improved")
        self._counts["fallbacks"] += outcomes.count("fell_back")
        self._serving = verdict.model
