"""Following the steady part of the sound, so that the network hears it as it was in training."""

import numpy as np

from seq_nodes.novelty.features import STRETCH_S, USUAL_FLOOR
from seq_nodes.streams import Array

STEP = 0.1 * STRETCH_S
"""Up by a quarter of this level or down by three quarters: 6.5 and 20 dB a minute at most."""
KNEE = 5
"""A band with this many times the floor's power holds more than background."""
ABSORB_S = 180.0
NOTICEABLE = 0.2


class Background:
    """Each band's floor. It moves once a stretch, and while the sound is novel it stays put."""

    def __init__(self, norms: dict[str, Array], white: Array) -> None:
        self._trained, self._mask, self._white = norms["floor"], norms["mask"], white
        self._novel_s = 0.0
        self._move_to(self._trained)

    @property
    def shift_db(self) -> float:
        """How much louder the floor is than in training."""
        return float(10 * np.log10(self._floor.sum() / self._trained.sum()))

    def remove(self, frames: Array) -> Array:
        """Band powers with the floor as it was in training. What stands out of it stays as loud."""
        return frames - np.minimum(frames, self._knee) * self._surplus + self._shortfall

    def settle(self, stretch: Array) -> None:
        """At the start of a stream, accept more hiss at once: a gain stage or cable adds that."""
        hiss = (stretch / self._white).min() - (self._trained / self._white).min()
        floor = np.maximum(self._floor, self._trained + hiss * self._white)
        self._novel_s = 0.0
        self._move_to(self._trained if self._is_back(stretch) else floor)

    def follow(self, stretch: Array, novel: bool) -> None:
        """Take in the mean band powers of a stretch, all above zero."""
        if not self._novel_s:
            self._lasting = stretch
        self._novel_s = self._novel_s + STRETCH_S if novel else 0.0
        if self._is_back(stretch):
            self._move_to(self._trained)
        elif not novel:
            self._move_to(self._floor * np.where(stretch > self._floor, _UP, _DOWN))
        else:
            self._lasting = self._lasting**0.95 * stretch**0.05
            if self._novel_s >= ABSORB_S:
                self._move_to(self._lasting)

    def _is_back(self, stretch: Array) -> bool:
        """Whether the floor has moved, and the stretch is much more like the one in training."""
        if self._moved < NOTICEABLE:
            return False
        return self._distance(stretch, self._trained) < self._distance(stretch, self._floor) / 2

    def _distance(self, a: Array, b: Array) -> float:
        levels = np.log((a + self._mask) / (b + self._mask))
        return float(levels.dot(levels) / len(levels)) ** 0.5

    def _move_to(self, floor: Array) -> None:
        self._floor = floor = np.maximum(floor, self._trained * 1e-3)
        self._moved = self._distance(floor, self._trained)
        self._knee = KNEE * floor
        self._surplus = np.maximum(1 - self._trained / floor, 0)
        self._shortfall = np.maximum(self._trained - floor, 0)


_UP, _DOWN = np.exp([STEP * USUAL_FLOOR, STEP * (USUAL_FLOOR - 1)], dtype=np.float32)
