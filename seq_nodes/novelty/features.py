"""What the network sees of a frame: its waveform, or its level in mel bands."""

from functools import cache

import numpy as np

from seq_nodes.novelty.presets import RATE_HZ, Preset
from seq_nodes.streams import Array

LOWEST_HZ, HIGHEST_HZ = 50, 7400
"""Resamplers and codecs differ above this, and mounts and DC offsets below."""
SILENCE = 1e-12


def features(windows: Array, preset: Preset) -> Array:
    """[frame, width] samples to [frame, feature]. Band levels are natural logs of power."""
    if not preset.bands:
        return windows
    taper, filters = _analysis(preset.width, preset.bands)
    spectrum = np.fft.rfft(windows * taper)
    power = np.square(np.abs(spectrum), dtype=np.float32)
    return np.log(power @ filters + SILENCE)


@cache
def _analysis(width: int, bands: int) -> tuple[Array, Array]:
    """A Hann window, and triangular filters whose outputs add up to the mean square."""
    taper = np.hanning(width + 1)[:-1]
    mels = np.log1p(np.fft.rfftfreq(width, 1 / RATE_HZ) / 700)
    edges, spacing = np.linspace(
        np.log1p(LOWEST_HZ / 700), np.log1p(HIGHEST_HZ / 700), bands + 2, retstep=True
    )
    filters = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / spacing)
    filters *= 2 / (width * np.square(taper).sum())
    return taper.astype(np.float32), filters.astype(np.float32)
