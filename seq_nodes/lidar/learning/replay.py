"""A store of examples to draw training batches from."""

import numpy as np
from numpy.random import Generator

from seq_nodes.lidar.learning.examples import Batch
from seq_nodes.streams import Array


class Replay:
    """Holds the latest `capacity` examples, each drawn in proportion to its priority of up to 1."""

    def __init__(self, capacity: int) -> None:
        self.priorities = np.ones(capacity, np.float32)
        self._columns: Batch = {}
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self.priorities))

    def __getitem__(self, rows: Array) -> Batch:
        return {name: column[rows] for name, column in self._columns.items()}

    def add(self, batch: Batch) -> None:
        capacity = len(self.priorities)
        rows = (self._added + np.arange(len(batch["person"]))) % capacity
        for name, values in batch.items():
            if name not in self._columns:
                self._columns[name] = np.empty((capacity, *values.shape[1:]), values.dtype)
            self._columns[name][rows] = values
        self.priorities[rows] = 1
        self._added += len(rows)

    def draw(self, count: int, rng: Generator) -> Array:
        """The rows of `count` examples."""
        rows = rng.integers(len(self), size=12 * count)
        kept = rng.random(len(rows)) < self.priorities[rows]
        return rows[np.argsort(~kept, kind="stable")[:count]]
