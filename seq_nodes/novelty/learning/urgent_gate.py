"""Keeping urgent sounds out of the first seconds of learning, in which there are no events."""

from collections.abc import Collection

import numpy as np

from seq_nodes.novelty.events import URGENT_NAMES
from seq_nodes.novelty.frontend.features import Features
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.learning.repeats import PAUSE_S
from seq_nodes.novelty.listening.novel_sound import EXCERPT_S
from seq_nodes.novelty.scoring.names import Tagger

HELD_S = 2.0
"""Sound is held back for this long, because the start of an urgent sound may not be named."""


class UrgentGate:
    """Shuts when an urgent name is more likely than not, and opens PAUSE_S after the last time."""

    def __init__(self, features: Features, tagger: Tagger) -> None:
        self.name = ""
        """The urgent name that keeps the gate shut, if any."""
        self._features = features
        self._tagger = tagger
        self._held: list[Block] = []
        self._quiet_s = 0.0

    def admit(self, part: Block, normal_names: Collection[str]) -> list[Block]:
        """Take frames of one stretch, and return the blocks that may now be learnt."""
        follows = self._held and self._held[-1].stop == part.first
        self._held = [*self._held, part] if follows else [part]
        if part.stop % (2 * self._features.stretch):
            return []
        self._listen(normal_names)
        if self.name:
            self._held = []
        clear_until = part.stop - self._features.count(HELD_S)
        admitted = [block for block in self._held if block.stop <= clear_until]
        del self._held[: len(admitted)]
        return admitted

    def _listen(self, normal_names: Collection[str]) -> None:
        samples = np.concatenate([block.samples for block in self._held])
        scores = self._tagger.scores(samples[-self._features.count(EXCERPT_S) :])
        self._quiet_s += EXCERPT_S
        for name, score in zip(URGENT_NAMES, scores, strict=False):
            if score > 0.5 and name not in normal_names:
                self.name = name
                self._quiet_s = 0.0
        if self._quiet_s > PAUSE_S:
            self.name = ""
