"""What the network sees of a frame: its waveform, or its level in mel bands."""

import numpy as np

from seq_nodes.novelty.presets import RATE_HZ, Preset
from seq_nodes.streams import Array

LOWEST_HZ, HIGHEST_HZ = 50, 7400
"""Resamplers and codecs differ above this, and mounts and DC offsets below."""
SILENCE = 1e-12


def features(windows: Array, preset: Preset) -> Array:
    return MelBands(preset.width, preset.bands).levels(windows) if preset.bands else windows


class MelBands:
    """A Hann window, and triangular filters whose outputs add up to the mean square."""

    def __init__(self, width: int, bands: int) -> None:
        taper = np.hanning(width + 1)[:-1]
        mels = np.log1p(np.fft.rfftfreq(width, 1 / RATE_HZ) / 700)
        edges, spacing = np.linspace(
            np.log1p(LOWEST_HZ / 700), np.log1p(HIGHEST_HZ / 700), bands + 2, retstep=True
        )
        filters = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / spacing)
        filters *= 2 / (width * np.square(taper).sum())
        self._taper, self._filters = taper.astype(np.float32), filters.astype(np.float32)

    def levels(self, windows: Array) -> Array:
        """[frame, width] samples to [frame, band] natural logs of power."""
        power = np.square(np.abs(np.fft.rfft(windows * self._taper)), dtype=np.float32)
        return np.log(power @ self._filters + SILENCE)
