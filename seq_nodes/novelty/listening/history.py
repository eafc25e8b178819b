"""The last half minute of a run, in memory, so that events can be back-dated and described."""

import numpy as np

from seq_nodes.novelty.frontend.features import Features
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.streams import Array

KEPT_STRETCHES = 64


class History:
    """Frames are numbered from the start of the run."""

    def __init__(self, features: Features) -> None:
        self.features = features
        columns = [("frames", "f4", features.size), ("times_ns", "i8"), ("log_probs", "f4")]
        self._rows = np.empty(0, columns)
        self._first = 0

    def add(self, block: Block, log_probs: Array) -> None:
        kept = min(block.first, KEPT_STRETCHES * self.features.stretch)
        if not block.first or block.stop - self._first > len(self._rows):
            earlier = self.rows(block.first - kept, block.first) if kept else self._rows[:0]
            self._rows = np.empty(2 * kept + len(log_probs), self._rows.dtype)
            self._rows[:kept] = earlier
            self._first = block.first - kept
        new = self.rows(block.first, block.stop)
        new["frames"] = block.frames
        new["times_ns"] = block.times_ns
        new["log_probs"] = log_probs

    def rows(self, start: int, stop: int) -> Array:
        """With the fields `frames`, `times_ns` and `log_probs`."""
        return self._rows[start - self._first : stop - self._first]

    def frames(self, start: int, stop: int) -> Array:
        return self.rows(start, stop)["frames"]
