"""The last half minute of a run, in memory, so that events can be back-dated and described."""

import numpy as np

from seq_nodes.novelty.frontend.features import Features
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.streams import Array

KEPT_STRETCHES = 64


class History:
    """Frames are numbered from the start of the run."""

    def __init__(self, features: Features, with_samples: bool) -> None:
        self.features = features
        self.context = ""
        self._columns = ["frames", "times_ns", *(["samples"] if with_samples else [])]
        self._rows = np.empty(0)
        self._first = 0

    def add(self, block: Block, log_probs: Array) -> None:
        self.context = block.context
        columns = {name: getattr(block, name) for name in self._columns} | {"log_probs": log_probs}
        if not block.first or block.stop - self._first > len(self._rows):
            kept = min(block.first, KEPT_STRETCHES * self.features.stretch)
            dtype = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
            rows = np.empty(2 * kept + len(log_probs), dtype)
            if kept:
                rows[:kept] = self.rows(block.first - kept, block.first)
            self._rows = rows
            self._first = block.first - kept
        new = self.rows(block.first, block.stop)
        for name, column in columns.items():
            new[name] = column

    def rows(self, start: int, stop: int) -> Array:
        """Return `frames`, `times_ns`, `log_probs` and, if they are kept, `samples`."""
        return self._rows[start - self._first : stop - self._first]

    def frames(self, start: int, stop: int) -> Array:
        return self.rows(start, stop)["frames"]
