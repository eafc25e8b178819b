"""Fitting the network with torch, and calibrating it on sound that it has not heard."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from seq_nodes.novelty.calibration import fit_calibration
from seq_nodes.novelty.examples import Examples
from seq_nodes.novelty.features import features_of
from seq_nodes.novelty.model import NoveltyModel, usual_scores
from seq_nodes.novelty.presets import PRESETS, Preset
from seq_nodes.novelty.settings import NoveltyTraining
from seq_nodes.novelty.vrnn import Vrnn, initial_weights
from seq_nodes.process import one_torch_thread
from seq_nodes.streams import Array, Sound

FOLDS = 3
STEPS_PER_S = 0.5
"""More steps for each second of audio, up to the preset's most."""
MAX_GRADIENT = 10.0
COLOURING = np.array([0.35, 0.17, 0.17, 0.12, 0.12, 0.12])
"""Deviations of the random level added to a sequence: overall, then as ever finer cosines."""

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
        held = [slice(size * 4 // 5, size)]
        if preset.bands:
            held = [slice(size * k // FOLDS, size * (k + 1) // FOLDS) for k in range(FOLDS)]
            held.append(slice(0, 0))
        for index, part in enumerate(held):
            fit = Fit(np.delete(frames, part, axis=0), preset, self._rng)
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


@dataclass
class Fit:
    """One network and its optimiser."""

    frames: Array
    preset: Preset
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._features = features_of(self.preset)
        norms = self._features.measure(self.frames)
        self._norms = {name: np.asarray(norm, np.float32) for name, norm in norms.items()}
        weights = initial_weights(self.preset, self.rng)
        self._weights = {name: self._tensor(w).requires_grad_() for name, w in weights.items()}
        self._optimiser = torch.optim.Adam(self._weights.values())

    @one_torch_thread()
    def step(self, rate_share: float) -> float:
        """Climb the ELBO of one batch of sequences, and return its mean."""
        preset, rng = self.preset, self.rng
        starts = rng.integers(len(self.frames) - preset.sequence, size=preset.batch)
        batch = self.frames[starts + np.arange(preset.sequence)[:, None]]
        if preset.bands:
            cosines = np.cos(np.outer(range(len(COLOURING)), np.linspace(0, np.pi, preset.bands)))
            batch *= np.exp(rng.normal(0, COLOURING, (preset.batch, len(COLOURING))) @ cosines)
        x = self._tensor(self._features.inputs(batch, self._norms))
        noise = self._tensor(rng.standard_normal((*x.shape[:2], preset.latent), np.float32))
        state = (x.new_zeros(preset.batch, preset.hidden),) * 2
        elbo = Vrnn(self._weights, preset.min_sigma, torch).elbo(x, noise, state)[0].mean()
        self._optimiser.zero_grad()
        (-elbo).backward()
        if torch.nn.utils.clip_grad_norm_(self._weights.values(), MAX_GRADIENT).isfinite():
            self._optimiser.param_groups[0]["lr"] = preset.learning_rate * rate_share
            self._optimiser.step()
        return elbo.item()

    def arrays(self) -> dict[str, Array]:
        return {name: w.detach().cpu().numpy() for name, w in self._weights.items()} | self._norms

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)
