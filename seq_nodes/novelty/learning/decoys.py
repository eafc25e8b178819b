"""Random tones and noises, which the VRNN's training mixes into normal sound as negatives."""

import numpy as np

from seq_nodes.novelty.frontend.features import RATE_HZ, SPECTRUM
from seq_nodes.novelty.learning.variations import colourings
from seq_nodes.streams import Array

LEVELS_DB = (-6, 15)
"""Over the site's mean power."""
LOWEST_PITCH_HZ, OCTAVES, PARTIALS, TONAL_SHARE = 150, 4.75, 10, 0.5
COLOUR = (0, 2.5, 1.8, 1.2, 1, 0.8, 0.6, 0.5, 0.5)
"""Of the noises; see `colourings`."""
_STEP_HZ, _HISS_FRAMES = 5, 500


class Decoys:
    """Makes band powers, [frame, sequence, band], from random numbers alone."""

    def __init__(self, length: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._frame = np.arange(length)[:, None]
        mel = SPECTRUM.mel
        hz = np.arange(0, RATE_HZ / 2 + 1, _STEP_HZ)
        self._tones = mel.powers(np.sin(2 * np.pi / RATE_HZ * np.outer(hz, range(SPECTRUM.width))))
        samples = rng.standard_normal(_HISS_FRAMES * SPECTRUM.hop + SPECTRUM.width)
        windows = np.lib.stride_tricks.sliding_window_view(samples, SPECTRUM.width)[:: SPECTRUM.hop]
        self._hiss = mel.powers(windows) / mel.white**1.7  # falls with pitch, as most sound does
        self._beating = np.sqrt(2 * mel.white[0] / mel.white)

    def draw(self, count: int) -> Array:
        """Return `count` sequences, in units of the site's mean power."""
        rng = self._rng
        noisy = np.where(rng.random(count) < TONAL_SHARE, np.exp(rng.uniform(-6, 0, count)), 1)
        sounds = _scaled(self._noises(count), noisy) + _scaled(self._partials(count), 1 - noisy)
        gains = self._envelopes(count) * 10 ** (rng.uniform(*LEVELS_DB, count) / 10)
        return sounds * gains.astype(np.float32)[..., None]

    def mix(self, a: Array, b: Array) -> Array:
        """Powers add only on average: two waves in one band also beat."""
        beats = np.sqrt(a * b) * self._beating * self._rng.standard_normal(a.shape, np.float32)
        return np.maximum(a + b + beats, (a + b) / 10)

    def _noises(self, count: int) -> Array:
        starts = self._rng.integers(_HISS_FRAMES - len(self._frame), size=count)
        hiss = self._hiss[starts + self._frame]
        return hiss * colourings(COLOUR, hiss, self._rng)

    def _partials(self, count: int) -> Array:
        """Harmonic, as of a voice or horn, or not, as of a bell; steady or gliding."""
        rng, harmonics = self._rng, np.arange(1, PARTIALS + 1)
        stretched = harmonics ** rng.uniform(0, 1.5, (count, PARTIALS))
        ratios = np.where(rng.random((count, 1)) < 0.7, harmonics, stretched)
        glide = rng.normal(0, 0.06, count) * rng.random(count) ** 3
        pitch_hz = (
            LOWEST_PITCH_HZ * 2 ** rng.uniform(0, OCTAVES, count) * np.exp(glide * self._frame)
        )
        rows = np.minimum(pitch_hz[..., None] * ratios / _STEP_HZ, len(self._tones) - 1).astype(int)
        powers = np.exp(rng.normal(0, 2, ratios.shape)) / ratios ** rng.uniform(0, 4, (count, 1))
        return (powers.astype(np.float32)[:, None] @ self._tones[rows])[:, :, 0]

    def _envelopes(self, count: int) -> Array:
        """Sounds swell, waver or decay, and stop; any of that may lie outside the sequence."""
        rng, length = self._rng, len(self._frame)
        age = self._frame - np.maximum(rng.integers(-length, length * 3 // 4, count), 0)
        over = age - rng.integers(length * 3 // 2, size=count)
        decay = np.exp(rng.uniform(-3.5, 0, count)) * (rng.random(count) < 0.5)
        level = rng.standard_normal(age.shape).cumsum(axis=0) * rng.uniform(0, 0.4, count)
        level += np.minimum(age, 0) * rng.uniform(0.7, 8, count) - np.maximum(age, 0) * decay
        return np.exp(np.maximum(level - np.maximum(over, 0) * rng.uniform(0.5, 4, count), -30))


def _scaled(sounds: Array, power: Array) -> Array:
    return sounds * (power / sounds.sum(axis=2).mean(axis=0)).astype(np.float32)[:, None]
