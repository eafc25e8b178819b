"""The two kinds of model: their framing, network and training schedule."""

from dataclasses import dataclass

RATE_HZ = 16_000


@dataclass(frozen=True)
class Preset:
    """Stored models name their preset, so a released preset's framing and sizes never change."""

    name: str
    hop: int
    """Samples from one frame to the next."""
    width: int
    """Samples that a frame's features are taken from, centred on it."""
    bands: int
    """Mel bands; with none, the features are the waveform."""
    hidden: int
    latent: int
    memory: int
    """Frames after which the recurrent state is cleared."""
    min_sigma: float
    """The narrowest emission. Less surprise is then spent on what no listener would notice."""
    batch: int
    sequence: int
    """Frames in each training sequence."""
    steps: tuple[int, int]
    """Optimiser steps for the shortest and for long recordings."""
    learning_rate: float

    @property
    def frame_s(self) -> float:
        return self.hop / RATE_HZ

    @property
    def features(self) -> int:
        return self.bands or self.width

    def frames(self, seconds: float) -> int:
        return round(seconds / self.frame_s)


DEFAULT = Preset(
    "default", hop=320, width=640, bands=40, hidden=32, latent=8, memory=50, min_sigma=0.12,
    batch=192, sequence=8, steps=(300, 700), learning_rate=8e-3,
)  # fmt: skip
PAPER = Preset(
    "paper", hop=160, width=160, bands=0, hidden=160, latent=160, memory=3000, min_sigma=1e-3,
    batch=64, sequence=25, steps=(200, 800), learning_rate=1e-3,
)  # fmt: skip
PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}
