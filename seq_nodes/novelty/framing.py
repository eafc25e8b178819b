"""Sounds of any rate and size in, timed frames at 16 kHz out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from seq_nodes.errors import InputError
from seq_nodes.novelty.clock import Join, SampleClock
from seq_nodes.novelty.presets import RATE_HZ, Preset
from seq_nodes.streams import MAX_RATE_HZ, MIN_RATE_HZ, NS, Array, Sound

BLOCK_S = 8
MAX_AMPLITUDE = 1000.0
SAMPLE_NS = NS // RATE_HZ


class Frames(NamedTuple):
    """Consecutive frames."""

    windows: Array
    """[frame, width] samples; neighbours may overlap."""
    start_ns: int
    restarted: bool
    """Whether the stream began anew since the frames before."""


class Framer:
    """Owns the sample clock, the resampler, and the samples that await a whole frame.

    No window spans a gap, because the step in the waveform would sound like a click.
    """

    def __init__(self, preset: Preset) -> None:
        self.clock: SampleClock | None = None
        self.gaps = 0
        self.restarts = 0
        self.peak = 0.0
        """The largest magnitude in the last sound."""
        self._hop, self._width = preset.hop, preset.width
        self._restarted = True

    def push(self, sound: Sound) -> Iterator[Frames]:
        """The frames that `sound` completes, a few seconds at a time."""
        samples = np.asarray(sound.samples, np.float32)
        if not MIN_RATE_HZ <= sound.rate_hz <= MAX_RATE_HZ:
            raise InputError(
                f"audio at {sound.rate_hz} Hz is outside {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz; "
                "check sample_rate_hz"
            )
        if samples.ndim != 1:
            raise InputError(f"samples must be one channel, not of shape {samples.shape}")
        if not len(samples):
            return
        block = BLOCK_S * sound.rate_hz
        blocks = [samples[start : start + block] for start in range(0, len(samples), block)]
        peaks = [float(np.abs(block).max()) for block in blocks]
        if not all(peak <= MAX_AMPLITUDE for peak in peaks):
            raise InputError(
                "audio samples are not finite or far beyond full scale (1); check sample_format"
            )
        self.peak = max(peaks)
        self._place(sound)
        for samples in blocks:
            self._received += len(samples)
            if self._resampler:
                samples = self._resampler.resample_chunk(np.ascontiguousarray(samples))
            yield from self._cut(samples)

    def finish(self) -> Iterator[Frames]:
        """The frames still in the resampler. The next sound starts a new stream."""
        if self.clock and self._resampler:
            yield from self._cut(self._resampler.resample_chunk(np.empty(0, np.float32), last=True))
        self.clock = None

    def _place(self, sound: Sound) -> None:
        if self.clock and self.clock.rate_hz == sound.rate_hz:
            start_ns, join = self.clock.place(sound)
            self.restarts += join is Join.JUMP
            self.gaps += join is Join.GAP
        else:
            self.restarts += self.clock is not None
            self.clock = SampleClock(sound)
            start_ns, join = self.clock.place(sound)[0], Join.JUMP
        if join is not Join.SEAMLESS:
            self._restarted |= join is Join.JUMP
            self._waiting = np.empty(0, np.float32)
            self._received = self._consumed = 0
            self._resampler = (
                soxr.ResampleStream(sound.rate_hz, RATE_HZ, 1) if sound.rate_hz != RATE_HZ else None
            )
        self._origin_ns = start_ns - self._received * NS // sound.rate_hz

    def _cut(self, samples: Array) -> Iterator[Frames]:
        hop, width = self._hop, self._width
        samples = np.concatenate((self._waiting, samples))
        count = max(0, (len(samples) - width) // hop + 1)
        self._waiting = samples[count * hop :]
        if count:
            windows: Array = np.ndarray((count, width), np.float32, samples, strides=(4 * hop, 4))
            start_ns = self._origin_ns + (self._consumed + (width - hop) // 2) * SAMPLE_NS
            restarted, self._restarted = self._restarted, False
            self._consumed += count * hop
            yield Frames(windows, start_ns, restarted)
