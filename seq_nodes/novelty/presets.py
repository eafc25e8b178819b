"""The two kinds of model. They share all code and differ in these numbers."""

from dataclasses import dataclass

RATE_HZ = 16_000


@dataclass(frozen=True)
class Preset:
    """Framing, network sizes and training schedule."""

    name: str
    hop: int
    """Samples from one frame to the next."""
    width: int
    """Samples that a frame's features are taken from, centred on it."""
    bands: int
    """Mel bands; with none, the features are the waveform."""
    hidden: int
    latent: int
    batch: int
    sequence: int
    """Frames in each training sequence."""
    steps: int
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
    "default", hop=480, width=768, bands=40, hidden=32, latent=8,
    batch=64, sequence=16, steps=400, learning_rate=5e-3,
)  # fmt: skip
PAPER = Preset(
    "paper", hop=160, width=160, bands=0, hidden=160, latent=160,
    batch=64, sequence=50, steps=400, learning_rate=1e-3,
)  # fmt: skip
PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}
