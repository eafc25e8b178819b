"""Learning a context by listening to it."""

from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.listening.protocols import Normal
from seq_nodes.novelty.presets import Preset

FIRST_S = 30
"""Seconds of sound after which a context has its first model. It is renewed as they double."""
LEAST_ORDINARY_S = 5


class Learner:
    """Gathers one context's sound, from however many visits, until there is enough to train on."""

    def __init__(self, preset: Preset, learning_s: float, examples: Examples | None = None) -> None:
        self.examples = examples or Examples(preset.features)
        self.untrained: Normal | None = None
        """A model without a VRNN, from the sound so far that was no event."""
        self.paused = False
        """Whether a lasting event keeps it from learning."""
        self._preset = preset
        self._learning_s = learning_s
        self._renewed_s = 0.0

    @property
    def progress(self) -> float:
        return min(1.0, self.examples.heard_s / self._learning_s)

    @property
    def first_s(self) -> float:
        """How long it listens before there can be events."""
        return min(FIRST_S, self._learning_s) if self._preset.untrained else self._learning_s

    def add(self, block: Block, novel: bool = False, lasting_since: int | None = None) -> None:
        """Take a block. Only the user makes a lasting event normal, so none of it is learnt."""
        if self.progress == 1:
            return
        if lasting_since is None:
            self.examples.add(block, novel)
        elif not self.paused:
            self.examples.drop_last(block.first - lasting_since)
        self.paused = lasting_since is not None

    def renew(self) -> bool:
        """Make the untrained model anew if it is time to. True if so."""
        heard_s = self.examples.heard_s
        if not self._preset.untrained or heard_s < max(self.first_s, 2 * self._renewed_s):
            return False
        frames = self.examples.ordinary_frames()
        if len(frames) < self._preset.features.count(LEAST_ORDINARY_S):
            frames = self.examples.frames()
        self.untrained = self._preset.untrained(frames, self.examples.means())
        self._renewed_s = heard_s
        return True
