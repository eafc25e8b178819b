"""Training a model: networks are fitted, and calibrated on sound that they have not heard."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from seq_nodes.novelty.learning.dataset import Examples
from seq_nodes.novelty.learning.fitting import ContrastedFit, Fit
from seq_nodes.novelty.model import NoveltyModel, usual_scores
from seq_nodes.novelty.presets import PRESETS
from seq_nodes.novelty.scoring.calibration import fit_calibration
from seq_nodes.novelty.settings import NoveltyTraining
from seq_nodes.streams import Array, Sound

FOLDS = 3
STEPS_PER_S = 1.0
"""More steps for each second of audio, up to the preset's most."""

Progress = Callable[[float, str], None]


def train_novelty(
    recordings: Iterable[Iterable[Sound]],
    settings: NoveltyTraining,
    progress: Progress | None = None,
) -> NoveltyModel:
    """A calibrated model of the recordings, which are read once."""
    frames = Examples.of(PRESETS[settings.preset], recordings).frames()
    training = Training(frames, settings)
    for fraction, text in training.run():
        if progress:
            progress(fraction, text)
    return training.model


def site_job(requests: Iterator[tuple[Array, NoveltyTraining]]) -> Iterator[float | NoveltyModel]:
    """For a Worker: frames and settings in; fractions done, then the model, out."""
    training = Training(*next(requests))
    yield from (fraction for fraction, _ in training.run())
    yield training.model


class Training:
    """The paper preset holds out the last fifth. The default holds out each third in turn, so
    that all the audio calibrates, and then fits the network that is kept to all of it.
    """

    def __init__(self, frames: Array, settings: NoveltyTraining) -> None:
        self._frames, self._settings, self._preset = frames, settings, PRESETS[settings.preset]
        self._rng = np.random.default_rng(settings.seed)
        fewest, most = self._preset.steps
        by_length = min(most, fewest + round(STEPS_PER_S * len(frames) * self._preset.frame_s))
        self._steps = settings.max_steps or by_length
        self.held_out_scores: list[Array] = []

    def run(self) -> Iterator[tuple[float, str]]:
        """Yields the fraction done and what is going on; afterwards `model` is there."""
        frames, preset, size = self._frames, self._preset, len(self._frames)
        kind, held = Fit, [slice(size * 4 // 5, size)]
        if preset.bands:
            kind = ContrastedFit
            held = [slice(size * k // FOLDS, size * (k + 1) // FOLDS) for k in range(FOLDS)]
            held.append(slice(0, 0))
        for index, part in enumerate(held):
            fit = kind(np.delete(frames, part, axis=0), preset, self._rng)
            for step in range(1, self._steps + 1):
                elbo = fit.step(min(1, 2 * (1 - (step - 1) / self._steps)))
                if not step % 10 or step == self._steps:
                    fraction = (index + step / self._steps) / len(held)
                    yield fraction, f"network {index + 1} of {len(held)}, ELBO {elbo:.1f}"
            arrays = fit.arrays()
            if part.stop:
                self.held_out_scores.append(usual_scores(preset, arrays, frames[part]))
        scores = np.concatenate(self.held_out_scores)
        calibration = fit_calibration(scores, preset, self._settings.clip_s)
        self.model = NoveltyModel(preset, arrays, len(fit.frames) * preset.frame_s, calibration)
