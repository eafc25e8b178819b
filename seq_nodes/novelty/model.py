"""A trained and calibrated detector, and its file."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.novelty.frontend.features import features_of
from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.presets import PRESETS, Preset
from seq_nodes.novelty.scoring.calibration import Calibration, fit_calibration, stored_calibration
from seq_nodes.novelty.scoring.scorer import Scorer
from seq_nodes.novelty.scoring.vrnn import layer_shapes
from seq_nodes.streams import Array, Sound


@dataclass(frozen=True)
class NoveltyModel:
    """What normal sound is like at one site."""

    preset: Preset
    arrays: dict[str, Array]
    """The network's layers and the features' norms."""
    trained_s: float
    calibration: Calibration

    @classmethod
    def load(cls, path: Path) -> "NoveltyModel":
        with open_model(path, "novelty") as file:
            preset = PRESETS[file.header["preset"]]
            norms = features_of(preset).shapes
            shapes = {name: (n + 1, m) for name, (n, m) in layer_shapes(preset).items()} | norms
            arrays = {
                name: file.arrays[name].astype(np.float32, casting="equiv") for name in shapes
            }
            if {name: array.shape for name, array in arrays.items()} != shapes:
                raise ValueError("layers of other sizes")
            if any((arrays[name] <= 0).any() for name in norms if name != "centre"):
                raise ValueError("impossible norms")
            calibration = stored_calibration(file.header["calibration"], preset)
            return cls(preset, arrays, float(file.header["trained_s"]), calibration)

    def save(self, path: Path) -> None:
        header = {
            "preset": self.preset.name,
            "trained_s": self.trained_s,
            "calibration": dataclasses.asdict(self.calibration),
        }
        ModelFile("novelty", header, self.arrays).save(path)

    def summary(self) -> str:
        return (
            f"{self.preset.name} preset, trained on {self.trained_s:.0f} s of audio, "
            f"calibrated on {self.calibration.heard_s:.0f} s"
        )


def calibrate(model: NoveltyModel, recordings: Iterable[Iterable[Sound]]) -> NoveltyModel:
    """The same network, with thresholds for these recordings of normal sound."""
    frames = Examples.of(model.preset, recordings).frames()
    clip_s = getattr(model.calibration, "clip_s", 0.0)
    scores = usual_scores(model.preset, model.arrays, frames)
    return dataclasses.replace(model, calibration=fit_calibration(scores, model.preset, clip_s))


def usual_scores(preset: Preset, arrays: dict[str, Array], frames: Array) -> Array:
    """The scores of normal frames after the warm-up."""
    scores, excuses = Scorer(preset, arrays).score(frames)
    return np.array(scores)[[excuse != "warming_up" for excuse in excuses]]
