"""Numbering sounds, so that the repeats of one sound get the same number."""

import numpy as np

from seq_nodes.streams import Array

MAX_KINDS = 500
"""Past this number, the kind that was heard longest ago is forgotten."""
MIN_SIMILARITY = 0.65
"""The cosine similarity of signatures that makes a sound a repeat."""


class Kinds:
    """Kinds count from 1. A sound without a signature has kind 0."""

    def __init__(self) -> None:
        self._sums: dict[int, Array] = {}
        self._next = 1

    def guess(self, signature: Array | None) -> int:
        """Return the kind that `add` would give."""
        if signature is None:
            return 0
        if self._sums:
            sums = np.array(list(self._sums.values()))
            similarities = sums @ signature / np.linalg.norm(sums, axis=1)
            if similarities.max() > MIN_SIMILARITY:
                return list(self._sums)[similarities.argmax()]
        return self._next

    def add(self, signature: Array | None) -> int:
        if signature is None:
            return 0
        kind = self.guess(signature)
        self._next = max(self._next, kind + 1)
        self._sums[kind] = self._sums.pop(kind, 0) + signature
        if len(self._sums) > MAX_KINDS:
            del self._sums[next(iter(self._sums))]
        return kind
