"""What is kept of a frame, and what the network sees of it: mel bands, or the waveform.

`norms` are the arrays that `measure` finds in normal sound. Levels are natural logs of power.
"""

import numpy as np

from seq_nodes.novelty.presets import RATE_HZ, Preset
from seq_nodes.streams import Array

LOWEST_HZ, HIGHEST_HZ = 50, 7400
"""Resamplers and codecs differ above this, and mounts and DC offsets below."""
SILENCE = 1e-12
"""Power at and under this, -120 dB of full scale, is digital silence."""
OWN_MASK, COMMON_MASK = 0.2, 0.06
"""Shares of a band's mean power, and of the mean over bands, under which detail is not heard."""
USUAL_LOUDNESS, USUAL_FLOOR = (0.02, 0.97), 0.25
"""Quantiles: of the power of frames, and of each band's power over stretches."""
STRETCH_S = 0.5
MAX_DEVIATIONS = 1e4
BLOCK = 48
"""Frames transformed at once: larger arrays leave the cache and come fresh from the kernel."""


class MelBands:
    """A Hann window, and triangular filters whose outputs add up to the mean square."""

    def __init__(self, width: int, bands: int) -> None:
        taper = np.hanning(width + 1)[:-1]
        mels = np.log1p(np.fft.rfftfreq(width, 1 / RATE_HZ) / 700)
        edges, spacing = np.linspace(
            np.log1p(LOWEST_HZ / 700), np.log1p(HIGHEST_HZ / 700), bands + 2, retstep=True
        )
        filters = np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / spacing)
        filters *= 2 / np.mean(taper**2)
        self._taper, self._filters = taper.astype(np.float32), filters.astype(np.float32)
        self.white = self._filters.sum(axis=0)
        """The shape of white noise."""

    def powers(self, windows: Array) -> Array:
        """[frame, width] samples to [frame, band]."""
        if len(windows) > BLOCK:
            blocks = range(0, len(windows), BLOCK)
            return np.concatenate([self.powers(windows[start : start + BLOCK]) for start in blocks])
        spectrum = np.fft.rfft(windows * self._taper, norm="forward")
        magnitude = np.abs(spectrum).astype(np.float32, copy=False)
        return (magnitude * magnitude).dot(self._filters)

    def levels(self, windows: Array) -> Array:
        return np.log(self.powers(windows) + SILENCE)


class Spectrum(MelBands):
    """Frames are band powers, and the network sees their levels over a mask."""

    def __init__(self, preset: Preset) -> None:
        super().__init__(preset.width, preset.bands)
        self.shapes: dict[str, tuple[int, ...]] = {"loudness": (2,), "wander": ()}
        self.shapes |= dict.fromkeys(["mask", "centre", "floor"], (preset.bands,))
        self._stretch = preset.frames(STRETCH_S)
        self._ones = np.ones(preset.bands, np.float32)

    frames = MelBands.powers

    def power(self, frames: Array) -> Array:
        return frames.dot(self._ones)

    def measure(self, frames: Array) -> dict[str, Array]:
        power = self.power(frames)
        # One bang must not raise the mask, so the loudest frames count as less loud.
        mean = np.minimum(1, np.quantile(power, 0.98) / power).astype(np.float32) @ frames
        mask = (OWN_MASK * mean + COMMON_MASK * mean.mean()) / len(frames)
        stretches = frames[len(frames) % self._stretch :].reshape(-1, self._stretch, len(mask))
        means = stretches.mean(axis=1)
        floor = np.quantile(means, USUAL_FLOOR, axis=0) + SILENCE
        return {
            "mask": mask,
            "centre": np.log(frames + mask).mean(axis=0, dtype=float),
            "loudness": np.quantile(power, USUAL_LOUDNESS),
            "floor": floor,
            "wander": np.quantile(distance(means, floor, mask), 0.5) + SILENCE,
        }

    def inputs(self, frames: Array, norms: dict[str, Array]) -> Array:
        return np.log(frames + norms["mask"]) - norms["centre"]


class Waveform:
    """Frames are samples, and the network sees them standardised, as in the paper."""

    def __init__(self) -> None:
        self.shapes: dict[str, tuple[int, ...]] = {"loudness": (2,), "centre": (), "scale": ()}

    def frames(self, windows: Array) -> Array:
        return windows

    def power(self, frames: Array) -> Array:
        """From sample to sample, so that a stuck converter has none."""
        steps = frames[:, 1:] - frames[:, :-1]
        return np.einsum("ij,ij->i", steps, steps) / frames.shape[1]

    def measure(self, frames: Array) -> dict[str, Array]:
        loudness = np.quantile(self.power(frames), USUAL_LOUDNESS)
        return {"loudness": loudness, "centre": frames.mean(), "scale": frames.std()}

    def inputs(self, frames: Array, norms: dict[str, Array]) -> Array:
        x = (frames - norms["centre"]) / norms["scale"]
        return np.maximum(np.minimum(x, MAX_DEVIATIONS), -MAX_DEVIATIONS)


def distance(a: Array, b: Array, mask: Array) -> Array:
    """How far apart two spectra are in level, with most weight on the bands that differ most."""
    squares = np.square(np.log((a + mask) / (b + mask)))
    return (np.square(squares).sum(axis=-1) / len(mask)) ** 0.25


def features_of(preset: Preset) -> Spectrum | Waveform:
    return Spectrum(preset) if preset.bands else Waveform()
