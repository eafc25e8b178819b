"""Raw audio at 16 kHz, in stretches of a few minutes, so that memory does not grow."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import soxr

from seq_nodes.novelty.clips import same_format
from seq_nodes.streams import NS, Array, Sound

RATE_HZ = 16_000
HOP = 160
"""The samples from one frame to the next."""
_STRETCH_SAMPLES, _STRETCH_VALUES = 2**21, 2**24
_MAX_JITTER_S = {True: 0.02, False: 0.5}
"""A larger jump of the stamps is a gap. The key says whether the source stamps its audio."""


class Stretch(NamedTuple):
    """Samples that are joined across any gaps."""

    samples: Array
    """[sample] or [sample, channel]"""
    joins: Array
    """[join, 2]: a position in the samples and the time there, both in seconds."""

    def hops(self) -> tuple[Array, Array]:
        """Return the samples as [hop, 160] or [hop, 160, channel], and the time of each hop."""
        count = len(self.samples) // HOP
        positions_s = np.arange(count) * HOP / RATE_HZ
        position, time = self.joins[np.searchsorted(self.joins[1:, 0], positions_s, "right")].T
        hops = self.samples[: count * HOP].reshape(count, HOP, *self.samples.shape[1:])
        return hops, time + positions_s - position


def extent(sounds: Iterable[Sound], start_ns: int) -> tuple[float, float]:
    """Return the seconds of audio, and the time of its end in seconds from `start_ns`."""
    total_s = 0.0
    end_s = 0.0
    for sound in sounds:
        length_s = len(sound.samples) / sound.rate_hz
        total_s += length_s
        end_s = max(end_s, (sound.stamp_ns - start_ns) / NS + length_s)
    return total_s, end_s


def stretches(sounds: Iterable[Sound], start_ns: int) -> Iterator[Stretch]:
    """Yield the audio. Its times are seconds from `start_ns`."""
    parts: list[Array] = []
    joins: list[tuple[float, float]] = []
    count = 0
    last = Sound(np.empty(0), 0, 0)

    def stretch() -> Stretch:
        return Stretch(soxr.resample(np.concatenate(parts), last.rate_hz, RATE_HZ), np.array(joins))

    for sound in sounds:
        full = count >= _STRETCH_SAMPLES or count * sound.samples[:1].size >= _STRETCH_VALUES
        if parts and (full or not same_format(sound, last)):
            yield stretch()
            parts.clear()
            joins.clear()
            count = 0
        last = sound
        position = count / sound.rate_hz
        time = (sound.stamp_ns - start_ns) / NS
        jump_s = time - position - (joins[-1][1] - joins[-1][0]) if joins else np.inf
        if abs(jump_s) > _MAX_JITTER_S[sound.stamped]:
            joins.append((position, time))
        parts.append(sound.samples)
        count += len(sound.samples)
    if parts:
        yield stretch()
