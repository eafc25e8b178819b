"""A trained and calibrated detector, and its file."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.novelty.features import features
from seq_nodes.novelty.framing import Framer
from seq_nodes.novelty.presets import PRESETS, Preset
from seq_nodes.novelty.vrnn import Vrnn
from seq_nodes.streams import Array, Sound


@dataclass(frozen=True)
class NoveltyModel:
    preset: Preset
    arrays: dict[str, Array]
    trained_s: float
    calibrated_s: float = 0.0
    mean: float = 0.0
    sigma: float = 1.0

    @classmethod
    def load(cls, path: Path) -> "NoveltyModel":
        with open_model(path, "novelty") as file:
            return cls(
                **{**file.header, "preset": PRESETS[file.header["preset"]]}, arrays=file.arrays
            )

    def save(self, path: Path) -> None:
        header = {**vars(self), "preset": self.preset.name}
        del header["arrays"]
        ModelFile("novelty", header, self.arrays).save(path)

    def summary(self) -> str:
        return f"{self.preset.name} preset, trained on {self.trained_s:.0f} s, calibrated on {self.calibrated_s:.0f} s"

    def fitted(self, x: Array) -> "NoveltyModel":
        scores = Scorer(self).score(x)[10:]
        return dataclasses.replace(
            self,
            calibrated_s=len(x) * self.preset.frame_s,
            mean=float(scores.mean()),
            sigma=float(scores.std()),
        )


class Scorer:
    def __init__(self, model: NoveltyModel) -> None:
        self.a = model.arrays
        self.net = Vrnn({k: v for k, v in self.a.items() if v.ndim == 2})
        self.state = (np.zeros(model.preset.hidden, np.float32),) * 2
        self.latent = model.preset.latent

    def score(self, x: Array) -> Array:
        noise = np.zeros((len(x), self.latent), np.float32)
        elbo, self.state = self.net.elbo(
            (x - self.a["centre"]) / self.a["scale"], noise, self.state
        )
        return elbo


def heard(recordings: Iterable[Iterable[Sound]], preset: Preset) -> Array:
    framer = Framer(preset)
    return np.concatenate(
        [features(f.windows, preset) for r in recordings for s in r for f in framer.push(s)]
    )


def calibrate(model: NoveltyModel, recordings: Iterable[Iterable[Sound]]) -> NoveltyModel:
    return model.fitted(heard(recordings, model.preset))
