"""Following the steady part of the sound, so that the network hears it as it was in training."""

import math

import numpy as np

from seq_nodes.novelty.frontend.features import SILENCE, STRETCH_S, USUAL_FLOOR, distance
from seq_nodes.streams import Array

STEP = 0.2 * STRETCH_S
"""A floor rises by a quarter of this level or falls by the rest: 13 and 39 dB a minute at most."""
UP, DOWN = np.exp([STEP * USUAL_FLOOR, STEP * (USUAL_FLOOR - 1)], dtype=np.float32)
KNEE = 5
"""A band with this many times the floor's power holds more than background."""
REACH = 0.3
"""A stretch is followed up to this much farther from the floor than normal ones usually lie."""
USUAL_GAIN = 1.2
"""A ratio of powers that training has prepared the network for."""
ABSORB_S = 180.0


class Background:
    """Each band's floor, which moves once a stretch.

    It creeps after sound that is near it, and stays put under sound that is not, until that has
    lasted ABSORB_S without a break.
    """

    def __init__(self, norms: dict[str, Array], white: Array, stretch: int) -> None:
        self._trained, self._mask, self._white = norms["floor"], norms["mask"], white
        self._reach, self._stretch = float(norms["wander"]) + REACH, stretch
        self._first = True
        self._reset_to(self._trained)
        self.restart()

    @property
    def shift_db(self) -> float:
        """How much louder the floor is than in training."""
        return 10 * math.log10(self._floor.sum() / self._trained.sum())

    def restart(self) -> None:
        """A new stream begins, in the same room."""
        self._age = 0
        self._heard: list[Array] = []

    def remove(self, frames: Array, heeded: list[bool]) -> Array:
        """Band powers with the floor as it was in training; what stands out of it stays as loud.

        The floor learns from the stretches whose frames are all `heeded`.
        """
        parts, start = [], 0
        while start < len(frames):
            part = frames[start : start + self._stretch - self._age % self._stretch]
            scaled = part * self._scale
            parts.append(scaled - np.minimum(scaled, self._knee) * self._surplus)
            if all(heeded[start : start + len(part)]):
                self._heard.append(part)
            start += len(part)
            self._age += len(part)
            if not self._age % self._stretch:
                self._end_stretch()
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _end_stretch(self) -> None:
        heard, self._heard = self._heard, []
        first, self._first = self._first, False
        if sum(map(len, heard)) < self._stretch:
            return
        mean = np.concatenate(heard).sum(axis=0) / self._stretch + SILENCE
        away = distance(mean, self._floor, self._mask)
        if away > REACH and distance(mean, self._trained, self._mask) < away / 2:
            self._reset_to(self._trained)  # whatever had moved the floor has gone
        elif first:
            # More hiss from the very start comes from a cable or gain stage, and is no sound.
            hiss = (mean / self._white).min() - (self._floor / self._white).min()
            floor = self._floor + max(hiss, 0) * self._white
            if distance(floor, self._floor, self._mask) > REACH / 2:
                self._reset_to(floor)
        elif away < self._reach:
            self._apart_s = 0.0
            masked = self._floor + self._mask
            lowest, highest = masked * DOWN - self._mask, masked * UP - self._mask
            self._move_to(np.minimum(np.maximum(mean, lowest), highest))
        else:
            self._lasting: Array = self._lasting**0.95 * mean**0.05 if self._apart_s else mean
            self._apart_s += STRETCH_S
            if self._apart_s >= ABSORB_S:
                self._reset_to(self._lasting)

    def _reset_to(self, floor: Array) -> None:
        self._start, self._apart_s = floor, 0.0
        self._move_to(floor)

    def _move_to(self, floor: Array) -> None:
        """A change that most bands share is gain, if it is more than usual; the rest is noise."""
        self._floor = floor = np.maximum(floor, self._trained / 100)
        ratios = np.sort(floor / self._start)
        overall = (floor + self._mask).sum() / (self._start + self._mask).sum()
        rise = min(ratios[len(ratios) // 4], overall) / USUAL_GAIN
        fall = max(ratios[len(ratios) // 2], overall) * USUAL_GAIN
        self._scale = np.array(1 / max(1, rise) / min(1, fall), np.float32)
        scaled = floor * self._scale
        self._surplus = 1 - self._trained / scaled
        self._knee = np.where(self._surplus > 0, KNEE * scaled, scaled)
