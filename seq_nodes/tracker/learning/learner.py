"""The learning side of online learning, which may run in another process."""

from collections.abc import Iterator
from typing import Any

from seq_nodes.process import one_torch_thread
from seq_nodes.tracker.learning.habit_learner import HabitLearner
from seq_nodes.tracker.learning.policy_learner import PolicyLearner
from seq_nodes.tracker.learning.rounds import Round, Verdict
from seq_nodes.tracker.model import TrackerModel


class Learner:
    """Learns the policy and the site's habits side by side. Each is adopted on its own merits."""

    def __init__(self, first: TrackerModel, serving: TrackerModel, seed: int) -> None:
        self._policies = PolicyLearner(first.policy, serving.policy, seed)
        self._habits = HabitLearner(serving.habits)

    @one_torch_thread()
    def study(self, seen: Round) -> Verdict:
        policy = self._policies.study(seen.sightings)
        habits = self._habits.study(seen.snapshots)
        return Verdict(policy, habits, TrackerModel(self._policies.serving, self._habits.serving))


def serve(requests: Iterator[Any]) -> Iterator[Verdict]:
    """Run the learning process: first what a Learner is made from, then one round after another."""
    yield from map(Learner(*next(requests)).study, requests)
