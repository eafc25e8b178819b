"""Learning a context by listening to it."""

from seq_nodes.novelty.events import URGENT_NAMES, Event
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.learning.repeats import Repeats
from seq_nodes.novelty.listening.protocols import Normal
from seq_nodes.novelty.presets import Preset

FIRST_S = 30
"""Seconds of sound after which a context has its first model. It is renewed as they double."""
LEAST_ORDINARY_S = 5


class Learner:
    """Gathers one context's sound, from however many visits, until there is enough to train on."""

    def __init__(
        self,
        preset: Preset,
        learning_s: float,
        examples: Examples | None = None,
        again: bool = False,
    ) -> None:
        """`again` says that the context has a trained model, whose events `note` is given."""
        self.examples = examples or Examples(preset.features)
        self.untrained: Normal | None = None
        """A model without a VRNN, from the sound so far that was no event."""
        self.paused = False
        """Whether a lasting event keeps it from learning."""
        self._preset = preset
        self._learning_s = learning_s
        self._again = again
        self._resumed = examples is not None
        self._renewed_s = 0.0
        self._now_s = 0.0
        self._repeats = Repeats()
        self._open: list[int] = []
        self._ended: list[Event] = []
        """Since the last block."""
        self._normal_ids: set[int] = set()
        self._normal_kinds: set[int] = set()
        """When relearning, the events of the first seconds and their kinds count as normal."""
        self._room_changed = False

    @property
    def progress(self) -> float:
        return min(1.0, self.examples.heard_s / self._learning_s)

    @property
    def first_s(self) -> float:
        """How long it listens before there can be events."""
        return min(FIRST_S, self._learning_s) if self._preset.untrained else self._learning_s

    @property
    def beginning(self) -> bool:
        """Whether it is in the first seconds, whose sound is taken as normal."""
        return self._now_s < self.first_s and not self.untrained

    @property
    def withheld_id(self) -> int:
        """The last event of a sound that is still coming and is not learnt, or 0."""
        return self._repeats.latest(self._now_s)

    @property
    def skips_warm_up(self) -> bool:
        """Whether a series of events may be going on, so that a warm-up could hide one of them."""
        return self._resumed or self._repeats.going_on(self._now_s)

    def settled(self) -> Examples:
        """Return the examples without the events that may yet last or keep coming."""
        recent = {*self._open, *(event.event_id for event in self._ended)} - self._normal_ids
        return self.examples.without(recent | self._repeats.undecided(self._now_s))

    def note(self, event: Event) -> None:
        """Take an onset or an end, before the block in which it was announced."""
        if self.progress == 1:
            return
        if event.phase == "onset":
            self._open.append(event.event_id)
            if self._now_s < self.first_s and self._again:
                self._normal_ids.add(event.event_id)
        elif event.event_id in self._open:
            self._open.remove(event.event_id)
            self._ended.append(event)

    def add(self, block: Block, novel: bool = False, lasting_since: int | None = None) -> None:
        """Take a block. An event that lasts, keeps coming or is urgent is not learnt."""
        if self.progress == 1:
            return
        if lasting_since is not None and self._again:
            self._room_changed |= self._now_s < self.first_s
            if self._room_changed:  # the oldest open event is the room's new sound
                self._normal_ids.update(self._open[:1])
                lasting_since = None
        self._now_s += len(block.frames) * self._preset.features.frame_s
        ended, self._ended = self._ended, []
        if lasting_since is None:
            event_ids = [*self._open, *(event.event_id for event in ended)] if novel else []
            self.examples.add(block, event_ids)
        elif not self.paused:
            self.examples.drop_last(block.first - lasting_since)
        self.paused = lasting_since is not None
        for event in ended:
            self._withhold_if_needed(event)

    def renew(self) -> bool:
        """Make the untrained model anew if that is due. Return whether it was."""
        heard_s = self.examples.heard_s
        due = heard_s >= max(self.first_s, 2 * self._renewed_s)
        if self._again or not (self._preset.untrained and due):
            return False
        frames = self.examples.ordinary_frames()
        if len(frames) < self._preset.features.count(LEAST_ORDINARY_S):
            frames = self.examples.frames()
        self.untrained = self._preset.untrained(frames, self.examples.means())
        self._renewed_s = heard_s
        return True

    def _withhold_if_needed(self, event: Event) -> None:
        if event.event_id in self._normal_ids:
            self._normal_kinds.add(event.kind)
        if event.kind in self._normal_kinds and event.name not in URGENT_NAMES:
            return
        if withheld_ids := self._repeats.add(event, self._now_s):
            self.examples = self.examples.without(withheld_ids)
